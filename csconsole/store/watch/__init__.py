"""Queries for watching the work: signals, counters, alerts, the report and the console's lists."""
