"""One attempt's use of the gateway: its keys, its calls, and why it has to end, if it has to.

A plain step starts again from its top. It then gets its stored replies, but does the rest of its
work again. So a call waits inside its request wherever `job.ask` would give the worker back.
"""

import json
import random
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from csconsole.engine.call_outcomes import outcome_of_refusal
from csconsole.engine.execution.journal import Gateway, GatewayEnd
from csconsole.engine.runtime import Runtime
from csconsole.errors import BadInput, Refused
from csconsole.gateway.answering import Response
from csconsole.gateway.bounding import Unmeterable, read_request
from csconsole.gateway.loopback import running_server
from csconsole.gateway.stored_replies import Prompts, Slots
from csconsole.llm.endpoints import endpoint_of
from csconsole.llm.failures import CallFailed, CapExceeded, Cause, MustWait
from csconsole.llm.messages import Origin, Reply, Request, Route
from csconsole.llm.prices import price_for
from csconsole.store import events
from csconsole.store.conditions import OUTAGE
from csconsole.store.jobs import leases
from csconsole.store.sql import Sql
from csconsole.store.steps import relayed, steps
from csconsole.text import describe, one_line
from csconsole.values.backoff import backoff
from csconsole.values.records import (
    HANDED_BACK,
    ROOM,
    Event,
    LeasedJob,
    LeaseLost,
    NotAdmitted,
    Outcome,
    Step,
)
from csconsole.values.states import JobStatus, Reason, StepKind

COUNT_ROUTE = "POST /v1/messages/count_tokens"
# A rehearsal knows no provider, so one base URL has to serve both SDKs.
ROUTES = {
    COUNT_ROUTE: Route.MESSAGES,
    **{f"POST {route}": route for route in Route},
    **{f"POST /v1{route}": route for route in Route if route.api == "openai"},
}
FIRST_LOOK_SECONDS = 0.05
LONGEST_LOOK_SECONDS = 2.0
FIRST_RETRY_SECONDS = 1.0
# How long the end of an attempt waits for a call whose caller has not read it to the end.
SETTLING_SECONDS = 2.0

Keep = Callable[[Sql, Reply], None]


class _Unwanted(Exception):
    """The request is not sent, or not again: its caller has left, or has part of an answer."""


@dataclass(eq=False)
class _Key:
    session: "Session"
    role: str
    api: str
    model: str
    models: frozenset[str]  # the names by which a request may ask for it
    was_down: bool  # The model's outage was known before the step had begun to use it.

    def serve(self, route: str, headers: Mapping[str, str], raw: bytes, response: Response) -> None:
        self.session.serve(self, route, headers, raw, response)


