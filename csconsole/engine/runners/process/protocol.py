"""What the engine, the template and a child say to each other."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

from csconsole.config import Config
from csconsole.text import add_private, add_secrets, hidden_values
from csconsole.values.records import LeasedJob, Outcome, Step


@dataclass(frozen=True)
class Settings:
    """The engine's config, with the variables and the secrets that came with it."""

    config: Config
    variables: dict[str, str]
    secrets: list[str]
    private: list[str]

    @classmethod
    def here(cls, config: Config) -> "Settings":
        return cls(config, dict(os.environ), *hidden_values())

    def adopt(self, known: dict[str, str]) -> None:
        """Only variables that differ from the `known` ones are set, so a step's own edits stay."""
        for name in known.keys() - self.variables.keys():
            os.environ.pop(name, None)
        os.environ.update(self.variables.items() - known.items())
        add_secrets(self.secrets, shortest=1)
        add_private(self.private, shortest=1)


class Load(NamedTuple):
    """To the template. It answers with one of the words below, or with why it cannot load."""

    settings: Settings
    sources: dict[str, bytes]  # by file: the code that the engine has, whatever is on disk now
    before_fork: bool


READY, HAS_THREADS = "ready", "has threads"


class Start(NamedTuple):
    """The first message to a child."""

    job: LeasedJob
    settings: Settings
    environment: dict[str, Any]  # the plain fields of the engine's Environment


class Call(NamedTuple):
    """A method of the Journal."""

    number: int | None  # None if no answer is awaited
    method: str  # with its interface, as in "Acts.ended"
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


# The one call that is not the Journal's: look for edits, and send new Settings if there are any.
REFRESH_CONFIG = "refresh config"


class Answer(NamedTuple):
    number: int
    value: Any
    error: BaseException | None


class Armed(NamedTuple):
    """A thread of the child has entered the user's code."""

    number: int
    path: str
    seconds: float
    step: Step | None  # None between steps
    optional: bool
    thread: int  # as a stack dump names it
    native_thread: int  # as the system does


class Disarmed(NamedTuple):
    number: int
    timed_out: bool


class Alive(NamedTuple):
    """The child's interpreter still lets its watchdog run."""


class Ended(NamedTuple):
    outcome: Outcome | None
