"""The engine: what runs jobs, and the services that keep it running."""
