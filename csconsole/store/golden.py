"""Golden comparisons and swaps."""

from peewee import Model

TABLES: tuple[type[Model], ...] = ()
