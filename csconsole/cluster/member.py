"""This engine's part in a cluster. Everything that talks to Temporal runs on one event loop."""

import asyncio
import threading
import time
import uuid
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError

from csconsole.cluster import deaths, notices, workflows
from csconsole.cluster.delivered_runs import DeliveredRuns
from csconsole.cluster.delivery import Assignment, Delivery
from csconsole.cluster.temporal import Temporal, words_of
from csconsole.cluster.workflows import Task
from csconsole.engine.plugins import NewSharedServices
from csconsole.engine.runtime import Runtime
from csconsole.engine.shared_services import SharedServices
from csconsole.engine.supervision.link import Death
from csconsole.engine.takeover import join_cluster
from csconsole.store import cluster, conditions, draining, events
from csconsole.store.cluster import Machine
from csconsole.store.conditions import ACCOUNT, GONE, OUTAGE
from csconsole.store.sql import Sql, Unavailable
from csconsole.values.records import Lease
from csconsole.watch.alarm_kinds import TEMPORAL

BEAT_SECONDS = 0.25
KEEP_SECONDS = 1.0
LEAVE_SECONDS = 3.0
# Beyond a lease, the services need this long at most to find a machine.
HANDOVER_SECONDS = 10.0
NO_SERVICES = (
    "Temporal has given no machine the services, so no job is handed out. If a copy of this "
    "database runs there too, give the copy another cluster.namespace."
)


