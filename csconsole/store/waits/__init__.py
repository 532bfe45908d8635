"""Jobs that wait: for a time, an event, another job, or their turn under a limit."""
