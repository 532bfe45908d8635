"""The SQLite file: its tables, its migrations and every query."""
