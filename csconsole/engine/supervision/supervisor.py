"""Starts the engine again when it dies or freezes.

This process lives as long as the engine does, so it imports little and opens neither the config
nor the database. The next engine records what happened to the last.
"""

import os
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from csconsole.engine.supervision.child import Child, spawn_engine
from csconsole.engine.supervision.last_stack import DUMP_AND_DIE
from csconsole.engine.supervision.link import Death, Exit, Launch, Limits
from csconsole.system.process_tree import busiest_thread, kill_descendants
from csconsole.values.backoff import backoff

FIRST_WAIT_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 30.0
# An engine that has lived this long was in no loop of crashes.
STEADY_SECONDS = 60.0
# A few heartbeats may be late on a busy machine.
PATIENCE_SECONDS = 5.0
DUMP_SECONDS = 0.5
# A console draws nothing until its engine is ready, so it cannot wait for ever.
MOST_DEATHS_BEFORE_A_CONSOLE = 3


class Supervisor:
    """Call `run` on a thread that lives until it returns, since the engine dies with that thread.

    `stop` and `kill` may be called from any thread, or from a signal handler.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        on_ready: Callable[[str], None],
        under_console: bool = False,
    ) -> None:
        self.is_stopping = False
        self._arguments, self._environment = arguments, environment
        self._on_ready = on_ready
        self._under_console = under_console
        self._child: Child | None = None
        self._limits = Limits()
        self._silent_seconds = 0.0
        self._has_loaded = False
        self._was_ready = False
        self._logged: int | None = None
        self._woken: SimpleQueue[None] = SimpleQueue()  # An Event is not safe in a signal handler.

    def run(self, first: Child | None = None) -> Exit:
        self._child, deaths = first or self._spawn(), 0
        while True:
            began = time.monotonic()
            ending = self._watch(self._child)
            self._child.close()
            if isinstance(ending, Exit):
                return ending
            if ending and not (self._has_loaded or self.is_stopping):
                advice = "Look at what the pipelines do when they are imported: `csconsole check`."
                return Exit(2, f"The engine {ending.how} as it started.\n{advice}", False)
            if not ending or time.monotonic() - began > STEADY_SECONDS:
                deaths = 0
            deaths += ending is not None
            is_awaited = self._under_console and not self._was_ready
            if ending and is_awaited and deaths >= MOST_DEATHS_BEFORE_A_CONSOLE:
                advice = "`csconsole --daemon` shows its error."
                return Exit(1, f"The engine {ending.how} as it started.\n{advice}", False)
            while not (child := self._restart(deaths, ending)):
                if self.is_stopping:
                    return Exit(0)
                deaths += 1
            self._child = child

    def stop(self) -> None:
        """Let the steps in flight finish, and start no engine again."""
        self.is_stopping, self._silent_seconds = True, 0.0
        self._woken.put(None)
        if child := self._child:
            child.send_signal(signal.SIGTERM)
            child.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        self.stop()
        if child := self._child:
            child.send_signal(signal.SIGKILL)

    @property
    def grace_seconds(self) -> float:
        return self._limits.grace_seconds

    def is_in_control(self) -> bool:
        """False if the engine is frozen and stays so, which leaves it to an outside watcher."""
        return self._silent_seconds < self._limits.freeze_seconds + PATIENCE_SECONDS

    def _restart(self, deaths: int, death: Death | None) -> Child | None:
        if deaths:
            with suppress(Empty):
                wait = backoff(deaths, FIRST_WAIT_SECONDS, longest=LONGEST_WAIT_SECONDS)
                self._woken.get(timeout=wait)
        if not self.is_stopping:
            with suppress(OSError):  # Memory may still be short, or an upgrade under way.
                return self._spawn(is_restart=True, death=death)
        return None

    def _spawn(self, is_restart: bool = False, death: Death | None = None) -> Child:
        urls = self._limits.alert_urls
        launch = Launch(os.getpid(), -1, self._under_console, is_restart, death, self._logged, urls)
        return spawn_engine(self._arguments, self._environment, launch)

    def _watch(self, child: Child) -> Exit | Death | None:
        """Returns when it has ended. None means that it asked to be replaced."""
        if self.is_stopping:  # The signal came while this one was being started.
            self.stop()
        self._limits, self._silent_seconds = Limits(alert_urls=self._limits.alert_urls), 0.0
        said: Exit | None = None
        wants_replacement, froze, looked_at = False, None, time.monotonic()
        while child.exit_code is None:
            longest = 1.5 * self._limits.beat_seconds
            messages, now = child.listen(longest), time.monotonic()
            # Time for which this process was itself stopped or starved does not count.
            self._silent_seconds += min(now - looked_at, longest)
            looked_at = now
            for message in messages:
                self._silent_seconds = 0.0
                if "limits" in message:
                    self._limits = Limits(**message["limits"])
                elif "logged" in message:
                    self._logged = message["logged"]
                elif "loaded" in message:
                    self._has_loaded = True
                elif "ready" in message:
                    self._was_ready = True
                    self._on_ready(message["ready"])
                elif "exit" in message:
                    said = Exit(**message["exit"])
                else:
                    wants_replacement = True
            if not froze and child.exit_code is None and (limit := self._passed_limit()):
                froze = f"was frozen for {limit:g} s, and was killed"
                _kill_frozen(child)
        self._silent_seconds = 0.0
        if said or wants_replacement:
            return said
        return Death(child.pid, froze or _how_it_ended(child.exit_code))

    def _passed_limit(self) -> float | None:
        """A frozen engine cannot heed a stop, so a stop waits no longer than for its steps."""
        limits = [self._limits.freeze_seconds]
        if self.is_stopping:
            limits.append(max(self._limits.grace_seconds, PATIENCE_SECONDS))
        return next((limit for limit in limits if 0 < limit <= self._silent_seconds), None)


def _kill_frozen(child: Child) -> None:
    """The thread that keeps the others from running writes its stack first."""
    thread = busiest_thread(child.pid, DUMP_SECONDS)
    kill_descendants(child.pid)
    if thread:
        with suppress(OSError):
            os.kill(thread, DUMP_AND_DIE)  # Linux gives it to the thread that is named.
        time.sleep(DUMP_SECONDS)
    child.send_signal(signal.SIGKILL)


def _how_it_ended(exit_code: int) -> str:
    if exit_code >= 0:
        return f"exited with code {exit_code}"
    if exit_code == -signal.SIGKILL:
        return "was killed (SIGKILL), which is what Linux does when memory runs out"
    return f"was ended by signal {-exit_code} ({signal.strsignal(-exit_code)})"
