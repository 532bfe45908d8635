"""`McpServer`: where a server is, and which of its tools an agent may use."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike, fspath
from urllib.parse import urlsplit

from csconsole.config.secrets import hide_variables
from csconsole.errors import BadInput
from csconsole.system.extras import require_extra
from csconsole.text import one_line


@dataclass(frozen=True, kw_only=True, repr=False)
class McpServer:
    """The named `tools` of an MCP server, which is started by `command` or reached at `url`.

    A tool is irreversible unless `read_only` names it, whatever the server says of it.
    A started server gets `env`, and none of the engine's secrets. `headers` are sent to `url`.
    """

    command: Sequence[str | PathLike[str]] | None = None
    url: str | None = None
    tools: Sequence[str] = ()
    read_only: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise BadInput(f"McpServer {problem}.")
        require_extra("mcp", "mcp", "McpServer")
        # A password can also stand in the URL, or in a URL among the arguments.
        parts = {f"part {at}": part for at, part in enumerate([self.url or "", *self.arguments])}
        hide_variables({**parts, **self.env, **self.headers})

    def __repr__(self) -> str:
        """For messages, so it leaves out whatever part of a URL could be a secret."""
        if self.url is None:
            return f"MCP server `{one_line(shlex.join(self.arguments), 120)}`"
        return f"MCP server at {urlsplit(self.url).netloc.rpartition('@')[2]}"

    @property
    def arguments(self) -> list[str]:
        return [fspath(part) for part in self.command or ()]

    def _problem(self) -> str | None:
        if (self.command is None) == (self.url is None):
            return "takes either a command or a url"
        if self.url is None and not (self.command and _is_list_of(self.command, str, PathLike)):
            return 'takes its command as a list: command=["python", "server.py"]'
        if self.command is None and not _is_http(self.url):
            return "takes a url like https://example.com/mcp"
        if not (self.tools and _is_list_of(self.tools, str)):
            return 'needs the names of the tools to offer: tools=["search"]'
        if not _is_list_of(self.read_only, str):
            return 'takes read_only as a list of names: read_only=["search"]'
        if unknown := [name for name in self.read_only if name not in self.tools]:
            return f'has "{unknown[0]}" in read_only, but not in tools'
        for name, given in (("env", self.env), ("headers", self.headers)):
            if not (isinstance(given, Mapping) and _is_list_of([*given, *given.values()], str)):
                return f"takes {name} as a dict whose names and values are text"
        if self.headers if self.url is None else self.env:
            return "takes env only with a command, and headers only with a url"
        return None


def _is_list_of(value: object, *kinds: type) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, kinds) for each in value)


def _is_http(url: object) -> bool:
    try:
        parts = urlsplit(url if isinstance(url, str) else "")
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
