"""Marks each call for the provider's cache, and lets one call write what its siblings will read.

A prefix can be read only once its writer's reply has begun. Calls that left together would each pay
for a write. Calls also wait, once, while a new step's first prompts show whether marks pay for it.
"""

import re
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from csconsole.config import Config
from csconsole.llm.cache_marks import (
    MANY,
    MOST_GUESSES,
    History,
    Outlook,
    Plan,
    Prefix,
    Seen,
    Sender,
)
from csconsole.llm.endpoints import endpoint_of
from csconsole.llm.failures import MustWait
from csconsole.llm.messages import SHORTEST_CACHED, Request, blocks_of
from csconsole.store import cost_sums
from csconsole.store.database import Store
from csconsole.store.jobs import next_job
from csconsole.values.records import LeasedJob, NotAdmitted
from csconsole.values.step_paths import without_items

LONGEST_WAIT_SECONDS = 30
LOOK_SECONDS = 1
# When writers fail, each of their siblings would otherwise wait for all the others in turn.
MOST_WRITERS_AWAITED = 3
VERDICT_SECONDS = 1  # from a reply to the retry, if a check in plain code rejects it
PAST_SECONDS = 30 * 86_400

_NUMBERS = re.compile(r"\d+")


@dataclass
class _Trial:
    """A step's first prompts, which are marked on a guess. Too many at once would risk too much."""

    deadline: float
    ends_at: float
    calls: int = 0


class PromptCache:
    def __init__(self, store: Store, stopping: threading.Event) -> None:
        self._store = store
        self._stopping = stopping
        self._history = History()
        self._writing: dict[Seen, threading.Event] = {}
        self._trials: dict[Hashable, _Trial] = {}  # by step
        self._lock = threading.Condition()

    @contextmanager
    def marking(
        self,
        config: Config,
        request: Request,
        job: LeasedJob | None,
        is_batched: bool,
        on_progress: Callable[[], None],
    ) -> Iterator[Request]:
        """Around one try of a call. It gives the request to send."""
        if not _takes_marks(config, request.model):
            yield request
            return
        sender = self._sender(config, request, job, is_batched)
        if is_batched:  # Which marks stay, and who writes, is decided as the batch is made.
            with self._lock:
                plan = self._history.see(request, sender, time.monotonic())
                request = plan.marked(plan.candidates())
            yield request
            return
        with self._planned(request, sender, on_progress) as plan:
            yield from self._marked(plan, on_progress)

    @contextmanager
    def _planned(
        self, request: Request, sender: Sender, on_progress: Callable[[], None]
    ) -> Iterator[Plan]:
        """Waits while the step's guesses are all out, and their verdicts are still to come."""
        step, history = sender.step, self._history
        while True:
            with self._lock:
                now = time.monotonic()
                trial = self._trial_of(request, sender, now)
                if not trial or not history.knows(step) or history.marks_prompts(step):
                    plan = history.see(request, sender, now)
                    if trial:
                        trial.calls, trial.ends_at = trial.calls + 1, trial.deadline
                    elif step in self._trials:  # A retry improves the odds.
                        self._lock.notify_all()
                    break
                self._lock.wait(min(LOOK_SECONDS, trial.ends_at - now))
            self._go_on_waiting(on_progress)
        try:
            yield plan
        except MustWait:
            if trial:  # Its guess goes to a call that can use it.
                with self._lock:
                    plan.take_back()
                    self._lock.notify_all()
            raise
        finally:
            if trial:
                with self._lock:
                    trial.calls -= 1
                    if not trial.calls:
                        trial.ends_at = min(trial.deadline, time.monotonic() + VERDICT_SECONDS)

    def _trial_of(self, request: Request, sender: Sender, now: float) -> _Trial | None:
        """Only first tries of long prompts take part."""
        if not request.origin.is_retried:
            return None
        prompt, *feedback = blocks_of(request.messages[0]["content"])
        if feedback or not (request.files or len(prompt["text"]) >= SHORTEST_CACHED):
            return None
        if sender.outlook and sender.outlook.wants_a_trial and not self._history.knows(sender.step):
            deadline = now + LONGEST_WAIT_SECONDS
            self._trials[sender.step] = _Trial(deadline, ends_at=deadline)
        if (trial := self._trials.get(sender.step)) and now >= trial.ends_at:
            del self._trials[sender.step]
        return self._trials.get(sender.step)

    def _marked(self, plan: Plan, on_progress: Callable[[], None]) -> Iterator[Request]:
        written = threading.Event()
        marks, request = self._in_turn(plan, written, on_progress)

        def end(has_begun: bool = True) -> None:
            with self._lock:
                if has_begun and not written.is_set():
                    plan.note_cached(marks, time.monotonic())
                for each in marks:
                    if self._writing.get(each.seen) is written:
                        del self._writing[each.seen]
                written.set()

        try:
            yield replace(request, on_begun=end) if marks else request
        finally:
            end(has_begun=False)

    def _in_turn(
        self, plan: Plan, written: threading.Event, on_progress: Callable[[], None]
    ) -> tuple[list[Prefix], Request]:
        """A call that has waited long enough leaves unmarked what another is still writing."""
        deadline, awaited = time.monotonic() + LONGEST_WAIT_SECONDS, 0
        while True:
            with self._lock:
                now = time.monotonic()
                marks = plan.marks(now)
                busy = [self._writing[each.seen] for each in marks if each.seen in self._writing]
                if not busy or awaited == MOST_WRITERS_AWAITED or now > deadline:
                    if busy:
                        marks = [each for each in marks if each.seen.cached_until > now]
                    new = (each.seen for each in marks if each.seen.cached_until <= now)
                    self._writing |= dict.fromkeys(new, written)
                    return marks, plan.marked(marks)
            awaited += busy[-1].wait(LOOK_SECONDS)
            self._go_on_waiting(on_progress)

    def _go_on_waiting(self, on_progress: Callable[[], None]) -> None:
        on_progress()
        if self._stopping.is_set():
            raise NotAdmitted

    def _sender(
        self, config: Config, request: Request, job: LeasedJob | None, is_batched: bool
    ) -> Sender:
        origin = request.origin
        path = without_items(origin.step or "")
        name = _NUMBERS.sub("", path)  # The steps of a loop differ by a number.
        step = (job and job.pipeline, name, origin.purpose, request.model, is_batched)
        if not job:
            return Sender(step, object())
        outlook = None
        if not (is_batched or self._history.knows(step)):
            jobs = self._store.peek(next_job.count_like, job, MANY * MOST_GUESSES)
            since = config.day_of(time.time() - PAST_SECONDS)
            past = self._store.peek(
                cost_sums.of_step, since, job.site, job.pipeline, path, origin.role
            )
            outlook = Outlook(max(jobs, origin.siblings), *past)
        return Sender(step, (job.id, origin.step), outlook, is_batched)


def _takes_marks(config: Config, model: str) -> bool:
    """Other models are cached unasked, or not at all."""
    endpoint = endpoint_of(config, model)
    return endpoint.api == "anthropic" or (endpoint.kind == "openrouter" and "claude" in model)
