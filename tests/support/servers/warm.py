"""Starts the real command by a fork of a process that has already imported it and the SDK.

The imports are nearly all that a short-lived daemon costs. Each child is still a process of its
own, with its own locks, signals and exit status, and begins at the command's `main`.
"""

import gc
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from tests.support.checkout import ROOT
from tests.support.waiting import wait_for

ADDRESS = "TESTS_WARM_SOCKET"
IMPORTED = (
    "anthropic",
    "csconsole.cli.app",
    "csconsole.cli.daemon",
    "csconsole.cli.engine_process",
    "csconsole.engine.services.scheduler",
    "csconsole.workspace.engines.hosting",
)


@contextmanager
def warm_server():
    """The parent of the forks, for all of pytest's workers. It imports at the first request."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        os.environ[ADDRESS] = f"{folder}/socket"
        listener.bind(os.environ[ADDRESS])
        listener.listen()
        command = [sys.executable, "-m", __name__, str(listener.fileno())]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, cwd=ROOT, pass_fds=[listener.fileno()]
        ):
            listener.close()  # so that a request fails, and does not hang, if the server dies
            yield


def is_serving():
    return ADDRESS in os.environ


class Forked:
    """As much of `Popen` as the tests use."""

    def __init__(self, arguments, out, err, start_new_session=False):
        """`out` and `err` are files to append to. It gets the caller's environment and folder."""
        self.returncode = None
        self.pid = _ask(
            arguments=arguments,
            files=[str(out), str(err)],
            environment=dict(os.environ),
            folder=str(Path.cwd()),
            own_session=start_new_session,
        )

    def poll(self):
        if self.returncode is None:
            self.returncode = _ask(poll=self.pid)
        return self.returncode

    def wait(self, timeout=60):
        wait_for(lambda: self.poll() is not None, f"the end of pid {self.pid}", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:  # not yet reaped, so the pid is still its own
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _ask(**request):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ[ADDRESS])
        server.sendall(f"{json.dumps(request)}\n".encode())
        return json.loads(server.recv(64))


def _serve(listener):
    """Returns a request in each child. When its input ends, the parent ends those that are left."""
    statuses = {}
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        with listener.accept()[0] as caller, caller.makefile("rb") as lines:
            request = json.loads(lines.readline())
            if pid := request.get("poll"):
                if statuses[pid] is None and (ended := os.waitpid(pid, os.WNOHANG))[0]:
                    statuses[pid] = os.waitstatus_to_exitcode(ended[1])
                answer = statuses[pid]
            elif answer := _fork():
                statuses[answer] = None
            else:
                return request
            caller.sendall(json.dumps(answer).encode())
    for pid in (pid for pid, status in statuses.items() if status is None):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    os._exit(0)


def _fork():
    for name in IMPORTED:
        import_module(name)
    gc.freeze()  # or each child's first collection would copy every page
    return os.fork()


def _become(arguments, files, environment, folder, own_session):
    # Tests that run under nohup, or in the background, would pass on that these are ignored.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if own_session:
        os.setsid()
    for number, file in enumerate([os.devnull, *files]):
        opened = os.open(file, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY)
        os.dup2(opened, number)
        os.close(opened)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.argv = ["csconsole", *arguments]
    import_module("csconsole.cli").main()


if __name__ == "__main__":
    gc.disable()
    with socket.socket(fileno=int(sys.argv[1])) as listening:
        wanted = _serve(listening)
    _become(**wanted)
