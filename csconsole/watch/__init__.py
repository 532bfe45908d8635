"""Heartbeats, signals, drift, the kill switch, alerts and the report."""
