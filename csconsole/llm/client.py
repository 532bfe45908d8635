"""The metered client. Every model call takes these steps: admit, reserve, send, store, settle."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import NoReturn, Protocol
from weakref import WeakValueDictionary

from csconsole.config import Config
from csconsole.config.live import LiveConfig
from csconsole.llm import caps, margins, settlements
from csconsole.llm.bounds import WorstCase, worst_case
from csconsole.llm.caps import Obstacle, OverCap
from csconsole.llm.circuit_breaker import CircuitBreaker
from csconsole.llm.counting import Refusal, TokenCounter
from csconsole.llm.failures import CallFailed, CapExceeded, Cause, InBatch, MustWait, NoSocket
from csconsole.llm.messages import Origin, Reply, Request
from csconsole.llm.prices import Price, UnknownPrice, price_for
from csconsole.llm.prompt_cache import PromptCache
from csconsole.llm.providers.provider import Provider
from csconsole.llm.rate_limiter import RateLimiter
from csconsole.store import ledger, pauses
from csconsole.store.database import Store
from csconsole.store.ledger import Charge
from csconsole.store.sql import Sql
from csconsole.store.steps import stored_files
from csconsole.system.capacity import BYTES_IN_FLIGHT, SOCKETS
from csconsole.values.frozen import changed, frozen
from csconsole.values.lineups import DISPENSABLE
from csconsole.values.records import ROOM, STALE_SECONDS, File, LeasedJob, NotAdmitted
from csconsole.values.states import CallState, Reason

# A job that waits for room is woken when a call settles. This is in case it is passed over.
ROOM_RECHECK_SECONDS = 300
DIRECT_ROOM_RECHECK_SECONDS = 0.25
NO_SOCKET_SECONDS = 1.0
# Waking them all would have every child of a large map try to reserve after every settlement.
# Waking two lets the number in flight grow again, and tells the rest when the job must stop.
WOKEN_BY_EACH = 2
PROBE = "probe"
STATED_MOST = "the most that was stated"
UNCOUNTED_FILES = (
    "That is the model's whole input limit, as its provider cannot count files, so a lower "
    "max_tokens will hardly help."
)


Reserve = Callable[[Sql, "Call", Price, WorstCase], int | Refusal]


class _RateUnknown(Exception):
    """A model's first call would leave a cap no room for a surprise."""


class _WrittenOff(Exception):
    pass


class BatchQueue(Protocol):
    """Keeps a call for a batch, in place of sending it."""

    def takes(self, config: Config, model: str) -> bool: ...

    def prepare(self, call: "Call") -> Reserve:
        """The change that stores the request, in place of a reservation."""


@frozen
class Call:
    config: Config
    request: Request
    charge: Charge
    admit: Callable[[Sql], None]
    keep: Callable[[Sql, Reply], None] = lambda sql, reply: None
    on_progress: Callable[[], None] = lambda: None
    batch_queue: BatchQueue | None = None
    prepare: Callable[[Reply], None] = lambda reply: None

    @property
    def is_dispensable(self) -> bool:
        """Its job can do without it, so it waits for nothing, and its failure stops nothing."""
        return self.charge.purpose in DISPENSABLE

    @property
    def caller(self) -> tuple[object, ...]:
        if relay := self.request.relay:  # One step may have many of these in flight.
            return self.charge.job_id, self.charge.path, id(relay)
        return self.charge.job_id, self.charge.path

    @cached_property
    def margin_name(self) -> str | None:
        """A probe is too small to show what a model costs."""
        if self.charge.owner == ledger.NO_OWNER:
            return margins.name_in_batches(self.request.model)
        return None if self.charge.purpose == PROBE else margins.name_of(self.config, self.request)


