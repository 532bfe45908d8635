"""The queries of batched calls."""
