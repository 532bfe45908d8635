"""A batched request from its storing to its answer, and the job that waits for it.

A job waits while any of its requests is pending, and is woken with the change that ends the last.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from csconsole.store.jobs import queue
from csconsole.store.sql import Row, Sql
from csconsole.values.records import BATCH

_WITHOUT_PARAMS = """batch_requests.id, job_id, path, batch_requests.site, provider, purpose, role,
    model, fallback, batch_requests.tokens, batch_requests.cost, price, size, call_id,
    prefixes, writes"""


@dataclass(frozen=True)
class NewRequest:
    """The schema says what each field means."""

    job_id: int
    path: str
    slot: str
    pipeline: str
    site: str
    version: str
    provider: str
    purpose: str
    role: str
    model: str
    fallback: bool
    tokens: int
    cost: int
    price: str
    size: int
    context: str
    params: bytes
    secrets_in: str | None
    prefixes: str | None


def add(sql: Sql, request: NewRequest) -> int:
    names = vars(request)
    return sql.insert(
        f"INSERT INTO batch_requests ({', '.join(names)}) VALUES (:{', :'.join(names)})", names
    )


def in_slot(sql: Sql, job_id: int, path: str, slot: str) -> Row | None:
    return sql.row(
        """SELECT id, fallback, answer, context FROM batch_requests
        WHERE (job_id, path, slot) = (?, ?, ?)""",
        (job_id, path, slot),
    )


def unsent(sql: Sql, request_id: int) -> Row | None:
    """With its job's `status`, and whether its body `is_stored`."""
    return sql.row(
        f"""SELECT {_WITHOUT_PARAMS}, status, jobs.pipeline, version, secrets_in,
            length(params) IS NOT NULL AS is_stored
        FROM batch_requests JOIN jobs ON jobs.id = job_id
        WHERE batch_requests.id = ? AND batch_id IS NULL AND answer IS NULL""",
        (request_id,),
    )


def in_batch(sql: Sql, batch_id: int, request_id: int) -> Row | None:
    query = f"SELECT {_WITHOUT_PARAMS} FROM batch_requests WHERE id = ? AND batch_id = ?"
    return sql.row(query, (request_id, batch_id))


def of_batch(sql: Sql, batch_id: int, limit: int, after: int = 0) -> list[Row]:
    return sql.rows(
        f"""SELECT {_WITHOUT_PARAMS} FROM batch_requests INDEXED BY batch_requests_sent
        WHERE batch_id = ? AND id > ? ORDER BY id LIMIT ?""",
        (batch_id, after, limit),
    )


def bodies(sql: Sql, batch_id: int, limit: int, after: int) -> list[Row]:
    return sql.rows(
        """SELECT id, params, prefixes, writes FROM batch_requests INDEXED BY batch_requests_sent
        WHERE batch_id = ? AND id > ? ORDER BY id LIMIT ?""",
        (batch_id, after, limit),
    )


def is_waiting(sql: Sql, job_id: int) -> bool:
    query = "SELECT 1 FROM batch_requests WHERE job_id = ? AND answer IS NULL AND path IS NOT NULL"
    return bool(sql.value(f"{query} LIMIT 1", (job_id,)))


def any_pending(sql: Sql) -> bool:
    query = "SELECT 1 FROM batch_requests INDEXED BY batch_requests_pending WHERE answer IS NULL"
    return bool(sql.value(f"{query} LIMIT 1"))


def prefixes_of(sql: Sql, ids: list[int]) -> dict[int, list[str]]:
    """Of those that have cache marks and are still wanted, in the order given."""
    rows = sql.rows(
        """SELECT batch_requests.id, prefixes FROM batch_requests JOIN jobs ON jobs.id = job_id
        WHERE batch_requests.id IN (SELECT value FROM json_each(?)) AND prefixes IS NOT NULL
        AND (status = 'queued' OR status = 'running')""",
        (json.dumps(ids),),
    )
    found = {row["id"]: row["prefixes"].split() for row in rows}
    return {each: found[each] for each in ids if each in found}


def being_written(sql: Sql) -> set[str]:
    """Nothing waits for a writer whose batch is missing."""
    rows = sql.rows(
        """SELECT writes FROM batch_requests INDEXED BY batch_requests_sent
        WHERE batch_id IS NOT NULL AND writes IS NOT NULL
        AND (SELECT state FROM batches WHERE id = batch_id) = 'open'"""
    )
    return {prefix for row in rows for prefix in row["writes"].split()}


def put_in(sql: Sql, request_id: int, batch_id: int, call_id: int, writes: str | None) -> None:
    query = "UPDATE batch_requests SET batch_id = ?, call_id = ?, writes = ? WHERE id = ?"
    sql.run(query, (batch_id, call_id, writes, request_id))


def take_out(sql: Sql, request: Row) -> None:
    """It was never bought, and waits for another batch."""
    if request["path"] is None:
        drop(sql, [request])
    else:
        query = "UPDATE batch_requests SET batch_id = NULL, call_id = NULL WHERE id = ?"
        sql.run(query, (request["id"],))


def answer(sql: Sql, request: Row, answer: str) -> None:
    if request["path"] is None:
        drop(sql, [request])
        return
    sql.run(
        "UPDATE batch_requests SET answer = ?, batch_id = NULL, params = NULL WHERE id = ?",
        (answer, request["id"]),
    )
    _wake(sql, [request["job_id"]])


def drop(sql: Sql, requests: Sequence[Row]) -> None:
    """Their jobs run again and ask afresh, so they meet whatever stands in the way by then."""
    sql.run_many("DELETE FROM batch_requests WHERE id = ?", [(each["id"],) for each in requests])
    _wake(sql, {each["job_id"] for each in requests})


def mark_taken(sql: Sql, request_id: int) -> None:
    sql.run("DELETE FROM batch_requests WHERE id = ?", (request_id,))


def _wake(sql: Sql, job_ids: Iterable[int]) -> None:
    for job_id in job_ids:
        if not is_waiting(sql, job_id):
            queue.wake_job(sql, job_id, BATCH)
