"""The inputs that an operator brings: reading them, and checking them against a pipeline."""