class Session:
    def __init__(
        self,
        runtime: Runtime,
        job: LeasedJob,
        step: Step,
        code: str,
        on_progress: Callable[[], None],
    ) -> None:
        self._runtime = runtime
        self._job = job
        self._step = step
        self._code = code
        self._path = step.path
        self._purpose = "gateway" if step.kind == StepKind.STEP else "agent"
        self._on_progress = on_progress
        self._server = running_server()
        self._keys: dict[str, _Key] = {}
        self._over = threading.Event()  # No more calls are sent.
        self._calls = 0
        self._call_ended = threading.Condition()
        self._has_bought = False
        self._stop: GatewayEnd | None = None
        # What the latest call met, unless it was answered in the end.
        self._hindrance: MustWait | CallFailed | None = None
        self._is_closed = False  # The step has gone on, so a reply that comes now is not stored.
        self._last_reply: str | None = None  # its slot, unless a call has failed since
        self._sizes: dict[str, int] = {}
        self._prompts = Prompts()
        self._slots = Slots(
            runtime.store.retrying_reads.peek(relayed.reply_slots, job.id, step.path)
        )

    def open(self, role: str) -> Gateway:
        config = self._runtime.config.current()
        model = config.model_for(role)
        price_for(config, model)
        endpoint = endpoint_of(config, model)
        name, was_down = endpoint.model_id(model), model in self._runtime.client.breaker.why_down
        key = _Key(self, role, endpoint.api, model, frozenset({model, name}), was_down)
        secret = self._server.new_key(key)
        self._keys[secret] = key
        return Gateway(self._server.url + ("/v1" if key.api == "openai" else ""), secret, name)

    def close(self, has_failed: bool) -> GatewayEnd:
        """`has_failed` says that the step raised or timed out, which a call may have caused."""
        hindrance = self._hindrance if has_failed else None
        self._over.set()
        for secret in self._keys:
            self._server.holders.pop(secret, None)
        with self._call_ended:
            self._call_ended.wait_for(lambda: not self._calls, SETTLING_SECONDS)
        self._is_closed = True
        # Its requests differ from those of the last attempt, so each wait would have it pay again.
        pays_again = self._has_bought and self._slots.has_unused
        if stop := self._stop:
            is_final = stop.outcome is not None and stop.outcome.status == JobStatus.FAILED
            counts = stop.uses_attempt and (self._has_bought if is_final else pays_again)
            return replace(stop, uses_attempt=counts)
        if isinstance(hindrance, MustWait):
            return GatewayEnd(True, outcome_of_refusal(hindrance, self._path), pays_again)
        return GatewayEnd(
            failure=str(hindrance) if hindrance else None, last_reply=self._last_reply
        )

    def serve(
        self, key: _Key, route: str, headers: Mapping[str, str], raw: bytes, response: Response
    ) -> None:
        with self._call_ended:
            self._calls += 1
        try:
            self._answer(key, route, headers, raw, response)
        except (Unmeterable, BadInput) as error:
            said = f"The gateway refused a request. {error}"
            self._last_reply = None
            self._log(said)
            response.fail(400 if route in ROUTES else 404, said)
        except CallFailed as failure:
            self._pass_on(failure, response)
        except (MustWait, CapExceeded) as refusal:
            outcome = outcome_of_refusal(refusal, self._path)
            self._end_attempt(outcome, outcome.reason in (Reason.CAP, Reason.BUDGET), response)
        except NotAdmitted:
            self._end_attempt(HANDED_BACK, False, response)
        except LeaseLost:
            self._end_attempt(None, False, response)
        except _Unwanted:
            self._refuse(response)
        except Exception as error:  # The caller must get an answer, and the terminal no traceback.
            self._pass_on(CallFailed(f"The gateway failed. {describe(error)}"), response)
        finally:
            with self._call_ended:
                self._calls -= 1
                self._call_ended.notify_all()

    def _answer(
        self, key: _Key, route: str, headers: Mapping[str, str], raw: bytes, response: Response
    ) -> None:
        if route not in ROUTES:
            served = (
                "Chat Completions, Responses or Embeddings" if key.api == "openai" else "Messages"
            )
            raise Unmeterable(f"It cannot meter {one_line(route, 80)}. Use the {served} API.")
        request = read_request(ROUTES[route], raw, headers, key.models, response, self._sizes)
        request = replace(request, origin=Origin(self._purpose, key.role, self._path))
        assert request.relay
        response.wants_usage = request.relay.body.get("stream_options", {}).get("include_usage")
        if route == COUNT_ROUTE:
            self._count(request, response)
        else:
            response.finish(self._stored_or_bought(key, request, response))

    def _stored_or_bought(self, key: _Key, request: Request, response: Response) -> str | None:
        """Gives the reply to the response, and returns the provider's id for its request."""
        assert request.relay
        job, shown = self._job, self._prompts.of(request.relay)

        def keep(sql: Sql, reply: Reply) -> None:
            if not leases.is_held(sql, job.lease):
                raise LeaseLost
            recording = response.recording
            about = {"role": key.role, "model": reply.model, "request_id": reply.request_id}
            relayed.keep_shown(
                sql, job.id, self._path, about | shown | {"answer": recording.answer}
            )
            if not self._is_closed:
                turn = recording.as_turn() | {"request_id": reply.request_id}
                steps.add_turn(sql, job.id, self._path, slot, turn)

        def stored(sql: Sql) -> Any:
            self._require_wanted(response)
            self._admit(sql)
            return relayed.reply(sql, job.id, self._path, slot)

        with self._slots.take(key.role, request.relay, request.max_tokens) as (slot, is_stored):
            if is_stored and (turn := self._runtime.store.retrying_reads.read(stored)):
                response.replay(turn)
                self._on_progress()
                self._hindrance, request_id = None, turn["request_id"]
            else:
                request_id = self._call_until_answered(key, request, response, keep).request_id
        self._sizes |= response.recording.sizes
        self._last_reply = slot
        return request_id if isinstance(request_id, str) else None

    def _count(self, request: Request, response: Response) -> None:
        self._runtime.store.retrying_reads.peek(self._admit)
        if tokens := self._runtime.client.count_tokens(request):
            response.whole(json.dumps({"input_tokens": tokens}))
            response.finish()
        else:
            response.fail(404, "The provider does not count this request's tokens.")

    def _call_until_answered(
        self, key: _Key, request: Request, response: Response, keep: Keep
    ) -> Reply:
        waits = failures = 0
        while True:
            try:
                reply = self._call(key, request, response, keep)
            except MustWait as wait:
                if not self._is_waited_out(wait, key):
                    raise
                self._hindrance, waits = wait, waits + 1
                if waits == 1:
                    self._log(f"A call waits. {wait.detail}")
                asked = None if wait.condition else wait.seconds
                seconds = backoff(
                    waits, FIRST_LOOK_SECONDS, asked, random.random(), LONGEST_LOOK_SECONDS
                )
            except CallFailed as failure:
                self._has_bought |= failure.maybe_billed
                retry, failures = self._runtime.config.latest.retry, failures + 1
                if failure.cause is not Cause.TRANSIENT or failures >= retry.max_attempts:
                    raise
                self._hindrance = failure
                first = min(retry.backoff_seconds, FIRST_RETRY_SECONDS)
                seconds = backoff(failures, first, failure.retry_after, random.random())
            else:
                self._has_bought, self._hindrance = True, None
                return reply
            finally:
                self._has_bought |= response.has_begun
            self._sleep(seconds, response)

    def _call(self, key: _Key, request: Request, response: Response, keep: Keep) -> Reply:
        client, config = self._runtime.client, self._runtime.config.current()
        model, fallback = config.model_for(key.role), config.fallback_for(key.role)
        assert request.relay
        # The vectors of two models cannot be compared, and an id means nothing to another server.
        is_tied = (
            request.relay.route is Route.EMBEDDINGS or "previous_response_id" in request.relay.body
        )
        if endpoint_of(config, model).api != key.api or (is_tied and model != key.model):
            raise NotAdmitted  # after a swap
        keeps_to_model = fallback and (is_tied or endpoint_of(config, fallback).api != key.api)

        def admit(sql: Sql) -> None:
            self._require_wanted(response)
            self._admit(sql)
            steps.save(sql, time.time(), self._job.lease, self._step, self._code)
            response.start_over()

        try:
            addressed = replace(request, model=model) if keeps_to_model else request
            return client.call(
                addressed, self._job, admit=admit, keep=keep, on_progress=self._on_progress
            )
        except MustWait:
            if keeps_to_model:
                client.breaker.require_own_model(
                    config, key.role, Refused("It cannot take this call.")
                )
            raise

    def _admit(self, sql: Sql) -> None:
        leases.admit(sql, self._job.lease, ignore_pauses=True)

    def _is_waited_out(self, wait: MustWait, key: _Key) -> bool:
        """A backlog must not hold every worker through an outage, when it has nothing to lose."""
        if wait.reason == OUTAGE:
            return self._has_bought or not key.was_down
        return wait.reason == Reason.RATE_LIMIT or wait.condition == ROOM

    def _require_wanted(self, response: Response) -> None:
        if self._over.is_set() or response.has_begun or response.is_abandoned:
            raise _Unwanted

    def _sleep(self, seconds: float, response: Response) -> None:
        while True:
            self._require_wanted(response)
            if self._runtime.stopping.is_set():
                raise NotAdmitted
            if seconds <= 0:
                return
            self._runtime.store.retrying_reads.peek(self._admit)  # so that a cancel ends the wait
            self._on_progress()
            self._over.wait(min(seconds, LONGEST_LOOK_SECONDS))
            seconds -= LONGEST_LOOK_SECONDS

    def _pass_on(self, failure: CallFailed, response: Response) -> None:
        self._last_reply = None
        if failure.cause in (Cause.ACCOUNT, Cause.MODEL_GONE):  # under `run`, which waits for none
            self._end_attempt(outcome_of_refusal(failure, self._path), False, response)
        elif failure.cause is Cause.BAD_REQUEST:
            self._hindrance = None
            body = failure.body if isinstance(failure.body, dict) else None
            response.fail(failure.status or 400, str(failure), body)
        else:
            self._hindrance = failure
            response.fail(503, str(failure))

    def _end_attempt(self, outcome: Outcome | None, counts: bool, response: Response) -> None:
        """The first reason stands. Unless it `counts`, it never uses an attempt."""
        if not self._over.is_set():
            self._stop = GatewayEnd(True, outcome, uses_attempt=counts)
            self._over.set()
        self._refuse(response)

    def _refuse(self, response: Response) -> None:
        outcome = self._stop and self._stop.outcome
        if outcome and outcome.detail:
            response.fail(
                402 if outcome.reason in (Reason.CAP, Reason.BUDGET) else 503, outcome.detail
            )
        elif self._hindrance and not self._over.is_set():
            hindrance = self._hindrance
            response.fail(
                503, hindrance.detail if isinstance(hindrance, MustWait) else str(hindrance)
            )
        else:
            response.fail(503, "This attempt of the step has ended, so the gateway sends no more.")

    def _log(self, message: str) -> None:
        """A framework may hide what it was told, so the job's history has it too, once."""
        job, event = self._job, Event("gateway", message, self._path, mark=message)
        with suppress(Exception):  # The engine may have stopped, and closed its store.
            self._runtime.persist(events.add, job_id=job.id, site=job.site, **vars(event))
