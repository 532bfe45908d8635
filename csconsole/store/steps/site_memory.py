"""Each site's memory: JSON values that outlive its jobs."""

import json
from collections.abc import Mapping, Sequence

from csconsole.store.sql import Row, Sql
from csconsole.values.records import Conflict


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


def narrowed(site: str | None, keys: Sequence[str]) -> tuple[str, dict[str, object]]:
    """A condition on `memory` or `claims`, and its values. With no keys it takes any key."""
    tests = ["TRUE" if site is None else "site = :site"]
    if keys:
        tests.append("key IN (SELECT value FROM json_each(:keys))")
    return " AND ".join(tests), {"site": site, "keys": json.dumps(keys)}


def page(
    sql: Sql, site: str | None, keys: Sequence[str], after: tuple[str, str] | None, limit: int
) -> list[Row]:
    """In the order of site and key."""
    where, values = narrowed(site, keys)
    if after:
        where += " AND (site, key) > (:last_site, :last_key)"
        values |= {"last_site": after[0], "last_key": after[1]}
    query = f"SELECT site, key, value FROM memory WHERE {where} ORDER BY site, key LIMIT {limit:d}"
    return sql.rows(query, values)


def forget(sql: Sql, site: str, keys: Sequence[str]) -> int:
    where, values = narrowed(site, keys)
    return sql.run(f"DELETE FROM memory WHERE {where}", values)
