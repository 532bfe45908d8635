"""Stops the calls to a model that is down or gone, and probes one that is down until it is back."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from csconsole.backoff import backoff
from csconsole.config import Config
from csconsole.config.live import LiveConfig
from csconsole.llm.caps import Obstacle, OverCap
from csconsole.llm.failures import CallFailed, Cause, MustWait
from csconsole.records import NotAdmitted
from csconsole.store import conditions
from csconsole.store.conditions import GONE, OUTAGE
from csconsole.store.database import Store
from csconsole.store.jobs import queue
from csconsole.text import duration, one_line

SHORTEST_PROBE_GAP_SECONDS = 0.05
LONGEST_PROBE_GAP_SECONDS = 300.0
LOOK_SECONDS = 0.5  # how often an outage looks at the config and at its own length


def gone_condition(role: str, model: str) -> str:
    """What a job waits for. It names the role, as another role may keep the model after a swap."""
    return f"{GONE}{model} as {role}"


def outage_condition(role: str, model: str) -> str:
    """What a job waits for. The operator sees one condition, OUTAGE, for all the models down."""
    return f"{OUTAGE}:{model} as {role}"


def _waiting_out(models: list[str], news: object) -> str:
    return f"Jobs wait out an outage of {', '.join(models)}, and will go on by themselves. {news}"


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


class CircuitBreaker:
    def __init__(
        self,
        store: Store,
        config: LiveConfig,
        send_probe: Callable[[str], None],
        stopping: threading.Event,
    ) -> None:
        self.why_down: dict[str, str] = {}  # by model
        self.why_gone: dict[str, str] = {}  # by model
        self._store = store
        self._config = config
        self._send_probe = send_probe
        self._stopping = stopping
        self._noting = threading.Lock()
        self._outage_message = ""
        self._probes: dict[str, _Probes] = defaultdict(_Probes)

    def require_closed(self, role: str, model: str) -> None:
        """Raises MustWait if the model is down or gone."""
        if said := self.why_down.get(model):
            raise self.outage(role, model, said)
        if said := self.why_gone.get(model):
            raise MustWait("model", said, None, gone_condition(role, model))

    def outage(self, role: str, model: str, said: str) -> MustWait:
        return MustWait(OUTAGE, self.why_down.get(model, said), None, outage_condition(role, model))

    @property
    def down(self) -> set[str]:
        """The `outage_condition`s that hold under the config in force."""
        return {
            outage_condition(role, model)
            for role, model in self._config.latest.models.items()
            if model in self.why_down
        }

    @property
    def gone(self) -> set[str]:
        """The `gone_condition`s that hold under the config in force."""
        return {
            gone_condition(role, model)
            for role, model in self._config.latest.models.items()
            if model in self.why_gone
        }

    def restore(self) -> None:
        """Resume the outages after a restart. A gone model is tried again, since that costs
        nothing.
        """
        for condition in self._store.read(conditions.current):
            if condition["name"] == OUTAGE:
                self._resume_outages(condition["message"], condition["since"])
            elif condition["name"].startswith(GONE):
                self._clear(condition["name"], "The model will be tried again.")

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
        with self._noting:
            if model in self._config.latest.models.values():  # not swapped while the call was out
                self.why_gone[model] = said = str(failure)
                self._store.persist(conditions.report, time.time(), GONE + model, said, alarm=True)
        return MustWait("model", str(failure), None, gone_condition(role, model))

    def follow(self, old: Config, new: Config) -> None:
        with self._noting:
            for model in list(self.why_gone):
                if model not in new.models.values() or new.provider != old.provider:
                    del self.why_gone[model]
                    self._clear(GONE + model, f"Jobs no longer wait for {model}.")

    def _begin_outage(self, model: str, failure: CallFailed) -> None:
        gap = probe_gap(1, self._config.latest.retry.backoff_seconds, failure.retry_after)
        now = time.time()
        with self._noting:
            self.why_down[model] = _waiting_out([model], failure)
            message = _waiting_out(sorted(self.why_down), failure)
            self._store.persist(conditions.report, now, OUTAGE, message, alarm=False)
            self._outage_message = message
        self._wait_out(model, now, gap)

    def _resume_outages(self, message: str, since: float) -> None:
        """The waiting jobs name the models that are down. In format 1 they do not, so probe all."""
        models, awaited = self._config.latest.models, self._store.read(queue.awaited)
        named = {its for role, its in models.items() if outage_condition(role, its) in awaited}
        down = named or set(models.values())
        self.why_down, self._outage_message = dict.fromkeys(down, message), message
        for model in down:
            self._wait_out(model, since, first_gap=0)
        if not down:
            self._clear(OUTAGE, "The config names no model.")

    def _wait_out(self, model: str, since: float, first_gap: float) -> None:
        def wait_out() -> None:
            try:
                news = self._probe_until_answered(model, since, first_gap)
            except Exception as error:  # whatever keeps probes from going out, jobs must not hang
                news = f"Jobs no longer wait for the outage. {one_line(str(error))}"
            if not self._stopping.is_set():
                self._end_outage(model, news)

        threading.Thread(target=wait_out, name="outage", daemon=True).start()

    def _end_outage(self, model: str, news: str) -> None:
        with self._noting:
            self._probes[model].back_at = time.monotonic()
            if others := sorted(self.why_down.keys() - {model}):
                self._outage_message = said = _waiting_out(others, news)
                self._store.persist(conditions.report, time.time(), OUTAGE, said, alarm=False)
            else:
                self._clear(OUTAGE, news)
            del self.why_down[model]

    def _probe_until_answered(self, model: str, since: float, wait: float) -> str:
        began_at = time.monotonic() - max(0.0, time.time() - since)
        probes, alarmed = 1, False
        while True:
            # An edited config may have fixed it, so it gets a probe at once.
            config, probe_at = self._config.latest, time.monotonic() + wait
            while (now := time.monotonic()) < probe_at and self._config.latest is config:
                if self._stopping.wait(min(LOOK_SECONDS, probe_at - now)):
                    raise NotAdmitted
                if not alarmed and now - began_at >= config.engine.silence_seconds:
                    alarmed = True
                    self._raise_alarm()
            if model not in self._config.current().models.values():
                return f"No role uses {model} any more."
            try:
                failure = self._probe(model)
            except OverCap as over:
                if over.obstacle is not Obstacle.CALLS_IN_FLIGHT:
                    raise
                wait = max(wait, LOOK_SECONDS)
                continue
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
