"""Job, the worker pool, leases, the retry policy and the scheduler."""
