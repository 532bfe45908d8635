"""Calls at half price: left by jobs, sent in batches, and collected."""
