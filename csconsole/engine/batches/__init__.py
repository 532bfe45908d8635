"""Jobs whose model calls go in batches, and the thread that sends and collects those."""
