"""One step's connection to an MCP server, through the official client."""

import json
import logging
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AsyncExitStack, ExitStack, suppress
from functools import partial
from typing import Any, TextIO, TypeVar

import anyio
import httpx2
import jsonschema
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from referencing import Registry

from csconsole.errors import BadInput, nearest
from csconsole.llm.mcp.input_schemas import as_one_object
from csconsole.llm.mcp_server import McpServer
from csconsole.llm.tools import KEY_PARAMETER, OfferedTool, ServerFailed, ToolFailed
from csconsole.system.guard import Terms, guarded
from csconsole.text import describe, one_line

T = TypeVar("T")

LARGEST_EVENT_BYTES = 16 * 2**20
STDERR_TAIL_BYTES = 8192

# What the client logs, it also raises. Its lines would spoil the console, and may hold secrets.
for _logger in map(logging.getLogger, ("mcp", "client")):
    _logger.propagate = False
    _logger.addHandler(logging.NullHandler())


class Connection:
    """It has an event loop of its own, which no user's coroutine can block.

    It sets no time limit. `close` may come from any thread, and ends whatever call is waiting.
    """

    def __init__(self, server: McpServer) -> None:
        self.server = server
        self._lock = threading.Lock()
        self._resources = ExitStack()
        self._is_closed = False
        self._connected: Future[Client] = Future()
        self._stderr: TextIO | None = None
        self._http_status = 200  # of the latest request

    def open(self) -> list[OfferedTool]:
        """Start or reach the server, and describe the tools that the agent may use."""
        server = self.server
        if server.arguments and not shutil.which(server.arguments[0], path=server.env.get("PATH")):
            raise BadInput(
                f'Cannot start the {server}: there is no program "{server.arguments[0]}". '
                "Install it, or give its full path."
            )
        with self._lock:
            self._require_open()
            if server.arguments:
                self._stderr = self._resources.enter_context(tempfile.TemporaryFile("a+"))  # noqa: SIM115
            self._portal = self._resources.enter_context(start_blocking_portal(name="mcp"))
            self._session = self._portal.start_task_soon(self._stay_connected)
            self._resources.callback(self._session.cancel)
        self._client = self._result_of(self._connected)
        listed = self._request(self._list_tools)
        for name in server.tools:
            if name not in listed:
                raise BadInput(f'The {server} has no tool "{name}". {nearest(name, listed)}')
        return [self._offer(listed[name]) for name in dict.fromkeys(server.tools)]

    def close(self) -> None:
        """Returns when a server that was started has ended."""
        with self._lock:
            self._is_closed = True
            self._resources.close()

    async def _stay_connected(self) -> None:
        server = self.server
        async with AsyncExitStack() as stack:
            if self._stderr:
                program, *arguments = guarded(server.arguments, Terms(is_server=True))
                # The client adds only HOME, PATH and the like to this environment.
                start = StdioServerParameters(command=program, args=arguments, env=dict(server.env))
                transport = stdio_client(start, self._stderr)
            else:
                http = httpx2.AsyncClient(
                    headers=server.headers, timeout=None, event_hooks={"response": [self._note]}
                )
                transport = streamable_http_client(
                    str(server.url),
                    http_client=await stack.enter_async_context(http),
                    max_sse_event_size=LARGEST_EVENT_BYTES,
                )
            # A call has happened even if its result does not fit the server's own schema.
            client = Client(transport, cache=None, validate_tool_results=False)
            self._connected.set_result(await stack.enter_async_context(client))
            await anyio.sleep_forever()

    async def _note(self, response: httpx2.Response) -> None:
        """The client's errors do not tell a wrong token from an outage."""
        if response.request.method == "POST":
            self._http_status = response.status_code

    async def _list_tools(self) -> dict[str, types.Tool]:
        page = await self._client.list_tools()
        listed = {tool.name: tool for tool in page.tools}
        while page.next_cursor and not listed.keys() >= set(self.server.tools):
            page = await self._client.list_tools(cursor=page.next_cursor)
            listed |= {tool.name: tool for tool in page.tools}
        return listed

    def _offer(self, tool: types.Tool) -> OfferedTool:
        # The protocol says that a server's own `readOnlyHint` may be wrong, so it does not count.
        irreversible = tool.name not in self.server.read_only
        schema = as_one_object(tool.input_schema)
        takes_key = irreversible and KEY_PARAMETER in schema.get("properties", {})
        if takes_key:
            properties = schema["properties"].items()
            schema["properties"] = {name: of for name, of in properties if name != KEY_PARAMETER}
            schema["required"] = [n for n in schema.get("required", ()) if n != KEY_PARAMETER]
        # MCP allows dots and longer names, which the models' APIs refuse.
        name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:64]
        definition = {"name": name, "input_schema": schema}
        if tool.description:
            definition["description"] = tool.description

        def prepare(arguments: dict[str, Any]) -> dict[str, Any]:
            if irreversible:  # Once the call is sent, any failure leaves its outcome unknown.
                key = {KEY_PARAMETER: "0" * 32} if takes_key else {}
                if faults := _faults(arguments | key, tool.input_schema):
                    raise ToolFailed(f"Wrong arguments for {name}. {'; '.join(faults)}.")
                self._request(self._client.list_tools)
            return arguments

        run = partial(self._call, tool.name)
        return OfferedTool(definition, prepare, run, irreversible, takes_key)

    def _call(self, name: str, /, **arguments: Any) -> str:
        async def call() -> types.CallToolResult | MCPError:
            try:
                return await self._client.call_tool(name, arguments)
            except MCPError as error:
                is_lost = isinstance(error, ConnectionClosedError | SessionNotFoundError)
                if is_lost or self._http_status not in (200, 400, 404):
                    raise
                return error

        result = self._request(call)
        if isinstance(result, MCPError):
            raise ToolFailed(result.message)
        texts = list(map(_as_text, result.content))
        if (data := result.structured_content) is not None and not _say_it_all(texts, data):
            texts.append(json.dumps(data, ensure_ascii=False))
        text = "\n".join(texts)
        if result.is_error:
            raise ToolFailed(text or "It gave no reason.")
        return text or "Done."

    def _request(self, send: Callable[[], Awaitable[T]]) -> T:
        with self._lock:
            self._require_open()
            answer = self._portal.start_task_soon(send)
            self._resources.callback(answer.cancel)
        return self._result_of(answer)

    def _require_open(self) -> None:
        if self._is_closed:
            raise ServerFailed(f"The connection to the {self.server} is closed.")

    def _result_of(self, answer: Future[T]) -> T:
        # A network error ends the session, and does not always reach the request.
        either: list[Future[Any]] = [answer, self._session]
        wait(either, return_when=FIRST_COMPLETED)
        try:
            if not answer.done():
                self._session.result()
            return answer.result(0)
        except Exception as error:
            raise self._failure(error) from None

    def _failure(self, error: BaseException) -> ServerFailed:
        status = self._http_status
        is_refused = 300 <= status < 500 and status not in (408, 429)
        if status in (401, 403) or (is_refused and not self._connected.done()):
            said = f"The {self.server} answered HTTP {status}. Check its url and headers."
            return ServerFailed(said, is_permanent=True)
        with suppress(Exception):  # This is the cause, if it was what ended the request.
            error = self._session.exception(0) or error
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        why = error.message if isinstance(error, MCPError) else describe(error)
        why = f"HTTP {status}" if status >= 400 else one_line(why)
        return ServerFailed(f"The {self.server} failed: {why.rstrip('.')}. {self._last_words()}")

    def _last_words(self) -> str:
        """The end of a started server's stderr, once it has ended."""
        with self._lock:
            if self._stderr is None or self._is_closed:
                return ""
            descriptor = os.dup(self._stderr.fileno())
        try:
            self.close()
            start = max(0, os.fstat(descriptor).st_size - STDERR_TAIL_BYTES)
            lines = os.pread(descriptor, STDERR_TAIL_BYTES, start).decode(errors="replace")
        finally:
            os.close(descriptor)
        # A line that was cut may begin with half a secret, which would not be recognised.
        whole = lines.strip().splitlines()[1 if start else 0 :]
        last = " | ".join(one_line(line, 200) for line in whole[-3:])
        return f"Its stderr ends: {last}" if last else ""


def _faults(arguments: dict[str, Any], schema: dict[str, Any]) -> list[str]:
    """An empty registry keeps a `$ref` from being fetched."""
    try:
        validator = jsonschema.validators.validator_for(schema)(schema, registry=Registry())
        return [f"{e.json_path}: {e.message}" for e in validator.iter_errors(arguments)]
    except Exception:  # The schema itself is broken, so only the server can tell.
        return []


def _say_it_all(texts: list[str], data: object) -> bool:
    """Servers often send their data as text too, and the model should not pay to read it twice."""
    readings: list[Any] = [texts]
    with suppress(ValueError, RecursionError):
        readings.append([json.loads(text) for text in texts])
    if len(texts) == 1:
        readings += [each[0] for each in readings]
    return bool(texts) and any(data in (each, {"result": each}) for each in readings)


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"[Left out, since it is not text: {block.type}.]"
