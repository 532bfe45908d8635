"""Apprise URLs. Each holds a secret, so it is known by its position, scheme or digest alone."""

import hashlib
import logging
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from apprise import Apprise

_SCHEME = re.compile(r"\s*([A-Za-z0-9]{1,20})://")
_STATUS = re.compile(r"\berror=([1-5]\d\d)\b")

# Its log quotes URLs, and would land on the console's screen.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").addHandler(logging.NullHandler())


def name(position: int, url: str) -> str:
    scheme = _SCHEME.match(url)
    return f"alerts.urls number {position} ({f'{scheme[1]}://' if scheme else 'no scheme'})"


def digest(url: str) -> str:
    return hashlib.sha256(url.encode(errors="replace")).hexdigest()[:12]


def bad_urls(urls: Sequence[str]) -> list[str]:
    """A sentence for each URL that Apprise cannot use. Nothing is sent."""
    return [
        f"{name(position, url)}: {_not_usable(url)}"
        for position, url in enumerate(urls, 1)
        if not _open(url)
    ]


def send(url: str, title: str, body: str) -> str | None:
    """Returns why it was not delivered."""
    if not (service := _open(url)):
        return _not_usable(url)
    if result := service.notify(body, title, "warning", body_format="text"):
        return None
    # Of Apprise's own words only the status is safe to repeat.
    status = _STATUS.search(" ".join(entry.message for entry in result.logs()))
    return f"it answered HTTP {status[1]}." if status else "it could not be reached, or refused."


def _open(url: str) -> "Apprise":
    """Empty, and so false, if the URL is not valid."""
    from apprise import Apprise

    service = Apprise()
    if plugin := Apprise.instantiate(url.strip()):
        service.add(plugin)
    return service


def _not_usable(url: str) -> str:
    if url.lstrip().lower().startswith(("http://", "https://")):
        return "it is no Apprise URL. Write a webhook as json://HOST/PATH, or jsons:// for TLS."
    return "it is no valid Apprise URL. Check its scheme and its tokens."
