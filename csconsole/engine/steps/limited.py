"""`limit=`: an attempt takes its turn before its time-out begins."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from csconsole.engine.execution.attempt import OpenStep
from csconsole.errors import BadInput

# An attempt that is still running is taken to have begun after this share of its limit's window.
BEGUN_AFTER = 0.02

_NO_TURN = nullcontext(lambda: None)


def turn_under(limit: str | None, step: OpenStep) -> AbstractContextManager[Callable[[], None]]:
    """Call what it gives just before the user's function."""
    return _NO_TURN if limit is None else _turn(limit, step)


@contextmanager
def _turn(limit: str, step: OpenStep) -> Iterator[Callable[[], None]]:
    if not isinstance(limit, str):
        raise BadInput(f'The limit of "{step.path}" should be the name of a [limits.NAME] table.')
    limits, table = step.journal.limits, step.run.config.latest.limits.get(limit)
    turn = limits.take(limit, step.path)
    window = table.window_seconds if table else 0
    timer = threading.Timer(min(window * BEGUN_AFTER, 1), limits.began, [turn])
    timer.daemon = True

    def begin() -> None:
        if window:
            with suppress(RuntimeError):  # With no thread to be had, it counts from its end.
                timer.start()

    try:
        yield begin
    finally:
        timer.cancel()
        limits.end(limit, turn)
