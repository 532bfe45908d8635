"""Creates the tables of `store/schema` in an SQLite file, and upgrades those of an older format."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from csconsole.store import migrations, schema
from csconsole.store.sql import Corrupt, Sql, Unavailable
from csconsole.store.sqlite.engine_lock import EngineLock

APPLICATION_ID = int.from_bytes(b"CSco")


def is_outdated(sql: Sql, path: Path) -> bool:
    """Raises for a file that this release must not touch."""
    version: int = sql.value("PRAGMA user_version")
    ours = sql.value("PRAGMA application_id") == APPLICATION_ID
    if not ours and sql.value("SELECT count(*) FROM sqlite_master"):
        raise Corrupt(f"{path} is not a csconsole database. Point engine.database elsewhere.")
    migrations.refuse_newer(version, str(path))
    return version < migrations.current_version()


def create_or_upgrade(sql: Sql, path: Path) -> None:
    if not is_outdated(sql, path):  # Another process came first.
        return
    if version := sql.value("PRAGMA user_version"):
        # An engine of this release takes its lock first, but has no row until after the upgrade.
        holder = EngineLock(path).holder()
        running = "SELECT 1 FROM processes WHERE pid = ? AND state IN ('running', 'stopping')"
        if holder and holder.pid != os.getpid() and sql.value(running, (holder.pid,)):
            raise Unavailable(migrations.OLDER_ENGINE.format(path))
        copy_database(path, path.with_name(f"{path.name}.format-{version}"))
    for step in migrations.steps_from(version) if version else schema.definitions():
        if isinstance(step, str):
            sql.run(step)
        elif callable(step):
            step(sql)
    sql.run(f"PRAGMA application_id = {APPLICATION_ID}")
    sql.run(f"PRAGMA user_version = {migrations.current_version()}")


def copy_database(path: Path, target: Path) -> None:
    """Copy one committed state to a private file, without holding up writers."""
    os.close(os.open(target, os.O_CREAT | os.O_TRUNC | os.O_WRONLY, 0o600))
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(target)) as copy:
        source.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")  # one file, with no -wal beside it
