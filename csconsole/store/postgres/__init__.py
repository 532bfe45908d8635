"""What only PostgreSQL needs: its spelling of the schema and the queries, and its connections."""
