"""What only a SQLite file needs: group commit, file locks and backups."""
