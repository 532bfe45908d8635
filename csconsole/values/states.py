"""The states of jobs, steps, calls, batches and processes. Each is stored or printed, so it stays.

A row from the database holds the plain text, so compare with `==` and never with `is`.
"""

from enum import StrEnum, auto


class JobStatus(StrEnum):
    QUEUED = auto()
    RUNNING = auto()
    DONE = auto()
    FAILED = auto()
    QUARANTINED = auto()
    CANCELLED = auto()


class Reason(StrEnum):
    """Why a job has its status."""

    # What a queued job waits for.
    BACKOFF = auto()
    PAUSE = auto()
    CAP = auto()
    OUTAGE = auto()
    RATE_LIMIT = auto()
    ACCOUNT = auto()
    MODEL = auto()
    SETTLE = auto()
    SCHEDULE = auto()
    NOT_BEFORE = auto()  # the time that it was enqueued for
    BATCH = auto()
    SLEEP = auto()
    EVENT = auto()
    JOB = auto()
    LIMIT = auto()
    # Why a job, or one of its steps, failed.
    MAX_ATTEMPTS = auto()
    REJECTED = auto()
    BUDGET = auto()
    ERROR = auto()
    # Why a job is quarantined.
    OPERATOR = auto()
    REVIEW = auto()
    DRIFT = auto()
    NO_VERDICT = auto()
    UNKNOWN_OUTCOME = auto()
    CRASHED = auto()  # The process dies whenever it runs.
    CODE_CHANGED = auto()
    STUCK = auto()  # An attempt that timed out long ago still runs.
    EDITED = auto()  # It would overwrite a person's work.
    # A replay ends so when its `undo` has worked. No job is stored with it.
    UNDONE = auto()


# A job in one of these waits has the same word in `waits_for`.
WAITS = (Reason.SLEEP, Reason.EVENT, Reason.JOB)
# Such a job is parked. Like one in review, it is no backlog, and holds back no schedule or batch.
PARKED = (*WAITS, Reason.NOT_BEFORE)

JOB_STATUSES = tuple(JobStatus)
JOB_REASONS = tuple(reason for reason in Reason if reason != Reason.UNDONE)


class StepState(StrEnum):
    OPEN = auto()  # More attempts are to come.
    ACTING = auto()  # It is a `once` whose outcome is not known.
    HELD = auto()  # It waits for a person.
    FAILED = auto()
    DONE = auto()


class StepMark(StrEnum):
    """What an action may have in place of a `Reason`."""

    PERMANENT = auto()  # It is not to be tried again.
    SKIPPED = auto()  # Edited code no longer reaches it, and the job is held for that.
    WAIVED = auto()  # A person has said that no new step repeats it.
    OUTDATED = auto()  # Its event answered a text that a redo has replaced.


class StepKind(StrEnum):
    """The call of `Job` that made a step."""

    STEP = auto()
    ASK = auto()
    AGENT = auto()
    CLAUDE_AGENT = auto()
    ROUTE = auto()
    ONCE = auto()
    ENQUEUE = auto()
    REVIEW = auto()
    RECALL = auto()
    REMEMBER = auto()
    CLAIM = auto()
    UPDATE = auto()
    MAP = auto()
    SLEEP = auto()
    WAIT_FOR = auto()
    WAIT_FOR_JOB = auto()
    SEND = auto()
    # The engine makes the rest by itself.
    ITEM = auto()  # a child of a map
    CODE = auto()  # the code between two steps
    CORRECTION = auto()  # the `update` of a `once`


class CallState(StrEnum):
    """How a model call stands in the ledger."""

    RESERVED = auto()  # It is in flight, and holds its worst case.
    SETTLED = auto()  # It is booked by the usage that was reported.
    ESTIMATE = auto()  # It may have been billed, and nothing says for how much.
    FREE = auto()  # It failed, and was not billed.


class BatchState(StrEnum):
    """`batches/__init__.py` says how an engine goes on from each."""

    FILLING = auto()
    UNCONFIRMED = auto()
    OPEN = auto()
    MISSING = auto()
    GIVEN_UP = auto()
    ENDED = auto()


class ProcessState(StrEnum):
    """What the database knows of an engine, or of a command that runs jobs."""

    RUNNING = auto()
    STOPPING = auto()  # Its death from now on is no crash of its jobs.
    STOPPED = auto()
    DIED = auto()


class EngineState(StrEnum):
    """The engine as the operator sees it, from its row and its lock."""

    RUNNING = auto()
    STOPPING = auto()
    FROZEN = auto()
    # These have no process.
    STOPPED = auto()
    DEAD = auto()
