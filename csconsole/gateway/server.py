"""The gateway's HTTP server. A process has one, on loopback, and a key tells whose a request is."""

import socketserver
import sys
import threading
from http.server import BaseHTTPRequestHandler
from secrets import token_urlsafe
from typing import Any, Protocol
from weakref import WeakValueDictionary

from csconsole.gateway.responses import Response

HOST = "127.0.0.1"
LARGEST_REQUEST_BYTES = 32 * 2**20
# A client that is never closed must not keep a thread for ever.
IDLE_SECONDS = 60


class KeyHolder(Protocol):
    def serve(self, route: str, betas: str | None, raw: bytes, response: Response) -> None:
        """`route` is the method and the path."""


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self) -> None:
        super().__init__((HOST, 0), _Handler)
        self.url = f"http://{HOST}:{self.server_address[1]}"
        # Weak, because a run that is killed in its own process never gives its keys back.
        self.holders: WeakValueDictionary[str, KeyHolder] = WeakValueDictionary()
        threading.Thread(target=self._accept, name="gateway", daemon=True).start()

    def new_key(self, holder: KeyHolder) -> str:
        key = f"gateway-{token_urlsafe(24)}"
        self.holders[key] = holder
        return key

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # A client may leave at any moment.
            super().handle_error(request, client_address)

    def _accept(self) -> None:
        while True:  # `serve_forever` would wake twice a second.
            self.handle_request()


_servers: list[Server] = []
_starting = threading.Lock()


def running_server() -> Server:
    with _starting:
        if not _servers:
            _servers.append(Server())
        return _servers[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = IDLE_SECONDS
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal belongs to the console."""

    def do_POST(self) -> None:
        response, headers = Response(self.connection), self.headers
        keys = headers.get("x-api-key"), headers.get("authorization", "").removeprefix("Bearer ")
        holder = next(filter(None, (self.server.holders.get(key or "") for key in keys)), None)
        size = headers.get("content-length", "0")
        if "transfer-encoding" in headers or not (size.isdecimal() and len(size) < 16):
            self.close_connection = True
            response.fail(411, "The gateway needs a Content-Length.")
        elif holder and int(size) <= LARGEST_REQUEST_BYTES:
            route = f"{self.command} {self.path.partition('?')[0]}"
            holder.serve(route, headers.get("anthropic-beta"), self.rfile.read(int(size)), response)
            self.close_connection |= response.is_broken
        else:
            self._skip(int(size))
            if holder:
                response.fail(413, f"A request takes {LARGEST_REQUEST_BYTES // 2**20} MB at most.")
            else:
                response.fail(401, "A key of job.gateway is good for one attempt of one step.")

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def _skip(self, size: int) -> None:
        """A client reads no answer until it has sent its whole request."""
        while size > 0 and (piece := self.rfile.read(min(size, 2**16))):
            size -= len(piece)
