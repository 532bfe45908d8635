"""Asks a model through PydanticAI, which knows each provider's habits.

On OpenAI's APIs the library writes the request and reads the reply, and our own transport carries
them. So proxies, time limits, errors and the hiding of keys are the same for every provider.
"""

import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, cast

import httpx2
from openai import AsyncOpenAI
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import AgentRunError, UserError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.profiles import ModelProfile, merge_profile
from pydantic_ai.profiles.openai import OpenAIJsonSchemaTransformer
from pydantic_ai.providers import infer_provider_class
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.settings import ModelSettings
from yarl import URL

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Reply, Request
from csconsole.llm.providers import network, pydantic_messages
from csconsole.llm.providers.openai_streams import Chat, Followed, Json, Responses
from csconsole.llm.providers.transport import MALFORMED

# The library's own path to these needs another SDK, so they are called at their addresses for
# OpenAI's. This is the prefix under which the library knows their models there.
_VENDORS = {"": "", "google": "", "groq": "", "mistral": "mistral/", "xai": "x-ai/"}
_LIBRARY_ERRORS = (AgentRunError, UserError, NotImplementedError, AssertionError, *MALFORMED)

Post = Callable[[Json, Followed], Awaitable[Reply]]
_answering: ContextVar[Callable[[bytes], Awaitable[httpx2.Response]]] = ContextVar("answering")


class _Bridge(httpx2.AsyncBaseTransport):
    """It takes only the body, so nothing that the SDK finds in the environment is sent."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        return await _answering.get()(request.content)


def model_at(endpoint: Endpoint, model_id: str, wants_responses: bool) -> Model:
    client = AsyncOpenAI(
        api_key="unused",
        base_url=str(URL(endpoint.base_url).with_user(None).with_query(None)),
        max_retries=0,
        timeout=None,
        http_client=httpx2.AsyncClient(transport=_Bridge(), trust_env=False),
    )
    kind = "openai-responses" if wants_responses else endpoint.kind
    if kind in _VENDORS:
        # A server that takes no schema says so, and is then asked without.
        usual = ModelProfile(
            supports_json_schema_output=True, json_schema_transformer=OpenAIJsonSchemaTransformer
        )
        known = OpenAICompatibleProvider.model_profile(_VENDORS[kind] + model_id)
        profile = merge_profile(known, usual)
        server = OpenAICompatibleProvider(kind or "server", openai_client=client, profile=profile)
        return quiet(OpenAIChatModel(model_id, provider=server))
    if kind == "openrouter" and "/" not in model_id:  # an alias, which the library would refuse
        model_id = f"openrouter/{model_id}"
    provider = cast(Any, infer_provider_class(kind))(openai_client=client)
    return quiet(infer_model(f"{kind}:{model_id}", lambda name: provider))


def quiet(model: Model) -> Model:
    """The library warns of a deprecated model on the terminal, which belongs to the console."""
    if not model.profile.get("deprecation"):
        return model
    profile = model.profile | {"deprecation": None}
    made: Model = cast(Any, type(model))(model.model_name, provider=model.provider, profile=profile)
    return made


def features_of(model: Model) -> dict[str, bool]:
    """What the library knows the model to lack. Its defaults prove nothing."""
    profile: dict[str, Any] = dict(model.profile)
    flags = {
        "schemas": ("supports_json_schema_output",),
        "tools": ("supports_tools",),
        "images": ("supports_image_input",),
        "PDFs": ("supports_document_input", "openai_chat_supports_document_input"),
    }
    return {
        feature: False
        for feature, names in flags.items()
        if any(profile.get(name) is False for name in names)
    }


@dataclass(frozen=True)
class Question:
    """A request in the library's terms. It is made on the caller's thread, to spare the loop."""

    model: Model
    request: Request
    messages: list[ModelMessage]
    settings: ModelSettings
    parameters: ModelRequestParameters

    @classmethod
    def of(cls, model: Model, request: Request, kind: str, takes_schemas: bool) -> "Question":
        settings: dict[str, Any] = {"max_tokens": request.max_tokens}
        if isinstance(model, OpenAIResponsesModel):
            settings["openai_store"] = False
        if request.effort:
            # The library drops its own setting for a model that it does not know to think.
            is_known = model.profile.get("supports_thinking") or kind == "openrouter"
            settings["thinking" if is_known else "openai_reasoning_effort"] = request.effort
        if kind == "openrouter":
            settings |= pydantic_messages.cache_settings(request)
        takes_schemas &= model.profile.get("supports_json_schema_output", False)
        with refusing():
            messages = pydantic_messages.messages_of(request, model, kind)
            parameters = pydantic_messages.parameters_of(request, takes_schemas)
            if len(messages) > 1 and model.profile.get("tool_call_id_length"):
                messages = model.prepare_messages(messages)  # Another model may have made the ids.
        return cls(model, request, messages, cast(ModelSettings, settings), parameters)

    async def ask(self, endpoint: Endpoint, post: Post) -> Reply:
        """Over our transport. Raises CallFailed."""
        request, is_chat = self.request, not isinstance(self.model, OpenAIResponsesModel)
        stream = (Chat if is_chat else Responses)(request, endpoint)
        outcome: Reply | CallFailed | None = None

        async def answer(body: bytes) -> httpx2.Response:
            nonlocal outcome
            if outcome:
                raise CallFailed("The library sent the request again.")  # Nothing is reserved.
            try:
                fields = json.loads(pydantic_messages.with_file_marks(body, request))
                outcome = await post(fields, stream)
            except CallFailed as failure:
                outcome = failure
                raise
            await network.take_turn()
            kind = "text/event-stream" if is_chat else "application/json"
            return httpx2.Response(200, headers={"content-type": kind}, content=stream.condensed())

        _answering.set(answer)
        await network.take_turn()
        try:
            response = await (self.stream() if is_chat else self.whole())
            assert isinstance(outcome, Reply)
            return pydantic_messages.reply_of(response, outcome, request.model, stream.has_thought)
        except Exception as error:  # The SDK and the library each wrap what the transport raises.
            if isinstance(outcome, CallFailed):
                raise outcome from None
            if outcome is None:
                raise _refused(error) from None
            failure = CallFailed(f"The reply cannot be read ({type(error).__name__}: {error}).")
            failure.usage, failure.maybe_billed = outcome.usage, not outcome.usage
            raise failure from None

    async def stream(self, on_piece: Callable[[], None] = lambda: None) -> ModelResponse:
        async with model_request_stream(self.model, self.messages, **self._options) as pieces:
            async for _ in pieces:
                on_piece()
        return pieces.get()

    async def whole(self) -> ModelResponse:
        return await model_request(self.model, self.messages, **self._options)

    @property
    def _options(self) -> dict[str, Any]:
        """A user's own PydanticAI may trace, which must not take in the engine's prompts."""
        given = {"model_settings": self.settings, "model_request_parameters": self.parameters}
        return given | {"instrument": False}


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except _LIBRARY_ERRORS as error:
        raise _refused(error) from None


def _refused(error: Exception) -> CallFailed:
    return CallFailed(f"The request cannot be sent: {error}", Cause.BAD_REQUEST)
