"""Every model call goes through here: reserve its worst case, send it, settle what it used."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime

from csconsole.config import API_KEY_VARIABLE, Config, api_key
from csconsole.errors import BadInput, nearest
from csconsole.llm import caps
from csconsole.llm.bounds import WorstCase, worst_case
from csconsole.llm.caps import Cap, OverCap
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Reply, Request
from csconsole.llm.prices import Price, price_of
from csconsole.llm.provider import Provider
from csconsole.money import dollars
from csconsole.store import events, ledger
from csconsole.store.database import Store
from csconsole.store.leases import LeaseLost
from csconsole.store.ledger import Charge, Settlement
from csconsole.store.sql import Sql

SIMULATED_KEY = "simulated"
MISSING_KEY = (
    f"{API_KEY_VARIABLE} is not set, and the config names models.\n"
    "Put the key in .env beside the config (any text does for a local server), "
    "or try `csconsole --demo`."
)


def model_for(config: Config, role: str) -> str:
    if role not in config.models:
        raise BadInput(f'There is no role "{role}" under [models]. {nearest(role, config.models)}')
    return config.models[role]


def require_key(config: Config) -> None:
    if config.models and not config.provider.simulated and not api_key():
        raise BadInput(MISSING_KEY)


def budget_day(config: Config, now: float) -> str:
    return datetime.fromtimestamp(now, config.zone).date().isoformat()


class Providers:
    """One client for each address and key. `start_simulator` returns the simulator's URL."""

    def __init__(self, start_simulator: Callable[[], str] | None = None) -> None:
        self._start_simulator = start_simulator
        self._simulator_url: str | None = None
        self._clients: dict[tuple[str | None, str, float], Provider] = {}
        self._lock = threading.Lock()

    def get(self, config: Config) -> Provider:
        url = config.provider.base_url
        key = SIMULATED_KEY if config.provider.simulated else api_key()
        if key is None:
            raise CallFailed(MISSING_KEY, Cause.ACCOUNT)
        stall = min(config.provider.stall_seconds, config.engine.step_timeout_seconds)
        with self._lock:
            if config.provider.simulated and url is None:
                if self._start_simulator is None:
                    raise BadInput("The simulated provider runs under the csconsole command only.")
                url = self._simulator_url = self._simulator_url or self._start_simulator()
            if (url, key, stall) not in self._clients:
                self._clients[url, key, stall] = Provider(url, key, stall)
            return self._clients[url, key, stall]

    def close(self) -> None:
        with self._lock:
            while self._clients:
                self._clients.popitem()[1].close()


class Cashier:
    def __init__(self, store: Store, providers: Providers) -> None:
        self._store = store
        self._providers = providers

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
        today = date.fromisoformat(budget_day(config, time.time()))
        price = price_of(request.model, config.prices, today)

        def reserve(sql: Sql, worst: WorstCase) -> int | list[Cap]:
            """The call's id, or the caps that it does not fit under."""
            admit(sql)
            now = time.time()
            day = budget_day(config, now)
            limits = caps.caps_for(
                config, charge, ledger.uses(sql, day, charge.site, charge.job_id)
            )
            if caps.refusal(limits, worst):
                return limits
            prices = json.dumps(price.as_json())
            return ledger.reserve(
                sql, now, day, charge, request.model, worst.tokens, worst.nanos, prices
            )

        worst = worst_case(request, price)
        call = self._store.persist(reserve, worst)
        if isinstance(call, list) and _counting_may_help(call, request, price, worst):
            counted = worst_case(request, price, provider.count_tokens(request))
            worst = min(worst, counted, key=lambda bound: bound.tokens)
            call = self._store.persist(reserve, worst)
        if isinstance(call, list):
            raise caps.refusal(call, worst) or AssertionError("refused, yet it fits")

        try:
            reply = provider.send(request, on_progress)
        except BaseException as error:
            free = isinstance(error, CallFailed) and not error.maybe_billed
            said = str(error) if isinstance(error, CallFailed) else "The call was broken off."
            lost = Settlement("free" if free else "estimate", error=said)
            self._store.persist(ledger.settle, time.time(), call, lost)
            raise

        def settle(sql: Sql) -> bool:
            settlement = _settlement(reply, price)
            ledger.settle(sql, time.time(), call, settlement)
            if settlement.cost > worst.nanos:
                _log_overrun(sql, charge, worst, settlement)
            with suppress(LeaseLost):  # a former owner's cost is booked, and its reply dropped
                keep(sql, reply)
                return True
            return False

        if not self._store.persist(settle):
            raise LeaseLost
        return reply


def _counting_may_help(limits: list[Cap], request: Request, price: Price, worst: WorstCase) -> bool:
    def hardness(over: OverCap | None) -> int:
        return over.obstacle if over else 0

    with_no_input = worst_case(request, price, counted_input=0)
    return hardness(caps.refusal(limits, with_no_input)) < hardness(caps.refusal(limits, worst))


def _settlement(reply: Reply, price: Price) -> Settlement:
    if (usage := reply.usage) is None:
        return Settlement("estimate", stop_reason=reply.stop_reason)
    cost, saving = price.cost(usage), price.cache_saving(usage)
    return Settlement("settled", usage.job_tokens, cost, saving, vars(usage), reply.stop_reason)


def _log_overrun(sql: Sql, charge: Charge, worst: WorstCase, settlement: Settlement) -> None:
    cause = "its web searches brought in" if settlement.usage["web_searches"] else "the server used"
    message = (
        f"A call cost {dollars(settlement.cost)} where {dollars(worst.nanos)} was reserved: "
        f"{cause} more tokens than allowed for. It is booked in full."
    )
    site = charge.site or None
    events.add(
        sql, time.time(), "overrun", message, job_id=charge.job_id, site=site, step=charge.path
    )
