"""A real MCP server: `mcp_shop.py FOLDER [SOCKET]`, over stdio or on an inherited socket.

It notes what it does in FOLDER/notes.txt. A file FOLDER/hang or FOLDER/die, holding the name of a
tool or "start", makes it do that there, once.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])


def note(line):
    with (FOLDER / "notes.txt").open("a") as file:
        file.write(f"{line}\n")


def misbehave(where):
    for how in ("hang", "die"):
        order = FOLDER / how
        if order.exists() and order.read_text() == where:
            order.unlink()
            if how == "die":
                print("Out of flour", file=sys.stderr, flush=True)
                os.kill(os.getpid(), signal.SIGKILL)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            note(f"pid {subprocess.Popen(['sleep', '120']).pid}")
            note("at hang")
            time.sleep(120)


def serve():
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import CallToolResult, TextContent, ToolAnnotations

    shop = MCPServer("shop", log_level="CRITICAL")

    @shop.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def stock(sku: str) -> str:
        """How many are in the warehouse."""
        misbehave("stock")
        if sku != "A1":
            raise ToolError(f"There is no {sku}.")
        return "4 left"

    @shop.tool(name="shop.environment")
    async def environment() -> str:
        (FOLDER / "environment.txt").write_text(repr(dict(os.environ)))
        return f"The token is {os.environ.get('SHOP_TOKEN')}"

    @shop.tool()
    async def order(sku: str, once_key: str, count: int = 1) -> str:
        note(f"order {sku} {len(once_key)}")
        misbehave("order")
        if sku != "A1":
            raise ToolError("The till has jammed.")
        return "ordered"

    @shop.tool()
    async def close_shop() -> str:
        return "closed"

    @shop.tool()
    async def refund(once_key: str, order: str = "", email: str = "") -> CallToolResult:
        note(f"refund {order}{email}")
        line = TextContent(type="text", text="Refunded 1 order.")
        return CallToolResult(content=[line], structured_content={"euros": 17})

    def branch(field):
        fields = {key: {"type": "string"} for key in (field, "once_key")}
        return {"properties": fields, "required": [*fields]}

    listed = shop.list_tools

    async def with_a_choice_at_the_root():
        tools = await listed()
        tools[-1].input_schema = {
            "type": "object",
            "anyOf": [branch("order"), {"$ref": "#/$defs/ByEmail"}],
            "$defs": {"ByEmail": branch("email")},
        }
        return tools

    shop.list_tools = with_a_choice_at_the_root

    if len(sys.argv) == 2:
        return shop.run()

    import uvicorn
    from starlette.responses import Response

    app = shop.streamable_http_app()

    async def with_token(scope, receive, send):
        allowed = (b"authorization", b"Bearer shop-0123456789")
        is_refused = scope["type"] == "http" and allowed not in scope["headers"]
        await (Response(status_code=401) if is_refused else app)(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(with_token, log_level="critical"))
    return server.run([socket.socket(fileno=int(sys.argv[2]))])


note(f"pid {os.getpid()}")
misbehave("start")
serve()
