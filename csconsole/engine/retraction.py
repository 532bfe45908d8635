"""Carries out stored retractions. An `undo` is a closure, so its job is replayed to reach it."""

import random
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from csconsole.engine.execution.journal import EndRun, Entry
from csconsole.engine.runners.runner import outcome_of
from csconsole.engine.runtime import Runtime
from csconsole.errors import Refused
from csconsole.store.publishing import retractions
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import redos, steps
from csconsole.text import count
from csconsole.values.backoff import backoff
from csconsole.values.records import Event, Lease, LeasedJob, Outcome, Step
from csconsole.values.states import JobStatus, Reason, StepKind
from csconsole.values.step_paths import MAP_ITEM

# So many deaths of the process are allowed beyond retry.max_attempts.
SPARE_TRIES = 2


class _NothingNew:
    """The parts of a replay's Journal. It ends the run at whatever is not stored."""

    def __init__(self, next_undo: Callable[[str], bool] | None) -> None:
        self._path = ""
        self._next_undo = next_undo

    def next_undo(self, path: str) -> bool:
        return (self._next_undo or self.stop)(path)

    def progress(self, path: str) -> None:
        self._path = path

    def is_stopping(self, wait_seconds: float) -> bool:
        return False

    def ended(self, path: str, late_result: str | None = None) -> None:
        pass

    def stop(self, *args: Any, **kwargs: Any) -> NoReturn:
        said = (
            f'The replay stopped at "{self._path}", which the job has not stored. '
            "The code has changed."
        )
        raise EndRun(Outcome(JobStatus.FAILED, Reason.ERROR, said))

    call = lineup = fits_caps = open_gateway = close_gateway = seconds = other_machine = stop
    take = began = end = stop


class ReplayJournal:
    """Gives a job's stored steps, and ends the run at anything else, so nothing new can start."""

    def __init__(
        self,
        stored: list[Step],
        result_of: Callable[[str], str | None],
        next_undo: Callable[[str], bool] | None = None,
    ) -> None:
        self._stored = stored
        self._result_of = result_of
        self.models = self.acts = self.limits = self.worker = _NothingNew(next_undo)

    def steps(self) -> list[Step]:
        return self._stored

    def result(self, path: str) -> str | None:
        return self._result_of(path)

    def save(self, entry: Entry) -> Step:
        if not entry.attempt:
            self._stop()
        said = " ".join(entry.attempt.reasons)
        raise EndRun(
            Outcome(JobStatus.FAILED, Reason.ERROR, f"The replay of its job failed: {said}")
        )

    def quiet_waits(self) -> list[str]:
        return []

    def mark_actions(self, paths: Sequence[str], reason: str | None) -> None:
        pass

    def log(self, event: Event) -> None:
        pass

    def _stop(self, *args: Any, **kwargs: Any) -> NoReturn:
        self.worker.stop()

    turns = memory = find_job = keep_waits = admit = _stop


class _Replays:
    """A job's stored steps, of which a replay needs only those on the way to its action.

    It enters one child of the map that holds the action, and none of any other map.
    """

    def __init__(self, stored: list[Step]) -> None:
        self._maps = {step.path for step in stored if step.kind == StepKind.MAP}
        self._outside: list[Step] = []
        self._items: dict[str, list[Step]] = defaultdict(list)  # by map
        self._inside: dict[str, list[Step]] = defaultdict(list)  # by child
        for step in stored:
            if child := self._child_with(step.path):
                self._inside[child[0]].append(step)
            elif step.kind == StepKind.ITEM:
                self._items[step.path.rpartition("[")[0]].append(step)
            else:
                self._outside.append(step)

    def towards(self, path: str) -> list[Step]:
        child, own_map = self._child_with(path) or ("", "")
        items = (step for name, each in self._items.items() if name != own_map for step in each)
        return [*self._outside, *items, *self._inside.get(child, ())]

    def _child_with(self, path: str) -> tuple[str, str] | None:
        """The outermost child that a step is in, and that child's map."""
        for item in MAP_ITEM.finditer(path):
            if (name := path[: item.end()].rpartition("[")[0]) in self._maps:
                return path[: item.end()], name
        return None


def retract_all(runtime: Runtime) -> None:
    """Returns when this process has no retraction left, or is stopping."""
    while (wake_at := _retract_due(runtime)) is not None:
        if runtime.stopping.wait(wake_at - time.time()):
            return


