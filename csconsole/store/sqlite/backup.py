"""A consistent copy of a live database, of either kind, as a SQLite file that opens paused."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from csconsole.errors import BadInput, Refused
from csconsole.store import cluster, pauses
from csconsole.store.database import Store
from csconsole.store.moving import copying, move_marks
from csconsole.store.sql import Sql
from csconsole.store.sqlite.tables import copy_database

WHY_PAUSED = (
    "This database is a restored backup. Jobs that ran after it was taken will run again, and a "
    "`once` with no `find` would repeat its action. Look through the queue, then resume."
)


def write_backup(store: Store, target: Path, now: float) -> None:
    """An earlier backup at `target` is replaced only when the new one is whole."""
    path = store.path
    live = {
        path.with_name(path.name + suffix).resolve() for suffix in ("", "-wal", "-shm", ".lock")
    }
    if target.is_dir() or target.resolve() in live:
        raise BadInput(f"{target} is a folder or a file of the live database. Name a new file.")
    if target.with_name(f"{target.name}-wal").exists():
        raise Refused(f"{target} is a database that is in use. Name a new file.")
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        _require_replaceable(target)
        if store.database.machine:
            _copy_from_server(store, partial)
        else:
            copy_database(path, partial)
        with closing(sqlite3.connect(partial)) as connection, connection:
            copy = Sql(connection)
            if copy.value("PRAGMA quick_check(1)") != "ok":
                raise Refused(f"{path} is corrupt, so no backup was written. Keep the older ones.")
            move_marks.remove(copy)
            cluster.forget_identity(copy)
            copy.run("DELETE FROM pauses WHERE site = ''")
            copy.run("UPDATE processes SET state = 'stopping' WHERE state = 'running'")
            pauses.add(copy, now, None, pauses.RESTORED, WHY_PAUSED)
        partial.replace(target)
    except (OSError, sqlite3.Error) as error:
        raise Refused(f"Cannot write {target}: {getattr(error, 'strerror', error)}.") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _copy_from_server(store: Store, target: Path) -> None:
    target.touch(0o600)  # A Store would create a folder that was mistyped.
    with closing(Store(target)) as file:
        store.read(lambda source: file.write(copying.copy, source))
    with closing(sqlite3.connect(target)) as connection:
        connection.execute("PRAGMA journal_mode = DELETE")


def _require_replaceable(target: Path) -> None:
    with suppress(FileNotFoundError), target.open("rb") as file:
        if file.read(15) not in (b"", b"SQLite format 3"):
            raise Refused(f"{target} exists and is no backup. Name a new file.")
