"""The content studio: research, write, optimise, publish, and learn from search."""
