"""Fills the outbox and delivers it, on a thread of its own. No worker ever waits for either."""

import json
import threading
import time
from contextlib import suppress

from csconsole.config import Config
from csconsole.engine.pipelines.code_files import changed_files
from csconsole.engine.runtime import Runtime
from csconsole.engine.services.cron import last_due
from csconsole.store import conditions, events, notes
from csconsole.store.sql import Corrupt, Row, Sql, Unavailable
from csconsole.store.watch import outbox
from csconsole.text import count
from csconsole.values.backoff import backoff
from csconsole.watch import alert_text, channels, incidents, links, report, reviewers
from csconsole.watch.alarm_kinds import UNDELIVERED, changed_code
from csconsole.watch.needs import LiveState

SHORTEST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 600.0
# The database is often locked for a moment, so only a longer trouble sends an alert.
LONGEST_TROUBLE_SECONDS = 60.0
REPORTED = "reported"  # the note that holds the report's cron line, and when it was last due


class AlertSender:
    def __init__(self, runtime: Runtime, sends_report: bool, shown_pid: int) -> None:
        self._shown_pid = shown_pid
        self._runtime = runtime
        self._store = runtime.store
        self._sends_report = sends_report
        self._working = threading.Lock()
        self._urls: list[str] = []
        self._reviewers: dict[str, list[str]] = {}
        self._retry_at: dict[int, float] = {}
        # The digests of the URLs that have taken each alert, in case that cannot be stored.
        self._taken: dict[int, set[str]] = {}
        self._trouble_due_at: float | None = None
        self._trouble_taken: set[str] = set()
        self._alarm_raised = True  # The last engine may have left that alarm raised.

    def tick(self) -> None:
        if self._working.locked():  # A flush is under way, and may take long.
            return
        with self._working, suppress(Unavailable, Corrupt):
            config = self._runtime.config.latest
            # The edit may have fixed the URLs, so try at once.
            if (urls := (config.alerts.urls, reviewers.urls_of(config))) != (
                self._urls,
                self._reviewers,
            ):
                (self._urls, self._reviewers), self._retry_at = urls, {}
            if self._urls:
                self.watch_storage()
                with suppress(Unavailable):  # what is in the outbox can still go out
                    self._post(config)
            if self._reviewers:
                with suppress(Unavailable):
                    self._post_to_reviewers(config)
            if self._urls or self._reviewers or self._alarm_raised:
                self._deliver()

    def flush(self) -> None:
        """Put every open incident in the outbox, and try each pending alert once more."""
        with self._working, suppress(Unavailable, Corrupt):
            config = self._runtime.config.latest
            self._urls, self._reviewers = config.alerts.urls, reviewers.urls_of(config)
            if self._urls:
                self._store.write(incidents.post, time.time(), config, leaving=True)
            if self._reviewers:
                self._store.write(reviewers.post, time.time(), config, leaving=True)
            if self._urls or self._reviewers:
                for alert in self._store.peek(outbox.unsent):
                    self._try(alert)

    def _post(self, config: Config) -> None:
        if self._store.read(incidents.is_waiting, time.time(), config):
            self._store.write(lambda sql: incidents.post(sql, time.time(), config))
        if self._sends_report and (cron := config.alerts.report_cron):
            self._post_report(config, cron, time.time())

    def _post_to_reviewers(self, config: Config) -> None:
        if self._store.read(reviewers.is_waiting, time.time(), config):
            self._store.write(lambda sql: reviewers.post(sql, time.time(), config))

    def _post_report(self, config: Config, cron: str, now: float) -> None:
        """Like a schedule, it starts from now, and one report makes up for all that were missed."""
        was, at, sent = json.loads(self._store.peek(notes.get, REPORTED) or "[null, 0, false]")
        if was != cron or at > now + report.DAY_SECONDS:
            self._store.write(notes.put, REPORTED, json.dumps([cron, now, False]))
        elif last_due(cron, config.zone, at, now):
            since = at if sent else min(at, now - report.DAY_SECONDS)
            edited = changed_code(changed_files(self._runtime.pipelines.code))
            live_state = LiveState(pid=self._shown_pid, conditions=edited)
            found = self._store.read(report.compile_report, now, since, None, live_state)

            def post(sql: Sql) -> None:
                notes.put(sql, REPORTED, json.dumps([cron, now, True]))
                outbox.add(sql, now, "report", *alert_text.of_report(config, found))

            self._store.write(post)

    def _deliver(self) -> None:
        """Stop at the first failure, so that new alerts never wait behind a service that hangs."""
        unsent = self._store.peek(outbox.unsent)
        for alert in unsent:
            if self._runtime.stopping.is_set():
                return
            is_due = self._retry_at.get(alert["id"], 0) <= time.monotonic()
            if is_due and not self._try(alert):
                return
        if self._alarm_raised and not unsent:
            self._store.write(_clear_alarm, time.time())
            self._alarm_raised = False

    def _try(self, alert: Row) -> bool:
        alert_id = alert["id"]
        taken = self._taken.setdefault(alert_id, set(json.loads(alert["taken_by"])))
        site = reviewers.site_of(alert["incident"])
        urls = self._reviewers.get(site, []) if site else self._urls
        link = self._link(links.Scope(site, is_reviewer=bool(site)))
        failures = channels.deliver(urls, taken, alert["title"], alert["body"], link, site)
        first = max(self._runtime.config.latest.retry.backoff_seconds, SHORTEST_RETRY_SECONDS)
        wait = backoff(alert["tries"] + 1, first, longest=LONGEST_RETRY_SECONDS)
        self._retry_at[alert_id] = time.monotonic() + wait
        self._alarm_raised |= bool(failures)
        self._store.write(_record, time.time(), alert, taken, failures)
        if not failures:
            del self._retry_at[alert_id], self._taken[alert_id]
        return not failures

    def _link(self, scope: links.Scope) -> str | None:
        """It is signed as the alert goes out, so the outbox never holds one."""
        config = self._runtime.config.latest
        return self._store.peek(links.make, config, scope) if config.public_url else None

    def watch_storage(self) -> None:
        """Send this alert directly, since the outbox is in the database that is failing."""
        config, trouble, now = self._runtime.config.latest, self._store.trouble, time.monotonic()
        patience = min(config.engine.silence_seconds, LONGEST_TROUBLE_SECONDS)
        if not trouble or self._store.is_gone():  # A lost database has an alert of its own.
            self._trouble_due_at, self._trouble_taken = None, set()
        elif self._trouble_due_at is None:
            self._trouble_due_at = now + patience
        elif now >= self._trouble_due_at:
            self._trouble_due_at = now + patience
            message = alert_text.of_alarm(config, time.time(), "storage", trouble)
            link = None
            with suppress(Unavailable, Corrupt):
                link = self._link(links.Scope())
            channels.deliver(self._urls, self._trouble_taken, *message, link)


def _record(sql: Sql, now: float, alert: Row, taken: set[str], failures: list[str]) -> None:
    outbox.note_try(sql, alert["id"], taken)
    if failures:
        waiting = count(len(outbox.unsent(sql)), "alert")
        message = f"{waiting} could not be delivered yet. {' '.join(failures)}"
        conditions.report(sql, now, UNDELIVERED, message, alarm=True)
        return
    outbox.mark_sent(sql, now, alert["id"])
    if taken:
        events.add(sql, now, "alert", f'Sent "{alert["title"]}".')
    _clear_alarm(sql, now)


def _clear_alarm(sql: Sql, now: float) -> None:
    if not outbox.unsent(sql):
        conditions.clear(sql, now, UNDELIVERED, "No alert is waiting any more.")
