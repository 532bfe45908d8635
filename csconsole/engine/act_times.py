"""When the `act` of each `once` in doubt began or ended, as far as this process has seen."""

from csconsole.engine.execution.watchdog import AwakeClock


class ActTimes:
    def __init__(self, clock: AwakeClock) -> None:
        self.running: dict[tuple[int, str], float] = {}  # by job and path
        self._ended: dict[tuple[int, str], float] = {}
        self._clock = clock

    def began(self, job_id: int, path: str) -> None:
        self.running[job_id, path] = self._clock.now()

    def ended(self, job_id: int, path: str) -> None:
        self._ended[job_id, path] = self._clock.now()
        self.running.pop((job_id, path), None)

    def forget(self, job_id: int, path: str) -> None:
        self._ended.pop((job_id, path), None)

    def running_for(self, job_id: int, path: str) -> float | None:
        """For how long an act with a held lock has run. None if another process holds it."""
        self.forget(job_id, path)
        began = self.running.get((job_id, path))
        return None if began is None else self._clock.now() - began

    def ended_for(self, job_id: int, path: str) -> float:
        """How long ago the act ended. If that was in another process, count from now."""
        now = self._clock.now()
        return now - self._ended.setdefault((job_id, path), now)
