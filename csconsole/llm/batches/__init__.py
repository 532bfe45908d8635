"""Calls at half price: gathered from jobs, sent in batches, and collected."""
