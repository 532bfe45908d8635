"""The simulated provider's decisions: who is served, with what, and what it is billed."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import Self
from urllib.parse import unquote

from csconsole.demo.simulator.answers import default_answer
from csconsole.demo.simulator.composing import compose, message_of
from csconsole.demo.simulator.exchange import Answer, Asked, Entry, Json, read_request
from csconsole.demo.simulator.faults import Fault
from csconsole.demo.simulator.meter import PromptCache, prefixes_of
from csconsole.demo.simulator.wire import HOST, Delivery, Listener

# Text stands for an Answer with that text, and a dict for one with that JSON.
Response = Answer | str | Json | Fault


class Simulator:
    """A provider on loopback. Every public attribute may be changed while it runs.

    A call meets, in this order: `api_key`, `outage`, `gone_models`, `requests_per_second`, what is
    left of the script, and `respond`. The ledger keeps the latest `ledger_limit` calls.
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
        self.outage: Fault | None = None
        self.gone_models: set[str] = set()
        self.requests_per_second: float | None = None
        self.retires_at: dict[str, datetime] = {}
        self.has_models_api = True
        self.listed_models: list[str] = []
        self.has_count_tokens = True
        self.bytes_per_token: float = 4
        self.ledger: list[Entry] = []
        self.ledger_limit = ledger_limit
        self.count_requests = 0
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
            self._listener = Listener(self._port, self._route)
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

    def _route(self, method: str, path: str, key: str, raw: bytes) -> Delivery | Fault:
        try:
            if (method, path) == ("POST", "/v1/messages"):
                return self._message(json.loads(raw), key)
            if (method, path) == ("POST", "/v1/messages/count_tokens") and self.has_count_tokens:
                return self._count(json.loads(raw), key)
            if (method, path) == ("GET", "/v1/models") and self.has_models_api:
                listed = [{"type": "model", "id": model} for model in self.listed_models]
                return self._barrier("", key) or Delivery({"data": listed, "has_more": False})
            if method == "GET" and path.startswith("/v1/models/") and self.has_models_api:
                return self._model(unquote(path.removeprefix("/v1/models/")), key)
        except Exception as error:
            # A responder's bug too: as a 400 it reaches the job's error and is not retried.
            return Fault(400, f"The simulated provider met {type(error).__name__}: {error}")
        return Fault(404)

    def _message(self, body: Json, key: str) -> Delivery | Fault:
        asked = read_request(body)
        if asked.max_tokens < 1:
            raise ValueError("max_tokens: must be at least 1")
        stream = bool(body.get("stream"))
        response = self._barrier(asked.model, key) or self._throttle() or self._response(asked)
        if isinstance(response, Answer):
            return self._serve(body, asked, response, None)
        if response.mishap is None or (response.mishap == "mid_stream_overload" and not stream):
            self._enter(Entry(time.time(), asked.model, asked.prompt, response.name, billed=False))
            return response
        return self._serve(body, asked, default_answer(asked), response)

    def _barrier(self, model: str, key: str) -> Fault | None:
        if self.api_key is not None and key != self.api_key:
            return Fault.bad_key()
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

    def _serve(self, body: Json, asked: Asked, answer: Answer, fault: Fault | None) -> Delivery:
        """Bills the whole answer before a byte of it is sent, however little of it arrives."""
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
            **counts,
        )
        self._enter(entry)
        message = message_of(output, entry, with_usage=answer.reports_usage)
        return Delivery(message, bool(body.get("stream")), answer.seconds, fault)

    def _enter(self, entry: Entry) -> None:
        with self._lock:
            self.ledger.append(entry)
            del self.ledger[: max(0, len(self.ledger) - self.ledger_limit)]

    def _count(self, body: Json, key: str) -> Delivery | Fault:
        with self._lock:
            self.count_requests += 1
        tokens = prefixes_of(body, self.bytes_per_token)[-1].tokens
        return self._barrier(read_request(body).model, key) or Delivery({"input_tokens": tokens})

    def _model(self, model: str, key: str) -> Delivery | Fault:
        retires_at = self.retires_at.get(model)
        return self._barrier(model, key) or Delivery(
            {
                "type": "model",
                "id": model,
                "display_name": f"{model} (simulated)",
                "created_at": "1970-01-01T00:00:00Z",
                "lifecycle": "deprecated" if retires_at else "active",
                "retires_at": retires_at.isoformat() if retires_at else None,
                "max_input_tokens": 1_000_000,
                "max_tokens": 128_000,
            }
        )
