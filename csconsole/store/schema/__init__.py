"""Every table, index and trigger, in one module for each subject.

Times are seconds since the epoch, and money is nano-dollars. `store/migrations.py` says how to
change the schema.
"""

from contextlib import closing
from functools import cache

from csconsole.store.orm import SchemaManager, SqliteDatabase
from csconsole.store.schema import (  # noqa: F401
    batches,
    cheaper,
    golden,
    jobs,
    ledger,
    operations,
    studio,
    waits,
    watch,
)
from csconsole.store.schema.base import Record

__all__ = ["TABLES", "TRIGGERS", "definitions"]

TABLES = tuple(Record.__subclasses__())
TRIGGERS = (*jobs.TRIGGERS, *batches.TRIGGERS)


@cache
def definitions() -> tuple[str, ...]:
    """The CREATE statements, in SQLite's SQL. Both kinds of database are made from them."""
    with closing(SqliteDatabase(":memory:")) as database:
        for table in TABLES:
            # Binding a model would tie it to one database for the whole process.
            SchemaManager(table, database).create_all(safe=False)
        made = database.execute_sql(
            "SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid"
        )
        return (*(statement for (statement,) in made), *TRIGGERS)
