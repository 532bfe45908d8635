"""A job's side of a batched call: it leaves a request, and on a later run takes the answer."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from csconsole.batches.bodies import Bodies
from csconsole.config import Config
from csconsole.engine.execution.journal import EndRun, Entry
from csconsole.engine.runtime import Runtime, SaveEntry
from csconsole.llm import caps
from csconsole.llm.bounds import WorstCase
from csconsole.llm.caps import Obstacle
from csconsole.llm.client import Call, Reserve
from csconsole.llm.counting import Refusal
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Reply, Request
from csconsole.llm.prices import Price
from csconsole.llm.providers.provider import BatchApi, Provider
from csconsole.store import ledger
from csconsole.store.batches import requests
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import steps, texts
from csconsole.values.records import HANDED_BACK, LeasedJob


@dataclass
class PendingRequests:
    """What one engine knows of its requests, beyond what is stored."""

    provider_for: Callable[[Config, str], Provider]
    last_at: float = 0  # monotonic
    bodies: Bodies = field(default_factory=Bodies)

    def api(self, config: Config, model: str) -> BatchApi:
        if not (api := self.provider_for(config, model).batches):
            raise CallFailed(f"The provider of {model} takes no batches.")
        return api


@dataclass(frozen=True)
class BatchedCall:
    """The metered client's `BatchQueue`, for one call."""

    pending: PendingRequests
    job: LeasedJob
    code: str  # the version that made the request
    slot: str
    context: dict[str, Any]  # It is given back with the answer.

    def takes(self, config: Config, model: str) -> bool:
        try:
            return self.pending.api(config, model).is_served
        except CallFailed:  # An ordinary call meets a missing key too, and knows what to do.
            return False

    def prepare(self, call: Call) -> Reserve:
        job, config, model, charge = self.job, call.config, call.request.model, call.charge
        api = self.pending.api(config, model)
        params = api.params(call.request)
        marked = " ".join(api.prefixes_in(params)) or None
        size, body = len(params), self.pending.bodies.to_store(params, call.request)
        place = (job.id, str(charge.path), self.slot, job.pipeline, job.site)
        version = version_of(config, self.code, job.pipeline, job.site)
        whose = (config.provider_of(model), charge.purpose, charge.role, model, charge.fallback)

        def store(sql: Sql, call: Call, price: Price, worst: WorstCase) -> int | Refusal:
            """Nothing is reserved until it is sent, but what no batch could take is refused now."""
            call.admit(sql)
            day = config.day_of(time.time())
            limits = caps.caps_for(config, charge, ledger.uses(sql, day, job.site, job.id))
            over = caps.shortage(limits, worst, charge.purpose) or caps.refusal(limits, worst)
            if over and over.obstacle > Obstacle.CALLS_IN_FLIGHT:
                over.day = day
                return Refusal(over, limits)
            cost = (worst.tokens, worst.nanos, json.dumps(price.as_json()))
            for text in body.shared:
                texts.keep(sql, job.id, text)
            context = json.dumps(texts.sharing(sql, job.id, self.context))
            new = requests.NewRequest(
                *place, version, *whose, *cost, size, context, body.params, body.secrets_in, marked
            )
            request_id = requests.add(sql, new)
            self.pending.last_at = time.monotonic()
            return request_id

        return store


def take_answer(
    runtime: Runtime,
    job: LeasedJob,
    stored: Row,
    request: Request,
    entry: Entry,
    slot: str,
    save: SaveEntry,
) -> dict[str, Any]:
    """Store an answered request's reply as the step's turn, and return that turn."""
    answer = _read_answer(stored["answer"])
    sent = runtime.store.peek(lambda sql: texts.Reader(sql).loads(stored["context"]))
    version = runtime.store.peek(steps.version_of, job.id, entry.step.path)
    as_sent = replace(entry.step, **version)

    def take(sql: Sql, now: float, turns: dict[str, Any]) -> None:
        save(sql, now, replace(entry, step=as_sent, turns=turns))
        requests.mark_taken(sql, stored["id"])

    if isinstance(answer, CallFailed):
        runtime.persist(take, {})
        if stored["fallback"] and answer.cause is Cause.BAD_REQUEST:
            config, role = runtime.config.latest, request.origin.role
            runtime.client.breaker.require_own_model(config, role, answer)
        raise answer
    turn = answer.as_turn(replace(request, **sent["limits"]))
    runtime.persist(take, {**sent["turns"], slot: turn})
    # The code or the prompt has changed since it was sent, so go on from what is stored.
    if as_sent != entry.step or sent["turns"] != json.loads(json.dumps(dict(entry.turns))):
        raise EndRun(HANDED_BACK)
    return turn


def version_of(config: Config, code: str, pipeline: str, site: str) -> str:
    """It changes with whatever shapes a request, so that none is sent from before an edit."""
    servers = {name: (table.api, table.base_url) for name, table in config.providers.items()}
    settings = config.sites[site].settings if site in config.sites else {}
    shape = (code, config.models, config.roles, config.prices, servers, settings)
    return hashlib.sha256(ascii((shape, config.batches(pipeline))).encode()).hexdigest()[:12]


def stored_answer(answer: Reply | CallFailed) -> str:
    if isinstance(answer, CallFailed):
        return json.dumps({"error": str(answer), "cause": answer.cause})
    return json.dumps({"reply": vars(answer) | {"usage": None}})


def _read_answer(stored: str) -> Reply | CallFailed:
    answer = json.loads(stored)
    if "error" in answer:
        return CallFailed(answer["error"], Cause(answer["cause"]))
    return Reply(**answer["reply"])
