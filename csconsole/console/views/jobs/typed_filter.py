"""The filters that commands share, as they are typed after `/`."""

import re
import time
from dataclasses import replace
from datetime import tzinfo
from typing import Any

from csconsole.errors import BadInput, nearest
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.schema import STATUSES
from csconsole.store.watch.overview import Search
from csconsole.text.times import parse_since

FIELDS = ("status", "reason", "site", "pipeline", "label", "code", "since", "until", "contains")
# A word, or a filter and its value. The value may be in quotes, which need not be closed yet.
_TERM = re.compile(r'([A-Za-z]+):(?!//)("[^"]*"?|\S*)|\S+')


def search_for(typed: str, zone: tzinfo, scope: Search | None = None) -> Search:
    """For jobs: `site:blog failed timeout` is a site, a status, and a word to look for."""
    fields, words = _read(typed, zone)
    if statuses := [word.lower() for word in words if word.lower() in STATUSES]:
        fields["status"] = statuses[-1]
    words = [word for word in words if word.lower() not in STATUSES]
    return replace(scope or Search(), **fields, words=tuple(words))


def read_filter(typed: str, zone: tzinfo) -> JobFilter:
    """For what was published: `site:blog as an AI` is a site, and one text to look for."""
    if unknown := unknown_filter(typed):
        raise BadInput(unknown)
    fields, words = _read(typed, zone)
    return replace(JobFilter(contains=" ".join(words) or None), **fields)


def unknown_filter(typed: str) -> str:
    """So that a mistyped `word:` does not read as "no such jobs"."""
    for term in _TERM.finditer(typed):
        if term[1] and term[1].lower() not in FIELDS:
            return f'There is no filter "{term[1]}:". {nearest(term[1], FIELDS)}'
    return ""


def _read(typed: str, zone: tzinfo) -> tuple[dict[str, Any], list[str]]:
    fields, words = {}, []
    for term in _TERM.finditer(typed):
        if (name := (term[1] or "").lower()) not in FIELDS:
            words.append(term[0])
        elif value := term[2].strip('"'):
            fields[name] = _value_of(name, value, zone)
    return fields, words


def _value_of(name: str, value: str, zone: tzinfo) -> str | float:
    if name in ("since", "until"):
        return parse_since(value, time.time(), zone, f"{name}:")
    if name != "status":
        return value.lower() if name in ("reason", "code") else value
    begun = [status for status in STATUSES if status.startswith(value.lower())]
    if len(begun) != 1:
        raise BadInput(f'There is no status "{value}". {nearest(value, STATUSES)}')
    return begun[0]
