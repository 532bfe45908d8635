"""One run of a job's function. It reaches the outside through its Journal alone."""
