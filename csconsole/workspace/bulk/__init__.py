"""Thousands of jobs at once: their progress, and their results."""
