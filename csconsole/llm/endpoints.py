"""Which provider serves a model: its API, its address and its key."""

import os
from contextlib import suppress
from dataclasses import field
from functools import lru_cache
from typing import Literal
from urllib.parse import urlsplit

from csconsole.config import API_KEY_VARIABLE, Config, api_key
from csconsole.config.apis import OWN_SDK, USUAL_URLS
from csconsole.values.frozen import frozen

Api = Literal["anthropic", "openai"]

API_NAMES = {"anthropic": "Messages API", "openai": "Chat Completions API"}
OLLAMA_PORT = 11434
NO_KEY = "none"  # for a server that needs none; too short to be taken for a secret


@frozen
class Endpoint:
    """One provider's settings, with every default filled in."""

    api: Api
    base_url: str  # as its SDK takes it: Anthropic's without /v1, and OpenAI's with it
    api_key: str = field(repr=False)  # empty if ANTHROPIC_API_KEY is needed and not set
    name: str = ""  # of its [providers] table; empty for [provider]
    stall_seconds: float = 300  # how long a stream may be silent
    thinking_seconds: float = 900  # how long it may send only pings
    workspace_id: str | None = None
    is_only: bool = True  # There is no other, so a fault of its account pauses everything.
    kind: str = ""  # whose habits it has, by PydanticAI's name; empty if that is not known
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def is_openai(self) -> bool:
        return _host(self.base_url) == _host(USUAL_URLS["openai"])

    def model_id(self, model: str) -> str:
        """The name by which the server knows a model of the config."""
        return model.removeprefix(f"{self.name}:") if self.name else model

    def model_name(self, model_id: str) -> str:
        """The name by which the config knows a model of the server."""
        return f"{self.name}:{model_id}" if self.name else model_id

    @property
    def table(self) -> str:
        return f"providers.{self.name}" if self.name else "provider"

    @property
    def api_name(self) -> str:
        return "Responses API" if self.kind.endswith("responses") else API_NAMES[self.api]

    def advice(self, fix: str) -> str:
        """The sentence that tells a person how to cure a fault of the account."""
        return f"{fix}, then resume." if self.is_only else f"{fix}."

    @property
    def key_fix(self) -> str:
        if self.name:
            return self.advice(f"Correct {self.table}.api_key, or its variable in .env")
        return self.advice(f"Put a valid {API_KEY_VARIABLE} in .env, or restart with one")

    @property
    def address_fix(self) -> str:
        variable = "" if self.name else ", or ANTHROPIC_BASE_URL"
        form = (
            "usually ends in /v1" if self.api == "openai" else "is the server's root, without /v1"
        )
        return f"Check base_url under [{self.table}]{variable}: it {form}."


def endpoint_of(config: Config, model: str) -> Endpoint:
    """As the config has it. `Providers.endpoint` gives the one to call, which may be simulated.

    A named provider gets nothing from the environment, so no key goes to another's server.
    """
    name = config.provider_of(model)
    named = config.providers.get(name)
    kind = named.api if named else "anthropic"
    api: Api = "anthropic" if kind == "anthropic" else "openai"
    if named:
        url, key = named.base_url, named.api_key or NO_KEY
    else:
        url, key = config.provider.base_url or os.environ.get("ANTHROPIC_BASE_URL"), api_key() or ""
    settings, timeout = named or config.provider, config.engine.step_timeout_seconds
    stall, is_only = min(settings.stall_seconds, timeout), not config.providers
    url = url or ("" if kind in OWN_SDK else USUAL_URLS[kind])
    if kind == api:
        kind = _kind_at(url) if api == "openai" else ""
    headers = tuple(settings.headers.items())
    return Endpoint(
        api, url, key, name, stall, timeout, settings.workspace_id, is_only, kind, headers
    )


@lru_cache(maxsize=64)
def _kind_at(url: str) -> str:
    """`api = "openai"` at a known address gets the habits of the provider there."""
    with suppress(ValueError):
        if urlsplit(url).port == OLLAMA_PORT:
            return "ollama"
    host = _host(url)
    if f".{host}".endswith(".api.openai.com"):
        return "openai-responses"  # Its current models take tools on no other.
    known = (kind for kind, usual in USUAL_URLS.items() if usual.startswith("https://"))
    return next((k for k in known if k != "anthropic" and _host(USUAL_URLS[k]) == host), "")


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""
