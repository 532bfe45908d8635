"""What the engine knows of the provider: outages, rate limits, and models that are gone."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass

from csconsole.config import Config
from csconsole.config.live import LiveConfig
from csconsole.engine.retry import LONGEST_WAIT_SECONDS
from csconsole.errors import BadInput
from csconsole.llm.caps import OverCap
from csconsole.llm.cashier import Cashier
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Request
from csconsole.llm.pacing import Pace
from csconsole.store import conditions, pauses
from csconsole.store.database import Store
from csconsole.store.leases import NotAdmitted
from csconsole.store.ledger import Charge
from csconsole.store.sql import Sql
from csconsole.text import duration

OUTAGE = "outage"
GONE = "model:"
SHORTEST_PROBE_GAP_SECONDS = 0.05
LONGEST_PROBE_GAP_SECONDS = 300.0


@dataclass
class RateLimited:
    """A step's last 429."""

    failure: CallFailed | None  # None once it has been weighed
    answers_before: int  # the model's count of answers at the 429 before this one
    answers: int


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
        self.gone: dict[str, str] = {}
        self.paces: dict[str, Pace] = defaultdict(Pace)
        self.rate_limited: dict[tuple[int, str], RateLimited] = {}
        self.pacing = threading.Lock()
        self._store = store
        self._config = config
        self._cashier = cashier
        self._process_id = process_id
        self._stopping = stopping
        self._probing = threading.Lock()
        self._answered: dict[str, float] = {}  # by role: when its last answered probe began

    def pick_up(self) -> None:
        """An outage outlives a restart. Whether a model is gone costs nothing to learn again."""
        for condition in self._store.read(conditions.current):
            if condition["name"] == OUTAGE:
                role = next(iter(self._config.latest.models), "")
                self._begin_outage(role, condition["message"], condition["since"], first_gap=0)
            elif condition["name"].startswith(GONE):
                self._clear(condition["name"], "The model will be tried again.")

    def is_answering(self, role: str) -> bool:
        """After a transient failure: was it the request, or the provider? One tiny call tells."""
        failed_at = time.monotonic()
        with self._probing:
            if self.outage:
                return False
            if self._answered.get(role, 0) > failed_at:
                return True
            started_at = time.monotonic()
            if failure := self._probe(role):
                gap = max(self._config.latest.retry.backoff_seconds, _asked_wait(failure))
                self._begin_outage(role, f"The provider is down: {failure}", time.time(), gap)
                return False
            self._answered[role] = started_at
            return True

    def note_account_failure(self, failure: CallFailed) -> None:
        self._store.persist(pauses.add, time.time(), None, "account", str(failure))

    def note_gone(self, model: str, failure: CallFailed) -> None:
        self.gone[model] = str(failure)
        self._store.persist(conditions.report, time.time(), GONE + model, str(failure), alarm=True)

    def follow(self, old: Config, new: Config) -> None:
        for model in list(self.gone):
            if model not in new.models.values() or new.provider != old.provider:
                del self.gone[model]
                self._clear(GONE + model, f"Jobs no longer wait for {model}.")

    def _begin_outage(self, role: str, message: str, since: float, first_gap: float) -> None:
        self.outage = message
        self._store.persist(conditions.report, since, OUTAGE, message, alarm=False)
        threading.Thread(
            target=self._wait_out,
            args=(role, message, since, first_gap),
            name="outage",
            daemon=True,
        ).start()

    def _wait_out(self, role: str, message: str, since: float, wait: float) -> None:
        gap = self._config.latest.retry.backoff_seconds
        alarm_at = time.monotonic() - max(0.0, time.time() - since)
        alarm_at += self._config.latest.engine.silence_seconds
        while True:
            # An edited config may be the cure, so it gets a probe at once.
            config, probe_at = self._config.latest, time.monotonic() + wait
            while time.monotonic() < probe_at and self._config.latest is config:
                if self._stopping.wait(min(0.5, probe_at - time.monotonic())):
                    return
            failure = self._probe(role)
            if self._stopping.is_set():
                return
            if failure is None:
                break
            if time.monotonic() > alarm_at:
                self._store.persist(conditions.report, time.time(), OUTAGE, message, alarm=True)
            gap = min(max(gap * 2, SHORTEST_PROBE_GAP_SECONDS), LONGEST_PROBE_GAP_SECONDS)
            wait = max(gap, _asked_wait(failure))
        with self._probing:
            self._clear(OUTAGE, f"The provider is back after {duration(time.time() - since)}.")
            self.outage = None

    def _probe(self, role: str) -> CallFailed | None:
        """The failure, if the provider seems down. Any other trouble is for real calls to meet."""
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
            return failure if failure.cause in (Cause.TRANSIENT, Cause.RATE_LIMITED) else None
        except (OverCap, BadInput, NotAdmitted):
            pass
        return None

    def _clear(self, name: str, message: str) -> None:
        self._store.persist(conditions.clear, time.time(), name, message)


def _asked_wait(failure: CallFailed) -> float:
    return min(failure.retry_after or 0, LONGEST_WAIT_SECONDS)
