"""Run LLM pipelines unattended."""
