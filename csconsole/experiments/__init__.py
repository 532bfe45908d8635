"""Golden sets, and the comparison of two models on one."""
