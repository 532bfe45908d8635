"""The plain values that pass between the engine and the store."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from csconsole.values.frozen import frozen
from csconsole.values.states import JobStatus, Reason, StepKind, StepMark, StepState

# The update of a `once` is a step of its own, whose path is that of the `once` and this.
UPDATE_SUFFIX = " (update)"
# What a job waits for when a cap's room is only taken by calls in flight.
ROOM = "room"
# What a job waits for when its model calls are in a batch.
BATCH = "batch"
IN_A_BATCH = "Its model calls go in a batch, which may take up to 24 hours."
# The media types of files that are no images.
PDF, TEXT = "application/pdf", "text/plain"
# In place of a stored value that is too large to be read with its row. It is no JSON.
ON_DISK = "(on disk)"
# Work that was admitted longer ago than this asks again before it begins.
STALE_SECONDS = 0.5
LARGEST_ID = 2**63 - 1
# What is counted of a model call, as `Usage` and the ledger's columns both name it.
USAGE = (
    *("input_tokens", "output_tokens", "cache_read_tokens"),
    *("cache_write_tokens", "cache_write_1h_tokens", "web_searches"),
)


@frozen
class NewJob:
    pipeline: str
    site: str
    key: str
    input: str  # JSON
    priority: int = 0
    schedule: str | None = None
    parent_id: int | None = None
    dry_run: bool = False
    label: str | None = None
    not_before: float | None = None
    batch: bool = False


@frozen
class NewEvent:
    """One for `job.wait_for`. An `Event` is a line of the log."""

    site: str
    name: str
    data: str  # JSON
    key: str | None = None


@frozen
class Wait:
    """What a step waits for. A wait that has begun keeps its first deadline, unless `afresh`."""

    deadline: float | None = None
    is_span: bool = False  # It does not follow a clock that jumps.
    event: str | None = None
    job_id: int | None = None
    afresh: bool = False


@frozen
class Lease:
    """The right to write to a job. The fence rises whenever the job changes hands."""

    job_id: int
    fence: int


@frozen
class LeasedJob:
    lease: Lease
    pipeline: str
    site: str
    key: str
    input: str  # JSON
    dry_run: bool
    leased_at: float
    isolated: bool = False  # It is to run in a process of its own.
    batch: bool = False  # It was queued with --batch.
    retracted: bool = False  # No action begins in it.
    undoing: str | None = None  # It is only replayed, to reach the `undo` of this step.

    @property
    def id(self) -> int:
        return self.lease.job_id

    def heartbeat(self, step: str, progress_at: float) -> dict[str, object]:
        """What `status` shows of the thread that runs it."""
        whose = {"job_id": self.id, "pipeline": self.pipeline, "site": self.site}
        return {**whose, "step": step, "progress_at": progress_at, "isolated": self.isolated}


@frozen
class Outcome:
    """How one run of a job's function came out, and so what the job's row becomes."""

    status: JobStatus
    reason: Reason | None = None
    detail: str | None = None
    step: str | None = None
    wake_at: float | None = None
    waits_for: str | None = None
    result: str | None = None
    traceback: str | None = None
    fault: str | None = None  # How its own process died or froze, as in "exited with code 7".
    is_shortage: bool = False  # It crashed for want of memory, files or threads.


HANDED_BACK = Outcome(JobStatus.QUEUED)


@dataclass
class Step:
    """A row of `steps`. The schema says what each field means."""

    path: str
    kind: StepKind
    started_at: float
    state: StepState = StepState.OPEN
    attempts: int = 0
    reason: Reason | StepMark | None = None
    detail: str | None = None
    shown: str | None = None
    result: str | None = None
    updatable: bool = False
    update_due: bool = False
    corrected: str | None = None
    kept: int = 0
    code: str | None = None
    prompts: str | None = None
    preparatory: bool = False


def edit_of(state: str, shown: str | None, result: str | None) -> str | None:
    """What a person wrote at a review, from its stored row.

    That is their edit of its draft, or else one of an earlier draft, until they release this one.
    """
    about = json.loads(shown or "{}")
    if not (about and result):
        return None
    text, draft = json.loads(result), about.get("unedited", about["text"])
    if text is None:  # It timed out, so nobody has given up the earlier edit.
        return cast(str | None, about.get("earlier_edit"))
    if about.get("structured") and text != json.loads(draft):
        return json.dumps(text, ensure_ascii=False, indent=2)
    if not about.get("structured") and text != draft:
        return str(text)
    return None if state == StepState.DONE else about.get("earlier_edit")


@frozen
class Attempt:
    outcome: str
    started_at: float
    reasons: Sequence[str] = ()
    role: str | None = None
    model: str | None = None
    findings: Sequence[dict[str, Any]] = ()
    feedback: str | None = None
    output: str | None = None
    request: dict[str, Any] | None = None
    transcript: Sequence[dict[str, Any]] = ()


@frozen
class File:
    """One that goes with a prompt. Once it is stored, it is passed around without its `data`."""

    name: str
    media_type: str
    size: int
    sha256: str
    data: bytes = field(default=b"", repr=False)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "data"}


@frozen
class Event:
    """A line in a job's history. One with a `mark` that the job has used before is dropped."""

    kind: str
    message: str
    step: str | None = None
    mark: str | None = None


class LeaseLost(Exception):
    """The job has another owner now, or none."""


class NotAdmitted(Exception):
    """A pause, a cancel, a quarantine or a stop stands in the way of new work."""


class Conflict(Exception):
    """A value in a site's memory has changed since it was read."""


@frozen
class Seen:
    """A job as the operator saw it. With no status, the action takes it as it is."""

    id: int
    status: str | None = None
    updated_at: float | None = None
