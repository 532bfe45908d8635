"""Several machines as one engine. PostgreSQL decides, and Temporal moves the work."""
