"""Buys the replies to golden cases. Each is stored as it arrives, so none is paid for twice."""

import hashlib
import json
import os
import random
import time
from dataclasses import dataclass
from itertools import count

from csconsole.config import Config
from csconsole.errors import Refused
from csconsole.experiments.running import Run, Stopped
from csconsole.llm import margins
from csconsole.llm.bounds import worst_case
from csconsole.llm.client import STATED_MOST
from csconsole.llm.failures import CallFailed, CapExceeded, Cause, MustWait
from csconsole.llm.messages import Reply, Request, json_bytes
from csconsole.llm.prices import price_for
from csconsole.store import experiment_records as records
from csconsole.store.database import Store
from csconsole.store.sql import Sql
from csconsole.text import data_without_secrets, without_secrets
from csconsole.values.backoff import backoff
from csconsole.values.records import NotAdmitted
from csconsole.values.states import Reason

# This is long enough to compare today and swap tomorrow. Later the name may mean a new model.
KEEP_REPLIES_SECONDS = 7 * 86_400
# A user is waiting for the result, so waits are short.
FIRST_BACKOFF_SECONDS = 2.0
LONGEST_WAIT_SECONDS = 60.0

KEPT = "What was paid for is kept for the next run."


@dataclass(frozen=True)
class Call:
    case: str
    request: Request
    draw: str = ""

    def key(self, config: Config) -> str:
        server = config.provider.base_url or os.environ.get("ANTHROPIC_BASE_URL")
        if name := config.provider_of(self.request.model):
            server = config.providers[name].base_url
        asked = [server, self.case, self.draw, self.request.content]
        return hashlib.sha256(json_bytes(asked)).hexdigest()

    def most(self, store: Store, config: Config) -> int:
        worst = worst_case(self.request, price_for(config, self.request.model, self.request.params))
        margin = store.peek(margins.read, margins.name_of(config, self.request), time.time())
        return (margin or margins.NONE).on(worst).nanos


@dataclass(frozen=True)
class Bought:
    reply: Reply
    cost: int
    seconds: float


def stored(store: Store, config: Config, call: Call) -> Bought | None:
    row = store.peek(records.reply, call.key(config), time.time() - KEEP_REPLIES_SECONDS)
    if row is None:
        return None
    text = row["text"]
    content = json.loads(text) if call.request.tools else [{"type": "text", "text": text}]
    return Bought(Reply(content, row["stop_reason"], None), row["cost"], row["seconds"])


class Replies:
    """Shared by the threads of a run."""

    def __init__(self, run: Run, config: Config) -> None:
        self.answered: set[str] = set()  # the models that have answered in this run
        self._run = run
        self._store = run.runtime.store
        self._config = config
        self._down: set[str] = set()  # A model that has used up one call's attempts gets no more.

    def get(self, call: Call) -> Bought:
        """Raises CallFailed for this call's own trouble, and Refused for what ends the run."""
        attempts = count(1)
        room_by = time.monotonic() + self._config.engine.step_timeout_seconds
        while not (bought := stored(self._store, self._config, call)):
            try:
                self._buy(call)
            except NotAdmitted:
                raise Stopped from None
            except MustWait as wait:
                if wait.reason == Reason.CAP and time.monotonic() > room_by:
                    raise _stopped_by_a_cap(wait.detail) from None
                if (wait.seconds or 0) > LONGEST_WAIT_SECONDS:
                    raise CallFailed(wait.detail) from None
                self._pause(wait.seconds or 0)
            except CapExceeded as over:
                if over.cap != STATED_MOST:
                    raise _stopped_by_a_cap(over.shortfall) from None
                raise CallFailed(f"One more call could pass {STATED_MOST}. Run it again.") from None
            except CallFailed as failure:
                self._pause(self._backoff(failure, next(attempts), call.request.model))
        return bought

    def _buy(self, call: Call) -> None:
        model, sent_at = call.request.model, 0.0

        def admit(sql: Sql) -> None:
            nonlocal sent_at
            if self._run.is_stopping:
                raise Stopped
            sent_at = time.monotonic()

        def keep(sql: Sql, reply: Reply) -> None:
            price = price_for(self._config, model, call.request.params)
            cost = price.cost(reply.usage) if reply.usage else worst_case(call.request, price).nanos
            text = without_secrets(reply.text)
            if call.request.tools:  # An agent's turn goes back to the model whole.
                text = json.dumps(data_without_secrets(reply.content))
            answer = (text, reply.stop_reason, cost)
            seconds = time.monotonic() - sent_at
            records.keep_reply(sql, time.time(), call.key(self._config), *answer, seconds)

        self._run.runtime.client.call(call.request, admit=admit, keep=keep)
        self.answered.add(model)
        self._down.discard(model)

    def _backoff(self, failure: CallFailed, attempts: int, model: str) -> float:
        """Seconds until the next attempt. Raises if there is to be none."""
        if failure.cause is Cause.ACCOUNT:
            raise Refused(f"{failure}\nThe comparison has stopped. {KEPT}") from None
        if failure.cause is not Cause.TRANSIENT:
            raise failure
        retry = self._config.retry
        too_long = (failure.retry_after or 0) > LONGEST_WAIT_SECONDS
        if attempts >= retry.max_attempts or too_long or model in self._down:
            self._down.add(model)
            raise failure
        first = min(retry.backoff_seconds, FIRST_BACKOFF_SECONDS)
        return backoff(attempts, first, failure.retry_after, random.random(), longest=4 * first)

    def _pause(self, seconds: float) -> None:
        if self._run.runtime.stopping.wait(seconds):
            raise Stopped


def _stopped_by_a_cap(said: str) -> Refused:
    return Refused(
        f"A cap has stopped the comparison. {said}\n"
        f"Raise that cap, or lower max_tokens in the cases. {KEPT}"
    )
