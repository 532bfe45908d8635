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
from csconsole.store.sqlite.tables import APPLICATION_ID, copy_database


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
            store.peek(lambda _: copy_database(path, partial))  # It needs a reader's lock.
        with closing(sqlite3.connect(partial)) as connection, connection:
            copy = Sql(connection)
            if copy.value("PRAGMA quick_check(1)") != "ok":
                raise Refused(f"{path} is corrupt, so no backup was written. Keep the older ones.")
            move_marks.remove(copy)
            cluster.forget_identity(copy)
            copy.run("DELETE FROM pauses WHERE site = ''")
            copy.run("UPDATE processes SET state = 'stopping' WHERE state = 'running'")
            pauses.add_restored(copy, now, "This database is a restored backup.")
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
    if target.exists() and not (target.is_file() and _is_empty_or_a_backup(target)):
        raise Refused(f"{target} exists and is no backup of ours. Name a new file.")


def _is_empty_or_a_backup(file: Path) -> bool:
    """One that has been restored in place and resumed is a workspace's database again."""
    if not file.stat().st_size:
        return True
    untouched = f"{file.absolute().as_uri()}?immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(untouched, uri=True)) as connection:
        sql = Sql(connection)
        is_ours = sql.value("PRAGMA application_id") == APPLICATION_ID
        return is_ours and any(pause["cause"] == pauses.RESTORED for pause in pauses.current(sql))
    return False
