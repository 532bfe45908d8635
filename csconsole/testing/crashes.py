"""Crashes a job at each step boundary in turn, and compares the effects with a clean run's."""

from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from copy import deepcopy
from typing import Any, Unpack

from csconsole.testing.harness import CrashPoint
from csconsole.testing.rehearsal import Options, Rehearsal

MOST_REVIEWS = 100
ADVICE = (
    "What must not repeat belongs in job.once, with a find that returns what the act returns if "
    "it has happened, and None if not."
)


def crash_test(
    pipeline: Callable[..., Any],
    input: Mapping[str, Any] | None = None,
    *,
    observe: Callable[[], object],
    reset: Callable[[], object],
    **options: Unpack[Options],
) -> dict[str, Rehearsal]:
    """Raises AssertionError unless the job comes out the same wherever the engine dies.

    `observe()` returns what has been published, and `reset()` wipes that before each trial.
    Reviews are released unchanged. Returns each trial, by the point of its crash.
    """
    __tracebackhide__ = True

    def trial(crash_at: CrashPoint | None) -> tuple[Rehearsal, object]:
        reset()
        job = Rehearsal(pipeline, input, options, crash_at)
        for _ in range(MOST_REVIEWS):
            if job.reason != "review":
                break
            job.release()
        return job, _snapshot(observe)

    reset()
    blank = _snapshot(observe)
    (calm, expected), (again, second) = trial(None), trial(None)
    if calm.status != "done":
        raise AssertionError(f"With no crash the job is not done: {calm}\n{calm.traceback or ''}")
    if expected == blank:
        raise AssertionError(
            f"With no crash nothing was published: observe() gives {blank!r} before and after. "
            "Check observe, and that no find claims what has not happened."
        )
    if second != expected:
        raise AssertionError(
            f"Two runs with no crash differ: {expected!r}, then {second!r}. reset() should wipe "
            "all that observe() sees, and observe() should leave out times and random ids."
        )

    trials = {}
    for point in dict.fromkeys(calm._harness.points):
        job, seen = trial(point)
        trials[str(point)] = job
        if job.reason == "unknown_outcome":  # a `once` with no find rightly waits for a person
            continue
        if seen != expected:
            wrong = f"observe() gives {seen!r}, not {expected!r}"
        elif job.status != "done":
            wrong = f"the job is not done: {job}"
        elif job.result != calm.result == again.result:
            wrong = f"the result is {job.result!r}, not {calm.result!r}"
        else:
            continue
        raise AssertionError(f"With a crash {point}, {wrong}.\n{ADVICE}")
    return trials


def _snapshot(observe: Callable[[], object]) -> object:
    """What `observe` sees, sorted if it is a list, since a map's children publish in any order."""
    seen = observe()
    if isinstance(seen, list | tuple | Iterator | KeysView | ValuesView | ItemsView):
        seen = sorted(seen, key=repr)
    return deepcopy(seen)
