"""What only a SQLite file needs: its transactions, file locks and backups."""
