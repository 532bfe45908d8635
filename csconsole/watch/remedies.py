"""What a person can do about a need, and the commands for it."""

import shlex
from enum import StrEnum, auto
from typing import NamedTuple

from csconsole.store.operator.details import JobRow, offered
from csconsole.values.records import Seen
from csconsole.values.states import JobStatus, Reason


class Verb(StrEnum):
    """What a person can do about a need. Each face has a key, a command or a button for it."""

    OPEN = auto()
    HOST = auto()
    RELOAD = auto()
    RESUME = auto()
    SWAP = auto()
    NEW_NORMAL = auto()
    RETRY = auto()
    RETRY_FROM = auto()
    RELEASE = auto()
    APPROVE = auto()
    EDIT = auto()
    REJECT = auto()
    RESOLVE = auto()
    CANCEL = auto()


class Remedy(NamedTuple):
    verb: Verb
    effect: str  # It follows the name of a key, as in "p resumes".
    command: str = ""  # a line for each way to type it, if the need says all that those take


class StoppedJob(NamedTuple):
    """As much of a failed or held job as its need shows, since there may be thousands."""

    id: int
    status: str
    reason: str | None
    site: str
    pipeline: str
    step: str | None
    detail: str | None
    updated_at: float
    pruned: bool = False

    @property
    def seen(self) -> Seen:
        return Seen(self.id, self.status, self.updated_at)

    @property
    def allows(self) -> set[str]:
        return offered(self.status, self.reason, False, self.pruned)


ShownJob = JobRow | StoppedJob
BEFORE_RELEASING: dict[str | None, str] = {
    Reason.CRASHED: "Fix what kills the process.",
    Reason.STUCK: "A reload ends the attempt that still runs.",
    Reason.UNKNOWN_OUTCOME: "Look whether it happened.",
}
RELOAD = Remedy(Verb.RELOAD, "tests the code and reloads it", "csconsole reload")
_RELEASE_DOES: dict[str | None, str] = {
    Reason.NO_VERDICT: "asks the judge again",
    Reason.CODE_CHANGED: "lets it go on with the new code",
    Reason.EDITED: "overwrites the post",
}


def for_site(command: str, site: str | None) -> str:
    return f"csconsole {command}" + (f" --site {shlex.quote(site)}" if site else "")


def resolve_command(job_id: int) -> str:
    """The command has neither answer filled in, so that pasting it settles nothing."""
    return f"csconsole resolve {job_id}  # look first, then add --happened or --did-not-happen"


def restart_commands(pid: int) -> list[str]:
    """`check` goes first, since a broken edit would keep the next engine from starting."""
    return [
        "csconsole check   # first; if it passes, one of these:",
        "sudo systemctl restart csconsole",
        f"kill {pid} && csconsole --daemon",
    ]


def remedies_for(job: JobRow) -> list[Remedy]:
    """None, unless it has failed or is held. A dry run needs nobody."""
    is_stopped = job.status in (JobStatus.FAILED, JobStatus.QUARANTINED) and not job.dry_run
    return remedies_among(job.allows, job.reason, job) if is_stopped else []


def remedies_among(
    allowed: set[str], reason: str | None, job: ShownJob | None = None
) -> list[Remedy]:
    """They have commands if they are about one `job`."""
    found: list[Remedy] = []

    def add(verb: Verb, effect: str, name: str, *flags: str) -> None:
        lines = [f"csconsole {name} {job.id} {each}".strip() for each in flags or [""] if job]
        found.append(Remedy(verb, effect, "\n".join(lines)))

    if reason in (Reason.CRASHED, Reason.STUCK):
        found.append(RELOAD)
    if Verb.RETRY in allowed:
        add(Verb.RETRY, "retries from the step that failed", "retry")
    if reason == Reason.REVIEW:
        found.append(Remedy(Verb.OPEN, "shows it beside its sources"))
        add(Verb.APPROVE, "approves", "release")
        add(Verb.EDIT, "edits", "release", "--edit")
        add(Verb.REJECT, "rejects", "reject", "--note 'WHAT TO CHANGE'")
    elif Verb.RELEASE in allowed:
        add(Verb.RELEASE, _RELEASE_DOES.get(reason, "releases"), "release")
    if reason in (Reason.DRIFT, Reason.CODE_CHANGED):
        step = shlex.quote(job.step) if job and job.step else "STEP"
        add(Verb.RETRY_FROM, "redoes it from a step", "retry", f"--from {step}")
    if reason == Reason.DRIFT:
        found.append(Remedy(Verb.NEW_NORMAL, "takes it as the new normal"))
    if reason == Reason.NO_VERDICT:
        found.append(Remedy(Verb.SWAP, "swaps the judge's model"))
    if Verb.RESOLVE in allowed:
        add(Verb.RESOLVE, "records the answer", "resolve", "--happened", "--did-not-happen")
    add(
        Verb.CANCEL,
        "cancels, and keeps the post" if reason == Reason.EDITED else "cancels",
        "cancel",
    )
    return found
