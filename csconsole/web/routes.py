"""What each address answers. Whatever reads or writes the database runs off the event loop."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from secrets import compare_digest

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from csconsole.config.settings import HookTable
from csconsole.errors import BadInput, Refused
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.sql import Corrupt
from csconsole.text import data_without_secrets, describe, one_line
from csconsole.text.times import parse_at
from csconsole.watch.links import PATH
from csconsole.web import hooks, metrics
from csconsole.workspace import Workspace

LARGEST_BODY_BYTES = 2**20
BODY_SECONDS = 30
LINGER_SECONDS = 2
LONGEST_ID = 18
# So many replies over this size are in memory at once, and the others wait.
LARGE_REPLY_BYTES = 2**17
LARGE_REPLIES = 2
UNREAD_SECONDS = 10


def application(workspace: Workspace) -> Starlette:
    routes = _Routes(workspace)
    return Starlette(
        routes=[
            Route("/healthz", routes.health),
            Route("/metrics", routes.metrics),
            Route(PATH + "{token:path}", routes.phone, methods=["GET", "POST"]),
            Route("/jobs/{id}", routes.job),
            Route("/jobs/{pipeline:path}", routes.enqueue, methods=["POST"]),
            Route("/events/{event:path}", routes.send, methods=["POST"]),
            Route("/hooks/{name}", routes.hook, methods=["POST"]),
        ],
        exception_handlers=dict.fromkeys((HTTPException, BadInput, Refused, Exception), _refuse),
    )


class _Routes:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._large_replies = asyncio.Semaphore(LARGE_REPLIES)

    def health(self, request: Request) -> Response:
        """It needs no token, so it gives no reason."""
        healthy = False
        with suppress(Exception):
            healthy = self._workspace.health.status().healthy
        return JSONResponse({"healthy": healthy}, 200 if healthy else 503)

    def metrics(self, request: Request) -> Response:
        self._require_token(request)
        return Response(metrics.as_text(self._workspace), media_type=metrics.CONTENT_TYPE)

    def job(self, request: Request) -> Response:
        self._require_token(request)
        given = request.path_params["id"]
        if not (given.isdecimal() and len(given) <= LONGEST_ID):
            raise HTTPException(404, f"There is no job {one_line(given, 40)}.")
        if self._workspace.jobs.data_size(int(given)) > LARGE_REPLY_BYTES:
            return _LargeResponse(partial(self._job, int(given)), self._large_replies)
        return self._job(int(given))

    def _job(self, job_id: int) -> Response:
        for job in self._workspace.jobs.listed_with_data([job_id], JobFilter()):
            record = job.as_record() | {"detail": job.detail}
            return JSONResponse(data_without_secrets(record, numbers=False))
        raise HTTPException(404, f"There is no job {job_id}.")

    async def enqueue(self, request: Request) -> Response:
        self._require_token(request)
        _allow_only(request, "site", "at")
        job_id = await run_in_threadpool(self._store, request, await _body(request))
        return JSONResponse({"id": job_id}, 202, {"Location": f"/jobs/{job_id}"})

    def _store(self, request: Request, body: bytes) -> int:
        pipeline, site = request.path_params["pipeline"], request.query_params.get("site")
        try:
            self._workspace.resources.pipelines.get(pipeline)
        except BadInput as error:
            raise HTTPException(404, str(error)) from None
        at, zone = request.query_params.get("at"), self._workspace.config.zone
        start = None if at is None else parse_at(at, time.time(), zone, "?at=")
        rows = [(_parse(body), _key(request))]
        return self._workspace.actions.enqueue(pipeline, rows, site, not_before=start).ids[0]

    async def send(self, request: Request) -> Response:
        self._require_token(request)
        _allow_only(request, "site")
        return await run_in_threadpool(self._send, request, await _body(request))

    def _send(self, request: Request, body: bytes) -> Response:
        name, site = request.path_params["event"], request.query_params.get("site")
        waiting = self._workspace.actions.send(name, _parse(body), site, _key(request))
        return JSONResponse({"repeat": waiting is None}, 202)

    async def hook(self, request: Request) -> Response:
        hook = self._workspace.resources.live_config.latest.hooks.get(request.path_params["name"])
        if hook is None:
            raise HTTPException(404, "The config has no such hook.")
        if not hooks.has_token(request, hook):
            said = "Send the hook's token as ?token=, as a Basic password or as Bearer."
            raise HTTPException(401, said, {"WWW-Authenticate": 'Basic realm="csconsole"'})
        return await run_in_threadpool(self._hook, request, hook, await _body(request))

    def _hook(self, request: Request, hook: HookTable, body: bytes) -> Response:
        form = hooks.form_in(body, request.headers.get("Content-Type", ""))
        fields = _parse(body) if form is None else form
        return JSONResponse(hooks.deliver(self._workspace, hook, fields), 202)

    async def phone(self, request: Request) -> Response:
        body = await _body(request) if request.method == "POST" else None
        return await run_in_threadpool(self._phone, request, body)

    def _phone(self, request: Request, body: bytes | None) -> Response:
        if not self._workspace.resources.live_config.latest.public_url:
            raise HTTPException(404)
        from csconsole.web.phone import answer

        return answer(self._workspace, request.path_params["token"], request.query_params, body)

    def _require_token(self, request: Request) -> None:
        table = self._workspace.resources.live_config.latest.http
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        is_right = table and compare_digest(given.strip().encode(), table.token.encode())
        if not (is_right and scheme.lower() == "bearer"):
            said = "Send the header Authorization: Bearer TOKEN, with the config's http.token."
            raise HTTPException(401, said, {"WWW-Authenticate": "Bearer"})


def _allow_only(request: Request, *names: str) -> None:
    given = [name for name, _ in request.query_params.multi_items()]
    if len(given) != len(set(given) & set(names)):
        known = " and ".join(f"one ?{name}=" for name in names)
        raise BadInput(f"The address takes {known} and no more. The rest goes in the body.")


def _key(request: Request) -> str | None:
    key = request.headers.get("Idempotency-Key")  # Headers arrive read as Latin-1.
    return key and key.encode("latin-1").decode(errors="surrogateescape")


async def _body(request: Request) -> bytes:
    too_large = HTTPException(
        413,
        f"The body is over {LARGEST_BODY_BYTES // 2**20} MB. "
        "Put the data in a file, and pass its path or address.",
    )
    if int(request.headers.get("Content-Length", 0)) > LARGEST_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for piece in request.stream():
                body += piece
                if len(body) > LARGEST_BODY_BYTES:
                    raise too_large
    except TimeoutError:
        raise HTTPException(408, f"The body did not arrive within {BODY_SECONDS} s.") from None
    return bytes(body)


def _parse(body: bytes) -> Mapping[str, object]:
    try:
        input = json.loads(body.strip() or b"{}")
    except RecursionError:
        raise BadInput("The body is nested too deeply.") from None
    except ValueError as error:
        raise BadInput(f"The body is not JSON: {one_line(str(error), 120)}.") from None
    if not isinstance(input, dict):
        raise BadInput('The body should be a JSON object: {"name": "value"}')
    return input


async def _refuse(request: Request, error: Exception) -> Response:
    headers: Mapping[str, str] | None = None
    if isinstance(error, HTTPException):
        status, said, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, Refused | Corrupt):
        status, said, headers = 503, str(error), {"Retry-After": "10"}
    else:
        status, said = 400 if isinstance(error, BadInput) else 500, describe(error)
    is_unread = request.method == "POST" and status in (401, 413)
    kind = _EarlyResponse if is_unread else JSONResponse
    return kind({"error": one_line(said, 1000)}, status, headers)


class _LargeResponse(Response):
    """It is made in its turn, and sent as its client reads. One that stops reading is dropped."""

    def __init__(self, make: Callable[[], Response], turns: asyncio.Semaphore) -> None:
        super().__init__()
        self._make = make
        self._turns = turns

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._turns:
            if await Request(scope, receive).is_disconnected():
                return
            whole = await run_in_threadpool(self._make)
            await send({"type": "http.response.start", "status": 200, "headers": whole.raw_headers})
            with suppress(TimeoutError):  # The server closes a connection whose reply is cut short.
                for start in range(0, len(whole.body), LARGE_REPLY_BYTES):
                    piece = whole.body[start : start + LARGE_REPLY_BYTES]
                    async with asyncio.timeout(UNREAD_SECONDS):
                        await send({"type": "http.response.body", "body": piece, "more_body": True})
                await send({"type": "http.response.body"})


class _EarlyResponse(JSONResponse):
    """Closing a connection while its client still sends would reset it, and lose the answer."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        head = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **head})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})
