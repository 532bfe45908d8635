"""Measures outputs and decides whether they are usual. All of it is pure functions."""
