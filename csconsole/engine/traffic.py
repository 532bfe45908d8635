"""What the engine knows of the provider: outages, rate limits, and models that are gone."""

import threading
import time
from collections import defaultdict

from csconsole.config import Config
from csconsole.config.live import LiveConfig
from csconsole.engine.retry import LONGEST_WAIT_SECONDS
from csconsole.llm.caps import Obstacle, OverCap
from csconsole.llm.cashier import Cashier
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Request
from csconsole.llm.pacing import Pace, Streak
from csconsole.store import conditions, pauses
from csconsole.store.conditions import GONE, OUTAGE
from csconsole.store.database import Store
from csconsole.store.leases import NotAdmitted
from csconsole.store.ledger import Charge
from csconsole.store.sql import Sql
from csconsole.text import duration, one_line

SHORTEST_PROBE_GAP_SECONDS = 0.05
LONGEST_PROBE_GAP_SECONDS = 300.0
LOOK_SECONDS = 0.5  # how often an outage looks at the config and at its own length


def gone_condition(role: str, model: str) -> str:
    """What a job waits for. It names the role, as another role may keep the model after a swap."""
    return f"{GONE}{model} as {role}"


def probe_gap(probes: int, first: float, asked: float | None) -> float:
    """Seconds to wait after this many probes have gone unanswered."""
    doubled = max(first, SHORTEST_PROBE_GAP_SECONDS) * 2.0 ** min(probes - 1, 60)
    return max(min(doubled, LONGEST_PROBE_GAP_SECONDS), min(asked or 0, LONGEST_WAIT_SECONDS))


class Traffic:
    def __init__(
        self,
        store: Store,
        config: LiveConfig,
        cashier: Cashier,
        process_id: int,
        stopping: threading.Event,
    ) -> None:
        self.outage: str | None = None
        self.why_gone: dict[str, str] = {}  # by model
        self.paces: dict[str, Pace] = defaultdict(Pace)
        self.rate_limited: dict[tuple[int, str], tuple[Streak, str]] = {}  # by job and step
        self.pacing = threading.Lock()
        self._store = store
        self._config = config
        self._cashier = cashier
        self._process_id = process_id
        self._stopping = stopping
        self._probing = threading.Lock()
        self._noting = threading.Lock()
        self._answered: dict[str, float] = {}  # by role: when its last answered probe began
        self._back_at = 0.0

    @property
    def gone(self) -> set[str]:
        """The `gone_condition`s that hold under the config in force."""
        return {
            gone_condition(role, model)
            for role, model in self._config.latest.models.items()
            if model in self.why_gone
        }

    def pick_up(self) -> None:
        """An outage outlives a restart. Whether a model is gone costs nothing to learn again."""
        for condition in self._store.read(conditions.current):
            if condition["name"] == OUTAGE:
                role = next(iter(self._config.latest.models), "")
                self._begin_outage(role, condition["message"], condition["since"], first_gap=0)
            elif condition["name"].startswith(GONE):
                self._clear(condition["name"], "The model will be tried again.")

    def is_answering(self, role: str, since: float) -> bool:
        """A call that began at `since` has failed. Was it the request, or the provider?

        One tiny call tells. Whatever else stops that call is raised, since it stops the job too.
        """
        failed_at = time.monotonic()
        with self._probing:
            if self.outage or self._back_at > since:
                return False
            if self._answered.get(role, 0) > failed_at:
                return True
            started_at = time.monotonic()
            if failure := self._probe(role):
                gap = probe_gap(1, self._config.latest.retry.backoff_seconds, failure.retry_after)
                message = f"Jobs wait out an outage, and will go on by themselves. {failure}"
                self._begin_outage(role, message, time.time(), gap)
                return False
            self._answered[role] = started_at
            return True

    def note_account_failure(self, failure: CallFailed) -> None:
        self._store.persist(pauses.add, time.time(), None, "account", str(failure))

    def note_gone(self, model: str, failure: CallFailed) -> None:
        with self._noting:
            if model in self._config.latest.models.values():  # not swapped while the call was out
                self.why_gone[model] = said = str(failure)
                self._store.persist(conditions.report, time.time(), GONE + model, said, alarm=True)

    def follow(self, old: Config, new: Config) -> None:
        with self._noting:
            for model in list(self.why_gone):
                if model not in new.models.values() or new.provider != old.provider:
                    del self.why_gone[model]
                    self._clear(GONE + model, f"Jobs no longer wait for {model}.")

    def _begin_outage(self, role: str, message: str, since: float, first_gap: float) -> None:
        self.outage = message
        self._store.persist(conditions.report, since, OUTAGE, message, alarm=False)

        def wait_out() -> None:
            try:
                news = self._probe_until_answered(role, message, since, first_gap)
            except Exception as error:  # whatever keeps probes from going out, jobs must not hang
                news = f"Jobs no longer wait for the outage. {one_line(str(error))}"
            with self._probing:
                if not self._stopping.is_set():
                    self._clear(OUTAGE, news)
                    self.outage, self._back_at = None, time.monotonic()

        threading.Thread(target=wait_out, name="outage", daemon=True).start()

    def _probe_until_answered(self, role: str, message: str, since: float, wait: float) -> str:
        began_at = time.monotonic() - max(0.0, time.time() - since)
        probes, alarmed = 1, False
        while True:
            # An edited config may be the cure, so it gets a probe at once.
            config, probe_at = self._config.latest, time.monotonic() + wait
            while (now := time.monotonic()) < probe_at and self._config.latest is config:
                if self._stopping.wait(min(LOOK_SECONDS, probe_at - now)):
                    raise NotAdmitted
                if not alarmed and now - began_at >= config.engine.silence_seconds:
                    alarmed = True
                    self._store.persist(conditions.report, time.time(), OUTAGE, message, alarm=True)
            try:
                failure = self._probe(role)
            except OverCap as over:
                if over.obstacle is not Obstacle.CALLS_IN_FLIGHT:
                    raise
                wait = max(wait, LOOK_SECONDS)
                continue
            if failure is None:
                return f"The provider is back after {duration(time.monotonic() - began_at)}."
            probes += 1
            wait = probe_gap(probes, config.retry.backoff_seconds, failure.retry_after)

    def _probe(self, role: str) -> CallFailed | None:
        """The failure, if the provider seems down. Even a refusal of the probe is an answer."""
        config = self._config.current()
        if role not in config.models:
            return None

        def admit(sql: Sql) -> None:
            if self._stopping.is_set():
                raise NotAdmitted

        request = Request(config.models[role], [{"role": "user", "content": "ping"}], max_tokens=1)
        try:
            self._cashier.buy(config, request, Charge("probe", role, self._process_id), admit=admit)
        except CallFailed as failure:
            if failure.cause in (Cause.TRANSIENT, Cause.RATE_LIMITED):
                return failure
            if failure.cause is not Cause.BAD_REQUEST:
                raise
        return None

    def _clear(self, name: str, message: str) -> None:
        self._store.persist(conditions.clear, time.time(), name, message)
