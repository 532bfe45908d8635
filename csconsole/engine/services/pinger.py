"""Pings `alerts.ping_url` while all is well, so that a monitor notices when the pings stop."""

import math
import time
from collections.abc import Callable

from csconsole.engine.runtime import Runtime
from csconsole.store import conditions, pauses
from csconsole.store.sql import Sql
from csconsole.watch import channels

PING_SECONDS = 60.0
FAILURES_TO_NOTICE = 3


class Pinger:
    def __init__(self, runtime: Runtime, is_responsive: Callable[[], bool]) -> None:
        self._runtime = runtime
        self._is_responsive = is_responsive
        self._pinged: tuple[str | None, float] = ("", -math.inf)
        self._failures = 0

    def tick(self) -> None:
        store, config = self._runtime.store, self._runtime.config.latest
        url, (last_url, at) = config.alerts.ping_url, self._pinged
        every = min(PING_SECONDS, config.engine.silence_seconds) if url else math.inf
        if url == last_url and time.monotonic() - at < every:
            return
        if url and (store.trouble or not self._is_responsive() or not store.read(_all_is_well)):
            return
        self._pinged = (url, time.monotonic())
        failure = channels.ping(url) if url else None
        self._failures = self._failures + 1 if failure else 0
        if not failure:
            store.write(conditions.clear, time.time(), "ping", "No ping fails any more.")
        elif self._failures >= FAILURES_TO_NOTICE:
            # This is only a notice, because an alarm would stop the pings for good.
            message = f"The pings to alerts.ping_url fail: {failure}"
            store.write(conditions.report, time.time(), "ping", message, alarm=False)


def _all_is_well(sql: Sql) -> bool:
    by_hand = all(pause["cause"] == pauses.BY_HAND for pause in pauses.current(sql))
    return by_hand and not any(condition["alarm"] for condition in conditions.current(sql))
