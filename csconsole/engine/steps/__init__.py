"""What each call of `Job` does, one module for each."""
