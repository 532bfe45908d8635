"""How states, times and numbers are written, the same on every page."""

import time
from collections.abc import Iterable
from datetime import datetime, tzinfo

from csconsole.pages.blocks import ACTIVE, ATTENTION, BAD, DIM, GOOD, PLAIN, Cell, Tone
from csconsole.text import count, duration
from csconsole.values.money import dollars

_TONES = {
    **dict.fromkeys(("done", "passed"), GOOD),
    **dict.fromkeys(("failed", "rejected", "error", "tripped", "alarm", "died"), BAD),
    **dict.fromkeys(("quarantined", "held", "unknown", "acting", "paused"), ATTENTION),
    **dict.fromkeys(("running", "open", "transient"), ACTIVE),
    "cancelled": DIM,
}


def tone_of(state: str) -> Tone:
    return _TONES.get(state, PLAIN)


def toned(state: str) -> Cell:
    return (state, tone_of(state))


def ago(at: float | None) -> str:
    return "" if at is None else duration(time.time() - at)


def clock(at: float, zone: tzinfo, seconds: bool = False) -> str:
    """With the date, unless it is today's."""
    moment, today = (datetime.fromtimestamp(each, zone) for each in (at, time.time()))
    day = "" if moment.date() == today.date() else "%b %d "
    return moment.strftime(day + ("%H:%M:%S" if seconds else "%H:%M"))


def stamp(at: float, zone: tzinfo) -> str:
    """For a record, which may be read on another day."""
    return f"{datetime.fromtimestamp(at, zone):%b %d %H:%M:%S}"


def elapsed(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < 10 else duration(seconds)


def money(nanos: int) -> str:
    return dollars(nanos) if nanos else ""


def number(value: int) -> str:
    return f"{value:,}" if value else ""


def spark(value: float, top: float) -> str:
    """A bar one character wide."""
    return "▁▂▃▄▅▆▇█"[min(7, round(7 * value / top)) if top else 0]


def sites_of(names: Iterable[str]) -> str:
    sites = sorted(set(names))
    return " and ".join(sites) if len(sites) <= 2 else count(len(sites), "site")
