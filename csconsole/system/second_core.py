"""Computes a function in a helper process while it is much in demand, since Python uses one core.

Nothing depends on the helper. What it has no room for, or does not answer soon, is computed here.
"""

import os
import pickle
import select
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any, Generic, TypeVar

from csconsole.system.child_process import python_command
from csconsole.system.daemon_threads import start_call

T = TypeVar("T")

# The helper starts once the function takes this share of a core, and ends at under half of it.
BUSY_SHARE = 0.05
# Callers wait for it no longer than this in any second, since it gets only a core's idle time.
WAITING_SHARE = 0.05
GIVE_UP_SECONDS = 0.5  # One that is this far behind has no core to run on.
IDLE_SECONDS = 5
START_SECONDS = 10
RESTART_SECONDS = 10
# A result may be asked for inside a transaction, so a longer task is computed before that.
LONGEST_TASK = 50_000  # characters
# Each message lets other threads take Python's lock, which costs as much as a small task.
FULL_MESSAGE, MOST_TASKS = 5_000, 16  # characters, and tasks
LARGEST_MESSAGE = 2**18  # bytes
MOST_UNREAD = 8  # messages


class _Task:
    def __init__(self, texts: tuple[str, ...]) -> None:
        self.texts = texts
        self.size = sum(map(len, texts))
        self.sent_at = 0.0
        self.answer: Any = None


class _Allowance:
    """So many seconds in each second."""

    def __init__(self, seconds: float) -> None:
        self._seconds = self._left = seconds
        self._renewed_at = time.monotonic()

    def left_after(self, seconds: float) -> float:
        if (now := time.monotonic()) > self._renewed_at + 1:
            self._renewed_at, self._left = now, self._seconds
        self._left -= seconds
        return max(0, self._left)


class SecondCore(Generic[T]):
    """For a function of texts that has no side effects, and never returns None."""

    def __init__(self, function: Callable[..., T]) -> None:
        self._function = function
        self._computing = _Allowance(BUSY_SHARE)
        self._begin_alone()
        os.register_at_fork(after_in_child=self._begin_alone)  # It would read another's answers.

    def _begin_alone(self) -> None:
        self._link: _Link | None = None
        self._has_helper = threading.Lock()

    def start(self, *texts: str) -> Callable[[], T]:
        """Call what it returns for the result, as late as possible."""
        link, task = self._link, _Task(texts)
        if link and link.is_open and task.size <= LONGEST_TASK:
            for refused in link.add(task):
                self._result(refused)
            return partial(self._result, task, link)
        began = time.thread_time()
        result = self._result(task)
        if task.size <= LONGEST_TASK and not self._computing.left_after(time.thread_time() - began):
            self._start_helper(task)
        return lambda: result

    def _result(self, task: _Task, link: "_Link | None" = None) -> T:
        if link and task.answer is None:
            link.wait_for(task)
        if task.answer is None:
            task.answer = self._function(*task.texts)
        result: T = task.answer
        return result

    def _start_helper(self, solved: _Task) -> None:
        def keep() -> None:
            with suppress(Exception):  # Memory or files may be short, or the helper be unusable.
                self._keep_helper(solved)
            time.sleep(RESTART_SECONDS)
            self._has_helper.release()

        has_two = sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1
        if has_two and self._has_helper.acquire(blocking=False):
            try:
                start_call("second core", keep)
            except RuntimeError:  # There is no thread to be had.
                self._has_helper.release()

    def _keep_helper(self, solved: _Task) -> None:
        """An upgrade may have changed the code on disk, so it must first solve a task as we do."""
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        command, silent = python_command(__name__), subprocess.DEVNULL
        with closing(_Link(ours, self._function)) as link:
            with theirs:
                wire = theirs.fileno()
                helper = subprocess.Popen(command, stdin=wire, stdout=silent, stderr=silent)
            try:
                link.add(trial := _Task(solved.texts))
                link.wait_for(trial, START_SECONDS)
                if trial.answer == solved.answer:
                    self._link = link
                    helper.wait()
            finally:
                self._link = None
                helper.kill()
                helper.wait()


class _Link:
    """Messages go whole or not at all, and the socket's buffer bounds how many wait."""

    def __init__(self, wire: socket.socket, function: Callable[..., object]) -> None:
        wire.setblocking(False)
        self.is_open = True
        self._wire = wire
        self._function = function
        self._lock = threading.RLock()
        self._unsent: list[_Task] = []
        self._sent: deque[list[_Task]] = deque()
        self._waiting = _Allowance(WAITING_SHARE)
        self._buffer = memoryview(bytearray(LARGEST_MESSAGE))

    def add(self, task: _Task) -> list[_Task]:
        """Returns the tasks that there is no room for."""
        with self._lock:
            (unsent := self._unsent).append(task)
            if len(unsent) < MOST_TASKS and sum([each.size for each in unsent]) < FULL_MESSAGE:
                return []
            if len(self._sent) > MOST_UNREAD:
                self._receive()
            return self._send()

    def wait_for(self, task: _Task, seconds: float = 0) -> None:
        """With no `seconds`, for as long as WAITING_SHARE allows."""
        with self._lock:
            if self._unsent:
                self._send()
            while task.sent_at and task.answer is None and self._sent:
                if self._receive():
                    continue
                self._sleep(seconds or self._waiting.left_after(0))
                if not self._receive():
                    if time.monotonic() > self._sent[0][0].sent_at + GIVE_UP_SECONDS:
                        self.close()
                    return

    def close(self) -> None:
        with self._lock:
            self.is_open = False
            self._sent.clear()
            self._wire.close()

    def _send(self) -> list[_Task]:
        tasks, self._unsent = self._unsent, []
        message = pickle.dumps((self._function, [task.texts for task in tasks]))
        try:
            self._wire.send(message, socket.MSG_NOSIGNAL)
        except OSError:
            return tasks
        for task in tasks:
            task.sent_at = time.monotonic()
        self._sent.append(tasks)
        return []

    def _receive(self) -> bool:
        try:
            size = self._wire.recv_into(self._buffer)
        except OSError:
            return False
        if size:
            answers = pickle.loads(self._buffer[:size])
            for task, answer in zip(self._sent.popleft(), answers, strict=True):
                task.answer = answer
        return bool(size)

    def _sleep(self, longest_seconds: float) -> None:
        began, poll = time.monotonic(), select.poll()  # `select` takes no descriptor over 1,023.
        poll.register(self._wire, select.POLLIN)
        poll.poll(longest_seconds * 1000)
        self._waiting.left_after(time.monotonic() - began)


def _help() -> None:
    # Otherwise a thread that the engine wakes waits behind this process, which undoes the gain.
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    wire = socket.socket(fileno=0)
    wire.settimeout(IDLE_SECONDS)
    looks_at, used = time.monotonic() + IDLE_SECONDS, time.process_time()
    while message := wire.recv(LARGEST_MESSAGE):
        function, tasks = pickle.loads(message)
        wire.send(pickle.dumps([function(*texts) for texts in tasks]))
        if time.monotonic() > looks_at:
            if time.process_time() - used < IDLE_SECONDS * BUSY_SHARE / 2:
                return
            looks_at, used = time.monotonic() + IDLE_SECONDS, time.process_time()


if __name__ == "__main__":
    with suppress(OSError):
        _help()
