"""The engine's own process, the child of `csconsole --daemon` or of a console."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NoReturn

import typer

from csconsole.cli.daemon_log import DaemonLog
from csconsole.cli.opening import config_path, open_workspace
from csconsole.cli.printing import write
from csconsole.config.live import LiveConfig, for_last_alert
from csconsole.engine.engine import Engine
from csconsole.engine.pipelines.code_files import changed_files
from csconsole.engine.replacement import Replacement
from csconsole.engine.supervision import last_stack
from csconsole.engine.supervision.link import Exit, Launch, Limits, Link
from csconsole.errors import BadInput, Refused
from csconsole.store.sql import Gone, Unavailable
from csconsole.system import capacity
from csconsole.system.process_tree import kill_descendants
from csconsole.text import count, one_line, redact
from csconsole.values.money import dollars
from csconsole.values.states import Reason
from csconsole.watch import alert_text, channels
from csconsole.watch.remedies import resolve_command
from csconsole.web.listener import Listener
from csconsole.workspace import Workspace
from csconsole.workspace.engines.reloading import CodeTest

POLL_SECONDS = 0.1
IDLE_POLL_SECONDS = 1.0
# The systemd unit does not restart on this, or it would start afresh on an empty database.
EXIT_DATABASE_GONE = 3
BY_SYSTEMD = "INVOCATION_ID"


def run_engine(
    context: typer.Context,
    config: Path | None,
    launch: Launch,
    arguments: Sequence[str],
    drain: bool,
    json_log: bool,
    queues: Sequence[str],
) -> NoReturn:
    stop, code_test = _Stop(), CodeTest()
    link = Link(launch, stop.ask)
    path = (config or config_path(context)).absolute()
    process, environment = None, dict(os.environ)  # before .env adds to it
    try:
        workspace = open_workspace(context, config, strict=True, is_restart=launch.is_restart)
        if more := capacity.environment_for(workspace.resources.live_config.latest.engine.workers):
            link.start_over(arguments, environment | more, lambda: stop.asked)
        process = _EngineProcess(workspace, link, stop, code_test, drain, json_log, queues)
        process.run()
    except Gone as gone:
        link.end_for_good(Exit(EXIT_DATABASE_GONE, str(gone)))
        if process:
            process.log.note("stopped", str(gone))
            process.log.finish()
        raise typer.Exit(EXIT_DATABASE_GONE) from None
    except (BadInput, Refused) as error:
        link.end_for_good(Exit(2 if isinstance(error, BadInput) else 1, redact(str(error))))
        is_unattended = launch.is_restart or (BY_SYSTEMD in os.environ and not launch.under_console)
        if is_unattended and not (process and process.engine):
            _alert_that_none_starts(path, launch, str(error))
        raise
    except OSError as error:
        if not launch.is_restart:  # Later ones may pass, like a lack of memory.
            link.end_for_good(Exit(1, str(error)))
        raise
    raise typer.Exit


class _Stop:
    def __init__(self) -> None:
        self.asked = False
        self._woken: SimpleQueue[None] = SimpleQueue()  # An Event is not safe in a signal handler.

    def ask(self) -> None:
        self.asked = True
        self._woken.put(None)

    def sleep(self, seconds: float) -> None:
        with suppress(Empty):
            self._woken.get(timeout=seconds)


class _EngineProcess:
    def __init__(
        self,
        workspace: Workspace,
        link: Link,
        stop: _Stop,
        code_test: CodeTest,
        drain: bool,
        json_log: bool,
        queues: Sequence[str],
    ) -> None:
        self.engine: Engine | None = None
        self.log = DaemonLog(workspace, json_log, link.logged)
        self._workspace, self._link, self._stop = workspace, link, stop
        self._code_test, self._drain, self._queues = code_test, drain, queues
        self._wants_replacement = False
        self._keeps_its_code = False

    def run(self) -> None:
        """Returns when it has drained, was told to stop, or is to be replaced."""
        self._link.start_beating(
            self._limits, lambda: not self.engine or self.engine.is_responsive()
        )
        if self._queues and not self._live_config.latest.cluster:
            raise BadInput("--queue is for a cluster, and the config has no [cluster] table.")
        self._workspace.hosting.prepare()
        self._link.loaded()
        self.engine = self._become_engine()
        if self.engine:
            self._serve(self.engine)
        if self._wants_replacement:
            self._link.ask_for_replacement()
        elif not self._stop.asked:  # Otherwise the supervisor knows whether the stop was its own.
            self._link.end_for_good(Exit(0))
            if self._drain:
                _print_summary(self._workspace)

    @property
    def _live_config(self) -> LiveConfig:
        return self._workspace.resources.live_config

    def _limits(self) -> Limits:
        config = self._live_config.latest
        settings = config.engine
        return Limits(settings.freeze_seconds, settings.grace_seconds, config.alerts.urls)

    def _test_code(self) -> str | None:
        return self._code_test.error(self._live_config.latest)

    def _serve(self, engine: Engine) -> None:
        def must_stop() -> object:
            return self._stop.asked or engine.lock_lost or engine.database.look()

        self._link.ready("Running.")
        if not self._link.launch.under_console:
            self.log.follow(engine)
        replacement, reason = Replacement(engine, self._test_code), None
        listener = Listener(self._workspace, engine.runtime.conditions)
        while not must_stop():
            listener.follow_config()
            with suppress(Unavailable):  # The server is away.
                if self._drain and engine.is_drained():
                    engine.flush_alerts()
                    break
            if reason := replacement.due():
                self._wants_replacement = True
                replacement.finish_steps(reason, must_stop)
                break
            self._stop.sleep(POLL_SECONDS if self._drain else IDLE_POLL_SECONDS)
        listener.stop()  # before the lock is free, so that the next engine finds the port free too
        if self._stop.asked and engine.busy:
            self.log.note(
                "stopping",
                f"Waiting up to {self._limits().grace_seconds:g} s for the steps of "
                f"{count(engine.busy, 'job')}. A second signal exits at once.",
            )
        self._workspace.hosting.stop()
        if reason and engine.runtime.watchdog.stuck():  # They may be what it waits for.
            kill_descendants(os.getpid())
        if engine.database.error:
            raise engine.database.error
        self.log.finish()
        if engine.lock_lost and engine.runtime.store.database.machine:
            self._wants_replacement = not self._stop.asked  # This machine becomes a standby.
        elif engine.lock_lost:
            raise Refused("Another engine has taken this database's lock, so this one stopped.")

    def _become_engine(self) -> Engine | None:
        """Wait for the lock. A drain also ends if the other engine does its work for it."""
        launch, resources, said = self._link.launch, self._workspace.resources, None
        while not self._stop.asked:
            try:
                # What the last engine had no time to print is the best clue to its death.
                self.log.start_after(None if said else launch.logged)
                if not (holder := resources.lock.rival()) or resources.store.is_gone():
                    if said and self._has_older_code():
                        self._wants_replacement = True
                        return None
                    last_stack.record(resources.store.path)
                    if engine := self._workspace.hosting.start(
                        fire_schedules=not self._drain, launch=launch, queues=self._queues
                    ):
                        return engine
                if launch.under_console or (
                    self._drain and self._workspace.hosting.drained_by_another(self._queues)
                ):
                    return None
                message = None
                if holder and holder.pid:
                    self._keeps_its_code = False
                    message = f"Another engine ({holder.where}) has this database."
                elif not (holder or said):  # Its lock file went with its database's folder.
                    message = "Another engine is still stopping."
            except Unavailable as trouble:
                if isinstance(trouble, Gone) or (launch.under_console and not launch.is_restart):
                    raise
                message = str(trouble)
            if message and message != said:
                if launch.death and not said:
                    self.log.note("restart", str(launch.death))
                self.log.note("standby", f"{message} Waiting to take over.")
                self._link.ready(f"Standing by. {message}")
                said = message
            self._stop.sleep(POLL_SECONDS)
        return None

    def _has_older_code(self) -> bool:
        """A standby must not undo a reload. If the new code is broken, its own is the better."""
        loaded = self._workspace.resources.pipelines.code
        self._live_config.current()
        has_changed = changed_files(loaded) or self._live_config.needs_restart
        if has_changed and not self._keeps_its_code:
            self._keeps_its_code = self._test_code() is not None
            return not self._keeps_its_code
        return False


def _alert_that_none_starts(path: Path, launch: Launch, error: str) -> None:
    """Nobody is at the terminal, and there is no engine to keep an outbox."""
    config = for_last_alert(path)
    if urls := config.alerts.urls or list(launch.alert_urls):
        before = "The engine was being replaced." if launch.is_restart else "No engine is running."
        death = str(launch.death or before)
        message = alert_text.of_failed_restart(config, time.time(), death, error)
        channels.deliver(urls, set(), *message)


def _print_summary(workspace: Workspace) -> None:
    status = workspace.health.status()
    counts = ", ".join(f"{jobs:,} {name}" for name, jobs in status.counts.items() if jobs)
    money = "simulated money" if status.simulated else "spent today"
    lines = [f"Drained: {counts or 'no jobs'}. {dollars(status.spent_today)} {money}."]
    for need in status.needs:
        if need.is_pause:
            lines += [one_line(need.sentence, 1000), f"    {need.command}"]
    for held in workspace.health.held():
        why = "" if held.why == Reason.PAUSE else f"Job {held.first_id}: {held.detail}"
        what = f"{count(held.jobs, 'job')} of {held.site} {held.status} ({held.why or 'new'})"
        lines.append(one_line(f"Held: {what}. {why}", 1000))
        if held.why == Reason.UNKNOWN_OUTCOME:
            lines.append(f"    {resolve_command(held.first_id)}")
    lines += [one_line(f"Alarm: {each.message}", 1000) for each in status.conditions if each.alarm]
    write(*lines)
