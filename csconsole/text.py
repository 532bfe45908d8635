"""Keeps outside text harmless and secrets out of sight."""

import re
from collections.abc import Iterable

# Hiding a value as short as "true" would mangle ordinary messages.
SHORTEST_SECRET = 8

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_secrets: tuple[str, ...] = ()


def add_secrets(values: Iterable[str]) -> None:
    """From now on `redact` hides these values, in this process."""
    global _secrets
    known = {*_secrets, *(value for value in values if len(value) >= SHORTEST_SECRET)}
    _secrets = tuple(sorted(known, key=len, reverse=True))


def redact(text: str) -> str:
    """The text without known secrets, and without the lone surrogates that UTF-8 cannot hold."""
    for secret in _secrets:
        text = text.replace(secret, "[secret]")
    return text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """The text as a terminal may get it: no secrets, escape sequences or direction overrides."""
    return _CONTROL.sub("\ufffd", redact(text).replace("\r\n", "\n"))


def one_line(text: str, width: int = 300) -> str:
    line = printable(" ".join(redact(text).split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def title_of(text: str) -> str:
    return one_line(text.strip().partition("\n")[0].lstrip("# "), 120)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def state_of(status: str, reason: str | None) -> str:
    return f"{status} ({reason})" if reason else status


def duration(seconds: float) -> str:
    """A span in its largest whole unit: 45s, 12m, 3h, 2d."""
    for unit, size in (("d", 86_400), ("h", 3_600), ("m", 60)):
        if seconds >= 2 * size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(0, int(seconds))}s"
