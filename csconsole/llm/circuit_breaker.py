"""Stops the calls to a model that cannot answer, and probes it until it is back.

A model is down, or gone, or its provider refuses the account. A role's fallback takes over then.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from csconsole.config import Config, api_key
from csconsole.config.live import LiveConfig
from csconsole.llm.caps import Obstacle, OverCap
from csconsole.llm.endpoints import endpoint_of
from csconsole.llm.failures import CallFailed, Cause, MustWait
from csconsole.llm.messages import Request
from csconsole.store import conditions
from csconsole.store.conditions import ACCOUNT, GONE, OUTAGE
from csconsole.store.database import Store
from csconsole.store.jobs import queue
from csconsole.text import duration, one_line
from csconsole.values.backoff import backoff
from csconsole.values.records import NotAdmitted
from csconsole.values.states import Reason

SHORTEST_PROBE_GAP_SECONDS = 0.05
LONGEST_PROBE_GAP_SECONDS = 300.0
PAYMENT_REQUIRED = 402
LOOK_SECONDS = 0.5  # how often an outage looks at the config and at its own length


def gone_condition(role: str, model: str) -> str:
    """What a job waits for. It names the role, as another role may keep the model after a swap."""
    return f"{GONE}{model} as {role}"


def outage_condition(role: str, model: str) -> str:
    """What a job waits for. The operator sees one condition, OUTAGE, for all the models down."""
    return f"{OUTAGE}:{model} as {role}"


def account_condition(role: str, model: str) -> str:
    return f"{ACCOUNT}{model} as {role}"


def _despite(wait: MustWait, fallback: str) -> MustWait:
    """The wait of a job that the fallback cannot serve. It lasts although the fallback answers."""
    return replace(wait, condition=f"{wait.condition} despite {fallback}")


def _waiting_out(config: Config, models: list[str], news: object) -> str:
    said = f"Jobs wait out an outage of {', '.join(models)}, and will go on by themselves."
    roles = (role for role, its in config.models.items() if its in models)
    if (covered := _covered(config, models)) and all(map(config.fallback_for, roles)):
        said = f"There is an outage of {', '.join(models)}."
    return f"{said}{covered} {news}"


def _covered(config: Config, models: list[str]) -> str:
    """A sentence for each role whose fallback takes over from one of these models."""
    return "".join(
        f" Meanwhile the {role}'s calls go to its fallback, {fallback}."
        for role, its in config.models.items()
        if its in models and (fallback := config.fallback_for(role)) and fallback not in models
    )


def probe_gap(probes: int, first: float, asked: float | None) -> float:
    """Seconds to wait after this many probes have gone unanswered."""
    first = min(max(first, SHORTEST_PROBE_GAP_SECONDS), LONGEST_PROBE_GAP_SECONDS)
    return backoff(probes, first, asked, longest=LONGEST_PROBE_GAP_SECONDS)


@dataclass
class _Probes:
    """What is known of one model. The lock is held around a worker's probe."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    answered_at: float = 0  # when the last probe that was answered or refused began
    refusal: CallFailed | None = None  # what that probe met, if it stops jobs too
    back_at: float = 0


@dataclass(frozen=True)
class _ShortOfCredit:
    """What is left may pay for a probe and for no real call, so a probe does not end the alarm."""

    table: str
    weight: int  # of the call that was refused
    times: int
    refused_at: float


