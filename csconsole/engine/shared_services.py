"""The services of which a database has one set: in its only engine, or on one of its machines."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from csconsole.config import Config
from csconsole.engine.runtime import Runtime
from csconsole.engine.services import retirements
from csconsole.engine.services.alerts import AlertSender
from csconsole.engine.services.dispatcher import Dispatcher
from csconsole.engine.services.housekeeping import Housekeeping
from csconsole.engine.services.pinger import Pinger
from csconsole.engine.services.service import Monitored, Service, Waiter
from csconsole.llm.providers.connections import Providers

if TYPE_CHECKING:
    from csconsole.engine.services.scheduler import Scheduler

LOOK_SECONDS = 1.0


class SharedServices:
    def __init__(
        self,
        runtime: Runtime,
        providers: Providers,
        *,
        fire_schedules: bool,
        shown_pid: int,
        is_responsive: Callable[[], bool],
        on_work: Callable[[], None],
        are_ours: Callable[[], bool],
    ) -> None:
        """`on_work` is called when a job may be ready. No service acts unless `are_ours`."""
        self.services: list[Service] = []
        self.monitored: list[Monitored] = []
        self.alerts = AlertSender(runtime, fire_schedules, shown_pid)
        self.scheduler: Scheduler | None = None
        self._runtime = runtime
        self.are_ours = are_ours
        self._dispatcher = Dispatcher(runtime, on_work)
        self._housekeeping = Housekeeping(runtime)
        self._followed: tuple[Config, int] | None = None
        if fire_schedules:
            from csconsole.engine.services import scheduler

            self.scheduler = scheduler.Scheduler(runtime)
            self.monitored.append(self.scheduler)
        self.add("dispatcher", self._dispatcher, self._dispatcher.tick)
        self.add("housekeeping", LOOK_SECONDS, self._housekeeping.tick)
        self.add("alerts", LOOK_SECONDS, self.alerts.tick)
        self.add("ping", LOOK_SECONDS, Pinger(runtime, is_responsive).tick)
        # This one may have to wait for minutes on a silent provider.
        task = retirements.Retirements(runtime, providers).tick
        self.add("retirements", retirements.TICK_SECONDS, task, is_monitored=False)

    def add(
        self, name: str, every: float | Waiter, task: Callable[[], None], is_monitored: bool = True
    ) -> None:
        self.services.append(Service(name, every, partial(self._if_ours, task)))
        if is_monitored:
            self.monitored.append(self.services[-1])

    def start(self) -> None:
        self._housekeeping.expire_leases()
        self._follow(self._runtime.config.latest)
        for service in self.services:
            service.start()

    def follow_config(self, config: Config) -> None:
        """The timers are also set afresh when the clock has jumped."""
        if self._followed:
            followed, jumps = self._followed
            if config is not followed or jumps != self._dispatcher.clock_jumps:
                self._follow(config)

    def stop(self) -> None:
        for service in self.services:
            service.stop()
        give_up_at = time.monotonic() + 1
        for service in self.services:
            service.join(give_up_at)
        if self.scheduler:  # This waits for its thread, which may be waiting for the database.
            stopping = threading.Thread(target=self.scheduler.stop, daemon=True)
            stopping.start()
            stopping.join(max(0.0, give_up_at - time.monotonic()))

    def _follow(self, config: Config) -> None:
        self._followed = config, self._dispatcher.clock_jumps
        if self.scheduler:
            self.scheduler.follow(config)

    def _if_ours(self, task: Callable[[], None]) -> None:
        if self.are_ours():
            task()
