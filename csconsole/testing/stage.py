"""The engine's own runtime, with a script for a provider, no waiting, and a way to die."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from csconsole.config import Config
from csconsole.config.live import LiveConfig
from csconsole.engine.direct import run_to_the_end
from csconsole.engine.execution.run import EndRun
from csconsole.engine.pipelines.registry import Pipeline, Pipelines, imported_as
from csconsole.engine.runtime import Runtime
from csconsole.engine.services.service import Service
from csconsole.llm.client import Cashier, Providers
from csconsole.llm.messages import Reply, Request
from csconsole.store import processes
from csconsole.store.database import Store
from csconsole.store.jobs import rehearsals
from csconsole.store.ledger import Charge
from csconsole.store.sql import Sql
from csconsole.testing.script import Script

MODEL = "scripted"
WATCHDOG_SECONDS = 0.01


@dataclass(frozen=True)
class Moment:
    """Just before or just after a step's new state is on disk. With no path, the job's end."""

    path: str
    state: str
    stored: bool

    def __str__(self) -> str:
        if not self.path:
            return "after the function has ended, before the job's end is stored"
        if self.state == "acting":
            intent = "after" if self.stored else "before"
            return f'before the act of "{self.path}", {intent} its intent is stored'
        held = " as held" * (self.state == "held")
        if self.stored:
            return f'after "{self.path}" is stored{held}'
        return f'after "{self.path}" has run, before it is stored{held}'


@dataclass
class Stage:
    """What stays the same from one engine's life to the next."""

    config: Config
    pipelines: Pipelines
    script: Script
    crash_at: Moment | None = None
    moments: list[Moment] = field(default_factory=list)

    def play(self, store: Store, job_id: int) -> None:
        """Run a job until it ends or is held. After a crash a new engine takes over."""
        while self._one_life(store, job_id):
            self.crash_at = None
        if self.script.mistake:
            raise self.script.mistake

    def _one_life(self, store: Store, job_id: int) -> bool:
        """True if it ended in a crash."""
        owner = store.write(processes.register, time.time(), processes.ENGINE, 0, {})
        runtime = _Mortal(self, store, owner, job_id)
        watchdog = Service("watchdog", WATCHDOG_SECONDS, runtime.watchdog.tick)
        watchdog.start()
        try:
            with suppress(EndRun):
                run_to_the_end(runtime, job_id)
            crashed = runtime.stopping.is_set()
        finally:
            runtime.stopping.set()
            watchdog.stop()
        store.write(processes.retire, time.time(), owner, self.config.retry.max_attempts)
        return crashed and not self.script.mistake


def config_for(site: str, settings: dict[str, Any], max_attempts: int) -> Config:
    config = Config.model_validate(
        {
            "engine": {"timezone": "UTC", "settle_seconds": 0},
            "retry": {"max_attempts": max_attempts, "backoff_seconds": 0},
            "budget": {"job_tokens": 10**15},
            "prices": {MODEL: {"input": 0, "output": 0}},
            "sites": {site: {"settings": settings}},
        }
    ).model_copy(update={"models": _EveryRole()})
    config._path = Path.cwd() / "config.toml"
    return config


class Imported(Pipelines):
    """Any pipeline that has been imported can be a follow-up, with no config to name its module."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        super().__init__()
        self.add(fn)
        self._home = fn.__module__

    def get(self, name: str) -> Pipeline:
        if name not in self.names and (found := imported_as(name)):
            self.add(max(found, key=lambda fn: fn.__module__ == self._home))
        return super().get(name)


class _Mortal(Runtime):
    """Once it has reached the moment of its crash, it admits nothing and writes nothing."""

    def __init__(self, stage: Stage, store: Store, owner: int, job_id: int) -> None:
        config = _Unchanging(stage.config)
        super().__init__(store, config, stage.pipelines, Providers(), owner, direct=True)
        self.stopping = _Impatient()
        self.cashier = _ScriptedCashier(store, stage.script)
        self._stage = stage
        self._job_id = job_id
        self._reached = store.read(rehearsals.milestones, job_id)

    def persist(self, change: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        def watched(sql: Sql, now: float) -> tuple[Any, bool]:
            if self.stopping.is_set():
                raise EndRun(None)
            result = change(sql, now, *args, **kwargs)
            before, self._reached = self._reached, rehearsals.milestones(sql, self._job_id)
            for path, state in self._reached - before:
                if self._dies_at(Moment(path, state, stored=False)):
                    raise EndRun(None)  # which undoes the change
                if path and self._dies_at(Moment(path, state, stored=True)):
                    return result, True
            return result, False

        result, died = super().persist(watched)
        if died:
            raise EndRun(None)
        return result

    def _dies_at(self, moment: Moment) -> bool:
        self._stage.moments.append(moment)
        if moment == self._stage.crash_at:
            self.stopping.set()
        return self.stopping.is_set()


class _ScriptedCashier(Cashier):
    """A request does not name its step, so each call gets a provider that knows the charge."""

    def __init__(self, store: Store, script: Script) -> None:
        super().__init__(store, Providers())
        self._script = script

    def buy(self, config: Config, request: Request, charge: Charge, **hooks: Any) -> Reply:
        provider = SimpleNamespace(send=lambda sent, _: self._script.answer(charge, sent))
        providers = cast(Providers, SimpleNamespace(get=lambda _: provider))
        return Cashier(self._store, providers).buy(config, request, charge, **hooks)


class _Impatient(threading.Event):
    def wait(self, timeout: float | None = None) -> bool:
        return self.is_set()


class _Unchanging(LiveConfig):
    def current(self) -> Config:
        return self.latest


class _EveryRole(dict[str, str]):
    def __contains__(self, role: object) -> bool:
        return True

    def __missing__(self, role: str) -> str:
        return MODEL
