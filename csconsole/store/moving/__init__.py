"""Moving the records from one database to another."""
