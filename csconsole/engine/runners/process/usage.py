"""The memory and CPU time of a child, as the system reports them."""

import time
from contextlib import suppress

import psutil

# Finding a process's children means listing every process of the machine.
CHILDREN_SECONDS = 0.5
# A thread that only waits for the interpreter's lock uses less than this.
BUSY_SECONDS = 0.05


class ProcessUsage:
    """A process that has just ended uses nothing."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._family: list[psutil.Process] = []
        self._listed_at = 0.0

    def resident_mb(self) -> float:
        """With every process that it has started."""
        if time.monotonic() - self._listed_at > CHILDREN_SECONDS:
            self._listed_at = time.monotonic()
            with suppress(psutil.Error):
                process = psutil.Process(self._pid)
                self._family = [process, *process.children(recursive=True)]
        total = 0
        for process in self._family:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total / 2**20

    def cpu_seconds(self) -> dict[int, float]:
        """By native thread id."""
        try:
            threads = psutil.Process(self._pid).threads()
        except psutil.Error:
            return {}
        return {thread.id: thread.user_time + thread.system_time for thread in threads}

    def busiest_thread(self, since: dict[int, float]) -> int | None:
        used = {each: now - since.get(each, 0) for each, now in self.cpu_seconds().items()}
        busy = [each for each, seconds in used.items() if seconds >= BUSY_SECONDS]
        return max(busy, key=used.__getitem__, default=None)
