"""The user's pipelines: finding them, checking their inputs, and noticing edits."""
