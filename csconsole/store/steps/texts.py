"""Long texts that many jobs repeat, such as a system prompt. Each is stored once, by hash."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from csconsole.store.sql import Sql

SHORTEST = 2048
# The parts of a request that come from the code, and not from the job.
_REPEATED = ("system", "tools", "schema")
_HASHES = "$texts"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def keep(sql: Sql, job_id: int, text: str) -> None:
    """Until every job that has kept it is pruned."""
    keep_all(sql, job_id, {digest(text): text})


def keep_all(sql: Sql, job_id: int, by_hash: Mapping[str, str]) -> None:
    for sha256, text in by_hash.items():
        if not sql.value("SELECT 1 FROM texts WHERE sha256 = ?", (sha256,)):
            sql.run("INSERT INTO texts (sha256, text) VALUES (?, ?)", (sha256, text))
        sql.run("INSERT OR IGNORE INTO job_texts (job_id, sha256) VALUES (?, ?)", (job_id, sha256))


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
    """The value to store, whose long parts are kept by now."""
    stored, shared = split_off(value)
    keep_all(sql, job_id, shared)
    return stored


def split_off(value: Any) -> tuple[Any, dict[str, str]]:
    """The value with a hash in place of each request's long parts that repeat, and those parts."""
    if not isinstance(value, dict):
        return value, {}
    stored, hashes, shared = dict(value), {}, {}
    for name, part in value.items():
        if part and name in _REPEATED:
            if len(text := json.dumps(part, ensure_ascii=False)) >= SHORTEST:
                stored[name], hashes[name] = None, digest(text)
                shared[hashes[name]] = text
        elif isinstance(part, dict):
            stored[name], inner = split_off(part)
            shared |= inner
    return stored | {_HASHES: hashes} if hashes else stored, shared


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
