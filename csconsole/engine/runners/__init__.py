"""The Runner interface, and the places where a job can run."""
