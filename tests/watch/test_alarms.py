import os
import signal
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest

from csconsole.cli.daemon import Systemd as Notifier
from csconsole.demo.simulator import Answer
from csconsole.engine.execution.watchdog import Watchdog
from csconsole.engine.services import alarms, pinger, scheduler
from csconsole.engine.services.dispatcher import Dispatcher
from csconsole.llm.providers import transport
from csconsole.store import pauses
from csconsole.workspace import health
from tests.support.servers.webhook import TOKEN, after_a_look
from tests.support.servers.website import website
from tests.support.waiting import wait_for

CODE = """
    @pipeline
    def hang(job):
        job.step("download", gate, "download")

    @pipeline
    def ask(job):
        return job.ask("write", role="writer", prompt="Write.")

    @pipeline
    def tick(job):
        import sys

        return ["NOTIFY_SOCKET" in os.environ, "apprise" in sys.modules]
"""
EVERY_MINUTE = {"often": {"cron": "* * * * *", "pipeline": "tick"}}


@pytest.fixture(autouse=True)
def code(sandbox, hook):
    sandbox.write(CODE)


def alarm(sandbox, name, saying=""):
    def raised():
        found = (each for each in sandbox.status().conditions if each.name == name and each.alarm)
        return next((each.message for each in found if saying in each.message), None)

    return wait_for(raised, lambda: f"{name}: {sandbox.status().conditions}")


def test_silent_workers_are_one_alarm_and_one_alert(sandbox, hook):
    sandbox.configure(engine={"silence_seconds": 0.2})
    sandbox.enqueue("hang", site="blog")
    sandbox.start()
    assert alarm(sandbox, "silence").endswith('job 1 (blog/hang), step "download".')
    assert not sandbox.status().healthy
    assert hook.wait().startswith("csconsole: A worker is silent")
    sandbox.enqueue("hang")
    alarm(sandbox, "silence", "job 2")

    sandbox.open("download")
    wait_for(lambda: sandbox.status().healthy)
    sandbox.start().flush_alerts()
    assert len(hook.alerts) == 1


def test_a_long_streaming_call_is_not_silence(sandbox, simulator, monkeypatch):
    monkeypatch.setattr(transport, "LONGEST_SLEEP_SECONDS", 0.1)  # in scale with the silence
    sandbox.finish("ask")  # the HTTP client takes a while to load
    sandbox.configure(engine={"silence_seconds": 0.8})
    simulator.script(Answer("word " * 2000, seconds=1.8))
    assert sandbox.finish("ask").job.status == "done"
    assert sandbox.events("alarm") == []


@pytest.mark.parametrize(
    ("name", "owner", "task"),
    [
        ("watchdog", Watchdog, "tick"),
        ("dispatcher", Dispatcher, "tick"),
        ("scheduler", scheduler.Scheduler, "_beat"),
    ],
)
def test_a_stalled_thread_is_an_alarm(sandbox, hook, monkeypatch, name, owner, task):
    monkeypatch.setattr(scheduler, "BEAT_SECONDS", 0.05)
    monkeypatch.setattr(alarms, "STALL_SECONDS", 0.3)
    monkeypatch.setattr(alarms, "LISTED", 9)  # at this pace the slower threads seem stalled too
    let_go, usual = threading.Event(), getattr(owner, task)
    monkeypatch.setattr(owner, task, lambda *args: (let_go.wait(60), usual(*args)))
    engine = sandbox.start(fire_schedules=True)
    try:
        alarm(sandbox, "stalled", f"{name} thread has done nothing")
        assert not engine.is_responsive()
        assert hook.wait().startswith("csconsole: The engine has stalled")
    finally:
        monkeypatch.setattr(alarms, "STALL_SECONDS", 30)
        let_go.set()
    wait_for(lambda: engine.is_responsive() and sandbox.status().healthy)


def test_status_sees_from_outside_that_the_alarms_have_stalled(sandbox, monkeypatch):
    engine = sandbox.start()
    wait_for(lambda: sandbox.status().services)
    assert sandbox.status().healthy
    next(service for service in engine.services if service.name == "alarms").stop()
    monkeypatch.setattr(health, "UNWATCHED_SECONDS", 0.1)
    alarm(sandbox, "stalled", "stopped watching")