class WaitingRoom:
    """Where the calls of one job wait while its other calls hold the room under its cap."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting = 0
        self._wakes = 0

    def wait(self, longest_seconds: float) -> None:
        with self._changed:
            self._waiting += 1
            if self._changed.wait_for(lambda: self._wakes, longest_seconds):
                self._wakes -= 1
            self._waiting -= 1

    def call_ended(self) -> None:
        with self._changed:
            # Spare wakes are kept for calls that have been refused and are not yet waiting.
            self._wakes = min(self._wakes, self._waiting) + WOKEN_BY_EACH
            self._changed.notify(WOKEN_BY_EACH)


class SiblingCalls:
    def __init__(self) -> None:
        self._rooms: WeakValueDictionary[int | None, WaitingRoom] = WeakValueDictionary()
        self._lock = threading.Lock()

    @contextmanager
    def of(self, job_id: int | None) -> Iterator[WaitingRoom]:
        """Around one call, whose end wakes those that wait for it."""
        with self._lock:
            room = self._rooms.get(job_id) or self._rooms.setdefault(job_id, WaitingRoom())
        try:
            yield room
        finally:
            room.call_ended()


class MeteredClient:
    def __init__(
        self,
        store: Store,
        config: LiveConfig,
        provider_for: Callable[[Config, str], Provider],
        process_id: int,
        stopping: threading.Event,
        direct: bool,
    ) -> None:
        """A `direct` client has someone watching. It fails where a job would wait for long."""
        self.breaker = CircuitBreaker(store, config, self._probe, stopping)
        self.limiter = RateLimiter()
        self._store = store
        self._config = config
        self._provider_for = provider_for
        self._process_id = process_id
        self._stopping = stopping
        self._direct = direct
        self._allowance: ledger.Allowance | None = None
        self._counter = TokenCounter()
        self._probed_rates: dict[str | None, float] = {}  # by the name of the margin
        self._probing_a_rate = threading.Lock()
        self._siblings = SiblingCalls()
        self._cache = PromptCache(store, stopping)
        self._loaded: WeakValueDictionary[File, File] = WeakValueDictionary()  # by its stored self
        self._loading = threading.Lock()

    def call(
        self,
        request: Request,
        job: LeasedJob | None = None,
        *,
        admit: Callable[[Sql], None] = lambda sql: None,
        prepare: Callable[[Reply], None] = lambda reply: None,
        keep: Callable[[Sql, Reply], None] = lambda sql, reply: None,
        on_progress: Callable[[], None] = lambda: None,
        batch_queue: BatchQueue | None = None,
    ) -> Reply:
        """Send the request to its model, or if it names none to its role's model or fallback.

        `admit` runs in the transaction that reserves, and may refuse by raising. `keep` runs in
        the one that settles, so a reply is stored exactly when its cost is. `prepare` runs just
        before that one, for work that no other writer should wait for.

        CallFailed means that an attempt has failed. MustWait, CapExceeded and NotAdmitted mean
        that something else is in the way. With a `batch_queue` that takes it, it raises InBatch.
        """
        charge, role = self._charge(request.origin, job), request.origin.role
        own_failure: CallFailed | None = None  # A direct client has no breaker to remember it.

        def model_for(config: Config) -> str:
            if request.model:
                return request.model
            return (own_failure and config.fallback_for(role)) or self.breaker.model_for(
                config, role
            )

        with self._siblings.of(charge.job_id) as siblings:
            while True:
                config = self._config.recent()
                model = model_for(config)
                is_fallback = not request.model and model != config.models[role]
                booked = replace(charge, fallback=True) if is_fallback else charge
                call = Call(
                    config,
                    replace(request, model=model, params=config.params_for(role, model)),
                    booked,
                    admit,
                    keep,
                    on_progress,
                    batch_queue,
                    prepare,
                )
                try:
                    if reply := self._marked_attempt(call, job, siblings):
                        return reply
                except MustWait:
                    if model_for(config) == model:
                        raise
                except (CallFailed, CapExceeded, UnknownPrice) as failure:
                    if own_failure:
                        said = f"{own_failure} Its fallback failed too. {failure}"
                        raise CallFailed(said, own_failure.cause) from None
                    if isinstance(failure, CallFailed) and failure.cause is not Cause.BAD_REQUEST:
                        if request.model or not (self._direct and config.fallback_for(role)):
                            raise
                        own_failure = failure
                    elif is_fallback:
                        self.breaker.require_own_model(config, role, failure)
                    else:
                        raise

    def fits_caps(self, request: Request, job: LeasedJob) -> bool:
        """Whether a call of this size could ever go, given what its job has spent."""
        config = self._config.latest
        request = replace(request, model=self.breaker.model_for(config, request.origin.role))
        price = price_for(
            config, request.model, config.params_for(request.origin.role, request.model)
        )
        try:
            if request.files:
                provider = self._provider_for(config, request.model)
                with self._in_turn(request, job.site, lambda: None) as whole:
                    measured = self._counter.measure_files(provider, config, whole)
                    worst = worst_case(measured, price)
            else:
                worst = worst_case(request, price)
        except CallFailed:
            return False
        uses = self._store.peek(ledger.uses, config.day_of(time.time()), job.site, job.id)
        margin = self._store.peek(margins.read, margins.name_of(config, request), time.time())
        over = caps.refusal(
            caps.every_cap(config, job.site, uses), (margin or margins.NONE).on(worst)
        )
        return over is None or over.obstacle is not Obstacle.NEVER

    def count_tokens(self, request: Request) -> int | None:
        """By its role's provider, for free. None if that does not count them."""
        config = self._config.current()
        model = self.breaker.model_for(config, request.origin.role)
        return self._provider_for(config, model).count_tokens(replace(request, model=model))

    def limit_spending(self, most: int) -> ledger.Allowance:
        """One more cap, named STATED_MOST, on all the calls of this client from now on."""
        self._allowance = self._store.peek(ledger.allow, self._process_id, most)
        return self._allowance

    def is_at_fault(self, call: Call, failure: CallFailed) -> bool:
        """For a batched request that has failed. If it is not, what is at fault is stopped."""
        try:
            self._classify(call, failure, time.monotonic())
        except CallFailed:
            return True
        except (MustWait, CapExceeded, NotAdmitted):
            return False

    def _marked_attempt(
        self, call: Call, job: LeasedJob | None, siblings: WaitingRoom
    ) -> Reply | None:
        if call.batch_queue and not call.batch_queue.takes(call.config, call.request.model):
            call = replace(call, batch_queue=None)
        if not call.request.may_be_marked:
            return self._attempt(call, siblings)
        with self._cache.marking(
            call.config, call.request, job, bool(call.batch_queue), call.on_progress
        ) as marked:
            return self._attempt(replace(call, request=marked), siblings)

    def _attempt(self, call: Call, siblings: WaitingRoom) -> Reply | None:
        """None if nothing was sent, and the call should be looked at afresh."""
        batch_queue = call.batch_queue
        if not (batch_queue or self._admit(call)):
            return None
        started_at = time.monotonic()
        try:
            if batch_queue:
                with self._in_turn(call.request, call.charge.site, call.on_progress) as whole:
                    self._queue_for_batch(replace(call, request=whole), batch_queue)
            with (
                self.limiter.in_flight(call.request.model, call.caller),
                self._in_turn(call.request, call.charge.site, call.on_progress) as whole,
            ):
                if time.monotonic() - started_at > STALE_SECONDS:  # It has waited for its turn.
                    if self._config.current() is not call.config:
                        return None
                    self.breaker.require_closed(call.charge.role, call.request.model)
                    started_at = time.monotonic()
                reply = self._buy(call if whole is call.request else replace(call, request=whole))
            if reply:
                self.breaker.note_answer(call.request)
            return reply
        except _RateUnknown:
            self._probe_the_rate(call)
            return None
        except CallFailed as failure:
            self._classify(call, failure, started_at)
        except OverCap as over:
            if (
                over.obstacle is not Obstacle.OWN_CALLS
                or over.cap.use.batched
                or call.is_dispensable
            ):
                raise self._stopped_by(over, call.config) from None
        # A call left by a dead process wakes nobody, and is written off after a lease.
        siblings.wait(call.config.engine.lease_seconds)
        return None

    @contextmanager
    def _in_turn(
        self, request: Request, site: str, on_progress: Callable[[], None]
    ) -> Iterator[Request]:
        """The request with its files' data, once there is memory for it, and a socket.

        Nothing is reserved yet, so a call that waits here takes no room under a cap.
        """
        with (
            BYTES_IN_FLIGHT.held(site, request.size, on_progress),
            SOCKETS.held(site, 1, on_progress),
        ):
            loaded = tuple(map(self._with_data, request.files))
            yield replace(request, files=loaded) if loaded else request

    def _with_data(self, file: File) -> File:
        """All the calls in flight share one copy."""
        if file.data:
            return file
        with self._loading:
            if not (whole := self._loaded.get(file)):
                (whole,) = self._store.peek(stored_files.with_data, [file])
                self._loaded[file] = whole
            return whole

    def _admit(self, call: Call) -> bool:
        """Pass the circuit breaker and the rate limit. False if the config changed meanwhile."""
        model = call.request.model

        def seconds_to_wait() -> float:
            self.breaker.require_closed(call.charge.role, model)
            # Only now, after the wait, because a probe any sooner would ignore the `retry-after`.
            if said := self.limiter.never_fits(model, call.caller):
                self._blame(call, CallFailed(said), time.monotonic())
            return self.limiter.take_turn(model)

        if not seconds_to_wait():
            return True
        if call.is_dispensable:
            raise MustWait(Reason.BACKOFF, f"{model} is at its rate limit.", 0)
        # Only the first in line sleeps, or all would wake for each turn and one would get it.
        with self.limiter.line(model):
            while self._config.current() is call.config:
                if not (seconds := seconds_to_wait()):
                    return True
                call.on_progress()
                if self._stopping.wait(seconds):
                    raise NotAdmitted
        return False

    def _queue_for_batch(self, call: Call, batch_queue: BatchQueue) -> NoReturn:
        """Batches have rate limits of their own, so only the circuit breaker is passed."""
        self.breaker.require_closed(call.charge.role, call.request.model)
        price = price_for(call.config, call.request.model, call.request.params).in_a_batch()
        provider = self._provider_for(call.config, call.request.model)
        self._fit_under_caps(call, provider, price, batch_queue.prepare(call))
        raise InBatch

    def _buy(self, call: Call) -> Reply | None:
        """Reserve the worst case, send the request, then store the reply and settle together.

        None if this process was taken for dead in between, and so nothing was sent.
        """
        persist, provider = self._store.persist, self._provider_for(call.config, call.request.model)
        price = price_for(call.config, call.request.model, call.request.params)
        began_at: float | None = time.monotonic()
        reserved, request, worst = self._fit_under_caps(call, provider, price, self.reserve)

        def on_progress() -> None:
            nonlocal began_at
            is_late = began_at is not None and time.monotonic() - began_at > STALE_SECONDS
            began_at = None
            if is_late and self._store.peek(ledger.state_of, reserved) != CallState.RESERVED:
                raise _WrittenOff("It was never sent.")
            call.on_progress()

        try:
            reply = changed(provider.send(request, on_progress), model=request.model)
        except _WrittenOff as unsent:
            persist(settlements.book_failure, reserved, CallFailed(str(unsent)), price)
            return None
        except BaseException as error:
            persist(settlements.book_failure, reserved, error, price)
            raise

        bill = settlements.Bill(reply, price, worst)

        def settle(sql: Sql) -> None:
            bill.book(sql, reserved, call.charge, call.margin_name)
            call.keep(sql, reply)

        try:
            call.prepare(reply)
            self._store.persist_routine(settle)
        except Exception:  # With a lost lease, say, the reply is dropped but the money is spent.
            persist(bill.book, reserved, call.charge, call.margin_name)
            raise
        return reply

    def _fit_under_caps(
        self, call: Call, provider: Provider, price: Price, reserve: Reserve
    ) -> tuple[int, Request, WorstCase]:
        """What `reserve` gave, the request as measured, and its worst case. Raises OverCap."""
        request, persist = call.request, self._store.persist_routine
        if request.has_files:
            self._require_any_room(call, price)
            request = self._counter.measure_files(provider, call.config, request)
        worst = worst_case(request, price)
        reserved = persist(lambda sql: reserve(sql, call, price, worst))
        if isinstance(reserved, Refusal) and request.input_limit:
            reserved.over.shortfall += f" {UNCOUNTED_FILES}"
        elif isinstance(reserved, Refusal):
            worst = self._counter.tighten(provider, request, price, worst, reserved)
            reserved = persist(lambda sql: reserve(sql, call, price, worst))
        if isinstance(reserved, Refusal):
            raise reserved.over
        return reserved, request, worst

    def _require_any_room(self, call: Call, price: Price) -> None:
        """Counting files means uploading them, which a backlog behind a spent cap is spared."""
        config, charge, day = call.config, call.charge, call.config.day_of(time.time())
        uses = self._store.peek(ledger.uses, day, charge.site, charge.job_id)
        least = worst_case(call.request, price, counted_input=0)
        over = caps.refusal(caps.caps_for(config, charge, uses), least)
        if over and over.obstacle is Obstacle.PERIOD_SPENT:
            over.day = day
            raise over

    def reserve(self, sql: Sql, call: Call, price: Price, worst: WorstCase) -> int | Refusal:
        """The id of the call's row, if its worst case fits under every cap."""
        call.admit(sql)
        now, config, charge = time.time(), call.config, call.charge
        day = config.day_of(now)
        limits = caps.caps_for(config, charge, ledger.uses(sql, day, charge.site, charge.job_id))
        if most := self._allowance:
            limits.append(caps.Cap(STATED_MOST, "job", most.limit, ledger.use_of(sql, most)))
        margin = margins.read(sql, call.margin_name, now) if call.margin_name else margins.NONE
        is_first = not margin and price.is_chat and not price.is_free
        needed = (margin or margins.NONE).on(worst)
        if is_first:
            needed = self._for_a_first_call(call, worst, limits)
        over = caps.refusal(limits, needed)
        if not price.is_batch:  # That was looked at when the request was left for a batch.
            over = over or caps.shortage(limits, needed, charge.purpose)
        if price.is_batch:
            over = over or caps.batch_refusal(limits, needed)
        if is_first and not over:
            self._require_alone(sql, call, now)
        if not over:
            model, prices = call.request.model, price.stored
            return ledger.reserve(sql, now, day, charge, model, needed.tokens, needed.nanos, prices)
        if over.obstacle <= Obstacle.CALLS_IN_FLIGHT and ledger.write_off_silent(
            sql, now, since=now - config.engine.lease_seconds, but=self._process_id
        ):
            return self.reserve(sql, call, price, worst)
        over.day = day
        return Refusal(over, limits)

    def _for_a_first_call(self, call: Call, worst: WorstCase, limits: list[caps.Cap]) -> WorstCase:
        rate = self._probed_rates.get(call.margin_name)
        if rate is None and margins.is_tight(worst, limits) and not caps.refusal(limits, worst):
            raise _RateUnknown
        return margins.for_a_first_call(worst, limits, rate or 1)

    def _probe_the_rate(self, call: Call) -> None:
        """Once. Whatever stops the probe, the call itself will meet and report."""
        with self._probing_a_rate:
            if call.margin_name in self._probed_rates:
                return
            rate, price = 1.0, price_for(call.config, call.request.model)
            with suppress(CallFailed, OverCap):
                if (reply := self._probe(call.request.model)) and reply.usage:
                    rate = price.cost(reply.usage) / max(1, price.as_reserved(reply.usage))
            self._probed_rates[call.margin_name] = rate

    def _require_alone(self, sql: Sql, call: Call, now: float) -> None:
        """Until a first call has shown what a model costs, a crowd of them could pass any cap."""
        model, since = call.request.model, now - call.config.engine.lease_seconds
        ledger.write_off_silent(sql, now, since=since, but=self._process_id)
        if ledger.is_calling(sql, model):
            said = f"The first call to {model} goes alone, to show what its provider charges."
            raise MustWait(Reason.CAP, said, self._room_recheck_seconds, ROOM)

    @property
    def _room_recheck_seconds(self) -> float:
        return DIRECT_ROOM_RECHECK_SECONDS if self._direct else ROOM_RECHECK_SECONDS

    def _stopped_by(self, over: OverCap, config: Config) -> MustWait | CapExceeded:
        if over.obstacle <= Obstacle.CALLS_IN_FLIGHT:
            return MustWait(Reason.CAP, str(over), self._room_recheck_seconds, ROOM)
        if over.obstacle is Obstacle.PERIOD_SPENT and not self._direct:
            return MustWait(Reason.CAP, str(over), None, caps.cap_condition(config, over.day))
        return CapExceeded(over.shortfall, over.cap.key)

    def _classify(self, call: Call, failure: CallFailed, started_at: float) -> NoReturn:
        """Decide who is at fault: the request, the rate limit, the model or the account."""
        model = call.request.model
        if call.is_dispensable:
            raise failure
        if failure.cause is Cause.RATE_LIMITED:
            first_wait = call.config.retry.backoff_seconds
            raise self.limiter.slow_down(model, call.caller, failure, started_at, first_wait)
        if isinstance(failure, NoSocket):
            raise MustWait(Reason.BACKOFF, str(failure), NO_SOCKET_SECONDS)
        self.limiter.forget(call.caller)
        if failure.cause is Cause.BAD_REQUEST or self._direct:
            raise failure
        if failure.cause is Cause.TRANSIENT:
            self._blame(call, failure, started_at)
        if failure.if_answering:
            self._blame(call, failure.if_answering, started_at)
        self._stop_calls(call, failure)

    def _blame(self, call: Call, failure: CallFailed, started_at: float) -> NoReturn:
        """Count the attempt, unless a probe finds the fault at the provider's end."""
        if self._direct:
            raise failure
        call.on_progress()
        try:
            is_answering = self.breaker.is_answering(call.request.model, since=started_at)
        except CallFailed as hindrance:
            self._stop_calls(call, hindrance)
        except OverCap as over:
            raise self._stopped_by(over, call.config) from None
        if is_answering:
            raise failure
        raise self.breaker.outage(call.charge.role, call.request.model, str(failure))

    def _stop_calls(self, call: Call, failure: CallFailed) -> NoReturn:
        """Stop a model's jobs, or a provider's. For the only provider, that is a pause."""
        if failure.cause is not Cause.ACCOUNT:
            raise self.breaker.note_gone(call.charge.role, call.request.model, failure)
        if call.config.providers:
            raise self.breaker.note_refused(call.charge.role, call.request, failure)
        self._store.persist(pauses.add, time.time(), None, "account", str(failure))
        raise NotAdmitted

    def _probe(self, model: str) -> Reply | None:
        """The smallest call there is. It is metered, but passes no breaker or rate limit."""
        config = self._config.current()
        role = next((role for role, its in config.models.items() if its == model), "")

        def admit(sql: Sql) -> None:
            if self._stopping.is_set():
                raise NotAdmitted

        origin = Origin(PROBE, role)
        request = Request(model, [{"role": "user", "content": "ping"}], 1, origin=origin)
        return self._buy(Call(config, request, self._charge(origin, None), admit))

    def _charge(self, origin: Origin, job: LeasedJob | None) -> Charge:
        site, job_id = (job.site, job.id) if job else ("", None)
        return Charge(origin.purpose, origin.role, self._process_id, site, job_id, origin.step)
