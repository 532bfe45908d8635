"""The Provider for what PydanticAI reaches through another SDK, such as Bedrock's."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any, cast

from pydantic_ai.exceptions import ModelHTTPError, UserError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import infer_provider_class
from pydantic_ai.settings import ModelSettings

from csconsole.llm.endpoints import NO_KEY, Endpoint
from csconsole.llm.failures import CallFailed, Cause, refusal
from csconsole.llm.messages import Reply, Request, Usage
from csconsole.llm.providers import network, pydantic_messages
from csconsole.llm.providers.pydantic_models import Question, features_of, quiet
from csconsole.llm.providers.replies import as_answered
from csconsole.llm.providers.transport import LONGEST_SLEEP_SECONDS, Transport, ended_early

_STOP_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "tool_call": "tool_use",
    "content_filter": "refusal",
}


class SdkProvider:
    batches = None

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._without_the_key = Transport(endpoint, {}).without_the_key
        self._models: dict[str, Model] = {}

    def send(self, request: Request, on_progress: Callable[[], None] = lambda: None) -> Reply:
        if request.relay:
            said = f"The gateway cannot relay to {request.model}, which has an SDK of its own."
            raise CallFailed(f"{said} Use job.ask, or another role.", Cause.BAD_REQUEST)
        question = Question.of(self._model(request.model), request, self.endpoint.kind, True)
        pydantic_messages.with_file_data(question.messages, request)
        more = {"max_retries": 0, "extra_headers": dict(self.endpoint.headers)}
        settings = cast(ModelSettings, {**request.params, **question.settings, **more})
        on_progress()
        work = self._ask(replace(question, settings=settings))
        response = network.run(work, LONGEST_SLEEP_SECONDS, lambda is_due: on_progress())
        if not (stop_reason := _STOP_REASONS.get(str(response.finish_reason))):
            raise ended_early()
        used = response.usage
        read, written = used.cache_read_tokens, used.cache_write_tokens
        usage = Usage(used.input_tokens - read - written, used.output_tokens, read, written)
        ended = Reply([], stop_reason, usage if usage.is_credible else None)
        reply = pydantic_messages.reply_of(response, ended, request.model, has_thought=False)
        return self._without_the_key(as_answered(reply, request))

    def count_tokens(self, request: Request) -> None:
        return None

    def input_limit(self, model: str) -> int | None:
        return self._model(model).profile.get("context_window")

    def require_api(self, model: str) -> None:
        """Only that its SDK is installed and set up: there is no free way to ask the server."""
        self._model(model)

    def features(self, model: str) -> dict[str, bool]:
        return features_of(self._model(model))

    def model_info(self, model: str) -> None:
        return None

    def model_names(self) -> list[str]:
        return []

    async def _ask(self, question: Question) -> ModelResponse:
        endpoint, loop = self.endpoint, asyncio.get_running_loop()
        can_stream = type(question.model).request_stream is not Model.request_stream
        seconds = endpoint.stall_seconds if can_stream else endpoint.thinking_seconds
        try:
            async with asyncio.timeout(seconds) as stall:
                if not can_stream:
                    return await question.whole()
                return await question.stream(lambda: stall.reschedule(loop.time() + seconds))
        except TimeoutError:
            said = f"The provider timed out after {seconds:g}s of silence."
        except ModelHTTPError as error:
            if error.status_code >= 400:
                model = question.request.model
                raise refusal(error.status_code, error.body, {}, model, endpoint) from None
            said = f"The provider's reply broke off. {error}"
        except UserError as error:
            raise CallFailed(f"The request cannot be sent: {error}", Cause.BAD_REQUEST) from None
        except Exception as error:  # Each SDK has errors of its own.
            said = f"No whole answer from the provider ({type(error).__name__}: {error})."
        raise CallFailed(said, maybe_billed=True)

    def _model(self, name: str) -> Model:
        endpoint = self.endpoint
        if name not in self._models:
            key = endpoint.api_key if endpoint.api_key != NO_KEY else None
            given = {"api_key": key, "base_url": endpoint.base_url}
            try:
                kind: Any = infer_provider_class(endpoint.kind)
                given = {option: value for option, value in given.items() if value}
                if unknown := given.keys() - signature(kind).parameters.keys():
                    raise UserError(f"It takes no {min(unknown)}.")
                make = partial(kind, **given)
                model = infer_model(f"{endpoint.kind}:{endpoint.model_id(name)}", lambda _: make())
            except (ImportError, UserError) as error:  # The first names the install command.
                said = f"[{endpoint.table}] cannot be used. {error}"
                raise CallFailed(said, Cause.ACCOUNT) from None
            self._models[name] = quiet(model)
        return self._models[name]
