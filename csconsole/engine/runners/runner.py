"""The Runner: it runs a leased job from the top, and says how that came out."""

import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Protocol

from csconsole.engine.execution.context import ThreadAbandoned
from csconsole.engine.execution.journal import Journal
from csconsole.values.records import LeasedJob, Outcome

OnTimeout = Callable[[Outcome | None], None]


class CannotIsolate(Exception):
    """A second process cannot load the pipelines. Nothing of the job has run."""


class Runner(Protocol):
    def run(self, job: LeasedJob, journal: Journal, on_timeout: OnTimeout) -> Outcome | None:
        """The outcome, for the caller to store. None means that the lease was lost.

        A runner may use the caller's thread, and then a step that hangs never gives it back. In
        that case a new thread calls `on_timeout` with the outcome, and this call raises
        ThreadAbandoned if it ever ends.
        """


def outcome_of(runner: Runner, job: LeasedJob, journal: Journal) -> Outcome | None:
    """`runner.run` for a caller that must keep its thread."""
    outcomes: SimpleQueue[Outcome | None] = SimpleQueue()

    def work() -> None:
        with suppress(ThreadAbandoned):
            outcomes.put(runner.run(job, journal, outcomes.put))

    threading.Thread(target=work, name="run", daemon=True).start()
    return outcomes.get()
