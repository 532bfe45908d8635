"""Starts each role's canary when its `canary_cron` is due, one at a time.

It runs in a process of its own. A golden set's checks are the user's code, and there they can
neither freeze the engine nor bring it down.
"""

import json
import time
from collections.abc import Callable
from pathlib import Path

from csconsole.config import Config
from csconsole.config.reading import environment_without_dotenv
from csconsole.engine.runtime import Runtime
from csconsole.engine.services.cron import last_due
from csconsole.errors import BadInput, Refused
from csconsole.store import conditions, pauses
from csconsole.store import experiment_records as records
from csconsole.store.experiment_records import INCOMPLETE, Turn
from csconsole.store.jobs.schedules import FUTURE_LIMIT_SECONDS
from csconsole.store.sql import Sql
from csconsole.system.child_process import Parent, call_in_child

TICK_SECONDS = 5.0
# The waits before the second and the third try.
RETRY_SECONDS = (300, 3600)
LONGEST_SECONDS = 3 * 3600


# Given the config's path and a role. It opens a workspace, so it comes from the layer above.
RunCanary = Callable[[Parent, Path, str], None]


class CanaryService:
    def __init__(self, runtime: Runtime, run_canary: RunCanary) -> None:
        self._runtime = runtime
        self._run_canary = run_canary
        self._followed: Config | None = None

    def tick(self) -> None:
        runtime, config = self._runtime, self._runtime.config.latest
        if config is not self._followed:
            if runtime.store.peek(records.canary_roles):
                runtime.persist(_drop_the_outdated, config)
            self._followed = config
        for role, table in config.roles.items():
            if table.canary_cron and runtime.store.read(_may_claim, time.time(), config, role):
                self._try(config, role)

    def _try(self, config: Config, role: str) -> None:
        runtime = self._runtime
        if runtime.stopping.is_set() or not (turn := runtime.persist(_claim, config, role)):
            return
        runs = runtime.store.peek(records.canary_runs, role)
        error = self._run(config, role)
        self._followed = None  # The model may have been swapped meanwhile.
        if runtime.store.peek(records.canary_runs, role) > runs:
            runtime.persist(_end_turn, role, turn, None)
        elif turn.tries > len(RETRY_SECONDS) and not runtime.stopping.is_set():
            runtime.persist(_end_turn, role, turn, error)
        elif not runtime.stopping.is_set():
            runtime.persist(records.log_canary, f"The {role}'s canary will be tried again. {error}")

    def _run(self, config: Config, role: str) -> str | None:
        """Returns what went wrong, if anything did."""
        try:
            call_in_child(
                self._run_canary,
                config.path,
                role,
                environment=environment_without_dotenv(),
                seconds=LONGEST_SECONDS,
                stop=self._runtime.stopping,
                grace_seconds=config.engine.grace_seconds,  # to store the replies on their way
            )
        except (BadInput, Refused) as error:
            return " ".join(str(error).splitlines())
        return None


def _next_turn(sql: Sql, now: float, config: Config, role: str) -> Turn | None:
    """The role's turn as it should be stored now, if that differs from what is."""
    cron, turn = config.roles[role].canary_cron or "", records.canary_turn(sql, role)
    if turn is None or turn.cron != cron or turn.done_until > now + FUTURE_LIMIT_SECONDS:
        return Turn(cron, now)  # Like a schedule, it starts from now.
    if not last_due(cron, config.zone, turn.done_until, now):
        return None
    # A try that ended with its engine is counted too, and is followed by another.
    wait = RETRY_SECONDS[min(turn.tries, len(RETRY_SECONDS)) - 1] if turn.tries else 0
    if 0 <= now - turn.tried_at < wait or any(not row["site"] for row in pauses.current(sql)):
        return None
    return turn._replace(tries=turn.tries + 1, tried_at=now)


def _may_claim(sql: Sql, now: float, config: Config, role: str) -> bool:
    """It only reads, so that an idle engine writes nothing."""
    return _next_turn(sql, now, config, role) is not None


def _claim(sql: Sql, now: float, config: Config, role: str) -> Turn | None:
    """The turn, if this engine is to run the canary now."""
    if turn := _next_turn(sql, now, config, role):
        records.put_canary_turn(sql, role, turn)
    return turn if turn and turn.tries else None


def _end_turn(sql: Sql, now: float, role: str, turn: Turn, error: str | None) -> None:
    records.put_canary_turn(sql, role, Turn(turn.cron, now))
    if error:
        said = f"The {role}'s canary could not run. {error}"
        conditions.report(sql, now, INCOMPLETE + role, said, alarm=False)


def _drop_the_outdated(sql: Sql, now: float, config: Config) -> None:
    for role in records.canary_roles(sql):
        stored = records.last_canary(sql, role)
        if not (role in config.roles and config.roles[role].canary_cron):
            records.forget_canary(sql, now, role, f"The {role} has no canary now.", with_turn=True)
        elif stored and json.loads(stored)["model"] != config.models[role]:
            records.forget_canary(sql, now, role, f"The {role} has another model now.")
