"""The commands, grouped by subject. `cli/app.py` lists them all."""
