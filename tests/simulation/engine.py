"""The real engine, on the simulation's clock, in a process that can be killed."""

import io
import math
import multiprocessing
import os
import threading
from contextlib import redirect_stderr, redirect_stdout

from csconsole import Workspace
from csconsole.cli.app import execute
from csconsole.engine.execution import watchdog
from csconsole.store.sqlite.wake_up import WakeUp
from tests.simulation.clock import Sleepers

# Each engine is a fork of a process that has imported these, which takes longer than a sequence.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "tests.simulation.preloaded"])


class EngineProcess:
    def __init__(self, config, clock, errors):
        """What it prints goes to the file `errors`."""
        self._orders, theirs = _FORKS.Pipe()
        self._process = _FORKS.Process(target=_serve, args=(config, clock, errors, theirs))
        self._process.start()
        self.pid = self._process.pid
        theirs.close()
        self._orders.recv()

    def order(self, *order):
        self._orders.send(order)

    def stop(self):
        self.order("stop")
        self._process.join()

    def kill(self):
        self._process.kill()
        self._process.join()
        self._process.close()
        self._orders.close()


def start_command(arguments, clock):
    """Any other command, in a process of its own."""
    process = _FORKS.Process(target=_execute, args=(arguments, clock))
    process.start()
    return process


def _execute(arguments, clock):
    clock.install()
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        execute(arguments)


def _serve(config, clock, errors, orders):
    os.dup2(os.open(errors, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    clock.install()
    sleepers, ended = Sleepers(clock), threading.Event()
    # Without these a skip would count as a freeze, and the dispatcher would look by the real clock.
    watchdog.LONGEST_TICK_SECONDS = math.inf
    WakeUp.wait = lambda self, seconds: ended.wait(0.05)
    hosting = Workspace(config).hosting
    engine = hosting.start(fire_schedules=False)
    orders.send("started")
    while True:
        match orders.recv():
            case "skip_to", skipped:
                sleepers.skip_to(skipped)
            case ("begin_stopping",):
                engine.begin_stopping()
            case ("stop",):
                ended.set()
                engine.stop(grace_seconds=0)
                os._exit(0)
