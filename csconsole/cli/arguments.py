"""Options that several commands share, and the reading of what was typed into them."""

import json
import re
from collections.abc import Collection
from datetime import datetime, timedelta, tzinfo
from typing import Annotated, Any, NoReturn

import typer

from csconsole.errors import BadInput, nearest
from csconsole.text import one_line

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
JobId = Annotated[int, typer.Argument(metavar="ID", help="A job's id, as `jobs` lists it.")]
JobIds = Annotated[list[int], typer.Argument(metavar="ID...", help="All of them change, or none.")]
OnlySite = Annotated[str | None, typer.Option("--site", metavar="SITE", help="Only this site.")]
OnlyPipeline = Annotated[str | None, typer.Option(metavar="NAME", help="Only this pipeline.")]

UNIT_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}
_SPAN = r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+)"
SPAN_AGO, SPAN_AHEAD = re.compile(rf"{_SPAN}(?: ago)?"), re.compile(rf"(?:in |\+)?{_SPAN}")
LONGEST_WAIT_SECONDS = 3653 * 86_400


def parse_json(text: str, flag: str) -> Any:
    """JSON and nothing looser: no NaN, and no key given twice."""

    def no_constant(name: str) -> NoReturn:
        raise ValueError(f"{name} is not a JSON number")

    def no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise ValueError(f'the key "{one_line(key, 40)}" is given twice')
            found[key] = value
        return found

    try:
        return json.loads(text, parse_constant=no_constant, object_pairs_hook=no_repeats)
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
    except RecursionError:
        problem = "it is nested too deeply"
    except ValueError as error:
        problem = one_line(str(error), 120)
    raise BadInput(
        f"{flag} is not valid JSON: {problem}.\n"
        f"""Put single quotes around it and double quotes inside: {flag} '{{"name": "value"}}'"""
    )


def parse_since(text: str, now: float, zone: tzinfo, flag: str = "--since") -> float:
    """A span back from now, or a date or time. One with no offset is in the workspace's zone."""
    seconds = _span(text, SPAN_AGO)
    return _moment(text, zone, flag) if seconds is None else now - seconds


def parse_at(text: str, now: float, zone: tzinfo) -> float:
    """A span ahead of now, the next time that the clock shows 07:00, or a date or time."""
    if (seconds := _span(text, SPAN_AHEAD)) is not None:
        if seconds > LONGEST_WAIT_SECONDS:
            raise BadInput(f'--at "{one_line(text, 40)}" is over ten years away.')
        return now + seconds
    if clock := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", text.strip()):
        today = datetime.fromtimestamp(now, zone).replace(
            hour=int(clock[1]), minute=int(clock[2]), second=0, microsecond=0
        )
        return (today if today.timestamp() > now else today + timedelta(days=1)).timestamp()
    if (moment := _moment(text, zone, "--at")) > now + LONGEST_WAIT_SECONDS:
        raise BadInput(f'--at "{one_line(text, 40)}" is over ten years away.')
    return moment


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
            'a date (2027-01-31) or a time ("2027-01-31 07:00").'
        ) from None


def one_of(known: Collection[str], given: str | None, what: str) -> str | None:
    """The known word that was meant, in any letter case."""
    if given is None:
        return None
    if (word := given.strip().lower().replace("-", "_")) not in known:
        raise BadInput(f'There is no {what} "{one_line(given, 40)}". {nearest(word, known)}')
    return word


def not_both(**flags: object) -> None:
    """`not_both(json=as_json, csv=as_csv)`"""
    given = [f"--{name}" for name, value in flags.items() if value not in (None, False)]
    if len(given) > 1:
        raise BadInput(f"Give {' or '.join(given)}, not both.".replace("_", "-"))
