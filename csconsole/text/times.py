"""Reads a time as a person types it, or as a pipeline gives it."""

import re
from datetime import datetime, time, timedelta, tzinfo

from csconsole.errors import BadInput
from csconsole.text import one_line

UNIT_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}
_SPAN = r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+)"
SPAN_AGO, SPAN_AHEAD = re.compile(rf"{_SPAN}(?: ago)?"), re.compile(rf"(?:in |\+)?{_SPAN}")
CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)")
LONGEST_WAIT_SECONDS = 3653 * 86_400

When = float | timedelta | datetime  # A number is seconds from now.


def moment_of(when: When, now: float, what: str) -> float:
    """In seconds since the epoch. `what` begins the error's sentence."""
    if isinstance(when, datetime):
        if when.utcoffset() is None:
            raise BadInput(f"{what} has no time zone. Give the datetime a tzinfo.")
        seconds = when.timestamp() - now
    else:
        seconds = when.total_seconds() if isinstance(when, timedelta) else when
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or seconds != seconds:
        raise BadInput(f"{what} should be seconds from now, a timedelta or an aware datetime.")
    if seconds > LONGEST_WAIT_SECONDS:
        raise BadInput(f"{what} is over ten years away. A number counts seconds from now.")
    return now + max(seconds, 0)


def parse_since(text: str, now: float, zone: tzinfo, flag: str = "--since") -> float:
    """A span back from now, the last time that the clock showed 07:00, or a date or time.

    One with no offset is in the workspace's zone.
    """
    if clock := CLOCK.fullmatch(text.strip()):
        return _last_shown(time(int(clock[1]), int(clock[2])), now, zone)
    seconds = _span(text, SPAN_AGO)
    return _moment(text, zone, flag) if seconds is None else now - seconds


def parse_at(text: str, now: float, zone: tzinfo, flag: str = "--at") -> float:
    """A span ahead of now, the next time that the clock shows 07:00, or a date or time."""
    if (seconds := _span(text, SPAN_AHEAD)) is not None:
        if seconds > LONGEST_WAIT_SECONDS:
            raise BadInput(f'{flag} "{one_line(text, 40)}" is over ten years away.')
        return now + seconds
    if clock := CLOCK.fullmatch(text.strip()):
        today = datetime.fromtimestamp(now, zone).replace(
            hour=int(clock[1]), minute=int(clock[2]), second=0, microsecond=0
        )
        return (today if today.timestamp() > now else today + timedelta(days=1)).timestamp()
    if (moment := _moment(text, zone, flag)) > now + LONGEST_WAIT_SECONDS:
        raise BadInput(f'{flag} "{one_line(text, 40)}" is over ten years away.')
    return moment


def _last_shown(clock: time, now: float, zone: tzinfo) -> float:
    """When the clocks change, a day shows some times twice, or never."""
    today = datetime.fromtimestamp(now, zone).date()
    moments = (
        datetime.combine(today - timedelta(days=back), clock, zone).replace(fold=fold).timestamp()
        for back in range(3)
        for fold in (0, 1)
    )
    return max(
        at for at in moments if at <= now and datetime.fromtimestamp(at, zone).time() == clock
    )


def _span(text: str, pattern: re.Pattern[str]) -> float | None:
    if span := pattern.fullmatch(text.strip().lower()):
        for unit, seconds in UNIT_SECONDS.items():
            if unit.startswith(span[2]):
                return float(span[1]) * seconds
    return None


def _moment(text: str, zone: tzinfo, flag: str) -> float:
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    except (ValueError, OverflowError):
        raise BadInput(
            f'{flag} cannot read "{one_line(text, 40)}". Give a span (30m, 12h, 7d), '
            'a date (2027-01-31) or a time (07:00, "2027-01-31 07:00").'
        ) from None


def parse_month(text: str, zone: tzinfo) -> tuple[float, float]:
    """When it begins, and when the next one does."""
    if not (found := re.fullmatch(r"(2\d{3})-(0?[1-9]|1[0-2])", text.strip())):
        raise BadInput(f'--month cannot read "{one_line(text, 40)}". Write it like 2027-01.')
    year, month = int(found[1]), int(found[2])
    first, after = (year, month, 1), (year + month // 12, month % 12 + 1, 1)
    return datetime(*first, tzinfo=zone).timestamp(), datetime(*after, tzinfo=zone).timestamp()
