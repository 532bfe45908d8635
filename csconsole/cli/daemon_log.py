"""The daemon's log on stderr: one line an event, as text or as JSON."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import lru_cache

from csconsole.cli.printing import utc_time
from csconsole.engine.engine import Engine
from csconsole.errors import BadInput, Refused
from csconsole.system.capacity import FLOOR
from csconsole.text import one_line
from csconsole.workspace import Workspace
from csconsole.workspace.health import LogLine

POLL_SECONDS = 0.25
IDLE_POLL_SECONDS = 1.0
IDLE_AFTER_SECONDS = 10.0


class DaemonLog:
    """Prints the stored events from its own thread, so a reader that stalls holds up no stop."""

    def __init__(
        self, workspace: Workspace, as_json: bool, on_printed: Callable[[int], None]
    ) -> None:
        self._on_printed = on_printed
        self._workspace = workspace
        self._as_json = as_json
        self._printed = 0
        self._notes: list[LogLine] = []
        self._finished = threading.Event()
        self._thread: threading.Thread | None = None

    def start_after(self, event_id: int | None) -> None:
        """None stands for the latest event."""
        self._printed = self._workspace.health.last_event_id() if event_id is None else event_id

    def note(self, kind: str, message: str) -> None:
        """A line that is not in the database."""
        self._notes.append(
            LogLine(0, time.time(), kind, None, None, None, False, message, None, None)
        )
        if not self._thread:
            self._print(self._notes.pop())

    def follow(self, engine: Engine) -> None:
        self._thread = threading.Thread(target=self._tail, args=[engine], name="log", daemon=True)
        self._thread.start()

    def finish(self) -> None:
        self._finished.set()
        while self._thread and self._thread.is_alive():
            printed = self._printed
            self._thread.join(2)
            if self._printed == printed:
                break

    def _tail(self, engine: Engine) -> None:
        trouble, last, printed_at = None, False, time.monotonic()
        self._on_printed(self._printed)
        while not last:
            last = self._finished.is_set()
            if (now := engine.runtime.store.trouble) != trouble:
                said = f"No new work starts. {now}" if now else "The database can be written again."
                self.note("storage", said)
                trouble = now
            with suppress(Refused, BadInput):
                latest = self._workspace.health.last_event_id()  # A busy engine never stops.
                while self._printed < latest and (lines := self._unprinted()):
                    self._print(*lines)
                    self._printed, printed_at = lines[-1].id, time.monotonic()
                    self._on_printed(self._printed)
            while self._notes:
                self._print(self._notes.pop(0))
            is_idle = time.monotonic() - printed_at > IDLE_AFTER_SECONDS
            self._finished.wait(IDLE_POLL_SECONDS if is_idle else POLL_SECONDS)

    def _unprinted(self) -> list[LogLine]:
        with FLOOR:
            return self._workspace.health.events_after(self._printed)

    def _print(self, *lines: LogLine) -> None:
        zone = self._workspace.resources.live_config.latest.zone
        text = "".join([f"{self._format(line, zone)}\n" for line in lines]).encode()
        # Unbuffered, so that no lock on stderr is held when the process exits. A closed terminal
        # or a full disk is no reason to stop working.
        with suppress(OSError):
            while text:
                text = text[os.write(sys.stderr.fileno(), text) :]

    def _format(self, line: LogLine, zone: tzinfo) -> str:
        if self._as_json:
            return json.dumps(
                {
                    "at": utc_time(line.at),
                    "event": line.kind,
                    "job": line.job_id,
                    "pipeline": line.pipeline,
                    "site": line.site,
                    "step": line.step,
                    "reason": (line.data or {}).get("reason"),
                    "message": line.message,
                }
            )
        job = f"job {line.job_id} {line.site}/{line.pipeline}" if line.job_id else line.site
        step = line.step if line.kind in ("passed", "rejected", "log", "optional") else None
        reason = None if line.by_operator else (line.data or {}).get("reason")
        about = " ".join(filter(None, (job, step, reason and f"({reason})")))
        said = one_line(f"{about}: {line.message}" if about else line.message, 1000)
        return f"{_time_of(int(line.at), zone)} {line.kind:<11} {said}"


@lru_cache(maxsize=1)  # A busy second has thousands of lines.
def _time_of(second: int, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(second, zone):%Y-%m-%d %H:%M:%S}"
