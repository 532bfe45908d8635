"""Checks, verdicts and rubrics."""
