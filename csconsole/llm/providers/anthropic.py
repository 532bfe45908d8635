"""The Provider for Anthropic's Messages API."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import CHAT_THINKING, KEPT, Block, Reply, Request, Upload, json_bytes
from csconsole.llm.output_schemas import for_anthropic
from csconsole.llm.providers.anthropic_batches import MessageBatches
from csconsole.llm.providers.anthropic_replies import StreamedMessage
from csconsole.llm.providers.features import features_in
from csconsole.llm.providers.provider import ModelInfo
from csconsole.llm.providers.replies import as_answered
from csconsole.llm.providers.transport import (
    MALFORMED,
    Transport,
    headers_in,
    headers_of,
    input_limit_in,
    moment_of,
    relayed_body,
    unsendable,
)

API_VERSION = "2026-10-21"  # The replies are read as this version writes them.

_NOT_IN_AN_ID = re.compile(r"[^A-Za-z0-9_-]")
# The fields that count_tokens takes.
_COUNTED = (
    *("messages", "system", "tools", "tool_choice", "thinking", "output_config", "output_format"),
    *("cache_control", "context_management"),
)


class AnthropicProvider:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._transport = Transport(endpoint, _headers(endpoint))
        self.batches = MessageBatches(self._transport, endpoint, self._body)

    def send(self, request: Request, on_progress: Callable[[], None] = lambda: None) -> Reply:
        """Every call asks for a stream, so a probe meets whatever trouble a real call would."""
        if request.relay:
            fields = {**request.relay.body, **request.params, "max_tokens": request.max_tokens}
            body = relayed_body(request, self.endpoint, fields)
        else:
            body = self._body(request, max_tokens=request.max_tokens, stream=True)
        stream = StreamedMessage(request, self.endpoint)
        reply = self._transport.call("/v1/messages", request, body, stream, on_progress)
        is_claude = "claude" in self.endpoint.model_id(request.model)
        return reply if is_claude or request.relay else as_answered(reply, request)

    def count_tokens(self, request: Request) -> int | None:
        try:
            path = "/v1/messages/count_tokens"
            if request.relay:
                fields = {name: request.relay.body.get(name) for name in _COUNTED}
                body = relayed_body(request, self.endpoint, fields)
            else:
                counted_params = {n: v for n, v in request.params.items() if n in _COUNTED}
                body = self._body(replace(request, params=counted_params))
            upload = Upload(body, request.files)
            counted = self._transport.fetch(path, request.model, upload, headers_of(request))
        except CallFailed as failure:
            if failure.cause is Cause.BAD_REQUEST and not request.files:
                return None
            raise
        tokens = counted.get("input_tokens") if isinstance(counted, dict) else None
        return tokens if type(tokens) is int and tokens > 0 else None

    def input_limit(self, model: str) -> int | None:
        info = self.model_info(model)
        return info.input_limit if info else None

    def require_api(self, model: str) -> None:
        if not self.count_tokens(Request(model, [{"role": "user", "content": "ping"}], 1)):
            self._transport.require_route("/v1/messages", model)

    def features(self, model: str) -> dict[str, bool]:
        facts = self._facts(model) or next(iter(self._listed()), None)  # as on llama.cpp
        return features_in(facts, self.endpoint, model)

    def model_info(self, model: str) -> ModelInfo | None:
        found = self._facts(model)
        with suppress(*MALFORMED):
            if found["id"]:
                retires_at = moment_of(found.get("retires_at"))
                return ModelInfo(found.get("lifecycle"), retires_at, input_limit_in(found))
        return None

    def model_names(self) -> list[str]:
        with suppress(*MALFORMED):
            return [self.endpoint.model_name(str(model["id"])) for model in self._listed()]
        return []

    def _facts(self, model: str) -> Any:
        name = quote(self.endpoint.model_id(model), safe="")
        return self._transport.fetch(f"/v1/models/{name}", model)

    def _listed(self) -> list[Any]:
        try:
            listed = self._transport.fetch("/v1/models?limit=1000", "")
        except CallFailed as failure:
            if failure.cause is Cause.MODEL_GONE:
                return []
            raise
        with suppress(*MALFORMED):
            return list(listed["data"])
        return []

    def _body(self, request: Request, **more: object) -> bytes:
        messages = request.messages_with_files()
        if len(messages) > 1:
            messages = [_as_our_own(message) for message in messages]
        body = {"model": self.endpoint.model_id(request.model), "messages": messages, **more}
        body |= request.params
        if request.system:
            body["system"] = request.system
        if request.tools:
            body["tools"] = request.tools
        output: dict[str, Any] = {"effort": request.effort} if request.effort else {}
        try:
            if request.schema is not None:
                output["format"] = {"type": "json_schema", "schema": for_anthropic(request.schema)}
            if output:
                body["output_config"] = output
            return json_bytes(body)
        except MALFORMED as error:
            raise unsendable(error) from None


def _as_our_own(message: Block) -> Block:
    """A turn that another provider wrote, after a swap or as a fallback, in a form that is taken.

    Its thinking has no signature, and its tool calls may have ids with other characters.
    """
    if isinstance(message["content"], str):
        return message
    blocks = []
    for block in message["content"]:
        kind = block["type"]
        if kind == CHAT_THINKING or (kind == "thinking" and not block.get("signature")):
            continue
        if key := {"tool_use": "id", "tool_result": "tool_use_id"}.get(kind):
            block = {**block, key: _NOT_IN_AN_ID.sub("_", block[key])}
        blocks.append({name: value for name, value in block.items() if name != KEPT})
    return {**message, "content": blocks}


def _headers(endpoint: Endpoint) -> dict[str, str]:
    """A named provider gets nothing from the environment, and no other key goes to any."""
    headers = {"anthropic-version": API_VERSION}
    if not endpoint.name:
        headers |= headers_in(os.environ.get("ANTHROPIC_CUSTOM_HEADERS", ""))
        headers.pop("x-api-key", None)
    if endpoint.workspace_id:
        headers["anthropic-workspace-id"] = endpoint.workspace_id
    return headers
