"""An isolated run, from inside its process."""

import faulthandler
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from queue import SimpleQueue
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from csconsole.config import Config
from csconsole.config.live import LiveConfig
from csconsole.engine.execution.journal import Acts, Journal, Limits, ModelCalls, Worker
from csconsole.engine.execution.run import Environment
from csconsole.engine.execution.watchdog import AwakeClock, Deadline, Watchdog
from csconsole.engine.pipelines.registry import Pipelines
from csconsole.engine.runners.process import protocol
from csconsole.engine.runners.process.channel import Channel
from csconsole.engine.runners.runner import outcome_of
from csconsole.engine.runners.thread import ThreadRunner
from csconsole.engine.supervision.last_stack import DUMP_AND_DIE

P = ParamSpec("P")
T = TypeVar("T")

TICK_SECONDS = 0.1


def run(channel: Channel, stacks: int, pipelines: Callable[[], Pipelines]) -> None:
    """`stacks` is the descriptor of the file that gets the stacks if this process dies."""
    faulthandler.enable(stacks)
    signal.signal(DUMP_AND_DIE, signal.SIG_DFL)
    faulthandler.register(DUMP_AND_DIE, stacks, chain=True)
    start: protocol.Start = channel.receive()
    engine = _Engine(channel, start.settings)
    watchdog = _ReportingWatchdog(channel)
    config = _EngineConfig(engine)
    environment = Environment(config, pipelines(), watchdog, **start.environment)
    threading.Thread(target=engine.listen, name="engine", daemon=True).start()
    threading.Thread(target=watchdog.tick_for_ever, name="watchdog", daemon=True).start()
    outcome = outcome_of(ThreadRunner(environment), start.job, JournalProxy(engine))
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):  # A step may have closed or replaced it.
            stream.flush()
    channel.send(protocol.Ended(outcome))


class _Engine:
    """Calls from any number of threads, each of which waits for its own answer."""

    def __init__(self, channel: Channel, settings: protocol.Settings) -> None:
        self.channel = channel
        self.settings = settings
        self._numbers = count()
        self._waiting: dict[int, SimpleQueue[protocol.Answer]] = {}
        settings.adopt(dict(os.environ))

    def call(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        number = next(self._numbers)
        answers = self._waiting[number] = SimpleQueue()
        self.channel.send(protocol.Call(number, method, args, kwargs))
        answer = answers.get()
        if answer.error:
            raise answer.error
        return answer.value

    def listen(self) -> None:
        try:
            while (message := self.channel.receive()) is not None:
                if isinstance(message, protocol.Settings):
                    message.adopt(self.settings.variables)
                    self.settings = message
                else:
                    self._waiting.pop(message.number).put(message)
        finally:  # The engine has gone, and nothing that this run does could be stored.
            os.killpg(0, signal.SIGKILL)


class _Proxy:
    def __init__(self, engine: _Engine) -> None:
        self.engine = engine


def _in_the_engine(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[_Proxy, P], T]:
    """A method like this one of the interface, which the engine carries out."""

    def call(proxy: _Proxy, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return cast(T, proxy.engine.call(method.__qualname__, *args, **kwargs))

    return call


class _ModelCallsProxy(_Proxy):
    call = _in_the_engine(ModelCalls.call)
    lineup = _in_the_engine(ModelCalls.lineup)
    fits_caps = _in_the_engine(ModelCalls.fits_caps)
    open_gateway = _in_the_engine(ModelCalls.open_gateway)
    close_gateway = _in_the_engine(ModelCalls.close_gateway)


class _ActsProxy(_Proxy):
    ended = _in_the_engine(Acts.ended)
    seconds = _in_the_engine(Acts.seconds)
    other_machine = _in_the_engine(Acts.other_machine)
    next_undo = _in_the_engine(Acts.next_undo)


class _LimitsProxy(_Proxy):
    take = _in_the_engine(Limits.take)
    began = _in_the_engine(Limits.began)
    end = _in_the_engine(Limits.end)


class _WorkerProxy(_Proxy):
    is_stopping = _in_the_engine(Worker.is_stopping)

    def progress(self, path: str) -> None:
        """It waits for no answer."""
        self.engine.channel.send(protocol.Call(None, Worker.progress.__qualname__, (path,), {}))


class JournalProxy(_Proxy):
    def __init__(self, engine: _Engine) -> None:
        super().__init__(engine)
        self.models = _ModelCallsProxy(engine)
        self.acts = _ActsProxy(engine)
        self.limits = _LimitsProxy(engine)
        self.worker = _WorkerProxy(engine)

    steps = _in_the_engine(Journal.steps)
    result = _in_the_engine(Journal.result)
    turns = _in_the_engine(Journal.turns)
    memory = _in_the_engine(Journal.memory)
    find_job = _in_the_engine(Journal.find_job)
    quiet_waits = _in_the_engine(Journal.quiet_waits)
    keep_waits = _in_the_engine(Journal.keep_waits)
    admit = _in_the_engine(Journal.admit)
    save = _in_the_engine(Journal.save)
    mark_actions = _in_the_engine(Journal.mark_actions)
    log = _in_the_engine(Journal.log)


class _EngineConfig(LiveConfig):
    """The engine reads the files, since only it knows the last good config."""

    def __init__(self, engine: _Engine) -> None:
        super().__init__(engine.settings.config, follows_edits=False)
        self._engine = engine

    @property
    def latest(self) -> Config:
        return self._engine.settings.config

    def current(self) -> Config:
        self._engine.call(protocol.REFRESH_CONFIG)
        return self.latest


class _ReportingWatchdog(Watchdog):
    """Tells the engine of each deadline, for the case that this interpreter freezes."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(AwakeClock())
        self._channel = channel

    def arm(self, deadline: Deadline) -> None:
        replace_thread = deadline.replace_thread

        def report_and_replace() -> None:
            self._channel.send(protocol.Disarmed(id(deadline), timed_out=True))
            replace_thread()

        deadline.replace_thread = report_and_replace
        about = deadline.path, float(deadline.seconds), deadline.step, deadline.optional
        threads = deadline.thread, threading.get_native_id()
        self._channel.send(protocol.Armed(id(deadline), *about, *threads))
        super().arm(deadline)

    def disarm(self, deadline: Deadline) -> bool:
        in_time = super().disarm(deadline)
        if in_time:
            self._channel.send(protocol.Disarmed(id(deadline), timed_out=False))
        return in_time

    def tick_for_ever(self) -> None:
        while True:
            time.sleep(TICK_SECONDS)
            self._channel.send(protocol.Alive())
            with suppress(RuntimeError):  # No thread could be started. The next tick tries again.
                self.tick()
