"""`map`: independent items side by side, on threads of the map's own, so no pool can deadlock."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import lru_cache, partial
from itertools import chain, islice
from queue import SimpleQueue
from typing import Any

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext, ThreadAbandoned
from csconsole.engine.execution.journal import EndRun
from csconsole.engine.execution.results import failure_from, to_json
from csconsole.engine.execution.run import Run
from csconsole.engine.steps.waiting import parked_at
from csconsole.errors import BadInput
from csconsole.system.capacity import MAP_THREADS, Turn
from csconsole.values.records import ROOM, Outcome, Step
from csconsole.values.states import WAITS, JobStatus, Reason, StepKind
from csconsole.values.step_paths import MAP_ITEM, labels, maps_around

DEFAULT_CONCURRENCY = 16
HIGHEST_CONCURRENCY = 2048
MOST_ITEMS = 100_000
NO_THREAD_SECONDS = 1.0
_SEVERITY = {
    JobStatus.QUEUED: 0,
    JobStatus.CANCELLED: 1,
    JobStatus.QUARANTINED: 2,
    JobStatus.FAILED: 3,
}


def map_items(
    context: ExecutionContext,
    fn: Callable[[ExecutionContext, Any], Any],
    items: Iterable[Any],
    concurrency: int,
    step: OpenStep,
) -> list[Any]:
    if type(concurrency) is not int or not 1 <= concurrency <= HIGHEST_CONCURRENCY:
        raise BadInput(
            f'The concurrency of "{step.path}" should be a whole number from 1 to '
            f"{HIGHEST_CONCURRENCY:,}."
        )
    if not step.done:
        if isinstance(items, str | bytes) or not isinstance(items, Iterable):
            raise BadInput(f'The items of "{step.path}" should be a list.')
        step.journal.admit()
        listed = context.timed(lambda: list(islice(items, MOST_ITEMS + 1)), step)
        if len(listed) > MOST_ITEMS:
            raise BadInput(f'"{step.path}" has over {MOST_ITEMS:,} items. Enqueue jobs instead.')
        step.succeed(to_json(listed, f'The items of "{step.path}"'))
    try:
        return _Map(context, step, fn).results(concurrency)
    finally:
        step.run.open_maps.pop(step.path, None)


def most_severe(outcomes: list[Outcome | None]) -> Outcome | None:
    """The map's outcome: a failure wins over a hold, a hold over a wait, and a longer wait wins.

    A wait for a time comes before a wait for a condition, which the next run looks at again.
    Last come the steps that wait, for all of which the job is parked at once.
    """
    known = [outcome for outcome in outcomes if outcome]
    if len(known) < len(outcomes):
        return None
    return max(
        known,
        key=lambda end: (
            _SEVERITY[end.status],
            end.reason not in WAITS,
            end.reason == Reason.SLEEP,
            0 if end.waits_for else end.wake_at or 0,
            bool(end.waits_for),
        ),
    )


def _children(path: str, stored: str) -> tuple[list[Any], list[str], dict[str, int]]:
    """A map's items, its children's paths, and the place of each path."""
    items = json.loads(stored)
    paths = [f"{path}[{label}]" for label in labels(items)]
    return items, paths, {path: index for index, path in enumerate(paths)}


_children_again = lru_cache(maxsize=2)(_children)


def _resting_children(run: Run) -> dict[str, list[Step]]:
    """The children, of any map, that would only come to the same waits again. Each has those.

    Like a job that is parked, such a child need not run until a wait is due or has news.
    """
    files = run.environment.pipelines.versions.files(run.config.latest, at_once=True)
    quiet = filter(None, map(run.stored.get, run.journal.quiet_waits()))
    stops = {wait.path: [wait] for wait in quiet if wait.code == files.version_with(wait.prompts)}
    resting: dict[str, list[Step]] = {}
    while stops:
        maps = set()
        for path, waits in stops.items():
            for name, child in maps_around(path)[-1:]:
                resting[child] = waits
                maps.add(name)
        # A child also stops at a map of its own in which all that are not done rest.
        stops = {}
        for inner in filter(None, map(run.stored.get, filter(MAP_ITEM.search, maps))):
            if inner.kind == StepKind.MAP:
                _, children, _ = _children(inner.path, run.whole(inner).result or "[]")
                left = [resting.get(child, []) for child in children if child not in run.stored]
                if left and all(left):
                    stops[inner.path] = list(chain.from_iterable(left))
    return resting


class _Map:
    def __init__(
        self, context: ExecutionContext, step: OpenStep, fn: Callable[[ExecutionContext, Any], Any]
    ) -> None:
        self._run = step.run
        self._path = step.path
        self._prompts = context.prompts
        self._by_prompts: dict[str, Step] = {}  # one done child for each set of prompts used
        self._fn = fn
        # A retraction replays the job for each action, and so comes here again and again.
        read = _children_again if self._run.job.undoing else _children
        self._items, self._paths, self._places = read(step.path, step.row.result or "[]")
        self._run.open_maps[step.path] = self._places
        self._results: list[Any] = [None] * len(self._items)
        self._waiting: deque[int] = deque()
        self._quiet_waits: list[Step] = []  # of the children that are not run
        self._outcomes: list[Outcome | None] = []
        # A thread that ends says whether its place may be filled again. None is a granted turn.
        self._news: SimpleQueue[bool | None] = SimpleQueue()

    def results(self, concurrency: int) -> list[Any]:
        if (index := self._child_to_undo_in()) is None:
            self._take_stored_results()
        else:
            self._waiting.append(index)
        self._run_children(concurrency)
        if self._quiet_waits:
            self._run.journal.keep_waits([wait.path for wait in self._quiet_waits])
            one_of_each_kind = {wait.kind: wait for wait in reversed(self._quiet_waits)}
            self._outcomes += map(parked_at, one_of_each_kind.values())
        if self._outcomes:
            raise EndRun(most_severe(self._outcomes))
        for _, record in sorted(self._by_prompts.items()):
            self._prompts.inherit(record)
        return self._results

    def _child_to_undo_in(self) -> int | None:
        undoing = self._run.job.undoing or ""
        item = undoing.startswith(self._path) and MAP_ITEM.match(undoing, len(self._path))
        return self._places.get(undoing[: item.end() - 1]) if item else None

    def _take_stored_results(self) -> None:
        if self._run.resting is None and self._path in self._run.stored:
            self._run.resting = _resting_children(self._run)
        resting = self._run.resting or {}
        for index, path in enumerate(self._paths):
            if stored := self._run.stored.get(path):
                self._results[index] = json.loads(self._run.whole(stored).result or "null")
                self._by_prompts[stored.prompts or ""] = stored
                self._run.actions.visit_all_under(f"{path}/")
            elif path in resting:
                self._quiet_waits += resting[path]
            else:
                self._waiting.append(index)

    def _run_children(self, places: int) -> None:
        """All maps share one bound on threads, but each always gets one, so nested ones end."""
        running, asked = 0, None
        while running or (places and self._waiting):
            if not asked and running < places and self._waiting:
                asked = MAP_THREADS.ask(self._run.job.site, 1, partial(self._news.put, None))
            if asked and (asked.is_granted or not running):
                if self._start_thread(asked):
                    running += 1
                elif not (places := running):
                    said = "The machine has no room for another thread. No attempt was used."
                    wake_at = time.time() + NO_THREAD_SECONDS
                    waits = Outcome(JobStatus.QUEUED, Reason.BACKOFF, said, self._path, wake_at)
                    self._outcomes.append(waits)
                asked = None
            elif (may_refill := self._news.get()) is not None:
                running, places = running - 1, places - (not may_refill)
        if asked:
            MAP_THREADS.give_back(asked)

    def _start_thread(self, turn: Turn) -> bool:
        MAP_THREADS.insist(turn)
        try:
            threading.Thread(target=self._work, args=[turn], name="map", daemon=True).start()
        except RuntimeError:
            MAP_THREADS.give_back(turn)
            return False
        return True

    def _work(self, turn: Turn) -> None:
        """Run children until none is left. After a time-out, the replacement goes on here."""
        may_refill = False
        while not may_refill and (index := self._next()) is not None:
            try:
                self._results[index] = self._child(index, turn)
            except ThreadAbandoned:
                return
            except EndRun as end:
                if not self._goes_on_after(end.outcome):
                    break
            except Exception as error:
                self._goes_on_after(failure_from(error))
            may_refill = MAP_THREADS.is_short  # It gives way, and its map asks for another turn.
        MAP_THREADS.give_back(turn)
        self._news.put(may_refill)

    def _goes_on_after(self, outcome: Outcome | None) -> bool:
        """A child that waits gives up its place. After a failure or a hold, no other begins."""
        self._outcomes.append(outcome)
        if outcome is None or outcome.status != JobStatus.QUEUED:
            self._waiting.clear()
            return False
        # Too many calls are in flight, so the next child would only be turned away as well.
        return outcome.waits_for != ROOM and outcome.reason not in (Reason.RATE_LIMIT, Reason.LIMIT)

    def _next(self) -> int | None:
        try:
            return self._waiting.popleft()
        except IndexError:
            return None

    def _child(self, index: int, turn: Turn) -> Any:
        path = self._paths[index]
        timed_out = partial(self._child_timed_out, turn)
        child = ExecutionContext(self._run, f"{path}/", timed_out, self._prompts)
        record = OpenStep(self._run, Step(path, StepKind.ITEM, time.time()), prompts=child.prompts)
        try:
            if not self._run.job.undoing:
                record.journal.admit()
        except EndRun:  # A pause or a stop holds for every child.
            self._waiting.clear()
            raise
        item = deepcopy(self._items[index]) if self._run.job.undoing else self._items[index]
        result = child.execute(lambda: self._fn(child, item))
        result = record.succeed(to_json(result, f'The result of "{path}"'))
        self._by_prompts[record.row.prompts or ""] = record.row
        return result

    def _child_timed_out(self, turn: Turn, outcome: Outcome | None) -> None:
        self._goes_on_after(outcome)
        self._work(turn)
