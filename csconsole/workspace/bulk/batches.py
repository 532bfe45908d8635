"""The batches that are at a provider now."""

import time
from dataclasses import dataclass

from csconsole.store.batches import batches
from csconsole.store.sql import Sql
from csconsole.text import count, duration
from csconsole.values.money import dollars


@dataclass(frozen=True)
class OpenBatch:
    id: str | None  # the provider's, once it is known
    state: str  # open, unconfirmed or missing
    requests: int
    reserved: int
    sent_at: float


def open_batches(sql: Sql) -> list[OpenBatch]:
    """Oldest first."""
    return [
        OpenBatch(row["remote_id"], row["state"], row["requests"], row["reserved"], row["sent_at"])
        for row in batches.unended(sql)
        if row["state"] in ("open", "unconfirmed", "missing")
    ]


def summary(found: list[OpenBatch]) -> str:
    """As in "2 open: 15,000 calls for at most $12.40, the oldest sent 12m ago"."""
    states = [batch.state for batch in found]
    tally = ", ".join(f"{states.count(state)} {state}" for state in dict.fromkeys(states))
    calls = count(sum(batch.requests for batch in found), "call")
    most, age = dollars(sum(batch.reserved for batch in found)), time.time() - found[0].sent_at
    which = "the oldest " if len(found) > 1 else ""
    return f"{tally}: {calls} for at most {most}, {which}sent {duration(max(0, age))} ago"
