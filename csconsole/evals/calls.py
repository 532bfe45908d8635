"""The calls of one comparison: each is bought once, under the caps and the stated most."""

import hashlib
import os
import random
import threading
import time
from dataclasses import dataclass

from csconsole.config import Config
from csconsole.engine.execution.retry import backoff
from csconsole.engine.runtime import Runtime
from csconsole.errors import Refused
from csconsole.llm.bounds import worst_case
from csconsole.llm.caps import Obstacle, OverCap
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Reply, Request, json_bytes
from csconsole.llm.prices import price_of
from csconsole.store import golden
from csconsole.store.database import Store
from csconsole.store.ledger import Charge
from csconsole.store.sql import Sql
from csconsole.text import without_secrets

# Long enough to compare today and swap tomorrow. Later the name may stand for another model.
KEEP_REPLIES_SECONDS = 7 * 86_400
# Someone is watching, so waits are short.
FIRST_BACKOFF_SECONDS = 2.0
LONGEST_WAIT_SECONDS = 60.0
ROOM_RECHECK_SECONDS = 0.1
# A 429 is mostly the doing of the comparison's other calls, so it gets more tries.
RATE_LIMITED_TRIES = 12

KEPT = "What was paid for is kept for the next run."


class Stopped(Refused):
    """The operator has stopped the comparison."""

    def __init__(self) -> None:
        super().__init__(f"The comparison was stopped. {KEPT}")


@dataclass(frozen=True)
class Call:
    case: str
    role: str
    request: Request

    def key(self, config: Config) -> str:
        server = config.provider.base_url or os.environ.get("ANTHROPIC_BASE_URL")
        request = dict(vars(self.request))
        if self.request.effort is None:  # so that replies stored before there was one are found
            del request["effort"]
        return hashlib.sha256(json_bytes([server, self.case, request])).hexdigest()

    def most(self, config: Config) -> int:
        return worst_case(self.request, price_of(self.request.model, config.prices)).nanos


@dataclass(frozen=True)
class Bought:
    reply: Reply
    cost: int
    seconds: float


def stored(store: Store, config: Config, call: Call) -> Bought | None:
    row = store.peek(golden.reply, call.key(config), time.time() - KEEP_REPLIES_SECONDS)
    if row is None:
        return None
    reply = Reply([{"type": "text", "text": row["text"]}], row["stop_reason"], None)
    return Bought(reply, row["cost"], row["seconds"])


class Purse:
    """Shared by a comparison's threads. It never spends more than `most`, retries included."""

    def __init__(self, runtime: Runtime, config: Config, most: int, stop: threading.Event) -> None:
        self.spent = 0
        self.answered: set[str] = set()  # the models that have answered in this run
        self._runtime = runtime
        self._config = config
        self._most = most
        self._stop = stop
        self._reserved = 0
        self._down: set[str] = set()  # a model that has used up one call's tries gets no more waits
        self._settled = threading.Condition()

    def get(self, call: Call) -> Bought:
        """Raises CallFailed for this call's own trouble, and Refused for what ends the run."""
        tries, model = 0, call.request.model
        room_by = time.monotonic() + self._config.engine.step_timeout_seconds
        while not (bought := stored(self._runtime.store, self._config, call)):
            wait = 0.0
            try:
                self._buy(call)
            except OverCap as over:
                if over.obstacle > Obstacle.CALLS_IN_FLIGHT or time.monotonic() > room_by:
                    raise Refused(
                        f"A cap has stopped the comparison. {over.shortfall}\n"
                        f"Raise that cap, or lower max_tokens in the cases. {KEPT}"
                    ) from None
                wait = ROOM_RECHECK_SECONDS
            except CallFailed as failure:
                if failure.cause is Cause.ACCOUNT:
                    raise Refused(f"{failure}\nThe comparison has stopped. {KEPT}") from None
                tries += 1
                wait = self._wait_after(failure, tries, model)
            self._stop.wait(wait)
        return bought

    def _wait_after(self, failure: CallFailed, tries: int, model: str) -> float:
        """Seconds until the next try. Raises the failure if there is to be none."""
        retry = self._config.retry
        if failure.cause not in (Cause.TRANSIENT, Cause.RATE_LIMITED):
            raise failure
        allowed = RATE_LIMITED_TRIES if failure.cause is Cause.RATE_LIMITED else retry.max_attempts
        too_long = (failure.retry_after or 0) > LONGEST_WAIT_SECONDS
        if tries >= allowed or too_long or model in self._down:
            self._down.add(model)
            raise failure
        first = min(retry.backoff_seconds, FIRST_BACKOFF_SECONDS)
        return backoff(min(tries, 3), first, failure.retry_after, random.random())

    def _buy(self, call: Call) -> None:
        config, model, most = self._config, call.request.model, call.most(self._config)
        price, cost, sent_at = price_of(model, config.prices), 0, 0.0

        def admit(sql: Sql) -> None:
            nonlocal sent_at
            if self._stop.is_set():
                raise Stopped
            sent_at = time.monotonic()

        def keep(sql: Sql, reply: Reply) -> None:
            nonlocal cost
            cost = price.cost(reply.usage) if reply.usage else most
            text = without_secrets(reply.text)
            answer = (text, reply.stop_reason, cost, time.monotonic() - sent_at)
            golden.keep_reply(sql, time.time(), call.key(config), *answer)

        self._reserve(most)
        try:
            charge = Charge("golden", call.role, self._runtime.process_id)
            # Prices are those of the plan, but a cap that is lowered meanwhile holds at once.
            now = self._runtime.config.current()
            capped = config.model_copy(update={"budget": now.budget})
            self._runtime.cashier.buy(capped, call.request, charge, admit=admit, keep=keep)
            self.answered.add(model)
            self._down.discard(model)
        except CallFailed as failure:
            cost = price.cost(failure.usage) if failure.usage else most * failure.maybe_billed
            raise
        finally:
            with self._settled:
                self._reserved -= most
                self.spent += cost
                self._settled.notify_all()

    def _reserve(self, nanos: int) -> None:
        def fits() -> bool:
            return self.spent + self._reserved + nanos <= self._most

        with self._settled:
            self._settled.wait_for(lambda: fits() or not self._reserved)
            if not fits():
                raise CallFailed("One more call could pass the most that was stated. Run it again.")
            self._reserved += nanos
