"""Imports peewee without psycopg, which it would load at every start if that is installed.

The store uses peewee only to spell SQL. A pipeline may use it to reach a PostgreSQL of its own, so
peewee gets the driver when one of those is made.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def import_peewee() -> None:
    if "peewee" in sys.modules or "psycopg" in sys.modules or not find_spec("psycopg"):
        return
    modules: dict[str, Any] = sys.modules
    modules["psycopg"] = None  # This makes its import fail.
    try:
        peewee: Any = import_module("peewee")
    finally:
        del modules["psycopg"]
    plain_init = peewee.PostgresqlDatabase.init

    def init(self: object, *args: object, **kwargs: object) -> None:
        _supply_driver(peewee)
        plain_init(self, *args, **kwargs)

    peewee.PostgresqlDatabase.init = init


def _supply_driver(peewee: Any) -> None:
    try:
        import psycopg
        from psycopg.pq import TransactionStatus
        from psycopg.types.json import Json, Jsonb
    except ImportError:  # It lacks libpq, and peewee may have psycopg2.
        return
    vars(peewee).update(
        psycopg=psycopg, TransactionStatus=TransactionStatus, Json_pg3=Json, Jsonb_pg3=Jsonb
    )
    for state in ("idle", "inerror", "unknown"):
        setattr(peewee.Psycopg3Adapter, f"txn_{state}", TransactionStatus[state.upper()])
