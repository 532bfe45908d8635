"""Checks, verdicts, rubrics and golden sets."""
