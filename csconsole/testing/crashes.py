"""Crashes a job at each step boundary in turn, and compares the effects with a clean run's."""

from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from copy import deepcopy
from functools import partial
from typing import Any, Unpack

from csconsole.testing.harness import CrashPoint
from csconsole.testing.rehearsal import Options, Rehearsal
from csconsole.values.records import UPDATE_SUFFIX
from csconsole.values.states import JobStatus, Reason, StepState

MOST_REVIEWS = 100
ADVICE = (
    "What must not repeat belongs in job.once, with a find that returns what the act returns if "
    "it has happened, and None if not."
)
REPEAT_ADVICE = "An update or undo may run again after a crash, so it must be safe to repeat."

Correct = Callable[[Rehearsal], Rehearsal]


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
    Reviews are released unchanged. If a `once` has an `update` or an `undo`, the job is also
    redone and retracted, with a crash in each. Returns each trial, by the point of its crash.
    """
    __tracebackhide__ = True

    def trial(crash_at: CrashPoint | None) -> tuple[Rehearsal, object]:
        reset()
        job = _reviewed(Rehearsal(pipeline, input, options, crash_at))
        return job, _snapshot(observe)

    reset()
    blank = _snapshot(observe)
    (calm, expected), (again, second) = trial(None), trial(None)
    if calm.status != JobStatus.DONE:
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

    def corrected(correct: Correct, crash_at: CrashPoint | None) -> tuple[Rehearsal, object]:
        job, _ = trial(None)
        job._harness.crash_at = crash_at
        return correct(job), _snapshot(observe)

    retracted = _retract(again), _snapshot(observe)
    trials = _crash_corrections(retracted, partial(corrected, _retract))
    if calm._is_updatable:
        trials |= _crash_corrections(corrected(_redo, None), partial(corrected, _redo))
    for point in dict.fromkeys(calm._harness.points):
        job, seen = trial(point)
        trials[str(point)] = job
        if job.reason == Reason.UNKNOWN_OUTCOME:  # a `once` with no find rightly waits for a person
            continue
        if seen != expected:
            wrong = f"observe() gives {seen!r}, not {expected!r}"
        elif job.status != JobStatus.DONE:
            wrong = f"the job is not done: {job}"
        elif job.result != calm.result == again.result:
            wrong = f"the result is {job.result!r}, not {calm.result!r}"
        else:
            continue
        raise AssertionError(f"With a crash {point}, {wrong}.\n{ADVICE}")
    return trials


def _reviewed(job: Rehearsal) -> Rehearsal:
    for _ in range(MOST_REVIEWS):
        if job.reason != Reason.REVIEW:
            break
        job.release()
    return job


def _redo(job: Rehearsal) -> Rehearsal:
    job._harness.script.rewind()
    _reviewed(job.retry(next(iter(job.steps))))
    while job.reason == Reason.CODE_CHANGED and job._is_held_at_an_event:
        _reviewed(job.release())
    if job.status == JobStatus.FAILED:
        raise AssertionError(f"A redo from the first step fails: {job}\n{_advice(job)}")
    return job


def _retract(job: Rehearsal) -> Rehearsal:
    for path, why in job.retract().left.items():
        if path in job._harness.failed_undos:
            raise AssertionError(f'"{path}" cannot be retracted. {why}\n{_advice(job)}')
    return job


def _advice(job: Rehearsal) -> str:
    return REPEAT_ADVICE if any(map(_is_in_a_correction, job._harness.points)) else ""


def _is_in_a_correction(point: CrashPoint) -> bool:
    return point.state == Reason.UNDONE or (
        point.path.endswith(UPDATE_SUFFIX) and point.state == StepState.DONE
    )


def _crash_corrections(
    baseline: tuple[Rehearsal, object], trial: Callable[[CrashPoint], tuple[Rehearsal, object]]
) -> dict[str, Rehearsal]:
    """Crash in each update or undo that the baseline has run."""
    __tracebackhide__ = True
    (calm, expected), trials = baseline, {}
    for point in filter(_is_in_a_correction, dict.fromkeys(calm._harness.points)):
        job, seen = trial(point)
        trials[str(point)] = job
        if seen != expected:
            wrong = f"observe() gives {seen!r}, not {expected!r}"
        elif (job.status, job.published) != (calm.status, calm.published):
            wrong = f"the job is {job}, with {job.published}"
        else:
            continue
        raise AssertionError(f"With a crash {point}, {wrong}.\n{REPEAT_ADVICE}")
    return trials


def _snapshot(observe: Callable[[], object]) -> object:
    """What `observe` sees, sorted if it is a list, since a map's children publish in any order."""
    seen = observe()
    if isinstance(seen, list | tuple | Iterator | KeysView | ValuesView | ItemsView):
        seen = sorted(seen, key=repr)
    return deepcopy(seen)
