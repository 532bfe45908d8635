"""`recall`, `remember`, `claim` and `update`: the steps that use a site's memory."""

import json
import random
import shlex
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.execution.journal import Claim, Remember
from csconsole.engine.execution.results import to_json
from csconsole.errors import BadInput, MaybeRenamed
from csconsole.system.awaiting import awaited
from csconsole.text import count
from csconsole.values.backoff import backoff
from csconsole.values.records import Conflict
from csconsole.values.states import Reason, StepKind, StepMark

CONFLICT_PAUSE_SECONDS = 0.01
LONGEST_CONFLICT_PAUSE_SECONDS = 2.0

_key_locks: WeakValueDictionary[tuple[str, str], threading.Lock] = WeakValueDictionary()
_key_locks_guard = threading.Lock()


def recall(keys: Iterable[str], step: OpenStep) -> Any:
    if step.done:
        return step.result
    found = step.journal.memory(_keys(step, keys))
    values = {key: json.loads(value) for key, value in found.items()}
    return step.succeed_with(None, to_json(values, f'What "{step.path}" recalls'))


def remember(values: Mapping[str, Any], step: OpenStep) -> None:
    if step.done:
        return
    if not isinstance(values, Mapping):
        raise BadInput(f'"{step.path}" should be given a dict of what to remember.')
    to_json(dict(values), f'What "{step.path}" remembers')
    texts = {key: to_json(values[key], key) for key in _keys(step, values)}
    step.succeed_with(Remember(texts))


def claim(name: str, keys: Iterable[str], step: OpenStep) -> Any:
    if not step.done:
        afresh = step.row.reason == StepMark.WAIVED
        try:
            return step.succeed_with(Claim(name, _keys(step, keys), afresh))
        except MaybeRenamed as renamed:
            _hold_for_a_rename(step, name, *renamed.args)
    if step.row.kept and not step.run.job.undoing:  # The redo may have moved keys to or from it.
        step.save(effect=Claim(name, _keys(step, keys)), begins_work=True, detail=None)
    return step.result


def _hold_for_a_rename(step: OpenStep, new: str, old: str, keys: int) -> NoReturn:
    step.save(reason=StepMark.SKIPPED)  # A release makes it `waived`.
    command = shlex.join(["csconsole", "memory", "--carry-over", old, new])
    step.quarantine(
        Reason.CODE_CHANGED,
        f'"{new}" would take {count(keys, "key")} that older code claimed as "{old}". If the step '
        f"was renamed, run `{command}` and then release the job. A release alone takes them again.",
    )


def update(context: ExecutionContext, key: str, fn: Callable[[Any], Any], step: OpenStep) -> Any:
    """Compare-and-set makes it atomic. The key's lock only spares this process's threads the
    conflicts: with n of them at one key, `fn` would otherwise be called about n² / 2 times.
    """
    if step.done:
        return step.result
    if not (isinstance(key, str) and callable(fn)):
        raise BadInput(
            f'"{step.path}" takes one key, as text, and a function from its old value to the new.'
        )
    step.run.hold_if_renamed(step.path, (StepKind.UPDATE,))
    holding = ExitStack()

    def fail(error: BaseException) -> NoReturn:
        holding.close()  # An `fn` that has timed out may never return to release the lock.
        step.fail_with(error)

    def apply(old: str | None) -> str:
        return to_json(awaited(fn(json.loads(old or "null"))), "Its result")

    with holding:
        holding.enter_context(_lock_for(step.run.job.site, key))
        conflicts = 0
        while True:
            step.journal.admit()
            old = step.journal.memory([key]).get(key)
            new = context.timed(partial(apply, old), step, on_error=fail)
            with suppress(Conflict):
                return step.succeed_with(Remember({key: new}, expected={key: old}), new)
            # Another process or a `remember` came first. Many isolated runs at one key spread out.
            conflicts += 1
            most = backoff(
                conflicts, CONFLICT_PAUSE_SECONDS, longest=LONGEST_CONFLICT_PAUSE_SECONDS
            )
            time.sleep(random.uniform(0, most))


def _lock_for(site: str, key: str) -> threading.Lock:
    with _key_locks_guard:
        return _key_locks.setdefault((site, key), threading.Lock())


def _keys(step: OpenStep, keys: Iterable[str]) -> list[str]:
    """A single text is one key, and not a key for each of its letters."""
    listed = list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]
    if not all(isinstance(key, str) for key in listed):
        raise BadInput(f'The keys of "{step.path}" should be text.')
    to_json(listed, f'The list of keys of "{step.path}"')
    return listed
