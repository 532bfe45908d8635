"""The operator's request that the engine reload its code, and the engine's refusal."""

import json

from csconsole.store import events, notes
from csconsole.store.sql import Sql
from csconsole.text import redact

ASKED, REFUSED = "reload asked", "reload refused"
LOADING_SECONDS = 120  # the longest that the new code may take to load


def ask(sql: Sql, now: float, process_id: int) -> int:
    """Of every engine up to that one. Returns the request's number, higher than any before."""
    request: int = json.loads(notes.get(sql, ASKED) or "[0]")[0] + 1
    notes.put(sql, ASKED, json.dumps([request, process_id]))
    events.add(sql, now, "reload", "Asked the engine to reload its code.", by_operator=True)
    return request


def latest_for(sql: Sql, process_id: int) -> int | None:
    request, asked_of = json.loads(notes.get(sql, ASKED) or "[0, 0]")
    return request if asked_of >= process_id else None


def refuse(sql: Sql, now: float, request: int, error: str) -> None:
    notes.put(sql, REFUSED, json.dumps([request, redact(error)]))
    events.add(sql, now, "notice", f"The engine keeps its code. {error}")


def refusal_of(sql: Sql, request: int) -> str | None:
    """The answer to a later request answers this one too."""
    answered, error = json.loads(notes.get(sql, REFUSED) or "[0, null]")
    return error if answered >= request else None
