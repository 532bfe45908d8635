"""The template process: it loads the pipelines once, and forks a child for each run.

It has one thread, so that a fork is safe, and it runs no step, so that it is always there to kill
the children when the engine dies.
"""

import ctypes  # noqa: F401  Each child needs it, to die with its parent.
import gc
import os
import select
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from csconsole.engine.pipelines import code_files
from csconsole.engine.pipelines.registry import Pipelines
from csconsole.engine.runners.process import isolated_run, protocol
from csconsole.engine.runners.process.channel import Channel
from csconsole.engine.runners.process.template import NUMBER
from csconsole.errors import BadInput
from csconsole.system.process_tree import die_with_parent

LOOK_SECONDS = 0.5
LONGEST_NAME_BYTES = 2**16


class _Server:
    def __init__(self, control: socket.socket, engine_pid: int, load: protocol.Load) -> None:
        self._control = control
        self._pid = os.getpid()
        self._engine_pid = engine_pid
        self._config = load.settings.config
        self._pipelines: Pipelines | None = None
        self._children: dict[int, socket.socket] = {}  # by pid: where its exit code is awaited
        self._signals, self._wake_up = socket.socketpair()

    def pipelines(self) -> Pipelines:
        if self._pipelines is None:
            self._pipelines = Pipelines.load(self._config)
            self._pipelines.check_config(self._config)
            self._config.site("")  # It builds a validator, which would cost each child 10 ms.
        return self._pipelines

    def serve(self) -> None:
        self._wake_up.setblocking(False)
        signal.set_wakeup_fd(self._wake_up.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        poller = select.poll()
        for each in (self._control, self._signals):
            poller.register(each, select.POLLIN)
        try:
            # A process that the engine has forked can keep the socket open after it has died.
            while os.getppid() == self._engine_pid:
                ready = dict(poller.poll(LOOK_SECONDS * 1000))
                if self._signals.fileno() in ready:
                    self._signals.recv(4096)
                    self._reap()
                if self._control.fileno() in ready and not self._fork():
                    break
        finally:
            for pid in self._children:
                with suppress(OSError):
                    os.killpg(pid, signal.SIGKILL)
            for pid in self._children:  # So this process ends only when their acts have.
                os.waitpid(pid, 0)

    def _fork(self) -> bool:
        """False if the engine has gone."""
        name, descriptors, _, _ = socket.recv_fds(self._control, LONGEST_NAME_BYTES, 3)
        if not name:
            return False
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        status, channel, stacks = socket.socket(fileno=descriptors[0]), *descriptors[1:]
        if self._pipelines:
            with suppress(Exception):  # The child meets the same error, and reports it.
                self._pipelines.get(name.decode())  # A built-in one is imported on first use.
        gc.freeze()  # Otherwise the child's first collection would copy every page.
        if (pid := os.fork()) == 0:
            self._be_child(status, channel, stacks)
        with suppress(OSError):
            os.setpgid(pid, pid)
        self._children[pid] = status
        os.close(channel)
        os.close(stacks)
        _report(status, pid)
        return True

    def _be_child(self, status: socket.socket, channel: int, stacks: int) -> NoReturn:
        try:
            os.setpgid(0, 0)
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            own = (self._control, self._signals, self._wake_up, status, *self._children.values())
            for each in own:
                each.close()
            die_with_parent(self._pid)
            with suppress(OSError):  # Short of memory, Linux is to kill a run, not the engine.
                Path("/proc/self/oom_score_adj").write_bytes(b"1000")
            isolated_run.run(Channel(socket.socket(fileno=channel)), stacks, self.pipelines)
            os._exit(0)
        except BaseException:
            traceback.print_exc(limit=0)
        finally:
            os._exit(1)

    def _reap(self) -> None:
        """By pid, since a module of the user's may have started processes of its own."""
        for pid in list(self._children):
            ended, how = os.waitpid(pid, os.WNOHANG)
            if ended:
                with self._children.pop(pid) as status:
                    _report(status, os.waitstatus_to_exitcode(how))


def _report(status: socket.socket, number: int) -> None:
    with suppress(OSError):
        status.sendall(NUMBER.pack(number))


def _main(descriptor: int, engine_pid: int) -> None:
    os.set_inheritable(descriptor, False)
    control = socket.socket(fileno=descriptor)
    channel = Channel(control.dup())
    if (load := channel.receive()) is None:
        return
    load.settings.adopt(dict(os.environ))
    code_files.use_sources(load.sources)
    server = _Server(control, engine_pid, load)
    try:
        if load.before_fork:
            server.pipelines()
        answer = protocol.READY if threading.active_count() == 1 else protocol.HAS_THREADS
    except BadInput as error:
        answer = str(error)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # Otherwise each child would print again what a module has.
            stream.flush()
    channel.send(answer)
    channel.close()
    if answer == protocol.READY:
        server.serve()


if __name__ == "__main__":
    _main(*map(int, sys.argv[1:]))
    os._exit(0)  # A module may have started a thread that never ends.