class Retractor:
    """In the engine: takes the retractions that the console asked for, or a dead command left."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._thread: threading.Thread | None = None

    def tick(self) -> None:
        runtime = self._runtime
        if (self._thread and self._thread.is_alive()) or runtime.stopping.is_set():
            return
        if runtime.store.peek(retractions.any_for, time.time(), runtime.process_id):
            self._thread = threading.Thread(target=self._work, name="retract", daemon=True)
            self._thread.start()

    def _work(self) -> None:
        with suppress(Refused):  # The engine has closed its store, and the next one goes on.
            self._runtime.store.write(retractions.adopt, self._runtime.process_id)
            _retract_due(self._runtime)


def _retract_due(runtime: Runtime) -> float | None:
    """One try at each that is due. Returns when the next is, if any is left."""
    waiting: dict[int, float] = {}  # by job, whose older actions wait behind the newer one
    read_for, stored = (0, 0), _Replays([])
    rows = deque(runtime.store.read(retractions.pending, runtime.process_id))
    while rows:
        row = rows.popleft()
        if runtime.stopping.is_set():
            return None
        if row["job_id"] in waiting:
            continue
        # An action that a redo has not reached again is reached as it was the last time.
        if (row["job_id"], row["kept"]) != read_for:
            read_for = (row["job_id"], row["kept"])
            stored = _Replays(runtime.store.read(redos.steps_before, *read_for))
        is_due = row["wake_at"] <= time.time()
        wake_at = _try(runtime, row, rows, stored) if is_due else row["wake_at"]
        if wake_at is not None:
            waiting[row["job_id"]] = wake_at
    return min(waiting.values(), default=None)


def _try(runtime: Runtime, row: Row, later: deque[Row], stored: _Replays) -> float | None:
    """Returns when to try again, if ever. The replay may take some of the `later` ones too."""
    config, tries = runtime.config.latest, row["tries"] + 1

    def next_undo(path: str) -> bool:
        nonlocal row, tries
        wanted = {"job_id": row["job_id"], "kept": row["kept"], "path": path, "tries": 0}
        if runtime.stopping.is_set() or not later or any(later[0][k] != wanted[k] for k in wanted):
            return False
        if not runtime.persist(_finish_and_begin, row, later[0], runtime.process_id):
            return False
        row, tries = later.popleft(), 1
        return True

    if tries > config.retry.max_attempts + SPARE_TRIES:
        why = f"Its process died or failed {count(row['tries'], 'time')} in the undo."
        runtime.persist(retractions.leave, row["id"], why)
        return None
    input = runtime.store.write(retractions.begin, row["id"], runtime.process_id)
    if input is None:
        return None
    job = LeasedJob(
        *(Lease(row["job_id"], 0), row["pipeline"], row["site"], row["key"], input),
        dry_run=False,
        leased_at=time.time(),
        isolated=row["pipeline"] in config.isolated_pipelines,
        undoing=row["path"],
    )
    journal = ReplayJournal(
        stored.towards(row["path"]),
        lambda path: runtime.store.peek(steps.result_of, job.id, path),
        next_undo,
    )
    outcome = outcome_of(runtime.runner, job, journal)
    if outcome is None:
        return None
    if outcome.reason == Reason.UNDONE:
        runtime.persist(retractions.finish, row["job_id"], row["path"])
    elif outcome.status == JobStatus.QUEUED and tries < config.retry.max_attempts:
        wait = backoff(tries, config.retry.backoff_seconds, None, random.random())
        wake_at = max(time.time() + wait, outcome.wake_at or 0)
        runtime.persist(retractions.put_off, row["id"], wake_at, outcome.detail or "")
        return wake_at
    else:
        runtime.persist(retractions.leave, row["id"], _why_left(outcome))
    return None


def _finish_and_begin(sql: Sql, now: float, undone: Row, following: Row, owner: int) -> bool:
    if retractions.begin(sql, following["id"], owner) is None:
        return False
    retractions.finish(sql, now, undone["job_id"], undone["path"])
    return True


def _why_left(outcome: Outcome) -> str:
    if outcome.reason == Reason.CODE_CHANGED:  # Its advice is for a job that is held.
        return f"The code has changed. {(outcome.detail or '').partition('. ')[0].rstrip('.')}."
    return outcome.detail or "The code has changed, and no longer reaches it."
