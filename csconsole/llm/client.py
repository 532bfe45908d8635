"""Every model call goes through here: reserve its worst case, send it, settle what it used."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from csconsole.config import API_KEY_VARIABLE, Config, api_key
from csconsole.errors import BadInput, closest
from csconsole.llm import caps
from csconsole.llm.bounds import WorstCase, worst_case
from csconsole.llm.caps import Obstacle
from csconsole.llm.counting import Refusal, TokenCounter
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Reply, Request, Usage
from csconsole.llm.prices import Price, price_of
from csconsole.llm.providers.anthropic import Provider
from csconsole.money import dollars
from csconsole.store import events, ledger
from csconsole.store.database import Store
from csconsole.store.ledger import Charge, Settlement
from csconsole.store.sql import Sql
from csconsole.text import one_line

SIMULATED_KEY = "none"  # too short to be taken for a secret, and hidden wherever it is said
MISSING_KEY = (
    f"{API_KEY_VARIABLE} is not set, and the config names models.\n"
    "Put the key in .env beside the config (any text does for a local server). To rehearse with "
    "none, set provider.simulated = true and another engine.database, or try `csconsole --demo`."
)


def model_for(config: Config, role: str) -> str:
    if role not in config.models:
        has = f"{', '.join(config.models) or 'none'}. Add it there."
        if close := closest(role, config.models):
            has = f'"{close}". Correct whichever is misspelt.'
        raise BadInput(f'There is no role "{role}" under [models]: the config has {has}')
    return config.models[role]


def require_key(config: Config) -> None:
    if config.models and not config.provider.simulated and not api_key():
        raise BadInput(MISSING_KEY)


class Providers:
    """One client for each address and key. `start_simulator` returns the simulator's URL."""

    def __init__(self, start_simulator: Callable[[], str] | None = None) -> None:
        self._start_simulator = start_simulator
        self._simulator_url: str | None = None
        self._clients: dict[tuple[str | None, str, float, float, str | None], Provider] = {}
        self._lock = threading.Lock()

    def get(self, config: Config) -> Provider:
        url = config.provider.base_url
        key = SIMULATED_KEY if config.provider.simulated else api_key()
        if key is None:
            raise CallFailed(MISSING_KEY, Cause.ACCOUNT)
        timeout = config.engine.step_timeout_seconds
        stall = min(config.provider.stall_seconds, timeout)
        with self._lock:
            if config.provider.simulated and url is None:
                if self._start_simulator is None:
                    raise BadInput("The simulated provider runs under the csconsole command only.")
                url = self._simulator_url = self._simulator_url or self._start_simulator()
            settings = (url, key, stall, timeout, config.provider.workspace_id)
            if settings not in self._clients:
                self._clients[settings] = Provider(*settings)
            return self._clients[settings]

    def close(self) -> None:
        with self._lock:
            while self._clients:
                self._clients.popitem()[1].close()


class Cashier:
    def __init__(self, store: Store, providers: Providers) -> None:
        self._store = store
        self._providers = providers
        self._counter = TokenCounter()

    def buy(
        self,
        config: Config,
        request: Request,
        charge: Charge,
        *,
        admit: Callable[[Sql], None] = lambda sql: None,
        keep: Callable[[Sql, Reply], None] = lambda sql, reply: None,
        on_progress: Callable[[], None] = lambda: None,
    ) -> Reply:
        """Raises OverCap, CallFailed or UnknownPrice.

        `admit` runs in the transaction that reserves, and may refuse by raising. `keep` runs in
        the one that settles, so a reply is stored exactly when its cost is.
        """
        provider = self._providers.get(config)
        price = price_of(request.model, config.prices)

        def reserve(sql: Sql, worst: WorstCase) -> int | Refusal:
            admit(sql)
            return _reserve(sql, config, charge, request.model, price, worst)

        worst = worst_case(request, price)
        call = self._store.persist(reserve, worst)
        if isinstance(call, Refusal):
            worst = self._counter.tighten(provider, request, price, worst, call)
            call = self._store.persist(reserve, worst)
        if isinstance(call, Refusal):
            raise call.over

        try:
            reply = provider.send(request, on_progress)
        except BaseException as error:
            self._store.persist(ledger.settle, time.time(), call, _failed(error, price))
            raise

        settlement = _settlement(reply, price)

        def settle(sql: Sql, with_reply: bool) -> None:
            ledger.settle(sql, time.time(), call, settlement)
            if settlement.cost > worst.nanos or settlement.tokens > worst.tokens:
                _log_overrun(sql, charge, worst, settlement)
            if with_reply:
                keep(sql, reply)

        try:
            self._store.persist(settle, with_reply=True)
        except Exception:  # such as a lost lease: the reply is dropped, but the money is spent
            self._store.persist(settle, with_reply=False)
            raise
        return reply


def _reserve(
    sql: Sql, config: Config, charge: Charge, model: str, price: Price, worst: WorstCase
) -> int | Refusal:
    """The id of the call, if its worst case fits under every cap."""
    now = time.time()
    day = config.day_of(now)
    limits = caps.caps_for(config, charge, ledger.uses(sql, day, charge.site, charge.job_id))
    if not (over := caps.refusal(limits, worst)):
        prices = json.dumps(price.as_json())
        return ledger.reserve(sql, now, day, charge, model, worst.tokens, worst.nanos, prices)
    if over.obstacle <= Obstacle.CALLS_IN_FLIGHT and ledger.write_off_silent(
        sql, now, since=now - config.engine.lease_seconds, but=charge.owner
    ):
        return _reserve(sql, config, charge, model, price, worst)
    over.day = day
    return Refusal(over, limits)


def _settlement(reply: Reply, price: Price) -> Settlement:
    details = reply.stop_details and {
        name: one_line(str(said), 600) for name, said in reply.stop_details.items() if said
    }
    settlement = Settlement(
        "settled" if reply.usage else "estimate",
        stop_reason=reply.stop_reason,
        request_id=reply.request_id and one_line(reply.request_id),
        stop_details=json.dumps(details) if details else None,
    )
    return _priced(settlement, reply.usage, price)


def _failed(error: BaseException, price: Price) -> Settlement:
    if not isinstance(error, CallFailed):
        return Settlement("estimate", error="The call was broken off.")
    state = "estimate" if error.maybe_billed else "settled" if error.usage else "free"
    request_id = error.request_id and one_line(error.request_id)
    return _priced(Settlement(state, error=str(error), request_id=request_id), error.usage, price)


def _priced(settlement: Settlement, usage: Usage | None, price: Price) -> Settlement:
    if usage is None:
        return settlement
    cost, saving = price.cost(usage), price.cache_saving(usage)
    return replace(settlement, tokens=usage.job_tokens, cost=cost, saving=saving, usage=vars(usage))


def _log_overrun(sql: Sql, charge: Charge, worst: WorstCase, settlement: Settlement) -> None:
    cause = "its web searches brought in" if settlement.usage["web_searches"] else "the server used"
    message = (
        f"A call used {settlement.tokens:,} tokens ({dollars(settlement.cost)}) where "
        f"{worst.tokens:,} ({dollars(worst.nanos)}) were reserved: "
        f"{cause} more than allowed for. It is booked in full."
    )
    site = charge.site or None
    events.add(
        sql, time.time(), "overrun", message, job_id=charge.job_id, site=site, step=charge.path
    )
