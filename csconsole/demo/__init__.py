"""The simulated provider and the sample sites."""
