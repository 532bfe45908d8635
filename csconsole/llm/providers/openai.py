"""The Provider for OpenAI's APIs and the servers that copy them.

PydanticAI takes a second to load, so that waits for the first call that needs it.
"""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import CallFailed, Cause, NoSuchRoute
from csconsole.llm.messages import SHORTEST_RESPONSE, Reply, Request, Route, json_bytes
from csconsole.llm.providers.features import features_in
from csconsole.llm.providers.openai_streams import Chat, Embeddings, Followed, Json, Responses
from csconsole.llm.providers.provider import ModelInfo
from csconsole.llm.providers.replies import as_answered
from csconsole.llm.providers.transport import (
    MALFORMED,
    Exchange,
    Transport,
    headers_in,
    input_limit_in,
    moment_of,
    relayed_body,
)

if TYPE_CHECKING:
    from pydantic_ai.models import Model

OLD_LIMIT, NEW_LIMIT = "max_tokens", "max_completion_tokens"
_FOLLOWED: dict[Route, type[Followed]] = {
    Route.CHAT: Chat,
    Route.RESPONSES: Responses,
    Route.EMBEDDINGS: Embeddings,
}
_EMBEDDER = re.compile(r"embed|\b(bge|gte|e5)\b|minilm", re.I)
_ABOUT_SCHEMAS = re.compile(
    r"response_format|json.?schema|json.?object|json mode|structured output|text\.format", re.I
)


@dataclass(frozen=True)
class _Habits:
    """What a server's refusals have shown of one model. A refusal is free."""

    # OpenAI's newer models refuse the old name of the limit. Ollama ignores the new one and writes
    # on without end, so any other server gets the old name until it objects.
    new_limit: bool
    responses: bool = False  # It takes tools on the Responses API alone.
    refused_schemas: frozenset[str] = frozenset()

    def after(self, refusal: str, request: Request) -> "_Habits":
        if f"'{NEW_LIMIT}'" in refusal and not self.new_limit:
            return replace(self, new_limit=True)
        if "/v1/responses" in refusal and not request.relay:
            return replace(self, responses=True)
        if request.schema is not None and _ABOUT_SCHEMAS.search(refusal):
            return replace(self, refused_schemas=self.refused_schemas | {_schema_of(request)})
        return self

    def takes_schema_of(self, request: Request) -> bool:
        return not self.refused_schemas or _schema_of(request) not in self.refused_schemas


def _schema_of(request: Request) -> str:
    """A server may refuse just one schema, or any beside tools."""
    return json.dumps([request.schema, bool(request.tools)])


