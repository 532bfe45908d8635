"""Marks each call for the provider's cache, and lets one call write what its siblings will read.

A prefix can be read only once its writer's reply has begun. Calls that left together would each pay
for a write.
"""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from csconsole.config import Config
from csconsole.llm.cache_marks import MANY, History, Plan, Prefix, Seen, Sender
from csconsole.llm.endpoints import endpoint_of
from csconsole.llm.messages import Request
from csconsole.store.database import Store
from csconsole.store.jobs import next_job
from csconsole.values.records import LeasedJob, NotAdmitted
from csconsole.values.step_paths import without_items

LONGEST_WAIT_SECONDS = 30
LOOK_SECONDS = 1
# When writers fail, each of their siblings would otherwise wait for all the others in turn.
MOST_WRITERS_AWAITED = 3

_NUMBERS = re.compile(r"\d+")


class PromptCache:
    def __init__(self, store: Store, stopping: threading.Event) -> None:
        self._store = store
        self._stopping = stopping
        self._history = History()
        self._writing: dict[Seen, threading.Event] = {}
        self._lock = threading.Lock()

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
        sender, written = self._sender(request, job, is_batched), threading.Event()
        with self._lock:
            plan = self._history.see(request, sender, time.monotonic())
        if is_batched:  # The provider chooses the order, so there is nothing to wait for.
            with self._lock:
                request = plan.marked(plan.marks(time.monotonic()))
            yield request
            return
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
            on_progress()
            if self._stopping.is_set():
                raise NotAdmitted

    def _sender(self, request: Request, job: LeasedJob | None, is_batched: bool) -> Sender:
        origin = request.origin
        name = _NUMBERS.sub(
            "", without_items(origin.step or "")
        )  # as the steps of a loop are named
        step = (job and job.pipeline, name, origin.purpose, request.model, is_batched)
        if not job:
            return Sender(step, object())
        has_many = origin.siblings >= MANY or (
            not self._history.knows(step)
            and self._store.peek(next_job.count_like, job, MANY) >= MANY
        )
        return Sender(step, (job.id, origin.step), has_many, is_batched)


def _takes_marks(config: Config, model: str) -> bool:
    """Other models are cached unasked, or not at all."""
    endpoint = endpoint_of(config, model)
    return endpoint.api == "anthropic" or (endpoint.kind == "openrouter" and "claude" in model)
