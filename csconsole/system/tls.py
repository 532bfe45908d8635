"""The TLS context that model calls, fetches and posts share.

Loading the certificates takes 35 ms and a megabyte, which is more than most requests do.
"""

import os
import threading
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ssl import SSLContext

_loading = threading.Lock()


def client_context() -> "SSLContext":
    """It trusts SSL_CERT_FILE or SSL_CERT_DIR, or else the system's store."""
    with _loading:  # A map's children all ask at once.
        return _trusting(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _trusting(file: str | None, folder: str | None) -> "SSLContext":
    import httpx2

    context = httpx2.create_ssl_context()
    # httpx sets this again for each connection. Python then frees the old list, which another
    # thread's new connection may still be reading.
    context.set_alpn_protocols(["http/1.1"])
    context.set_alpn_protocols = lambda alpn_protocols: None  # type: ignore[method-assign]
    return context