class Member:
    def __init__(
        self, runtime: Runtime, new_shared_services: NewSharedServices, death: Death | None
    ) -> None:
        runtime.store.write(
            join_cluster, time.time(), runtime.config.latest, runtime.process_id, death
        )
        self.workers = DeliveredRuns(runtime)
        self.shared: SharedServices | None = None  # while this machine has them
        self._runtime, self._new_shared_services = runtime, new_shared_services
        if runtime.batches:
            runtime.batches.are_ours = lambda: self.shared is not None and self.shared.are_ours()
        self._cluster_id = runtime.store.write(cluster.identity)
        self._temporal: Temporal | None = None
        self._trouble: str | None = None  # with Temporal
        self._trouble_since: float | None = None
        self._services_seen_at = time.monotonic()
        self._misses_services = False
        self._services_run: str | None = None  # the workflow run for which this machine has them
        self._is_serving = False
        self._is_leaving = False
        self._given_up: SharedServices | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run_loop, name="temporal", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def leave(self) -> None:
        """It tells Temporal, so that the services move at once."""
        self._is_leaving = True
        self._thread.join(LEAVE_SECONDS)

    def heartbeat(self) -> dict[str, Any]:
        runtime = self._runtime
        breaker, config = runtime.client.breaker, runtime.config.latest
        troubles = {
            OUTAGE: breaker.why_down,
            GONE: breaker.why_gone,
            ACCOUNT: breaker.why_refused,
            TEMPORAL: self._trouble,
        }
        return {
            "workers": runtime.workers,
            "code": runtime.pipelines.version(config),
            "is_serving": self._is_serving and not self._trouble,
            "has_services": self.shared is not None,
            "troubles": [name for name, found in troubles.items() if found],
            "waits": sorted(breaker.down | breaker.gone),
            "holds": runtime.client.limiter.holds(),
        }

    def has_work(self, sql: Sql, held_by: set[str]) -> bool:
        runtime, config = self._runtime, self._runtime.config.latest
        if not (own := cluster.one(sql, runtime.process_id)):
            return True  # It was taken for dead, and is about to join again.
        if draining.queues_have_work(sql, config, own.queues, held_by):
            return True
        has_batches = runtime.batches is not None and runtime.batches.has_work(sql)
        return has_batches and not draining.batches_are_others(sql, config, own.queues)

    def tick(self) -> None:
        runtime, store = self._runtime, self._runtime.store
        if self.shared or self._trouble or store.trouble:
            self._services_seen_at = time.monotonic()
            self._misses_services = False
        if not store.trouble:
            self._given_up = None
        elif self._given_up:  # No machine may be able to take them, so this one sends the alert.
            self._given_up.alerts.watch_storage()
        with suppress(Unavailable):
            store.peek(self.workers.isolation.refresh, after_a_death=False)
            others = [each for each in store.peek(cluster.living) if each.id != runtime.process_id]
            runtime.code_elsewhere = {each.code for each in others if each.code}
            runtime.client.limiter.obey(hold for each in others for hold in each.holds)
            if self._trouble:
                store.write(self._report_trouble, self._trouble)
            self._look_for_services(others)

    def _look_for_services(self, others: list[Machine]) -> None:
        """The services report all else that is wrong, but cannot report their own absence."""
        runtime, now = self._runtime, time.monotonic()
        if any(each.has_services for each in others):
            self._services_seen_at = now
        lease_seconds = runtime.config.latest.engine.lease_seconds
        self._misses_services = not self.shared and all(
            deaths.is_overdue(each, lease_seconds) for each in others if each.has_services
        )
        patience = lease_seconds + HANDOVER_SECONDS
        if now - self._services_seen_at > patience:
            runtime.store.write(conditions.report, time.time(), TEMPORAL, NO_SERVICES, alarm=True)

    def _report_trouble(self, sql: Sql, trouble: str) -> None:
        config, now = self._runtime.config.latest, time.time()
        assert config.cluster
        # Temporal is restarted now and then, so only a longer trouble is an alarm.
        lasted = time.monotonic() - (self._trouble_since or time.monotonic())
        alarm = lasted > config.engine.lease_seconds
        message = f"Temporal at {config.cluster.temporal} cannot be used: {trouble}"
        conditions.report(sql, now, TEMPORAL, message, alarm=alarm)

    def _run_loop(self) -> None:
        self._loop.run_until_complete(self._stay_connected())
        self._loop.close()

    async def _stay_connected(self) -> None:
        while not self._is_leaving:
            try:
                await self._serve()
            except Exception as error:
                self._note_trouble(error)
                await self._pause(KEEP_SECONDS)
            self._is_serving = False

    async def _serve(self) -> None:
        runtime = self._runtime
        identity = str(runtime.machine)
        temporal = await Temporal.connect(runtime.config.latest, self._cluster_id, identity)
        self._temporal = temporal
        async with (
            temporal.own_worker(runtime.process_id, [self._run_job, self._be_present]),
            temporal.shared_worker(self._run_services),
        ):
            replacing = asyncio.create_task(self._replace_lost_services(temporal))
            try:
                while not self._is_leaving:
                    await self._keep_services(temporal)
                    await self._pause(KEEP_SECONDS)
            finally:
                replacing.cancel()

    async def _keep_services(self, temporal: Temporal) -> None:
        held = self._services_run
        try:
            current = await temporal.keep_services()
        except Exception as error:
            self._note_trouble(error)
            return
        self._is_serving, self._trouble, self._trouble_since = True, None, None
        if held == self._services_run != current:
            self._services_run = None

    async def _replace_lost_services(self, temporal: Temporal) -> None:
        """As with any death, the database and Temporal must agree that their machine is silent."""
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            if not self._misses_services or self._runtime.store.trouble:
                continue
            with suppress(Exception):  # `_keep_services` reports it.
                run = await temporal.keep_services()
                if await temporal.services_answer():
                    await asyncio.sleep(temporal.heartbeat_seconds)
                elif self._misses_services and not self.shared:
                    await temporal.restart_services(run)
            await asyncio.sleep(KEEP_SECONDS)

    def _note_trouble(self, error: BaseException) -> None:
        self._trouble = words_of(error)
        self._trouble_since = self._trouble_since or time.monotonic()

    async def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self._is_leaving and time.monotonic() < until:
            await asyncio.sleep(0.1)

    @activity.defn(name=workflows.RUN)
    async def _run_job(self, task: Task) -> None:
        """The run goes on if Temporal cancels this, since only the database can end a lease."""
        ended = self.workers.start(Lease(task.job_id, task.fence), task.is_isolated)
        waiting = asyncio.wrap_future(ended)
        while not (await asyncio.wait([waiting], timeout=task.heartbeat_seconds / 4))[0]:
            activity.heartbeat()

    @activity.defn(name=workflows.PRESENCE)
    async def _be_present(self, task: Task) -> None:
        """A machine that cannot reach the database is as good as dead."""
        give_up_at = time.monotonic() + task.heartbeat_seconds
        while self._runtime.store.trouble:
            if time.monotonic() > give_up_at:
                raise ApplicationError("This machine cannot reach the database.")
            await asyncio.sleep(BEAT_SECONDS)

    @activity.defn(name=workflows.SERVICES)
    async def _run_services(self) -> None:
        """It never succeeds, so Temporal delivers it again, to whichever machine asks first."""
        runtime = self._runtime
        if not (self.shared or runtime.stopping.is_set() or runtime.store.trouble):
            # An error's text would be stored by Temporal.
            with suppress(Exception):
                assert self._temporal
                async with self._temporal.services_worker(self._be_present):
                    await self._hold_services(self._temporal, activity.info().workflow_run_id)
        raise ApplicationError("The services move to another machine.")

    async def _hold_services(self, temporal: Temporal, run: str | None) -> None:
        runtime, token = self._runtime, uuid.uuid4().hex
        is_over = threading.Event()

        def are_ours() -> bool:
            if not (is_over.is_set() or runtime.store.peek(cluster.services_token) == token):
                is_over.set()
            return not is_over.is_set()

        delivery = Delivery(runtime, partial(self._send, temporal), lambda: not self._trouble)
        self._services_run = run
        self.shared = shared = self._new_shared_services(delivery.wake, are_ours)
        shared.add("delivery", delivery, delivery.tick)
        shared.add("machines", notices.LOOK_SECONDS, partial(notices.update, runtime))
        if batches := runtime.batches:
            # Nothing in a batch is unique, so each of its writes is fenced.
            batches.begin_afresh(runtime.store.fenced(partial(cluster.require_services, token)))
            shared.add("batches", notices.LOOK_SECONDS, batches.start)
        starting = _on_a_thread(partial(self._start_services, shared, token))
        watching = asyncio.create_task(deaths.watch_machines(runtime, temporal))
        try:
            well_at = time.monotonic()
            while self._services_run and not (is_over.is_set() or runtime.stopping.is_set()):
                await asyncio.sleep(BEAT_SECONDS)
                if starting.done() and starting.exception():
                    return
                if not runtime.store.trouble:
                    well_at = time.monotonic()
                elif time.monotonic() - well_at > temporal.heartbeat_seconds:
                    self._given_up = shared
                    return
        finally:
            is_over.set()
            watching.cancel()
            starting.add_done_callback(lambda _: _on_a_thread(shared.stop))
            self.shared = None

    def _start_services(self, shared: SharedServices, token: str) -> None:
        def take(sql: Sql) -> None:
            cluster.take_services(sql, token)
            message = f"The shared services run in {self._runtime.machine}."
            events.add(sql, time.time(), "services", message)

        self._runtime.store.write(take)
        shared.start()

    def _send(self, temporal: Temporal, assignment: Assignment) -> None:
        async def send() -> None:
            with suppress(Exception):
                await temporal.deliver(*vars(assignment).values())

        _submit(send(), self._loop)


def _on_a_thread(call: Callable[[], None]) -> asyncio.Future[None]:
    return asyncio.get_running_loop().run_in_executor(None, call)


def _submit(coroutine: Coroutine[Any, Any, None], loop: asyncio.AbstractEventLoop) -> None:
    try:
        asyncio.run_coroutine_threadsafe(coroutine, loop)
    except RuntimeError:  # This machine has left.
        coroutine.close()
