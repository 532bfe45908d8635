"""Queries on jobs and what they own: leases, steps, claims and memory."""
