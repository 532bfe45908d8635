"""Queries for watching the work: signals, tallies, alerts, the report and the console's lists."""
