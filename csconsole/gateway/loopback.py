"""The gateway's HTTP server. A process has one, on loopback, and a key tells whose a request is."""

import asyncio
import socket
import threading
from collections.abc import Mapping
from secrets import token_urlsafe
from typing import Protocol
from weakref import WeakValueDictionary

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from csconsole.gateway.answering import Response
from csconsole.gateway.bounding import PASSED_HEADERS

HOST = "127.0.0.1"
LARGEST_REQUEST_BYTES = 32 * 2**20
BACKLOG = 1024
IDLE_SECONDS = 60  # longer than the SDKs keep a connection, so that they never meet a closed one


class KeyHolder(Protocol):
    def serve(self, route: str, headers: Mapping[str, str], raw: bytes, response: Response) -> None:
        """`route` is the method and the path. It is called on a thread of its own."""


class _Uvicorn(uvicorn.Server):
    async def main_loop(self) -> None:
        """It serves until the process ends, so it need not wake ten times a second to look."""
        await asyncio.Event().wait()


class Server:
    def __init__(self) -> None:
        # Weak, because a run that is killed in its own process never gives its keys back.
        self.holders: WeakValueDictionary[str, KeyHolder] = WeakValueDictionary()
        # asyncio turns off Nagle's delay only where the socket names its protocol.
        listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        listener.bind((HOST, 0))
        listener.listen(BACKLOG)
        self.url = f"http://{HOST}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            Starlette(routes=[Route("/{path:path}", self)]),
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,  # The terminal belongs to the console.
            log_level="critical",
            access_log=False,
            server_header=False,
            date_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=IDLE_SECONDS,
        )
        run = _Uvicorn(config).run
        threading.Thread(target=run, args=[[listener]], name="gateway", daemon=True).start()

    def new_key(self, holder: KeyHolder) -> str:
        key = f"gateway-{token_urlsafe(24)}"
        self.holders[key] = holder
        return key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, response = Request(scope, receive), Response()
        headers = request.headers
        keys = headers.get("x-api-key"), headers.get("authorization", "").removeprefix("Bearer ")
        holder = next(filter(None, (self.holders.get(key or "") for key in keys)), None)
        try:
            raw = await _body(request, LARGEST_REQUEST_BYTES if holder else 0)
        except ClientDisconnect:
            return
        if not holder:
            response.fail(401, "A key of job.gateway is good for one attempt of one step.")
        elif raw is None:
            response.fail(413, f"A request takes {LARGEST_REQUEST_BYTES // 2**20} MB at most.")
        else:
            # A call may wait for minutes, so a pool of threads would make other steps wait too.
            passed = {name: headers[name] for name in PASSED_HEADERS if headers.get(name)}
            asked = f"{request.method} {scope['path']}", passed, raw
            threading.Thread(
                target=holder.serve, args=[*asked, response], name="gateway call", daemon=True
            ).start()
        await response(scope, receive, send)


_servers: list[Server] = []
_starting = threading.Lock()


def running_server() -> Server:
    with _starting:
        if not _servers:
            _servers.append(Server())
        return _servers[0]


async def _body(request: Request, most_bytes: int) -> bytes | None:
    """None if it is longer. It is read to its end, as a client reads no answer before that."""
    pieces, size = [], 0
    async for piece in request.stream():
        size += len(piece)
        if size <= most_bytes:
            pieces.append(piece)
    return b"".join(pieces) if size <= most_bytes else None
