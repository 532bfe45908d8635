"""Each role's last canary run, its alarm, and when the next is due."""

import json
from typing import NamedTuple

from csconsole.store import conditions, events, notes
from csconsole.store.schema.operations import Notes
from csconsole.store.sql import Sql

# Each is followed by the role. The first is an alarm and the second a notice.
FALLEN, INCOMPLETE = "canary:", "canary_incomplete:"
_LAST, _TURN, _RUNS = "canary_last:", "canary_turn:", "canary_runs:"


class Turn(NamedTuple):
    cron: str
    done_until: float  # Nothing that was due by then is left to run.
    tries: int = 0
    tried_at: float = 0.0


def last(sql: Sql, role: str) -> str | None:
    return notes.get(sql, _LAST + role)


def keep(sql: Sql, role: str, body: str) -> None:
    notes.put(sql, _LAST + role, body)
    notes.put(sql, _RUNS + role, str(runs(sql, role) + 1))


def runs(sql: Sql, role: str) -> int:
    """How many have ever ended."""
    return int(notes.get(sql, _RUNS + role) or 0)


def turn(sql: Sql, role: str) -> Turn | None:
    stored = notes.get(sql, _TURN + role)
    return Turn(*json.loads(stored)) if stored else None


def put_turn(sql: Sql, role: str, new: Turn) -> None:
    notes.put(sql, _TURN + role, json.dumps(new))


def roles(sql: Sql) -> set[str]:
    """Those that have a turn or a baseline."""
    names = [name for (name,) in sql.rows(Notes.select(Notes.name))]
    return {name.partition(":")[2] for name in names if name.startswith((_LAST, _TURN))}


def forget(sql: Sql, now: float, role: str, message: str, with_turn: bool = False) -> None:
    """Drop the baseline, and end what was raised on it."""
    names = [_LAST + role, _TURN + role] if with_turn else [_LAST + role]
    sql.run(Notes.delete().where(Notes.name.in_(names)))
    for family in (FALLEN, INCOMPLETE):
        conditions.clear(sql, now, family + role, message)


def log(sql: Sql, now: float, message: str, by_operator: bool = False) -> None:
    events.add(sql, now, "canary", message, by_operator=by_operator)
