"""Single facts about the database."""

import os
from collections.abc import Mapping, Sequence

from csconsole.config import Config
from csconsole.config.reading import shares_its_database
from csconsole.errors import BadInput
from csconsole.store.sql import Cached, Sql

# Links for a phone are signed with it, so a new one ends them all.
LINK_SALT = "link salt"


def _load(sql: Sql, names: Sequence[str]) -> list[str | None]:
    return [sql.value("SELECT value FROM notes WHERE name = ?", (name,)) for name in names]


def _save(sql: Sql, notes: Mapping[str, str | None]) -> None:
    sql.run_many("REPLACE INTO notes (name, value) VALUES (?, ?)", notes.items())


_NOTES = Cached("notes", _load, _save)


def get(sql: Sql, name: str) -> str | None:
    return _NOTES.get(sql, name)[0]


def put(sql: Sql, name: str, value: str) -> None:
    _NOTES.put(sql, {name: value})


def renew(sql: Sql, name: str) -> None:
    """Give it a value that no copy of this database has had."""
    put(sql, name, os.urandom(8).hex())


def remove(sql: Sql, name: str) -> None:
    sql.run("DELETE FROM notes WHERE name = ?", (name,))


def require_config(sql: Sql, config: Config) -> None:
    """A database belongs to one config, or the jobs of one would run with another's settings."""
    # Relative, so that a copy of the workspace's folder belongs to its own config.
    base = (config.folder if config.database_url else config.database_path.parent).resolve()
    ours, held = (
        os.path.relpath(config.folder.resolve() / config.path.name, base),
        get(sql, "config"),
    )
    if held and held != ours and shares_its_database(config, other := (base / held).resolve()):
        raise BadInput(
            f"{config.path.name} names the database of {other}, and the jobs of one could run "
            f"with the settings of the other.\nGive {config.path.name} its own engine.database. "
            f"If it replaces {other.name}, move that away."
        )
    if held != ours:
        put(sql, "config", ours)
    _require_provider(sql, config.provider.simulated)


def _require_provider(sql: Sql, simulated: bool) -> None:
    """Simulated and real work never share a database. One that is still unused takes either."""
    wanted, held = "simulated" if simulated else "real", get(sql, "provider")
    if held == wanted:
        return
    if held and sql.value(
        """SELECT EXISTS (SELECT 1 FROM jobs) OR EXISTS (SELECT 1 FROM calls)
        OR EXISTS (SELECT 1 FROM processes WHERE state = 'running')"""
    ):
        raise BadInput(
            f"This database holds {held} jobs, so it takes no {wanted} ones.\n"
            "Change provider.simulated back, or point engine.database at another file."
        )
    put(sql, "provider", wanted)
