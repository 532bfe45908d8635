"""Each site's memory: JSON values that outlive its jobs."""

from collections.abc import Mapping, Sequence

from csconsole.records import Conflict
from csconsole.store.sql import Sql


def recall(sql: Sql, site: str, keys: Sequence[str]) -> dict[str, str]:
    query = "SELECT value FROM memory WHERE site = ? AND key = ?"
    return {key: value for key in keys if (value := sql.value(query, (site, key))) is not None}


def remember(
    sql: Sql, site: str, values: Mapping[str, str], expected: Mapping[str, str | None] = {}
) -> None:
    """Raises Conflict unless each key of `expected` holds that value, or for None is missing."""
    if any(recall(sql, site, [key]).get(key) != old for key, old in expected.items()):
        raise Conflict
    sql.run_many(
        "REPLACE INTO memory (site, key, value) VALUES (?, ?, ?)",
        [(site, key, value) for key, value in values.items()],
    )
