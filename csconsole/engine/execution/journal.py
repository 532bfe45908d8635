"""The Journal: all that a run reads and records. Only plain values cross it."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, Protocol

from csconsole.llm.messages import Request
from csconsole.values.frozen import frozen
from csconsole.values.lineups import Lineup, Observation
from csconsole.values.records import Attempt, Event, File, NewEvent, NewJob, Outcome, Step, Wait


class EndRun(BaseException):
    """Ends the run with this outcome. It is no `Exception`, so that a pipeline cannot catch it.

    The outcome is None when the lease is lost: the job's new owner decides what becomes of it.
    """

    def __init__(self, outcome: Outcome | None) -> None:
        super().__init__(outcome)
        self.outcome = outcome


@frozen
class Remember:
    """Write JSON texts to the site's memory, provided that it still holds what is `expected`."""

    values: Mapping[str, str]
    expected: Mapping[str, str | None] = field(default_factory=dict)


@frozen
class Claim:
    """Take the keys that are free under this name. They become the step's result."""

    name: str
    keys: Sequence[str]
    afresh: bool = False  # A person has said that it is no renamed step.


@frozen
class KeepFiles:
    """Store files with their data. A Request of this job may then name them without it."""

    files: Sequence[File]


# What a step does to the database itself. A NewJob is queued, and its id is the step's result.
# A Wait ends the step if what it waits for has come.
Effect = Observation | KeepFiles | Remember | Claim | NewJob | NewEvent | Wait


@frozen
class Entry:
    """What one commit stores of a step: all of it, or none."""

    step: Step
    attempt: Attempt | None = None
    turns: Mapping[str, Any] = field(default_factory=dict)  # parts of an attempt, by slot
    drops_turns: bool = False  # those stored before
    event: Event | None = None
    effect: Effect | None = None
    begins_work: bool = False  # so the job must be admitted


@frozen
class Gateway:
    """What an SDK needs to make metered calls. The key is good for one attempt of one step."""

    base_url: str
    api_key: str = field(repr=False)
    model: str


@frozen
class GatewayEnd:
    """What an attempt's calls through the gateway met."""

    ends_run: bool = False
    outcome: Outcome | None = None  # with which it ends, as in EndRun
    uses_attempt: bool = False  # Calls were paid for, which the next attempt would buy again.
    last_reply: str | None = None  # the turn that holds it, unless a call has failed since
    failure: str | None = None  # the provider's transient failure, if the step failed after one


class ModelCalls(Protocol):
    """A run's calls to models, made by the engine or through its gateway."""

    def call(
        self, request: Request, entry: Entry, slot: str, ending: Entry | None = None
    ) -> dict[str, Any] | Step:
        """Make one call under the caps. The reply is stored with the entry, as the turn `slot`.

        Returns that turn. Raises CallFailed only when the request itself is to blame, or for a
        call of `cheaper`, whose failure nobody looks into.

        An `ending` is for a step with nothing to check. A usable reply is put into that, which is
        stored in place of any turn, and the step is returned.
        """

    def open_gateway(self, step: Step, role: str) -> Gateway:
        """An endpoint for the calls of this step's attempt, on loopback."""

    def close_gateway(self, path: str, has_failed: bool) -> GatewayEnd:
        """End the keys that the step has opened. `has_failed` if it raised or timed out."""

    def lineup(self, step: Step, role: str, fields: Sequence[str]) -> Lineup | None:
        """The cheaper models to ask, for a step whose answers are compared by these fields."""

    def fits_caps(self, request: Request) -> bool:
        """Whether the caps would ever let this call go."""


class Acts(Protocol):
    """What is known of the `act` of a `once` whose outcome is not stored."""

    def ended(self, path: str, late_result: str | None = None) -> None:
        """Note that it has returned or raised. This needs no lease, and never raises."""

    def seconds(self, path: str, running: bool) -> float | None:
        """For how long it has been running, or else how long ago it ended, if known."""

    def other_machine(self, path: str) -> str | None:
        """Where it began, if not here. From here, nothing then proves that it has ended."""

    def next_undo(self, path: str) -> bool:
        """In a replay whose undo has worked: whether the one at `path` is next, and may begin."""


class Limits(Protocol):
    """The turns that attempts take under `[limits]`."""

    def take(self, name: str, path: str) -> int:
        """Returns the turn, after a short wait at most. For a longer one it ends the run."""

    def began(self, turn: int) -> None:
        """Its attempt has begun by now. Like `end`, this needs no lease, and never raises."""

    def end(self, name: str, turn: int) -> None: ...


class Worker(Protocol):
    """The engine's worker that has this run."""

    def progress(self, path: str) -> None:
        """A sign of life for the worker's heartbeat."""

    def is_stopping(self, wait_seconds: float) -> bool:
        """Whether the process has been told to stop, or is told within that time."""


class Journal(Protocol):
    """One lease's view of the store. A method raises EndRun when the run may not go on."""

    @property
    def models(self) -> ModelCalls: ...
    @property
    def acts(self) -> Acts: ...
    @property
    def limits(self) -> Limits: ...
    @property
    def worker(self) -> Worker: ...

    def steps(self) -> list[Step]:
        """What earlier runs of the job have stored. A large result is left ON_DISK."""

    def result(self, path: str) -> str | None:
        """One that was left on disk."""

    def turns(self, path: str) -> dict[str, Any]:
        """The stored parts of a step's unfinished attempt, by slot."""

    def memory(self, keys: Sequence[str]) -> dict[str, str]:
        """The JSON texts that the site's memory holds under these keys."""

    def find_job(self, job: NewJob) -> int | None:
        """The id of the job that has this pipeline, site and key."""

    def quiet_waits(self) -> list[str]:
        """The paths of the waits that have had no news since their last look, and are not due."""

    def keep_waits(self, paths: Sequence[str]) -> None:
        """The job still has these waits, though this run has not looked at them."""

    def admit(self) -> None:
        """The gate before all new work, which a pause, a cancel or a stop closes."""

    def save(self, entry: Entry) -> Step:
        """The step as it is now stored. Raises Conflict for a `Remember` that comes too late,
        and for a cheaper model's answer that drift would hold.
        """

    def mark_actions(self, paths: Sequence[str], reason: str | None) -> None:
        """Mark stored actions as `skipped` or `waived`.

        None says that the job has reached these steps again, and puts them last in its order.
        """

    def log(self, event: Event) -> None: ...
