"""The inputs that an operator brings in a file, read as a pipeline's parameters."""
