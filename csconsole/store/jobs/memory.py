"""Each site's memory: JSON values that outlive its jobs."""

from collections.abc import Mapping, Sequence

from csconsole.store.sql import Sql


class Conflict(Exception):
    """A value has changed since it was read."""


def recall(sql: Sql, site: str, keys: Sequence[str]) -> dict[str, str]:
    query = "SELECT value FROM memory WHERE site = ? AND key = ?"
    return {key: value for key in keys if (value := sql.value(query, (site, key))) is not None}


def remember(sql: Sql, site: str, values: Mapping[str, str]) -> None:
    sql.run_many(
        "REPLACE INTO memory (site, key, value) VALUES (?, ?, ?)",
        [(site, key, value) for key, value in values.items()],
    )


def compare_and_set(sql: Sql, site: str, key: str, old: str | None, new: str) -> None:
    """`old` is None for a key that was missing."""
    if recall(sql, site, [key]).get(key) != old:
        raise Conflict
    remember(sql, site, {key: new})
