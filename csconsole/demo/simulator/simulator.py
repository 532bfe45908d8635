"""The simulated provider's decisions: who is served, with what, and what it is billed."""

import json
import threading
import time
from array import array
from base64 import b64encode
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from hashlib import shake_128
from typing import Self
from urllib.parse import unquote

from csconsole.demo.simulator import chat, responses
from csconsole.demo.simulator.answers import default_answer
from csconsole.demo.simulator.batch_api import Batches
from csconsole.demo.simulator.composing import compose, cut_short, message_of
from csconsole.demo.simulator.exchange import (
    CITATIONS_WITH_SCHEMA,
    Answer,
    Asked,
    Entry,
    Envelope,
    Json,
    blocks_of,
    read_request,
)
from csconsole.demo.simulator.faults import Fault
from csconsole.demo.simulator.meter import PromptCache, prefixes_of, tokens_in
from csconsole.demo.simulator.signatures import check_signatures
from csconsole.demo.simulator.wire import BATCHES_PATH, HOST, Delivery, Listener

# Text stands for an Answer with that text, and a dict for one with that JSON.
Response = Answer | str | Json | Fault


class Simulator:
    """A provider on loopback. Every public attribute may be changed while it runs.

    It speaks Anthropic's API at `url`, and OpenAI's at `url` + "/v1".

    A call meets, in this order: `api_key`, `workspace_id`, `outage` and `gone_models`, which
    hold on every route; then `model_outages`, `stream_outage`, `requests_per_second`, what is left
    of the script, and `respond`. The ledger keeps the latest `ledger_limit` calls.
    """

    def __init__(
        self,
        respond: Callable[[Asked], Response] | None = None,
        *,
        port: int = 0,
        ledger_limit: int = 100_000,
    ) -> None:
        self.respond = respond
        self.api_key: str | None = None
        self.workspace_id: str | None = None  # If set, every request must name it.
        self.outage: Fault | None = None
        self.model_outages: dict[str, Fault] = {}
        self.stream_outage: Fault | None = None  # Calls that do not stream are still answered.
        self.refuses_search_with_schema = False  # A search cites, which a schema may forbid.
        self.gone_models: set[str] = set()
        self.requests_per_second: float | None = None
        self.retires_at: dict[str, datetime] = {}
        self.has_models_api = True
        self.listed_models: list[str] = []
        self.has_count_tokens = True
        self.refuses_max_tokens = False  # As OpenAI's newer models do, for max_completion_tokens.
        self.ignores_documents = False  # As llama.cpp does.
        self.max_input_tokens = 1_000_000
        self.bytes_per_token: float = 4
        self.dialects = {chat.PATH: chat.Dialect(), responses.PATH: responses.Responses()}
        self.batches = Batches(self._message)
        self.ledger: list[Entry] = []
        self.ledger_limit = ledger_limit
        self.count_requests = 0
        self.on_request: Callable[[Json], None] = lambda body: None  # sees each call as it was sent
        self._port = port
        self._listener: Listener | None = None
        self._lock = threading.Lock()
        self._script: deque[Response] = deque()
        self._cache = PromptCache()
        self._bucket_full_at = 0.0

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self._port}"

    def start(self) -> Self:
        """After a `stop`, it comes back on the same port."""
        if self._listener is None:
            self._listener = Listener(self._port, self._route, self.dialects)
            self._port = self._listener.port
        return self

    def stop(self) -> None:
        if self._listener:
            self._listener.stop()
            self._listener = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def script(self, *responses: Response) -> None:
        """Answers the next calls with these, one each."""
        self._script.extend(responses)

    def _route(self, method: str, path: str, envelope: Envelope, raw: bytes) -> Delivery | Fault:
        try:
            if (method, path) == ("POST", "/v1/messages"):
                self.on_request(body := self._read(raw))
                return self._message(body, envelope)
            if path.startswith(BATCHES_PATH) and self.batches.is_served:
                barrier = self._barrier("", envelope)
                return barrier or self.batches.route(method, path, envelope, raw)
            if method == "POST" and path in self.dialects:
                return self._chat(json.loads(raw), envelope, self.dialects[path])
            if (method, path) == ("POST", "/v1/embeddings"):
                return self._embed(json.loads(raw), envelope)
            if (method, path) == ("POST", "/v1/messages/count_tokens") and self.has_count_tokens:
                return self._count(self._read(raw), envelope)
            if (method, path) == ("GET", "/v1/models") and self.has_models_api:
                listed = [self._facts(model) for model in self.listed_models]
                return self._barrier("", envelope) or Delivery(
                    {"object": "list", "data": listed, "has_more": False}
                )
            if method == "GET" and path.startswith("/v1/models/") and self.has_models_api:
                return self._model(unquote(path.removeprefix("/v1/models/")), envelope)
        except chat.Refusal as refusal:
            return refusal.fault
        except Exception as error:
            # A responder's bug too: as a 400 it reaches the job's error and is not retried.
            return Fault(400, f"The simulated provider met {type(error).__name__}: {error}")
        return Fault(404)

    def _read(self, raw: bytes) -> Json:
        body: Json = json.loads(raw)
        for message in body["messages"] if self.ignores_documents else ():
            blocks = blocks_of(message["content"])
            message["content"] = [block for block in blocks if block["type"] != "document"]
        return body

    def _message(self, body: Json, envelope: Envelope) -> Delivery | Fault:
        asked = read_request(body)
        if asked.max_tokens < 1:
            raise ValueError("max_tokens: must be at least 1")
        check_signatures(asked)
        searches = any(tool.get("name") == "web_search" for tool in asked.tools)
        if self.refuses_search_with_schema and searches and asked.schema is not None:
            raise ValueError(CITATIONS_WITH_SCHEMA)
        response = (
            self._barrier(asked.model, envelope)
            or self.model_outages.get(asked.model)
            or (self.stream_outage if asked.stream else None)
            or (None if envelope.batch_id else self._throttle())
            or self._response(asked)
        )
        if isinstance(response, Answer):
            return self._serve(body, asked, envelope, response, None)
        if response.mishap is None or (response.is_error_event and not asked.stream):
            entry = Entry(time.time(), asked.model, asked.prompt, response.name, billed=False)
            self._enter(replace(entry, request_id=envelope.request_id, batch_id=envelope.batch_id))
            return response
        return self._serve(body, asked, envelope, default_answer(asked), response)

    def _chat(self, sent: Json, envelope: Envelope, dialect: chat.Dialect) -> Delivery | Fault:
        if not sent.keys() & {"messages", "input"}:
            return self._barrier("", envelope) or Fault(400, "Missing parameter: 'messages'.")
        if "embed" in sent["model"]:
            return Fault(403, "You are not allowed to sample from this model.")
        self.on_request(sent)
        body = dialect.request(sent)
        if self.refuses_max_tokens and "max_tokens" in body:
            return Fault(400, chat.OLD_LIMIT_REFUSED)
        served = self._message(chat.as_messages_request(body), envelope)
        if isinstance(served, Fault):
            return served
        with_usage = not served.stream or body.get("stream_options", {}).get("include_usage")
        completion = chat.completion_of(served.body, bool(with_usage))
        return replace(served, body=dialect.reply(completion, sent))

    def _embed(self, body: Json, envelope: Envelope) -> Delivery | Fault:
        """Equal texts get equal vectors, and the vectors mean nothing else."""
        model, given = body["model"], body["input"]
        if fault := self._barrier(model, envelope) or self.model_outages.get(model):
            return fault
        texts = [given] if isinstance(given, str) or isinstance(given[0], int) else given
        data, tokens = [], 0
        for index, text in enumerate(texts):
            tokens += tokens_in(text, self.bytes_per_token) if isinstance(text, str) else len(text)
            digest = shake_128(ascii(text).encode()).digest(body.get("dimensions", 8))
            vector = array("f", [byte / 128 - 1 for byte in digest])
            is_packed = body.get("encoding_format") == "base64"
            embedding = b64encode(vector).decode() if is_packed else vector.tolist()
            data.append({"object": "embedding", "index": index, "embedding": embedding})
        entry = Entry(time.time(), model, str(given), "embedded", billed=True, input_tokens=tokens)
        self._enter(replace(entry, request_id=envelope.request_id))
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return Delivery({"object": "list", "model": model, "data": data, "usage": usage})

    def _barrier(self, model: str, envelope: Envelope) -> Fault | None:
        if self.api_key is not None and envelope.api_key != self.api_key:
            return Fault.bad_key()
        if self.workspace_id is not None and envelope.workspace_id != self.workspace_id:
            if envelope.workspace_id is None:
                return Fault.workspace_needed()
            return Fault(400, "anthropic-workspace-id header must be a valid workspace ID")
        return self.outage or (Fault.model_gone(model) if model in self.gone_models else None)

    def _throttle(self) -> Fault | None:
        """A token bucket that holds one second's requests."""
        if not (rate := self.requests_per_second):
            return None
        with self._lock:
            now = time.monotonic()
            full_at = max(self._bucket_full_at, now) + 1 / rate
            wait = full_at - now - max(1, 1 / rate)
            if wait > 1e-6:
                return Fault.rate_limited(round(wait + 0.001, 3))
            self._bucket_full_at = full_at
        return None

    def _response(self, asked: Asked) -> Answer | Fault:
        with self._lock:
            response = self._script.popleft() if self._script else None
        if response is None:
            response = (self.respond or default_answer)(asked)
        if isinstance(response, Answer | Fault):
            return response
        return Answer(response if isinstance(response, str) else json.dumps(response))

    def _serve(
        self, body: Json, asked: Asked, envelope: Envelope, answer: Answer, fault: Fault | None
    ) -> Delivery:
        """Bills all that the model wrote before a byte is sent, however little of it arrives."""
        if fault and fault.is_error_event:
            share = 0 if fault.mishap == "stream_error" else 0.5
            output = cut_short(answer, asked, self.bytes_per_token, share)
        else:
            output = compose(answer, asked, self.bytes_per_token)
        prefixes = prefixes_of(body, self.bytes_per_token)
        with self._lock:
            counts = self._cache.charge(prefixes, time.time())
        counts["input_tokens"] += output.web_searches * answer.tokens_per_search
        entry = Entry(
            time.time(),
            asked.model,
            asked.prompt,
            fault.name if fault else output.stop_reason,
            billed=True,
            output_tokens=output.tokens,
            web_searches=output.web_searches,
            request_id=envelope.request_id,
            batch_id=envelope.batch_id,
            **counts,
        )
        self._enter(entry)
        message = message_of(output, entry, with_usage=answer.reports_usage)
        return Delivery(message, asked.stream, answer.seconds, fault, answer.thinking_seconds)

    def _enter(self, entry: Entry) -> None:
        with self._lock:
            self.ledger.append(entry)
            del self.ledger[: max(0, len(self.ledger) - self.ledger_limit)]

    def _count(self, body: Json, envelope: Envelope) -> Delivery | Fault:
        with self._lock:
            self.count_requests += 1
        tokens = prefixes_of(body, self.bytes_per_token)[-1].tokens
        model = read_request(body).model
        return self._barrier(model, envelope) or Delivery({"input_tokens": tokens})

    def _model(self, model: str, envelope: Envelope) -> Delivery | Fault:
        return self._barrier(model, envelope) or Delivery(self._facts(model))

    def _facts(self, model: str) -> Json:
        """The two APIs ask at one address, so this has the fields of both."""
        retires_at = self.retires_at.get(model)
        return {
            "type": "model",
            "id": model,
            "display_name": f"{model} (simulated)",
            "created_at": "1970-01-01T00:00:00Z",
            "lifecycle": "deprecated" if retires_at else "active",
            "retires_at": retires_at.isoformat() if retires_at else None,
            "max_input_tokens": self.max_input_tokens,
            "max_tokens": 128_000,
            "object": "model",
            "created": 0,
            "owned_by": "simulator",
            "shutdown_date": retires_at.date().isoformat() if retires_at else None,
        }
