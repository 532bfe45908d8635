"""Stops a process whose database was deleted, moved or replaced, and tells the operator.

Every commit already fails by then, so no `act` can store its intent and begin. What is left is
to stop waiting for those commits, and to send an alert that needs no database.
"""

import threading
import time

from csconsole.engine.runtime import Runtime
from csconsole.store.sql import Gone
from csconsole.watch import alert_text, channels
from csconsole.watch.alarm_kinds import LOST, advice_for, lost

ALERT_TRIES = 3
ALERT_GAP_SECONDS = 1.0


def error_for(database: str) -> Gone:
    return Gone(f"{lost(database).message}\n{advice_for(LOST).done}")


class DatabaseWatch:
    def __init__(self, runtime: Runtime) -> None:
        self.error: Gone | None = None  # It stays set even if the file comes back.
        self._runtime = runtime
        self._looking = threading.Lock()
        self._alerting = threading.Thread(target=self._alert, name="last alert", daemon=True)

    def look(self) -> Gone | None:
        runtime = self._runtime
        with self._looking:
            if self.error is None and runtime.store.is_gone():
                runtime.stopping.set()
                self._alerting.start()
                self.error = error_for(runtime.store.name)
        return self.error

    def finish(self, grace_seconds: float) -> None:
        """Wait for the alert, and for each `act` that has begun, which must not be cut in half."""
        give_up_at = time.monotonic() + grace_seconds
        while self._runtime.acts.running and time.monotonic() < give_up_at:
            time.sleep(0.02)
        self._alerting.join()

    def _alert(self) -> None:
        config, taken = self._runtime.config.latest, set[str]()
        said = lost(self._runtime.store.name).message
        message = alert_text.of_alarm(config, time.time(), LOST, said)
        for _ in range(ALERT_TRIES):
            if not (config.alerts.urls and channels.deliver(config.alerts.urls, taken, *message)):
                return
            time.sleep(ALERT_GAP_SECONDS)