def _weight(request: Request) -> int:
    """Coarse, since the same step's prompt is never quite as long again."""
    return (request.max_tokens + request.size // 4).bit_length()


class CircuitBreaker:
    def __init__(
        self,
        store: Store,
        config: LiveConfig,
        send_probe: Callable[[str], object],
        stopping: threading.Event,
    ) -> None:
        self.why_down: dict[str, str] = {}  # by model
        self.why_gone: dict[str, str] = {}  # by model
        self.why_refused: dict[str, str] = {}  # by provider
        self._short_of_credit: dict[str, _ShortOfCredit] = {}  # by provider
        self._store = store
        self._config = config
        self._send_probe = send_probe
        self._stopping = stopping
        self._noting = threading.Lock()
        self._outage_message = ""
        self._probes: dict[str, _Probes] = defaultdict(_Probes)

    def model_for(self, config: Config, role: str) -> str:
        """The role's model, or its fallback while only that can answer."""
        model, fallback = config.model_for(role), config.fallback_for(role)
        if fallback and self._obstacle(role, model) and not self._obstacle(role, fallback):
            return fallback
        return model

    def require_closed(self, role: str, model: str) -> None:
        """Raises MustWait if the model cannot answer."""
        if wait := self._obstacle(role, model):
            fallback = self._config.latest.fallback_for(role)
            # An outage ends by itself, so a job that may wait for one is not held for a person.
            if wait.reason != OUTAGE and fallback and (said := self.why_down.get(fallback)):
                raise self.outage(role, fallback, said)
            raise wait

    def require_own_model(self, config: Config, role: str, why: Exception) -> None:
        """For a call that the fallback cannot take. Raises MustWait until the model is back."""
        model, fallback = config.model_for(role), str(config.fallback_for(role))
        if wait := self._obstacle(role, model):
            said = f"Its fallback, {fallback}, cannot take this call, so it waits for {model}."
            raise replace(_despite(wait, fallback), detail=f"{said} {why}")

    def outage(self, role: str, model: str, said: str) -> MustWait:
        return MustWait(
            Reason.OUTAGE, self.why_down.get(model, said), None, outage_condition(role, model)
        )

    @property
    def down(self) -> set[str]:
        """The conditions that hold under the config in force, and will end by themselves."""
        return {str(wait.condition) for wait in self._waits() if wait.reason == OUTAGE}

    @property
    def gone(self) -> set[str]:
        """The conditions that hold under the config in force, and need a person."""
        return {str(wait.condition) for wait in self._waits() if wait.reason != OUTAGE}

    def restore(self) -> None:
        """An outage outlives a restart. The other troubles cost nothing to learn again."""
        for condition in self._store.read(conditions.current):
            if condition["name"] == OUTAGE:
                self._resume_outages(condition["message"], condition["since"])
            elif condition["name"].startswith(GONE):
                self._clear(condition["name"], "The model will be tried again.")
            elif condition["name"].startswith(ACCOUNT):
                self._clear(condition["name"], "The provider will be tried again.")

    def is_answering(self, model: str, since: float) -> bool:
        """A call that began at `since` has failed. Was it the request, or the provider?

        A one-token probe decides. Any other failure of the probe is raised, since it stops the job
        too.
        """
        failed_at = time.monotonic()
        with self._noting:
            probes = self._probes[model]
        with probes.lock:
            if model in self.why_down or probes.back_at > since:
                return False
            if probes.answered_at <= failed_at:
                started_at = time.monotonic()
                try:
                    if failure := self._probe(model):
                        self._begin_outage(model, failure)
                        return False
                    probes.refusal = None
                except CallFailed as refusal:
                    probes.refusal = refusal
                probes.answered_at = started_at
            if probes.refusal:
                raise probes.refusal
            return True

    def note_gone(self, role: str, model: str, failure: CallFailed) -> MustWait:
        config = self._config.latest

        def end(news: str) -> None:
            with self._noting:
                if self.why_gone.pop(model, None):
                    self._clear(GONE + model, news)

        with self._noting:
            if model in config.models_in_use:  # not swapped while the call was out
                is_new, covered = model not in self.why_gone, _covered(config, [model])
                self.why_gone[model] = said = f"{failure}{covered}"
                self._store.persist(conditions.report, time.time(), GONE + model, said, alarm=True)
                if is_new and covered:  # so that the fallback gives the calls back
                    self._wait_out(model, time.time(), self._first_gap(failure), end, failure.cause)
        return MustWait(Reason.MODEL, str(failure), None, gone_condition(role, model))

    def note_refused(self, role: str, request: Request, failure: CallFailed) -> MustWait:
        """One provider among several has a fault of its account. Only its own jobs stop."""
        config, model = self._config.latest, request.model
        provider, table = config.provider_of(model), endpoint_of(config, model).table
        its_models = [each for each in config.models_in_use if config.provider_of(each) == provider]
        said = f"Calls to [{table}] have stopped. {failure}{_covered(config, its_models)}"

        def end(news: str) -> None:
            with self._noting:
                its = self._config.latest.provider_of
                if provider not in map(its, self._config.latest.models_in_use):
                    self._short_of_credit.pop(provider, None)
                if provider not in self._short_of_credit:
                    self._clear(ACCOUNT + table, news)
                del self.why_refused[provider]

        with self._noting:
            if provider not in self.why_refused and model in its_models:
                self._store.persist(
                    conditions.report, time.time(), ACCOUNT + table, said, alarm=True
                )
                self.why_refused[provider] = said
                earlier = self._short_of_credit.pop(provider, None)
                times = earlier.times + 1 if earlier else 1
                if failure.status == PAYMENT_REQUIRED and request.max_tokens:  # no batch
                    short = _ShortOfCredit(table, _weight(request), times, time.monotonic())
                    self._short_of_credit[provider] = short
                gap = probe_gap(times, config.retry.backoff_seconds, failure.retry_after)
                self._wait_out(model, time.time(), gap, end, failure.cause)
        return MustWait(Reason.ACCOUNT, said, None, account_condition(role, model))

    def note_answer(self, request: Request) -> None:
        """A real call was answered. That ends a shortage of credit, unless it was a small one."""
        if not self._short_of_credit:
            return
        provider = self._config.latest.provider_of(request.model)
        with self._noting:
            short = self._short_of_credit.get(provider)
            if not short or provider in self.why_refused:
                return
            # By then the refused call would have come back, if its job still wanted it.
            is_old = time.monotonic() - short.refused_at > 2 * LONGEST_PROBE_GAP_SECONDS
            if is_old or _weight(request) >= short.weight:
                del self._short_of_credit[provider]
                self._clear(ACCOUNT + short.table, f"{request.model} is back.")

    def follow(self, old: Config, new: Config) -> None:
        def settings(config: Config, model: str) -> object:
            return config.providers.get(config.provider_of(model), config.provider)

        with self._noting:
            for model in list(self.why_gone):
                if model not in new.models_in_use or settings(new, model) != settings(old, model):
                    del self.why_gone[model]
                    self._clear(GONE + model, f"Jobs no longer wait for {model}.")

    def _obstacle(self, role: str, model: str) -> MustWait | None:
        if said := self.why_down.get(model):
            return self.outage(role, model, said)
        if said := self.why_gone.get(model):
            return MustWait(Reason.MODEL, said, None, gone_condition(role, model))
        if said := self.why_refused.get(self._config.latest.provider_of(model)):
            return MustWait(Reason.ACCOUNT, said, None, account_condition(role, model))
        return None

    def _waits(self) -> Iterator[MustWait]:
        """Every wait that is not over yet."""
        config = self._config.latest
        for role, model in config.models.items():
            if not (own := self._obstacle(role, model)):
                continue
            if not (fallback := config.fallback_for(role)):
                yield own
                continue
            yield _despite(own, fallback)
            if other := self._obstacle(role, fallback):
                yield from (own, other)

    def _first_gap(self, failure: CallFailed) -> float:
        return probe_gap(1, self._config.latest.retry.backoff_seconds, failure.retry_after)

    def _begin_outage(self, model: str, failure: CallFailed) -> None:
        now, config = time.time(), self._config.latest
        with self._noting:
            self.why_down[model] = _waiting_out(config, [model], failure)
            message = _waiting_out(config, sorted(self.why_down), failure)
            self._store.persist(conditions.report, now, OUTAGE, message, alarm=False)
            self._outage_message = message
        self._wait_out(model, now, self._first_gap(failure), partial(self._end_outage, model))

    def _resume_outages(self, message: str, since: float) -> None:
        """The waiting jobs name the models that are down. If none does, probe them all."""
        config, awaited = self._config.latest, self._store.read(queue.awaited)
        named = {
            model
            for model in config.models_in_use
            if any(name.startswith(outage_condition("", model)) for name in awaited)
        }
        down = named or set(config.models.values())
        self.why_down, self._outage_message = dict.fromkeys(down, message), message
        for model in down:
            self._wait_out(model, since, 0, partial(self._end_outage, model))
        if not down:
            self._clear(OUTAGE, "The config names no model.")

    def _wait_out(
        self,
        model: str,
        since: float,
        first_gap: float,
        end: Callable[[str], None],
        trouble: Cause = Cause.TRANSIENT,
    ) -> None:
        """Probe on a thread of its own while the trouble lasts, then call `end` with the news."""

        def wait_out() -> None:
            try:
                news = self._probe_until_answered(model, since, first_gap, trouble)
            except Exception as error:  # whatever keeps probes from going out, jobs must not hang
                what = "the outage" if trouble is Cause.TRANSIENT else model
                news = f"Jobs no longer wait for {what}. {one_line(str(error))}"
            if not self._stopping.is_set():
                end(news)

        threading.Thread(target=wait_out, name="outage", daemon=True).start()

    def _end_outage(self, model: str, news: str) -> None:
        with self._noting:
            self._probes[model].back_at = time.monotonic()
            if others := sorted(self.why_down.keys() - {model}):
                self._outage_message = said = _waiting_out(self._config.latest, others, news)
                self._store.persist(conditions.report, time.time(), OUTAGE, said, alarm=False)
            else:
                self._clear(OUTAGE, news)
            del self.why_down[model]

    def _probe_until_answered(self, model: str, since: float, wait: float, trouble: Cause) -> str:
        began_at = time.monotonic() - max(0.0, time.time() - since)
        probes, alarmed = 1, trouble is not Cause.TRANSIENT  # The others begin as alarms.
        while True:
            config, key, probe_at = self._config.latest, api_key(), time.monotonic() + wait
            while (now := time.monotonic()) < probe_at:
                if self._config.latest is not config or api_key() != key:
                    break  # The edit may have fixed it, so it gets a probe at once.
                if self._stopping.wait(min(LOOK_SECONDS, probe_at - now)):
                    raise NotAdmitted
                if not alarmed and now - began_at >= config.engine.silence_seconds:
                    alarmed = True
                    self._raise_alarm()
            if model not in self._config.current().models_in_use:
                return f"No role uses {model} any more."
            try:
                failure = self._probe(model)
            except OverCap as over:
                if over.obstacle is not Obstacle.CALLS_IN_FLIGHT:
                    raise
                wait = max(wait, LOOK_SECONDS)
                continue
            except CallFailed as refusal:
                if refusal.cause is not trouble:
                    raise
                failure = refusal
            if failure is None:
                return f"{model} is back after {duration(time.monotonic() - began_at)}."
            probes += 1
            wait = probe_gap(probes, config.retry.backoff_seconds, failure.retry_after)

    def _raise_alarm(self) -> None:
        with self._noting:
            message = self._outage_message
            self._store.persist(conditions.report, time.time(), OUTAGE, message, alarm=True)

    def _probe(self, model: str) -> CallFailed | None:
        """The failure, if the model seems down. Even a refusal of the probe is an answer."""
        try:
            self._send_probe(model)
        except CallFailed as failure:
            if failure.cause in (Cause.TRANSIENT, Cause.RATE_LIMITED):
                return failure
            if failure.cause is not Cause.BAD_REQUEST:
                raise
        return None

    def _clear(self, name: str, message: str) -> None:
        self._store.persist(conditions.clear, time.time(), name, message)
