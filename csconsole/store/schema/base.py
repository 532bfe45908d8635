"""What the tables have in common."""

from typing import Any, ClassVar

from csconsole.store.orm import SQL, BooleanField, IntegerField, Model, NodeList, Query


def counter() -> Any:
    return IntegerField(constraints=[SQL("DEFAULT 0")])


def flag() -> Any:
    return BooleanField(constraints=[SQL("DEFAULT 0")])


class Record(Model):
    """Every subclass is a table of the database."""

    id: ClassVar[Any]  # peewee adds it to a table that names no primary key.
    delete: Any  # With the type that the stubs give it, mypy refuses to call it on a class.

    class Meta:
        legacy_table_names = False

    @classmethod
    def described(cls) -> Any:
        """Its name, fields and keys. peewee documents `_meta` as public, despite the underscore."""
        return cls._meta

    @classmethod
    def upsert(cls, **values: Any) -> Query:
        """Insert a row, or replace the one that has the same primary key."""
        key = {field.name: field for field in cls.described().get_primary_keys()}
        others = [field for field in cls.described().sorted_fields if field.name not in key]
        return cls.insert(**values).on_conflict(conflict_target=[*key.values()], preserve=others)

    @classmethod
    def matching(cls, **values: Any) -> NodeList:
        """A condition that these columns have these values. A value of None matches every row."""
        tests = [getattr(cls, name) == value for name, value in values.items() if value is not None]
        return NodeList(tests or [SQL("TRUE")], " AND ", parens=True)
