"""What the store takes from peewee, loaded without the PostgreSQL driver.

peewee imports psycopg if it is installed, which would slow every command on SQLite. The store only
spells SQL with peewee, so it keeps a copy that lacks the driver. A pipeline that imports peewee
gets a whole one of its own.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def _without_psycopg() -> Iterator[None]:
    modules: dict[str, Any] = sys.modules
    if "peewee" in modules or "psycopg" in modules:
        yield
        return
    modules["psycopg"] = None  # This makes its import fail.
    try:
        yield
    finally:
        del modules["psycopg"]
        modules.pop("peewee", None)


with _without_psycopg():
    from peewee import (
        SQL,
        BlobField,
        BooleanField,
        Case,
        Check,
        CompositeKey,
        FloatField,
        IntegerField,
        Model,
        NodeList,
        PeeweeException,
        Query,
        SchemaManager,
        Select,
        SqliteDatabase,
        TextField,
        fn,
    )

__all__ = [
    "SQL",
    "BlobField",
    "BooleanField",
    "Case",
    "Check",
    "CompositeKey",
    "FloatField",
    "IntegerField",
    "Model",
    "NodeList",
    "PeeweeException",
    "Query",
    "SchemaManager",
    "Select",
    "SqliteDatabase",
    "TextField",
    "fn",
]
