"""Uvicorn, on a thread and an event loop of its own."""

import asyncio
import socket
import threading
import time

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from csconsole.web.routes import application
from csconsole.workspace import Workspace

MOST_CONNECTIONS = 200
BACKLOG = 128
GRACE_SECONDS = 2


class Server:
    def __init__(self, workspace: Workspace, host: str, port: int) -> None:
        """Raises OSError if it cannot have the port."""
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        address = socket.getaddrinfo(host, port, family)[0][4]
        config = uvicorn.Config(
            application(workspace),
            loop="asyncio",
            http=_Connection,
            ws="none",
            lifespan="off",
            # The daemon's log has a format of its own, and strangers must not write to it.
            log_config=None,
            log_level="critical",
            access_log=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        sockets = [socket.create_server(address, family=family)]
        # Connections inherit this. Without it a reply's body waits 40 ms behind its head.
        sockets[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._uvicorn.run, args=[sockets], name="http", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        """Requests that have begun get a moment to finish."""
        self._uvicorn.should_exit = True
        self._thread.join(GRACE_SECONDS + 1)


class _Connection(H11Protocol):
    """Uvicorn keeps a silent connection for ever, and each takes a descriptor from the engine."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.opened_at = time.monotonic()
        super().connection_made(transport)
        kept = [
            each
            for each in self.connections
            if isinstance(each, _Connection) and not each.transport.is_closing()
        ]
        if len(kept) > MOST_CONNECTIONS:
            min(kept, key=lambda each: (each.has_request, each.opened_at)).transport.abort()

    @property
    def has_request(self) -> bool:
        return bool(self.cycle and not self.cycle.response_started)
