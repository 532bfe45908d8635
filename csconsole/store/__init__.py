"""The database, SQLite or PostgreSQL: its tables, its migrations and every query."""

from csconsole.store.postgres.lazy_driver import import_peewee

import_peewee()