def test_a_schedule_that_did_not_fire_is_an_alarm_until_it_has(sandbox, hook, monkeypatch):
    monkeypatch.setattr(scheduler, "BEAT_SECONDS", 0.05)
    monkeypatch.setattr(alarms, "LATE_SECONDS", 0.2)
    sandbox.configure(schedules=EVERY_MINUTE)
    with monkeypatch.context() as broken:
        broken.setattr(scheduler, "scheduled_job", lambda *args: 1 / 0)
        sandbox.start(fire_schedules=True)
        sandbox.close_workspace()
        sandbox.workspace.resources.write(lambda sql: sql.run("UPDATE schedules SET due_at = 1e9"))
        sandbox.start(fire_schedules=True)
        assert "ZeroDivisionError" in alarm(sandbox, "late", "Schedule often should have fired")
        assert hook.wait().startswith("csconsole: A schedule did not fire")
    sandbox.wait_until(wait_for(sandbox.jobs)[0].id, "done")
    wait_for(lambda: sandbox.status().healthy)


def test_pings_go_out_while_healthy_and_only_then(sandbox, monkeypatch):
    monkeypatch.setattr(pinger, "PING_SECONDS", 0.01)
    with website() as outside:
        sandbox.configure(alerts={"ping_url": outside.serve(f"/{TOKEN}")})
        engine, write = sandbox.start(), sandbox.workspace.resources.write
        sandbox.workspace.actions.pause()
        pings = len(outside.requests)
        wait_for(lambda: len(outside.requests) > pings + 1)

        write(pauses.add, time.time(), None, "account", "No credit.")
        after_a_look(engine, "ping")
        pings = len(outside.requests)
        after_a_look(engine, "ping", "ping")
        assert len(outside.requests) == pings

        outside.serve(f"/{TOKEN}", status=404)
        sandbox.workspace.actions.resume()
        (notice,) = wait_for(lambda: sandbox.status().conditions)
        assert notice.message == "The pings to alerts.ping_url fail: it answered HTTP 404."
        assert sandbox.status().healthy
        outside.serve(f"/{TOKEN}")
        wait_for(lambda: not sandbox.status().conditions)
        sandbox.close_workspace()


class Systemd:
    def __init__(self, address):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(address.replace("@", "\0"))
        self.socket.settimeout(60)
        self.environment = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "100000"}

    def next(self, past=None):
        while (said := self.socket.recv(4096).decode()) == past:
            pass
        return said


@pytest.fixture
def systemd():
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        made = Systemd(str(Path(folder) / "notify"))
        with made.socket:
            yield made


def test_systemd_hears_from_a_daemon_that_stands_by_takes_over_and_stops(sandbox, systemd):
    sandbox.configure(engine={"grace_seconds": 300})
    sandbox.start()
    daemon = sandbox.spawn("--daemon", env=os.environ | systemd.environment)
    assert systemd.next().startswith("READY=1\nSTATUS=Standing by. Another engine")
    assert [systemd.next(), systemd.next()] == ["WATCHDOG=1"] * 2
    sandbox.close_workspace()
    assert systemd.next(past="WATCHDOG=1") == "READY=1\nSTATUS=Running."
    assert systemd.next() == "WATCHDOG=1"

    job_id = sandbox.enqueue("tick")
    sandbox.wait_until(job_id, "done")
    assert sandbox.jobs()[0].result == [False, False]  # with no alert, Apprise is not loaded
    daemon.send_signal(signal.SIGTERM)
    assert systemd.next(past="WATCHDOG=1") == "STOPPING=1\nEXTEND_TIMEOUT_USEC=320000000"
    assert daemon.wait(60) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="abstract sockets")
def test_an_engine_that_stays_frozen_does_not_feed_systemd_s_watchdog():
    systemd, looks = Systemd(f"@csconsole-test-{os.getpid()}"), []
    os.environ.update(systemd.environment)
    with systemd.socket:
        notifier = Notifier()
        notifier.is_well = lambda: looks.append(1)
        notifier.ready("Running.")
        wait_for(lambda: len(looks) > 2)
        notifier.stopping(0)
        assert [systemd.next().split()[0] for _ in range(2)] == ["READY=1", "STOPPING=1"]