class OpenAIProvider:
    batches = None

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._transport = Transport(endpoint, _headers(endpoint), comments_are_pings=True)
        self._usual = _Habits(new_limit=endpoint.is_openai or endpoint.kind.startswith("azure"))
        self._habits: dict[str, _Habits] = {}  # by model
        self._embedders: set[str] = set()  # the models that have been asked for embeddings
        self._models: dict[tuple[str, bool], Model] = {}

    def send(self, request: Request, on_progress: Callable[[], None] = lambda: None) -> Reply:
        if request.origin.purpose == "probe" and self._only_embeds(request.model):
            body = json_bytes({"model": self.endpoint.model_id(request.model), "input": "ping"})
            stream = Embeddings(request, self.endpoint)
            return self._transport.call(stream.PATH, request, body, stream, on_progress)
        habits = known = self._habits.get(request.model, self._usual)
        while True:
            try:
                reply = (self._relay if request.relay else self._ask)(request, habits, on_progress)
                break
            except CallFailed as failure:
                is_free = failure.status in (400, 404, 422) and not failure.maybe_billed
                if not is_free or (learnt := habits.after(str(failure.body), request)) == habits:
                    raise
                habits = learnt
        if habits is not known:
            self._habits[request.model] = habits
        return reply

    def count_tokens(self, request: Request) -> None:
        """These servers have no free count."""

    def input_limit(self, model: str) -> int | None:
        info = self.model_info(model)
        return info.input_limit if info else None

    def require_api(self, model: str) -> None:
        is_responses = self.endpoint.kind.endswith("responses")
        self._transport.require_route((Responses if is_responses else Chat).PATH, model)

    def features(self, model: str) -> dict[str, bool]:
        from csconsole.llm.providers.pydantic_models import features_of

        stated = features_in(self._facts(model), self.endpoint, model)
        return features_of(self._model(model, False)) | stated

    def model_info(self, model: str) -> ModelInfo | None:
        found = self._facts(model)
        with suppress(*MALFORMED):
            if found["id"]:
                retires_at = moment_of(found.get("shutdown_date"))
                lifecycle = "deprecated" if retires_at else "active"
                return ModelInfo(lifecycle, retires_at, input_limit_in(found))
        return None

    def model_names(self) -> list[str]:
        return [self.endpoint.model_name(name) for name in self._listed()]

    def _ask(self, request: Request, habits: _Habits, on_progress: Callable[[], None]) -> Reply:
        from csconsole.llm.providers.pydantic_models import Question

        endpoint, takes_schema = self.endpoint, habits.takes_schema_of(request)
        model = self._model(request.model, habits.responses)
        question = Question.of(model, request, endpoint.kind, takes_schema)

        async def ask(exchange: Exchange) -> Reply:
            async def post(body: Json, stream: Followed) -> Reply:
                if not takes_schema:
                    body.pop("response_format", None)
                    body.get("text", {}).pop("format", None)
                body |= {"model": endpoint.model_id(request.model), "stream": True}
                body = self._completed(body, request, stream, habits)
                return await exchange.reply(stream.PATH, request, json_bytes(body), stream)

            return await question.ask(endpoint, post)

        return as_answered(self._transport.call_by(ask, request, on_progress), request)

    def _relay(self, request: Request, habits: _Habits, on_progress: Callable[[], None]) -> Reply:
        """The reply has no content, as the caller reads that."""
        assert request.relay
        route, fields = request.relay.route, request.relay.body
        stream = _FOLLOWED.get(route, Chat)(request, self.endpoint)
        if route is Route.EMBEDDINGS:
            self._embedders.add(request.model)
        else:
            fields = self._completed(fields, request, stream, habits)
        body = relayed_body(request, self.endpoint, fields)
        try:
            return self._transport.call(stream.PATH, request, body, stream, on_progress)
        except NoSuchRoute as failure:
            if route is Route.CHAT:
                raise
            # Many servers have chat alone, and that is no reason to stop their other jobs.
            self._embedders.discard(request.model)
            said = f"The server of {request.model} does not serve {route} ({failure.status})."
            advice = "Use Chat Completions." if route is Route.RESPONSES else "Use another role."
            raise CallFailed(f"{said} {advice}", Cause.BAD_REQUEST) from None

    def _only_embeds(self, model: str) -> bool:
        """Such a model would refuse the usual probe, however well it is."""
        return model in self._embedders or bool(_EMBEDDER.search(self.endpoint.model_id(model)))

    def _completed(self, body: Json, request: Request, stream: Followed, habits: _Habits) -> Json:
        """With the role's params, the limit under a name that is obeyed, and a wish for usage."""
        body = {name: value for name, value in body.items() if name not in (OLD_LIMIT, NEW_LIMIT)}
        for name, value in request.params.items():
            is_table = isinstance(value, dict) and isinstance(body.get(name), dict)
            body[name] = value | body[name] if is_table else value
        if isinstance(stream, Responses):
            if "verbosity" in body:
                body["text"] = body.get("text", {}) | {"verbosity": body.pop("verbosity")}
            return body | {"max_output_tokens": max(SHORTEST_RESPONSE, request.max_tokens)}
        body.pop("stream_options", None)
        if body.get("stream") and self.endpoint.kind != "mistral":  # It always sends its usage.
            body["stream_options"] = {"include_usage": True}
        return body | {NEW_LIMIT if habits.new_limit else OLD_LIMIT: request.max_tokens}

    def _model(self, name: str, wants_responses: bool) -> "Model":
        from csconsole.llm.providers.pydantic_models import model_at, refusing

        if (key := (name, wants_responses)) not in self._models:
            self._transport.require_address()
            with refusing():
                self._models[key] = model_at(self.endpoint, self.endpoint.model_id(name), key[1])
        return self._models[key]

    def _facts(self, model: str) -> Any:
        """A list leaves out aliases, so a model is gone only if the server says so when asked."""
        name = self.endpoint.model_id(model)
        found = self._listed().get(name)
        return found or self._transport.fetch(f"/models/{quote(name, safe='')}", model)

    def _listed(self) -> dict[str, Any]:
        try:
            listed = self._transport.fetch("/models", "")
        except CallFailed as failure:
            if failure.cause is Cause.MODEL_GONE:
                return {}
            raise
        with suppress(*MALFORMED):  # Gemini lists its models under a prefix that calls leave out.
            return {str(each["id"]).removeprefix("models/"): each for each in listed["data"]}
        return {}


def _headers(endpoint: Endpoint) -> dict[str, str]:
    """What the environment holds for OpenAI is no other's to see."""
    if not endpoint.is_openai:
        return {}
    names = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
    headers = {name: os.environ[each] for name, each in names.items() if each in os.environ}
    return headers | headers_in(os.environ.get("OPENAI_CUSTOM_HEADERS", ""))
