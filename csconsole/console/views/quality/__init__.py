"""Screens on how good the work is."""
