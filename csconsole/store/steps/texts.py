"""Long texts that many jobs repeat, such as a system prompt. Each is stored once, by hash."""

import hashlib
import json
from typing import Any

from csconsole.store.sql import Sql

SHORTEST = 2048
# The parts of a request that come from the code, and not from the job.
_REPEATED = ("system", "tools", "schema")
_HASHES = "$texts"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def keep(sql: Sql, job_id: int, text: str) -> str:
    """Until every job that has kept it is pruned. Returns its hash."""
    sha256 = digest(text)
    if not sql.value("SELECT 1 FROM texts WHERE sha256 = ?", (sha256,)):
        sql.run("INSERT INTO texts (sha256, text) VALUES (?, ?)", (sha256, text))
    sql.run("INSERT OR IGNORE INTO job_texts (job_id, sha256) VALUES (?, ?)", (job_id, sha256))
    return sha256


def get(sql: Sql, sha256: str) -> str:
    text: str = sql.value("SELECT text FROM texts WHERE sha256 = ?", (sha256,))
    return text


def drop(sql: Sql, job_id: int) -> None:
    gone = sql.rows("DELETE FROM job_texts WHERE job_id = ? RETURNING sha256", (job_id,))
    unshared = """DELETE FROM texts WHERE sha256 = ?1
        AND NOT EXISTS (SELECT 1 FROM job_texts WHERE sha256 = ?1)"""
    for (sha256,) in gone:
        sql.run(unshared, (sha256,))


def sharing(sql: Sql, job_id: int, value: Any) -> Any:
    """The value to store. Each request in it has a hash in place of a long part that repeats."""
    if not isinstance(value, dict):
        return value
    stored, hashes = dict(value), {}
    for name, part in value.items():
        if part and name in _REPEATED:
            if len(text := json.dumps(part, ensure_ascii=False)) >= SHORTEST:
                stored[name], hashes[name] = None, keep(sql, job_id, text)
        elif isinstance(part, dict):
            stored[name] = sharing(sql, job_id, part)
    return stored | {_HASHES: hashes} if hashes else stored


class Reader:
    """Reads what `sharing` gave, within one transaction. Each text is in memory once."""

    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        self._parts: dict[str, Any] = {}

    def loads(self, stored: str | None) -> Any:
        return self._filled(json.loads(stored or "null"))

    def _filled(self, value: Any) -> Any:
        if isinstance(value, dict):
            hashes = value.pop(_HASHES, {})
            for name in value.keys() - _REPEATED:
                self._filled(value[name])
            for name, sha256 in hashes.items():
                if sha256 not in self._parts:
                    self._parts[sha256] = json.loads(get(self._sql, sha256))
                value[name] = self._parts[sha256]
        return value
