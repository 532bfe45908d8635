"""What the tables have in common."""

from typing import Any

from peewee import SQL, BooleanField, IntegerField, Model


def counter() -> Any:
    return IntegerField(constraints=[SQL("DEFAULT 0")])


def flag() -> Any:
    return BooleanField(constraints=[SQL("DEFAULT 0")])


class Record(Model):
    """Every subclass is a table of the database."""

    class Meta:
        legacy_table_names = False
