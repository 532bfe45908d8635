"""The alarms and notices that can be raised, and what each means for the operator."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from csconsole.config.database_url import is_url
from csconsole.store.sql import Row

# The names of the conditions that watching itself raises.
SILENCE, STALLED, LATE, UNDELIVERED = "silence", "stalled", "late", "undelivered"
STUCK, LOST, HTTP = "stuck", "lost", "http"
BATCHES = "batches"
TEMPORAL, MIXED_CODE, UNSERVED = "temporal", "mixed code", "unserved"
RETIREMENT = "retirement"  # This is no alarm, but it sends an alert while there is time to act.
ISOLATED = "isolated"  # the same, for a pipeline that has crashed
CANARY = "canary"  # an alarm; the notice of one that could not run begins so too
# A studio site has nothing left to write, or posts that link to a retracted one. Its name follows.
TOPICS, LINKS = "topics", "links"
# The notices that an edit, of a pipeline or of the config, is not in force yet.
OLDER_CODE, RESTART = "code", "restart"
RESTART_NOTICES = (OLDER_CODE, RESTART)


@dataclass(frozen=True)
class Condition:
    name: str
    message: str
    alarm: bool
    since: float | None = None


class Advice(NamedTuple):
    summary: str
    done: str  # what the engine does about it
    command: str = "csconsole status"


_ADVICE = {
    SILENCE: Advice(
        "A worker is silent",
        "Its step is left to finish or time out. The other workers go on.",
        "csconsole jobs --status running",
    ),
    STALLED: Advice(
        "The engine has stalled",
        "If jobs depend on that thread, the engine is replaced after engine.freeze_seconds. "
        "No job is lost.",
    ),
    STUCK: Advice(
        "A step that timed out is still running",
        "A thread cannot be stopped, so the engine is replaced once its other steps have finished. "
        "No job is lost. Give that step's loop or request a time limit of its own.",
    ),
    "move": Advice("A move has closed the database", "No job runs or is queued here."),
    "frozen": Advice("The engine is frozen", "No job runs until it wakes or is replaced."),
    LOST: Advice(
        "The database is gone",
        "Nothing more is run or published. Put the file back with its -wal file, or restore a "
        "backup, and start again. A new, empty database does not know what was published.",
    ),
    LATE: Advice(
        "A schedule did not fire",
        "It is tried again, and one run will catch up.",
        "csconsole check",
    ),
    UNDELIVERED: Advice("Alerts are not getting through", "They are retried.", "csconsole check"),
    HTTP: Advice(
        "The HTTP port is not open",
        "Jobs go on, but no webhook gets through. Free the port, or change http.listen.",
    ),
    "outage": Advice(
        "The provider has been down for long",
        "Jobs wait without using attempts, and go on by themselves when it is back.",
    ),
    "model": Advice(
        "A model is gone",
        "Its jobs wait, without using attempts, until its role has another model.",
        "csconsole models",
    ),
    "account": Advice(
        "A provider refuses its account",
        "Its jobs wait without using attempts, and other providers' jobs go on. It is tried again "
        "at an edit of the config or the key, and at least every five minutes.",
        "csconsole check",
    ),
    CANARY: Advice(
        "A model has got worse",
        "Nothing was paused. Read the cases, and then swap the model or take it as the new normal.",
        "csconsole golden canary",
    ),
    f"{CANARY}_incomplete": Advice(
        "A canary did not run in full",
        "Jobs go on. It runs again when it is next due, or with --run.",
        "csconsole golden canary",
    ),
    RETIREMENT: Advice("A model is about to retire", "Jobs go on until then.", "csconsole models"),
    ISOLATED: Advice(
        "A pipeline is isolated",
        "Other pipelines are safe from it. Fix that line and reload. To run several of its jobs "
        "at once as it is, set isolate = true under [pipelines.NAME].",
    ),
    BATCHES: Advice(
        "Batches are held up",
        "Their jobs wait without using attempts, and go on by themselves.",
        "csconsole check",
    ),
    TEMPORAL: Advice(
        "Temporal cannot be used",
        "Runs in flight go on. Other jobs wait, and go on by themselves when it is back.",
        "csconsole check",
    ),
    MIXED_CODE: Advice("The machines have different code", "Each takes the jobs that it can run."),
    UNSERVED: Advice("No machine can run some jobs", "They wait until one can."),
    TOPICS: Advice("The topics have run out", "This clears when a cycle finds something to write."),
    LINKS: Advice("Posts link to a retracted one", "Taking the links out costs nothing."),
    "config": Advice(
        "The config is not valid", "Jobs go on, but a restart would fail.", "csconsole check"
    ),
    "storage": Advice(
        "The database cannot be written",
        "No new work starts. It goes on by itself once that is cured.",
    ),
}
# For a condition that is no alarm, or not yet one.
_NOTICES = {
    "outage": "The provider is down",
    "ping": "Pings fail",
    **dict.fromkeys(RESTART_NOTICES, "An edit is not in force yet"),
}


def title_of(condition: Condition) -> str:
    family = condition.name.partition(":")[0]
    if condition.alarm:
        return advice_for(family).summary
    return _NOTICES.get(family) or (_ADVICE[family].summary if family in _ADVICE else "Notice")


def is_alerted(condition: Row) -> bool:
    return bool(
        condition["alarm"] or condition["name"].startswith((CANARY, RETIREMENT, TOPICS, ISOLATED))
    )


def advice_for(condition: str) -> Advice:
    return _ADVICE.get(condition.partition(":")[0]) or Advice("Alarm", "Nothing was paused.")


def changed_code(files: Sequence[str]) -> list[Condition]:
    """The notice, if any of the engine's pipeline files has changed."""
    names = ", ".join(Path(file).name for file in files)
    message = (
        f"{names} changed after the engine started, so the engine has older code. "
        "A reload restarts it on the new code."
    )
    return [Condition(OLDER_CODE, message, alarm=False)] if files else []


def lost(database: str) -> Condition:
    how = "was dropped, replaced or set back"
    if not is_url(database):
        how = "or its -wal file was deleted, moved or replaced"
    return Condition(LOST, f"{database} {how} while it was in use.", alarm=True)
