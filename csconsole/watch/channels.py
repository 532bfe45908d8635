"""Sends alerts through Apprise, and pings.

A URL is a secret, so messages name it only by its position, its scheme or its digest.
"""

import hashlib
import logging
import re
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from apprise import Apprise, NotifyBase

PATIENCE_SECONDS = 20.0
MARKUP_BYTES = 200  # what a service may add, when it writes our text as HTML or Markdown
UNREACHABLE = "it could not be reached, or refused."

_SCHEME = re.compile(r"\s*([A-Za-z0-9]{1,20})://")
_STATUS = re.compile(r"\berror=([1-5]\d\d)\b")

# Its log quotes URLs, and would land on the console's screen.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").addHandler(logging.NullHandler())


def name(position: int, url: str, site: str | None = None) -> str:
    """With a `site`, the URL is that of a reviewer."""
    scheme, key = _SCHEME.match(url), f"sites.{site}.reviewers" if site else "alerts.urls"
    return f"{key} number {position} ({f'{scheme[1]}://' if scheme else 'no scheme'})"


def digest(url: str) -> str:
    return hashlib.sha256(url.encode(errors="replace")).hexdigest()[:12]


def bad_urls(urls: Sequence[str], site: str | None = None) -> list[str]:
    """A sentence for each URL that Apprise cannot use. Nothing is sent."""
    return [
        f"{name(position, url, site)}: {_not_usable(url)}"
        for position, url in enumerate(urls, 1)
        if not _open(url)
    ]


def send(urls: Sequence[str], title: str, body: str, link: str | None = None) -> list[str | None]:
    """For each URL, why the message was not delivered."""
    return _side_by_side([partial(_notify, _open(url), url, title, body, link) for url in urls])


def deliver(
    urls: Sequence[str],
    taken: set[str],
    title: str,
    body: str,
    link: str | None = None,
    site: str | None = None,
) -> list[str]:
    """Send to each URL whose digest is not in `taken`, and add to that. Returns what failed."""
    wanting = {url: urls.index(url) + 1 for url in urls if digest(url) not in taken}
    failures = dict(zip(wanting, send(list(wanting), title, body, link), strict=True))
    taken.update(digest(url) for url, failure in failures.items() if not failure)
    return [
        f"{name(wanting[url], url, site)}: {failure}"
        for url, failure in failures.items()
        if failure
    ]


def ping(url: str) -> str | None:
    """Returns why it failed."""
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    def get() -> str | None:
        request = Request(url, headers={"User-Agent": "csconsole"})
        try:
            urlopen(request, timeout=PATIENCE_SECONDS).close()
        except HTTPError as error:
            error.close()
            return f"it answered HTTP {error.code}."
        return None

    return _side_by_side([get])[0]


def _side_by_side(sends: Sequence[Callable[[], str | None]]) -> list[str | None]:
    """Run each on a daemon thread, so that a service that hangs delays no other, nor the exit."""
    failures: list[str | None] = [UNREACHABLE] * len(sends)

    def run(index: int) -> None:
        with suppress(Exception):  # its text may quote the URL
            failures[index] = sends[index]()

    give_up_at = time.monotonic() + PATIENCE_SECONDS
    threads = [threading.Thread(target=run, args=[n], daemon=True) for n in range(len(sends))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0.0, give_up_at - time.monotonic()))
    return failures.copy()


def _notify(service: "Apprise", url: str, title: str, body: str, link: str | None) -> str | None:
    if not service:
        return _not_usable(url)
    if link:
        title, body = with_link(service[0], title, body, link)
    if result := service.notify(body, title, "warning", body_format="text"):
        return None
    # Of Apprise's own words only the status is safe to repeat.
    status = _STATUS.search(" ".join(entry.message for entry in result.logs()))
    return f"it answered HTTP {status[1]}." if status else UNREACHABLE


def with_link(plugin: "NotifyBase", title: str, body: str, link: str) -> tuple[str, str]:
    """The link goes last, unless the service might cut the message short, as one for SMS does."""
    whole = f"{body}\n\n{link}"
    size = len(f"{title}\r\n{whole}".encode()) + MARKUP_BYTES
    if size <= plugin.body_maxlen and not plugin.body_max_line_count:
        return title, whole
    if plugin.title_maxlen > 0 and not plugin.overflow_amalgamate_title:
        return title, f"{link}\n{body}"
    return "", f"{link}\n{title}\n{body}"  # The title would be put before the link.


def _open(url: str) -> "Apprise":
    """The result is empty, and therefore false, if the URL is not valid."""
    from apprise import Apprise, AppriseAsset

    warnings.filterwarnings("ignore", "'imghdr' is deprecated")  # its mail plugin imports that
    # With a time limit of its own it sends from a thread pool, which is joined at exit.
    asset = AppriseAsset(app_id="csconsole", service_timeout=0)
    service = Apprise(asset=asset)
    if plugin := Apprise.instantiate(url.strip(), asset=asset):
        service.add(plugin)
    return service


def _not_usable(url: str) -> str:
    if url.lstrip().lower().startswith(("http://", "https://")):
        return "it is no Apprise URL. Write a webhook as json://HOST/PATH, or jsons:// for TLS."
    return "it is no valid Apprise URL. Check its scheme and its tokens."
