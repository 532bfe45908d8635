"""Thousands of jobs at once: their cost beforehand, their progress, corrections and results."""
