"""Every operator action and query, written once."""
