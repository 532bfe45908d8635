"""`map`: independent items side by side, on threads of the map's own, so no pool can deadlock."""

import hashlib
import json
import math
import re
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from csconsole.engine.attempt import OpenStep
from csconsole.engine.results import failure_from, to_json
from csconsole.engine.run import Halt
from csconsole.engine.strand import Replaced, Strand
from csconsole.errors import BadInput
from csconsole.store.leases import Ending
from csconsole.store.steps import Step

MAP_THREADS = 16
MOST_ITEMS = 100_000
_READABLE = re.compile(r"[\w.@:+ -]{1,32}")
_GRAVITY = {"queued": 0, "cancelled": 1, "quarantined": 2, "failed": 3}


def map_items(
    strand: Strand, fn: Callable[[Strand, Any], Any], items: Iterable[Any], step: OpenStep
) -> list[Any]:
    if not step.done:
        if isinstance(items, str | bytes) or not isinstance(items, Iterable):
            raise BadInput(f'The items of "{step.path}" should be a list.')
        step.admit()
        listed = strand.timed(lambda: list(islice(items, MOST_ITEMS + 1)), step)
        if len(listed) > MOST_ITEMS:
            raise BadInput(f'"{step.path}" has over {MOST_ITEMS:,} items. Enqueue jobs instead.')
        step.succeed(to_json(listed, f'The items of "{step.path}"'))
    try:
        return _Map(step, fn).results()
    finally:
        step.run.open_maps.pop(step.path, None)


def labels(items: list[Any]) -> list[str]:
    """A child is known by its item, not its place, so a `once` key follows the item anywhere."""
    seen: Counter[str] = Counter()
    found = []
    for item in items:
        label = str(item)
        if not (isinstance(item, str | int) and _READABLE.fullmatch(label)):
            label = hashlib.sha256(json.dumps(item, sort_keys=True).encode()).hexdigest()[:12]
        seen[label] += 1
        found.append(label if seen[label] == 1 else f"{label}#{seen[label]}")
    return found


def gravest(endings: list[Ending | None]) -> Ending | None:
    """A failure before a hold before a wait, and of waits the longest."""
    known = [ending for ending in endings if ending]
    if len(known) < len(endings):
        return None
    return max(
        known,
        key=lambda end: (_GRAVITY[end.status], end.wake_at or (math.inf if end.waits_for else 0)),
    )


class _Map:
    def __init__(self, step: OpenStep, fn: Callable[[Strand, Any], Any]) -> None:
        self._run = step.run
        self._fn = fn
        self._items = step.result
        self._paths = [f"{step.path}[{label}]" for label in labels(self._items)]
        self._run.open_maps[step.path] = set(self._paths)
        self._results: list[Any] = [None] * len(self._items)
        self._waiting: deque[int] = deque()
        self._endings: list[Ending | None] = []
        self._threads_ended = threading.Semaphore(0)

    def results(self) -> list[Any]:
        for index, path in enumerate(self._paths):
            if stored := self._run.stored.get(path):
                self._results[index] = json.loads(stored.result or "null")
                self._run.visit_all_under(f"{path}/")
            else:
                self._waiting.append(index)
        threads = min(MAP_THREADS, len(self._waiting))
        for _ in range(threads):
            threading.Thread(target=self._work, name="map", daemon=True).start()
        for _ in range(threads):
            self._threads_ended.acquire()
        if self._endings:
            raise Halt(gravest(self._endings))
        return self._results

    def _work(self) -> None:
        """Once a child has halted, those that have started finish and no other begins."""
        try:
            while not self._endings and (index := self._next()) is not None:
                self._results[index] = self._child(index)
        except Replaced:
            return
        except Halt as halt:
            self._endings.append(halt.ending)
        except Exception as error:
            self._endings.append(failure_from(error))
        self._threads_ended.release()

    def _next(self) -> int | None:
        try:
            return self._waiting.popleft()
        except IndexError:
            return None

    def _child(self, index: int) -> Any:
        path = self._paths[index]
        record = OpenStep(self._run, Step(path, "item", time.time()))
        record.admit()
        child = Strand(self._run, f"{path}/", self._child_timed_out)
        result = child.execute(lambda: self._fn(child, self._items[index]))
        return record.succeed(to_json(result, f'The result of "{path}"'))

    def _child_timed_out(self, ending: Ending | None) -> None:
        self._endings.append(ending)
        self._threads_ended.release()
