"""What needs the operator now. `status`, the console and the report all show this one list."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from csconsole.store import conditions, pauses
from csconsole.store.sql import Sql
from csconsole.store.steps.map_items import ItemNames, with_item
from csconsole.store.watch import history, marks
from csconsole.watch import needs
from csconsole.watch.needs import Condition, Need

# This is a little over a day, so that a nightly job's skip is listed until the next run ends.
SKIP_LISTED_SECONDS = 26 * 3600
SKIPS_COUNTED_SECONDS = 31 * 86_400
LISTED_SKIPS = 10
# A run may outlast its schedule's interval by this long before it is listed.
BLOCKING_SECONDS = 3600


@dataclass(frozen=True)
class LiveState:
    """What is known of the engine from its lock file and the disk, and not from the database."""

    engine: str = "running"  # or stopping, frozen; with no process: stopped, dead
    pid: int | None = None
    conditions: Sequence[Condition] = ()


def conditions_of(sql: Sql, live_state: LiveState) -> list[Condition]:
    stored = [
        Condition(row["name"], row["message"], bool(row["alarm"]), row["since"])
        for row in conditions.current(sql)
        # Threads end with their process, which then cannot clear its alarm.
        if not (row["name"].startswith(needs.STUCK) and live_state.engine in ("stopped", "dead"))
    ]
    names = {condition.name for condition in stored}
    unstored = (
        each for each in live_state.conditions if each.name != "config" or "config" not in names
    )
    return [*unstored, *stored]


def pauses_of(sql: Sql) -> list[dict[str, Any]]:
    """A trip that quotes the step of its last job gets that step's item, if it is in a map."""
    found, names = [dict(row) for row in pauses.current(sql)], ItemNames(sql)
    for pause in found:
        for job_id in json.loads(pause["evidence"]).get("jobs", [])[-1:]:
            step = history.step_of(sql, job_id)
            if step and f'"{step}"' in pause["detail"]:
                pause["detail"] = with_item(pause["detail"], step, names.of(job_id, step))
    return found


def what_needs_you(
    sql: Sql, now: float, live_state: LiveState, site: str | None = None
) -> list[Need]:
    """The needs, worst first. It reads only small indexes, so a long history costs nothing."""
    paused = [
        needs.of_pause(pause["site"], pause["cause"], pause["detail"], pause["since"])
        for pause in pauses_of(sql)
    ]
    raised = [needs.of_condition(each, live_state.pid) for each in conditions_of(sql, live_state)]
    stopped = ItemNames(sql).added_to(history.stopped_jobs(sql), "first_id", "detail")
    found = [
        *needs.of_engine(live_state.engine),
        *paused,
        *raised,
        *map(needs.of_jobs, stopped),
        *map(needs.of_blocked_schedule, history.blocked_schedules(sql, BLOCKING_SECONDS)),
        *_skipped_steps(sql, now, site),
        *needs.of_spot_checks(marks.count_waiting(sql, site)),
    ]
    wanted = (need for need in found if site is None or need.site in (None, site))
    return sorted(wanted, key=lambda need: needs.KINDS.index(need.kind))


def _skipped_steps(sql: Sql, now: float, site: str | None) -> Iterator[Need]:
    names = ItemNames(sql)
    since, lately = now - SKIPS_COUNTED_SECONDS, now - SKIP_LISTED_SECONDS
    for skips in history.repeated_skips(sql, since, lately, site)[:LISTED_SKIPS]:
        yield needs.of_skips(skips, names.of(skips.job_ids[0], skips.step), now)
