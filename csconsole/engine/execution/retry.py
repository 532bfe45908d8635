"""Which failures are worth another attempt, and how long the other side asks us to wait."""

import errno
from datetime import timedelta
from urllib.error import HTTPError, URLError

from csconsole.errors import PermanentError, TransientError
from csconsole.llm.failures import retry_after_in
from csconsole.text import times
from csconsole.values import backoff

# HTTP clients share no base class, so they are known by their package and class names.
_NETWORK_ERRORS = {
    "builtins": {"TimeoutError", "ConnectionError"},
    "socket": {"gaierror"},
    "ssl": {"SSLEOFError"},
    "subprocess": {"TimeoutExpired"},
    "http": {"IncompleteRead", "BadStatusLine"},
    "smtplib": {"SMTPServerDisconnected", "SMTPConnectError"},
    "requests": {"Timeout", "ConnectionError", "ChunkedEncodingError", "RetryError"},
    "urllib3": {"TimeoutError", "ProtocolError", "MaxRetryError"},
    "httpx": {"TimeoutException", "NetworkError", "RemoteProtocolError", "ProxyError"},
    "aiohttp": {"ClientConnectionError", "ClientPayloadError"},
    "anthropic": {"APIConnectionError"},
    "openai": {"APIConnectionError"},
}
_UNREACHABLE = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTDOWN, errno.EHOSTUNREACH)


def is_transient(error: BaseException) -> bool:
    if isinstance(error, TransientError | PermanentError):
        return isinstance(error, TransientError)
    if (status := _http_status(error)) is not None:
        return status in (408, 429) or status >= 500
    if isinstance(error, URLError):
        return isinstance(error.reason, BaseException) and is_transient(error.reason)
    return (isinstance(error, OSError) and error.errno in _UNREACHABLE) or any(
        kind.__name__ in _NETWORK_ERRORS.get(kind.__module__.split(".")[0].rstrip("2"), ())
        for kind in type(error).__mro__
    )


def retry_after(error: BaseException) -> float | None:
    """The wait that was asked for. The pipeline's own word counts for more than a server's."""
    if isinstance(asked := getattr(error, "retry_after", None), timedelta):
        asked = asked.total_seconds()
    if isinstance(asked, int | float) and asked >= 0:
        is_own = isinstance(error, TransientError)
        return min(asked, times.LONGEST_WAIT_SECONDS if is_own else backoff.LONGEST_WAIT_SECONDS)
    for holder in (error, getattr(error, "response", None)):
        if items := getattr(getattr(holder, "headers", None), "items", None):
            return retry_after_in({name.lower(): value for name, value in items()})
    return None


def _http_status(error: BaseException) -> int | None:
    if isinstance(error, HTTPError):
        return error.code
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status"):
            if isinstance(status := getattr(holder, name, None), int) and 400 <= status < 600:
                return status
    return None
