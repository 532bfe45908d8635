"""What the learning loop passes around."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

from csconsole.text import state_of
from csconsole.values.states import JobStatus, Reason

DAY = 86_400
# A page needs about this long to find its place, and clicks are compared per this many days.
SETTLING_DAYS = 28
# A few clicks either way are chance, and so is this share of many.
NOISE_CLICKS, NOISE_SHARE = 5, 0.1

Action = Literal["write", "improve", "retitle"]


class QueryRow(NamedTuple):
    query: str
    clicks: int
    impressions: int
    position: float
    page: str | None = None  # the address that ranks for it, which only the API tells


@dataclass(frozen=True)
class Export:
    rows: list[QueryRow]
    period: tuple[date, date] | None  # the first and last day, where the source tells


@dataclass(frozen=True)
class Imported:
    queries: int
    new: bool  # False when the same data was there already

    def __str__(self) -> str:
        queries = f"{self.queries:,} {'query' if self.queries == 1 else 'queries'}"
        return f"Imported {queries}." if self.new else f"Already imported: {queries}, none new."


@dataclass(frozen=True)
class Target:
    query: str
    action: Action
    impressions: int
    clicks: int
    position: float
    gain: float  # expected clicks, over a period as long as the data's
    why: str
    page: str | None  # the title of the page that answers it, or else its address


@dataclass(frozen=True)
class Refresh:
    subject: str  # the piece's
    action: str
    query: str
    job_id: int
    claimed_at: float
    published_at: float | None = None
    clicks_before: float | None = None  # per SETTLING_DAYS, like clicks_after
    clicks_after: float | None = None
    status: str | None = None  # its job's
    reason: str | None = None
    retracted: bool = False

    @property
    def state(self) -> str:
        return "lost clicks" if self.has_lost and not self.retracted else _state(self)

    @property
    def has_lost(self) -> bool:
        before, after = self.clicks_before, self.clicks_after
        if before is None or after is None:
            return False
        return before - after > max(NOISE_CLICKS, NOISE_SHARE * before)

    def is_open(self, now: float) -> bool:
        """Whether it is too early to refresh the piece again."""
        if self.published_at is not None:
            return self.clicks_after is None
        is_recent = self.claimed_at > now - SETTLING_DAYS * DAY
        return is_recent or self.status in (
            JobStatus.QUEUED,
            JobStatus.RUNNING,
            JobStatus.QUARANTINED,
        )


@dataclass(frozen=True)
class Piece:
    subject: str
    claimed_at: float
    title: str | None = None
    url: str | None = None
    job_id: int | None = None
    published_at: float | None = None
    clicks_before: float | None = None  # per SETTLING_DAYS, like clicks_after
    clicks_after: float | None = None
    tripped: bool = False  # from a stretch that ended in a trip
    status: str | None = None  # its job's
    reason: str | None = None
    retracted: bool = False  # and so it has no `published_at`
    refreshes: tuple[Refresh, ...] = ()  # oldest first
    image: str | None = None
    due_at: float | None = None  # the time that it has taken in the calendar
    is_picked: bool = False  # by a person, and not by the calendar
    wake_at: float | None = None  # its job's
    given_up: bool = False  # It is retracted, or ended unpublished, so its subject is free.

    @property
    def state(self) -> str:
        return "due" if self.goes_out_at else _state(self)

    @property
    def goes_out_at(self) -> float | None:
        """The time that its approved text is waiting for."""
        is_waiting = self.status == JobStatus.QUEUED and self.reason in (
            Reason.SLEEP,
            Reason.NOT_BEFORE,
        )
        return self.wake_at if is_waiting and self.title and not self.published_at else None

    @property
    def counts(self) -> bool:
        """Whether it is live, or may yet be."""
        return not self.given_up and (
            self.published_at is not None or self.status != JobStatus.CANCELLED
        )

    @property
    def gain(self) -> float | None:
        return None if self.clicks_after is None else self.clicks_after - (self.clicks_before or 0)


def _state(work: Piece | Refresh) -> str:
    if work.retracted:
        return "retracted"
    if work.published_at is not None:
        return "published"
    if work.reason == Reason.REVIEW:
        return "waits for review"
    if work.status in (None, JobStatus.DONE):
        return "not published"
    return state_of(str(work.status), work.reason)
