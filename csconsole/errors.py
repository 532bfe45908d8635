"""The exceptions that cross a layer."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches

READ_ONLY = "This is read-only: nothing was changed."


class TransientError(Exception):
    """Raise this from a step when trying again later may work.

    From the `act` of `job.once` it also promises that nothing happened.
    """

    def __init__(self, *args: object, retry_after: float | None = None) -> None:
        super().__init__(*args)
        self.retry_after = retry_after


class PermanentError(Exception):
    """Raise this from a step to fail the job at once, with this message."""


class Edited(Exception):
    """An `act`, `update` or `undo` has done nothing, since it would destroy a person's work.

    The job is held. If the operator releases this `difference`, `overwrite()` gives the result.
    """

    def __init__(self, message: str, difference: str, overwrite: Callable[[], object]) -> None:
        super().__init__(message)
        self.difference = difference
        self.overwrite = overwrite


class BadInput(ValueError):
    """A wrong call, config or file. Nothing was changed, and a command exits 2."""


class Refused(RuntimeError):
    """A valid request that cannot be carried out now. A command exits 1."""


def closest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    return next(iter(get_close_matches(name.lower(), sorted(known), 1, likeness)), None)


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that leads from a mistyped name to the right one."""
    names = sorted(known)
    if close := closest(name, names):
        return f'Did you mean "{close}"?'
    return f"Choose from: {', '.join(names)}." if names else "There are none yet."


class NeedsForce(Refused):
    """The swap is possible, but nothing shows that it is safe."""

    def __init__(self, why: str, advice: str) -> None:
        super().__init__(f"{why}\n{advice}, or swap anyway with --force.")
        self.why = why


class MaybeRenamed(Exception):
    """A `claim` would take keys that a step of older code has. It has that name, and how many."""
