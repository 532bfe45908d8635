"""The Provider for OpenAI's Chat Completions API and the servers that copy it."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from csconsole.llm.endpoints import USUAL_URLS, Endpoint
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Reply, Request, json_bytes
from csconsole.llm.providers.openai_replies import Completion
from csconsole.llm.providers.openai_requests import chat_request
from csconsole.llm.providers.provider import ModelInfo
from csconsole.llm.providers.transport import (
    MALFORMED,
    Transport,
    headers_in,
    input_limit_in,
    moment_of,
    relayed_body,
    unsendable,
)

PATH = "/chat/completions"
OLD_LIMIT, NEW_LIMIT = "max_tokens", "max_completion_tokens"


class OpenAIProvider:
    batches = None

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._transport = Transport(endpoint, _headers(endpoint), comments_are_pings=True)
        self._want_new_limit: set[str] = set()  # models

    def limit_field(self, model: str) -> str:
        """What `max_tokens` is called here.

        OpenAI's newer models refuse the old name. Ollama ignores the new one and writes on without
        limit, so any other server gets the old name until it objects.
        """
        is_new = _is_openai(self.endpoint) or model in self._want_new_limit
        return NEW_LIMIT if is_new else OLD_LIMIT

    def send(self, request: Request, on_progress: Callable[[], None] = lambda: None) -> Reply:
        field = self.limit_field(request.model)
        try:
            return self._send(request, field, on_progress)
        except CallFailed as failure:
            if field == NEW_LIMIT or failure.status != 400 or f"'{NEW_LIMIT}'" not in str(failure):
                raise
        reply = self._send(request, NEW_LIMIT, on_progress)  # The refusal was free.
        self._want_new_limit.add(request.model)
        return reply

    def count_tokens(self, request: Request) -> None:
        """This API has no free count."""

    def input_limit(self, model: str) -> int | None:
        info = self.model_info(model)
        return info.input_limit if info else None

    def require_api(self, model: str) -> None:
        self._transport.require_route(PATH, model)

    def model_info(self, model: str) -> ModelInfo | None:
        """A list leaves out aliases, so a model is gone only if the server says so when asked."""
        name = self.endpoint.model_id(model)
        found = self._listed().get(name)
        found = found or self._transport.fetch(f"/models/{quote(name, safe='')}", model)
        with suppress(*MALFORMED):
            if found["id"]:
                retires_at = moment_of(found.get("shutdown_date"))
                lifecycle = "deprecated" if retires_at else "active"
                return ModelInfo(lifecycle, retires_at, input_limit_in(found))
        return None

    def model_names(self) -> list[str]:
        return [self.endpoint.model_name(name) for name in self._listed()]

    def _send(self, request: Request, limit_field: str, on_progress: Callable[[], None]) -> Reply:
        more: dict[str, object] = {
            limit_field: request.max_tokens,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        stream = Completion(request, self.endpoint)
        if request.relay:
            if not request.relay.body.get("stream"):
                more |= {"stream": None, "stream_options": None}
            body = relayed_body(request, self.endpoint, request.relay.body | more)
        else:
            try:
                body = json_bytes(chat_request(request, self.endpoint) | more)
            except MALFORMED as error:
                raise unsendable(error) from None
        return self._transport.call(PATH, request, body, stream, on_progress)

    def _listed(self) -> dict[str, Any]:
        try:
            listed = self._transport.fetch("/models", "")
        except CallFailed as failure:
            if failure.cause is Cause.MODEL_GONE:
                return {}
            raise
        with suppress(*MALFORMED):
            return {str(model["id"]): model for model in listed["data"]}
        return {}


def _is_openai(endpoint: Endpoint) -> bool:
    return endpoint.base_url.rstrip("/") == USUAL_URLS["openai"]


def _headers(endpoint: Endpoint) -> dict[str, str]:
    """What the environment holds for OpenAI is no other's to see."""
    if not _is_openai(endpoint):
        return {}
    names = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
    headers = {name: os.environ[each] for name, each in names.items() if each in os.environ}
    return headers | headers_in(os.environ.get("OPENAI_CUSTOM_HEADERS", ""))
