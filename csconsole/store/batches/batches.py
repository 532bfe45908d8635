"""A batch's record, which is written before the batch is sent. `batches` lists its states."""

from secrets import token_hex

from csconsole.store import events
from csconsole.store.batches import requests
from csconsole.store.schema.batch_tables import Batches
from csconsole.store.sql import Row, Sql
from csconsole.text import count
from csconsole.values.money import dollars
from csconsole.values.states import BatchState

# The provider keeps results for 29 days, so no older batch can be taken for a missing one.
KEPT_SECONDS = 30 * 86_400


def begin(sql: Sql, now: float, provider: str, model: str) -> int:
    sql.run(
        Batches.delete().where(
            Batches.state == BatchState.ENDED, Batches.sent_at < now - KEPT_SECONDS
        )
    )
    new = {"provider": provider, "model": model, "token": token_hex(8), "sent_at": now}
    return sql.insert(Batches.insert(state=BatchState.FILLING, **new))


def get(sql: Sql, batch_id: int) -> Row:
    (batch,) = sql.rows(Batches.select().where(Batches.id == batch_id))
    return batch


def unended(sql: Sql) -> list[Row]:
    return sql.rows("SELECT * FROM batches INDEXED BY batches_open WHERE state != 'ended'")


def any_unfinished(sql: Sql) -> bool:
    return requests.any_pending(sql) or bool(unended(sql))


def any_asked_for(sql: Sql) -> bool:
    """Whether a job that was queued with --batch is still to run."""
    return bool(sql.value("SELECT 1 FROM jobs WHERE status = 'queued' AND batch LIMIT 1"))


def remote_ids(sql: Sql) -> set[str]:
    return {row[0] for row in sql.rows(Batches.select(Batches.remote_id))}


def custom_id(batch: Row, request_id: int) -> str:
    return f"{batch['token']}-{request_id}"


def request_id(batch: Row, custom_id: str) -> int | None:
    """None for an id that this batch did not give out."""
    token, _, number = custom_id.partition("-")
    is_ours = token == batch["token"] and number.isdecimal() and len(number) < 19
    return int(number) if is_ours else None


def change(sql: Sql, /, batch_id: int, **to: object) -> None:
    sql.run(Batches.update(**to).where(Batches.id == batch_id))


def touches_a_pause(sql: Sql, batch_id: int) -> bool:
    return bool(
        sql.value(
            """SELECT 1 FROM pauses WHERE site = '' OR EXISTS (
                SELECT 1 FROM batch_requests WHERE batch_id = ? AND site = pauses.site)""",
            (batch_id,),
        )
    )


def note_sending(sql: Sql, now: float, batch_id: int, **after: object) -> None:
    query = """SELECT count(*), sum((SELECT cost FROM calls WHERE id = call_id))
        FROM batch_requests WHERE batch_id = ?"""
    ((size, cost),) = sql.rows(query, (batch_id,))
    change(
        sql,
        batch_id,
        state=BatchState.UNCONFIRMED,
        sent_at=now,
        requests=size,
        reserved=cost,
        **after,
    )


def confirm(sql: Sql, now: float, batch_id: int, remote_id: str) -> None:
    change(sql, batch_id, state=BatchState.OPEN, remote_id=remote_id, detail=None)
    batch = get(sql, batch_id)
    size = f"{count(batch['requests'], 'request')}, for at most {dollars(batch['reserved'])}"
    events.add(sql, now, "batch", f"Sent batch {remote_id}: {size}.")


def is_wanted(sql: Sql, batch_id: int) -> bool:
    """Whether any job may still use an answer. A failed one may, after a retry."""
    return bool(
        sql.value(
            """SELECT 1 FROM batch_requests JOIN jobs ON jobs.id = job_id
            WHERE batch_id = ? AND path IS NOT NULL AND status != 'cancelled' LIMIT 1""",
            (batch_id,),
        )
    )


def end(sql: Sql, now: float, batch_id: int, news: str | None = None) -> None:
    change(sql, batch_id, state=BatchState.ENDED)
    if news:
        events.add(sql, now, "batch", news)


def delete(sql: Sql, batch_id: int) -> None:
    sql.run(Batches.delete().where(Batches.id == batch_id))
