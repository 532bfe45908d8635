"""Decides when a batch is sent, and when the provider is asked about one."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from csconsole.batches import booking
from csconsole.batches.booking import CHUNK
from csconsole.batches.collecting import Collector
from csconsole.batches.pending import PendingRequests, version_of
from csconsole.batches.sending import Sender
from csconsole.config import Config
from csconsole.engine.runtime import Runtime
from csconsole.llm.circuit_breaker import LONGEST_PROBE_GAP_SECONDS
from csconsole.llm.endpoints import endpoint_of
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.providers.provider import BatchApi, is_not_there
from csconsole.store import conditions, events
from csconsole.store.batches import backlogs, batches, missing, requests
from csconsole.store.batches.backlogs import Backlog, Clearance
from csconsole.store.database import Store
from csconsole.store.sql import Row, Sql
from csconsole.text import describe
from csconsole.values.backoff import backoff
from csconsole.values.states import BatchState
from csconsole.watch.alarm_kinds import BATCHES

# A backlog is sent when none of its jobs is at work. Slow jobs hold it back only until no request
# has come for a poll's length (and at least the lull), and a steady stream for the longest wait.
SHORTEST_LULL_SECONDS = 5.0
LONGEST_WAIT_SECONDS = 600.0


class BatchLoop:
    """Its times are monotonic."""

    def __init__(self, runtime: Runtime, store: Store) -> None:
        client, stopping = runtime.client, runtime.stopping
        self._store = store
        self.pending = PendingRequests(runtime.provider_for)
        self.sender = Sender(store, client, self.pending.bodies, stopping)
        self._collector = Collector(store, client, self.sender, stopping)
        self._runtime = runtime
        self._followed_at: dict[str, float] = {}  # by a batch's token
        self._waiting_since: dict[Backlog, float] = {}
        self._tried_at: dict[Backlog, float] = {}  # when none of its requests could be sent
        self._failures = Counter[str]()  # by provider: creations in a row that have failed
        self._retry_at: dict[str, float] = {}  # by provider
        self._refusing: set[str] = set()  # the providers whose batches our key cannot follow
        self._troubles: dict[tuple[str, str], tuple[float, str]] = {}  # since when, and what
        self._reported: tuple[str, bool] | None = None

    def tick(self) -> bool:
        """False if no request is pending and no batch is left."""
        store, config, has_more = self._store, self._runtime.config.latest, True
        try:
            for batch in store.peek(batches.unended):
                self._follow(config, batch)
            self._send_due(config)
            has_more = store.read(batches.any_unfinished)
            self._troubles.pop(("engine", ""), None)
        except Exception as error:  # Jobs wait for this thread, so it must outlive any error.
            self._note_trouble(("engine", ""), describe(error))
        if not has_more:
            self._troubles.clear()
        with suppress(Exception):
            self._report(config)
        return has_more

    def has_work(self, sql: Sql) -> bool:
        config = self._runtime.config.latest
        for batch in batches.unended(sql):
            if batch["state"] != BatchState.MISSING:
                if batch["provider"] not in self._refusing:
                    return True
            elif batch["token"] not in self._followed_at or missing.has_jobs_to_hold(
                sql, batch["id"]
            ):
                return True
        is_stale = any(self._is_stale(config, each) for each in backlogs.unpaused(sql))
        return is_stale or backlogs.any_may_go(sql)

    def _follow(self, config: Config, batch: Row) -> None:
        store, last = self._store, self._followed_at.get(batch["token"])
        if batch["state"] == BatchState.FILLING:
            # The last engine left it, or the operator has resolved it.
            self.sender.undo(batch["id"])
        elif batch["state"] == BatchState.GIVEN_UP:
            self._collector.give_up(batch)
        elif last is None or time.monotonic() - last >= _poll_seconds(config, batch["provider"]):
            with self._minding_failures(config, "follow", batch["provider"], batch["model"]):
                self._collector.follow(config, self.pending.api(config, batch["model"]), batch)
            self._tried_at.clear()
            for now in store.peek(batches.unended):
                if now["id"] == batch["id"] and now["state"] == BatchState.MISSING:
                    self._collector.hold(now)
            self._followed_at[batch["token"]] = time.monotonic()

    def _send_due(self, config: Config) -> None:
        store = self._store
        unsent, unpaused = store.read(backlogs.with_unsent), store.read(backlogs.unpaused)
        due: dict[Backlog, Clearance] = {}
        for backlog in unsent:
            if self._is_stale(config, backlog):
                while store.persist(self._drop_some, backlog, is_stale=True):
                    pass
            elif backlog in unpaused and (cleared := self._due(config, backlog)):
                due[backlog] = cleared
        for backlog in self._waiting_since.keys() - set(unsent):
            del self._waiting_since[backlog]
        # A provider has one unconfirmed batch at most, and it may turn out to hold these requests.
        closed = {name for name, at in self._retry_at.items() if at > time.monotonic()}
        closed |= {
            batch["provider"]
            for batch in store.peek(batches.unended)
            if batch["state"] == BatchState.UNCONFIRMED
        }
        wanted: dict[str, dict[Backlog, list[int]]] = defaultdict(dict)
        for backlog, cleared in due.items():
            for name in {"", *config.providers} - closed:
                if ids := store.read(backlogs.cleared_requests, backlog, cleared, name):
                    wanted[name][backlog] = ids
            self._tried_at[backlog] = time.monotonic()
        for name, its_own in wanted.items():
            self._send(config, name, its_own)

    def _due(self, config: Config, backlog: Backlog) -> Clearance | None:
        """Which of its jobs' requests are to be sent now, if any."""
        store, now, poll = self._store, time.monotonic(), _poll_seconds(config, "")
        if now - self._tried_at.get(backlog, -poll) < poll:
            return None
        if (
            now - self._waiting_since.setdefault(backlog, now) < LONGEST_WAIT_SECONDS
            and now - self.pending.last_at < max(poll, SHORTEST_LULL_SECONDS)
            and store.peek(backlogs.is_growing, backlog)
        ):
            return None
        cleared = store.read(backlogs.clearance, backlog)
        if cleared != store.peek(backlogs.stored_clearance, backlog):
            store.persist(backlogs.save, backlog, cleared)
        if store.peek(backlogs.has_cleared, backlog, cleared):
            del self._waiting_since[backlog]
            return cleared
        self._waiting_since[backlog] = now
        while not cleared.first_jobs and store.persist(self._drop_some, backlog, is_stale=False):
            pass
        return None

    def _send(self, config: Config, provider: str, wanted: dict[Backlog, list[int]]) -> None:
        store, ids = self._store, [each for some in wanted.values() for each in some]
        if not (first := store.peek(requests.unsent, ids[0])):
            return
        model, api = first["model"], None
        with self._minding_failures(config, "send", provider, model):
            try:
                api = self.pending.api(config, model)
                was_sent = self.sender.send(config, api, model, wanted)
            except CallFailed as failure:
                self._after_refusal(config, api, first, ids, failure)
            else:
                del self._failures[provider]
                for backlog in wanted if was_sent else ():
                    self._tried_at.pop(backlog, None)

    def _after_refusal(
        self,
        config: Config,
        api: BatchApi | None,
        first: Row,
        ids: list[int],
        failure: CallFailed,
    ) -> None:
        """Send at the full price if the server has no batches for us, or else try again later."""
        runtime, provider = self._runtime, first["provider"]
        is_denied = failure.cause is Cause.BAD_REQUEST or (
            failure.if_answering is not None
            and runtime.client.is_at_fault(booking.call_of(config, first), failure)
        )
        is_absent = is_not_there(failure) and failure.cause is not Cause.MODEL_GONE
        if api and (is_absent or is_denied):
            api.is_served = False
            table = endpoint_of(config, first["model"]).table
            said = f"[{table}] takes no batches ({failure.status}), so calls go at the full price."
            runtime.persist(events.add, "notice", said)
        elif failure.cause is not Cause.ACCOUNT or not config.providers:
            self._failures[provider] += 1
            tries, first_wait = self._failures[provider], config.retry.backoff_seconds
            wait = backoff(tries, first_wait, failure.retry_after, 0, LONGEST_PROBE_GAP_SECONDS)
            self._retry_at[provider] = time.monotonic() + wait
            raise failure
        else:  # One provider among several: its jobs wait for it, or go to their fallbacks.
            runtime.client.is_at_fault(booking.call_of(config, first), failure)
        for start in range(0, len(ids), CHUNK):
            self._store.persist(self._drop_ids, ids[start : start + CHUNK])

    @contextmanager
    def _minding_failures(
        self, config: Config, doing: str, provider: str, model: str
    ) -> Iterator[None]:
        try:
            yield
        except CallFailed as failure:
            if failure.cause is Cause.ACCOUNT and not failure.if_answering:
                self._runtime.client.is_at_fault(booking.call_about(config, model), failure)
                if doing == "follow":
                    self._refusing.add(provider)
            self._note_trouble((doing, provider), str(failure))
        else:
            self._troubles.pop((doing, provider), None)
            self._refusing.discard(provider)

    def _is_stale(self, config: Config, backlog: Backlog) -> bool:
        return all(
            backlog.version != version_of(config, code, backlog.pipeline, backlog.site)
            for code in (self._runtime.pipelines.version(config), *self._runtime.code_elsewhere)
        )

    def _drop_some(self, sql: Sql, backlog: Backlog, is_stale: bool) -> bool:
        query = backlogs.some_requests if is_stale else backlogs.unwanted_requests
        some = query(sql, backlog, CHUNK)
        requests.drop(sql, some)
        return bool(some)

    def _drop_ids(self, sql: Sql, ids: list[int]) -> None:
        requests.drop(sql, [row for each in ids if (row := requests.unsent(sql, each))])

    def _note_trouble(self, where: tuple[str, str], said: str) -> None:
        since, _ = self._troubles.get(where, (time.monotonic(), ""))
        self._troubles[where] = since, said

    def _report(self, config: Config) -> None:
        """A notice, which becomes an alarm if the trouble lasts."""
        since, said = min(self._troubles.values(), default=(time.monotonic(), ""))
        is_alarm = time.monotonic() - since >= config.engine.silence_seconds
        if (said, is_alarm) == self._reported:
            return
        if said:
            self._runtime.persist(conditions.report, BATCHES, said, alarm=is_alarm)
        else:
            self._runtime.persist(conditions.clear, BATCHES, "Batches go on.")
        self._reported = said, is_alarm


def _poll_seconds(config: Config, provider: str) -> float:
    return config.providers.get(provider, config.provider).batch_poll_seconds
