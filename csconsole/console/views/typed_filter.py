"""The filters that commands share, as they are typed after `/`."""

import time
from datetime import tzinfo
from typing import Any

from csconsole.errors import BadInput, nearest
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.schema import STATUSES
from csconsole.text import one_line
from csconsole.times import parse_since

FIELDS = ("status", "reason", "site", "pipeline", "label", "code", "since", "until")


def read_filter(typed: str, zone: tzinfo) -> JobFilter:
    """`site:blog since:12h as an AI` is a site, a time, and a text to look for."""
    fields: dict[str, Any] = {}
    text = []
    for word in typed.split():
        name, colon, value = word.partition(":")
        name = name.lower()
        if not (colon and name.isalpha()) or value.startswith("//"):
            text.append(word)
        elif name not in FIELDS:
            raise BadInput(f'There is no filter "{one_line(name, 40)}:". {nearest(name, FIELDS)}')
        elif value and name in ("since", "until"):
            fields[name] = parse_since(value, time.time(), zone, f"{name}:")
        elif value:
            fields[name] = value.lower() if name in ("status", "reason", "code") else value
    if (status := fields.get("status")) and status not in STATUSES:
        raise BadInput(f'There is no status "{one_line(status, 40)}". {nearest(status, STATUSES)}')
    return JobFilter(**fields, contains=" ".join(text) or None)
