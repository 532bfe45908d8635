"""One GET, to an address that the guard has passed, within a deadline and a size."""

import socket
import ssl
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx2
from w3lib.encoding import html_to_unicode

from csconsole.errors import TransientError
from csconsole.studio.fetching.address_filter import checked_addresses
from csconsole.studio.fetching.readings import NotASource
from csconsole.system import tls
from csconsole.text import one_line

AGENT = "csconsole"
CONNECT_SECONDS = 10
HEADERS = {
    "User-Agent": f"Mozilla/5.0 (compatible; {AGENT})",
    "Accept": "text/html, application/xhtml+xml, */*;q=0.8",
    "Accept-Encoding": "gzip",
}


@dataclass(frozen=True)
class Reply:
    url: httpx2.URL
    response: httpx2.Response
    body: bytes
    cut_short: bool

    @property
    def text(self) -> str:
        """The body as a browser decodes it."""
        content_type = self.response.headers.get("content-type")
        return html_to_unicode(content_type, self.body, url=str(self.url))[1]


def web_url(text: str, base: httpx2.URL | None = None) -> httpx2.URL:
    try:
        url = base.join(text.strip()) if base else httpx2.URL(text.strip())
        valid = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 2**16
    except (httpx2.InvalidURL, ValueError):
        valid = False
    if not valid:
        raise NotASource(text.rpartition("@")[2], "it is not an http or https URL")
    if url.userinfo:
        raise NotASource(str(url.copy_with(userinfo=b"")), "a URL with a login is never fetched")
    return url.copy_with(fragment=None)


def download(
    url: httpx2.URL, allow_private: bool | Collection[str], deadline: float, most_bytes: int
) -> Reply:
    """`deadline` is a time.monotonic(). `most_bytes` counts the body once it is decompressed."""
    failure: Exception | None = None
    for address in checked_addresses(str(url), url.raw_host.decode(), allow_private):
        if time.monotonic() >= deadline:
            break
        try:
            return _get(url, address, deadline, most_bytes)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            if _is_bad_certificate(error):
                raise NotASource(str(url), "its TLS certificate is not valid") from None
            failure = error
        except httpx2.DecodingError:
            raise NotASource(str(url), "its compression is broken") from None
        except httpx2.RequestError as error:
            failure = error
            break
    if failure is None:
        raise _too_slow(url)
    raise TransientError(one_line(f"Cannot fetch {url}: {str(failure) or 'it timed out'}."))


def _get(url: httpx2.URL, address: str, deadline: float, most_bytes: int) -> Reply:
    with ExitStack() as stack:

        def trace(event: str, info: dict[str, Any]) -> None:
            if event == "connection.connect_tcp.complete":
                connection = info["return_value"].get_extra_info("socket")
                stack.enter_context(_hung_up_at(deadline, connection, url))

        request = httpx2.Request(
            "GET",
            url.copy_with(host=address),
            headers=HEADERS | {"Host": url.netloc.decode()},
            extensions={
                "sni_hostname": url.raw_host.decode(),
                "timeout": {"connect": CONNECT_SECONDS},
                "trace": trace,
            },
        )
        # Unlike a client, a bare transport takes no proxy from the environment, follows no
        # redirect and keeps no cookie.
        verify = url.scheme != "http" and tls.client_context()
        transport = stack.enter_context(httpx2.HTTPTransport(verify=verify))
        response = stack.enter_context(closing(transport.handle_request(request)))
        body = bytearray()
        for chunk in () if response.has_redirect_location else response.iter_bytes():
            body += chunk
            if len(body) > most_bytes:
                break
    return Reply(url, response, bytes(body[:most_bytes]), cut_short=len(body) > most_bytes)


@contextmanager
def _hung_up_at(deadline: float, connection: socket.socket, url: httpx2.URL) -> Iterator[None]:
    """Cut the connection at the deadline. A read time-out would not stop a trickling server."""
    expired = threading.Event()

    def hang_up() -> None:
        expired.set()
        with suppress(OSError):
            handle.shutdown(socket.SHUT_RDWR)

    # TLS takes the original socket over, so keep a handle of our own.
    with connection.dup() as handle:
        timer = threading.Timer(deadline - time.monotonic(), hang_up)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            if expired.is_set():
                raise _too_slow(url) from None


def _too_slow(url: httpx2.URL) -> NotASource:
    return NotASource(str(url), "it is too slow")


def _is_bad_certificate(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
