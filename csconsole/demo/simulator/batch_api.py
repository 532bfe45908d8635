"""The simulated provider's Message Batches. A request is answered and billed as its batch ends."""

import json
import random
import re
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from secrets import token_hex
from urllib.parse import parse_qsl

from csconsole.demo.simulator.exchange import Envelope, Json
from csconsole.demo.simulator.faults import Fault
from csconsole.demo.simulator.wire import BATCHES_PATH, Delivery

MOST_REQUESTS = 100_000
EXPIRY_SECONDS = 86_400
_CUSTOM_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_KINDS = ("succeeded", "errored", "canceled", "expired")


@dataclass
class Batch:
    id: str
    owner: tuple[str, str | None]  # Only this key and workspace see it.
    created_at: float
    size: int
    requests: list[Json]  # emptied when it ends
    cancelled_at: float | None = None
    ended_at: float | None = None
    results: list[bytes] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


class Batches:
    """Every public attribute may be changed while it runs.

    A batch ends at the first look after `seconds`, or by `end`. Its requests meet the simulator's
    `gone_models`, `model_outages`, script and `respond`, so a Fault there is an errored result.
    """

    def __init__(self, answer: Callable[[Json, Envelope], Delivery | Fault]) -> None:
        self.is_served = True
        self.seconds: float = 0
        self.created: list[Batch] = []
        # One for each of the next creations. A mishap comes after the batch is made, and a status
        # instead of it, unless it is in `faults_after_creating`.
        self.creation_faults: deque[Fault] = deque()
        self.faults_after_creating: deque[Fault] = deque()
        self.result_faults: deque[Fault] = deque()  # One for each of the next downloads.
        self._answer = answer
        self._lock = threading.RLock()

    def end(self, batch: Batch, unanswered: str | None = None, answered: int = 0) -> None:
        """With `unanswered` as "expired" or "canceled", only the first so many are answered."""
        with self._lock:
            if batch.ended_at:
                return
            for number, request in enumerate(batch.requests):
                is_left = unanswered and number >= answered
                result = {"type": unanswered} if is_left else self._result(batch, request["params"])
                batch.counts[str(result["type"])] += 1
                line = json.dumps({"custom_id": request["custom_id"], "result": result})
                batch.results.append(f"{line}\n".encode())
            random.Random(batch.size).shuffle(batch.results)
            batch.requests, batch.ended_at = [], time.time()

    def route(self, method: str, path: str, envelope: Envelope, raw: bytes) -> Delivery | Fault:
        owner = (envelope.api_key, envelope.workspace_id)
        batch_id, _, action = path.removeprefix(BATCHES_PATH).strip("/").partition("/")
        with self._lock:
            own = [batch for batch in reversed(self.created) if batch.owner == owner]
            if not batch_id and method == "POST":
                return self._create(json.loads(raw)["requests"], owner, envelope)
            if not batch_id:
                return Delivery(self._page(own, envelope))
            batch = next((batch for batch in own if batch.id == batch_id), None)
            if batch and (method, action) == ("GET", ""):
                return Delivery(self._look_at(batch, envelope))
            if batch and (method, action) == ("POST", "cancel"):
                batch.cancelled_at = batch.cancelled_at or time.time()
                return Delivery(_described(batch, envelope))
            if batch and batch.ended_at and (method, action) == ("GET", "results"):
                fault = self.result_faults.popleft() if self.result_faults else None
                if fault and not fault.mishap:
                    return fault
                return Delivery({}, fault=fault, lines=batch.results)
        return Fault(404)

    def _create(
        self, requests: list[Json], owner: tuple[str, str | None], envelope: Envelope
    ) -> Delivery | Fault:
        ids = [request["custom_id"] for request in requests]
        if not 1 <= len(ids) <= MOST_REQUESTS:
            return Fault(400, f"requests: must have from 1 to {MOST_REQUESTS} items")
        if not all(map(_CUSTOM_ID.fullmatch, ids)) or len(set(ids)) < len(ids):
            return Fault(400, f"requests: each custom_id must be unique, and {_CUSTOM_ID.pattern}")
        fault = self.creation_faults.popleft() if self.creation_faults else None
        if fault and not fault.mishap:
            return fault
        batch = Batch(f"msgbatch_{token_hex(12)}", owner, time.time(), len(ids), requests)
        self.created.append(batch)
        if self.faults_after_creating:
            return self.faults_after_creating.popleft()
        return Delivery(_described(batch, envelope), fault=fault)

    def _page(self, newest_first: list[Batch], envelope: Envelope) -> Json:
        query, ids = dict(parse_qsl(envelope.query)), [batch.id for batch in newest_first]
        start = ids.index(query["after_id"]) + 1 if "after_id" in query else 0
        end = start + int(query.get("limit", 20))
        data = [self._look_at(batch, envelope) for batch in newest_first[start:end]]
        first, last = (data[0]["id"], data[-1]["id"]) if data else (None, None)
        return {"data": data, "has_more": end < len(ids), "first_id": first, "last_id": last}

    def _look_at(self, batch: Batch, envelope: Envelope) -> Json:
        if batch.cancelled_at:
            self.end(batch, "canceled")
        elif time.time() - batch.created_at >= self.seconds:
            self.end(batch)
        return _described(batch, envelope)

    def _result(self, batch: Batch, params: Json) -> Json:
        envelope = Envelope(*batch.owner, f"req_{token_hex(12)}")
        try:
            if params.get("stream"):
                raise ValueError("stream: a request in a batch cannot stream")
            served = self._answer(params, replace(envelope, batch_id=batch.id))
        except Exception as error:
            served = Fault(400, f"The simulated provider met {type(error).__name__}: {error}")
        if isinstance(served, Fault):
            return {"type": "errored", "error": served.body(envelope.request_id)}
        return {"type": "succeeded", "message": served.body}


def _described(batch: Batch, envelope: Envelope) -> Json:
    status = "ended" if batch.ended_at else "canceling" if batch.cancelled_at else "in_progress"
    counts = {kind: batch.counts[kind] for kind in _KINDS}
    results_url = f"http://{envelope.host}{BATCHES_PATH}/{batch.id}/results"
    return {
        "type": "message_batch",
        "id": batch.id,
        "processing_status": status,
        "request_counts": {"processing": batch.size - sum(counts.values()), **counts},
        "created_at": _time(batch.created_at),
        "expires_at": _time(batch.created_at + EXPIRY_SECONDS),
        "cancel_initiated_at": _time(batch.cancelled_at),
        "ended_at": _time(batch.ended_at),
        "archived_at": None,
        "results_url": results_url if batch.ended_at else None,
    }


def _time(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC).isoformat()
