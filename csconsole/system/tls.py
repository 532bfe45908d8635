"""The TLS context that model calls, fetches and posts share.

Loading the certificates takes 35 ms, which is longer than most requests do.
"""

import os
import ssl
import threading
from functools import lru_cache
from pathlib import Path

from csconsole.system.file_stamps import stamp_of

_loading = threading.Lock()


def client_context() -> ssl.SSLContext:
    """It trusts SSL_CERT_FILE or SSL_CERT_DIR, or else the system's store, as they are now."""
    system = ssl.get_default_verify_paths()
    named = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    places = map(Path, filter(None, (*named, system.openssl_cafile, system.openssl_capath)))
    stamps = [(place, stamp_of(place)) for place in places]
    with _loading:  # A map's children all ask at once.
        return _load(*stamps)


@lru_cache(maxsize=1)
def _load(*stamps: object) -> ssl.SSLContext:
    import httpx2

    context = httpx2.create_ssl_context()
    # httpx sets this again for each connection. Python then frees the old list, which another
    # thread's new connection may still be reading.
    context.set_alpn_protocols(["http/1.1"])
    context.set_alpn_protocols = lambda alpn_protocols: None  # type: ignore[method-assign]
    return context
