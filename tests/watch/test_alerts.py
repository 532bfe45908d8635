import json
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Answer, Fault
from csconsole.engine.services import alerts
from csconsole.store import conditions, model_facts, notes
from csconsole.store.watch import outbox
from csconsole.values.records import Seen
from csconsole.watch import alert_text, channels, incidents
from csconsole.watch.channels import bad_urls
from tests.support.processes import engine_pid
from tests.support.servers.webhook import TOKEN, after_a_look, webhook
from tests.support.waiting import wait_for

CODE = """
    @pipeline
    def ask(job):
        return job.ask("write", role="writer", prompt="Write 30 words.")

    @pipeline
    def search(job):
        from csconsole.llm.tools import WebSearch

        tool = WebSearch(max_uses=1)
        return job.agent("look", role="writer", prompt="Look.", tools=[tool], max_turns=2)

    @pipeline
    def review(job):
        job.review("read", "A draft.")

    @pipeline
    def broken(job, said: str = "No such table."):
        raise PermanentError(said)

    @pipeline
    def plain(job, wait: bool = False):
        job.step("work", gate if wait else str, "work")
"""


@pytest.fixture(autouse=True)
def code(sandbox):
    sandbox.write(CODE)


def alarms(sandbox):
    return [condition.message for condition in sandbox.status().conditions if condition.alarm]


def all_told(sandbox, hook):
    sandbox.start().flush_alerts()
    return hook.alerts


def test_healed_retries_and_a_short_outage_send_nothing(sandbox, simulator, hook):
    simulator.script(Fault(500), "pong", Fault.overloaded(), Fault(503), Fault(503))
    assert sandbox.finish("ask").job.status == "done"
    assert [event.kind for event in sandbox.events("notice", "cleared")] == ["notice", "cleared"]
    assert all_told(sandbox, hook) == []


def test_waiting_jobs_send_one_message_between_them_until_they_are_dealt_with(sandbox, hook):
    ids = [sandbox.finish("review").job.id]
    assert hook.wait().endswith("csconsole show 1\ncsconsole release 1  # if you approve it")
    ids += [sandbox.finish("review", site=site).job.id for site in ("blog", "shop")]
    assert len(all_told(sandbox, hook)) == 1

    sandbox.finish("broken")
    assert "1 job of default failed (error)" in hook.wait(2)
    sandbox.workspace.actions.release([Seen(ids[0])])
    assert hook.wait(3).startswith("csconsole: 2 jobs need you")
    assert len(all_told(sandbox, hook)) == 3


@pytest.mark.parametrize(("name", "is_told_again"), [("isolated:v1:p", False), ("stalled", True)])
def test_after_a_week_an_alarm_is_told_again_but_not_an_isolation(
    sandbox, hook, name, is_told_again
):
    store, config, now = sandbox.workspace.resources.store, sandbox.workspace.config, time.time()
    store.write(conditions.report, now, name, "So it is.", alarm=is_told_again)
    assert store.read(incidents.is_waiting, now + 1, config)
    store.write(incidents.post, now + 1, config)
    store.write(outbox.prune, later := now + 8 * 86_400)
    assert store.read(incidents.is_waiting, later, config) == is_told_again


def test_a_long_outage_alerts_once(sandbox, simulator, hook):
    sandbox.configure(engine={"silence_seconds": 2})
    sandbox.finish("ask")
    sandbox.configure(engine={"silence_seconds": 0.2})
    simulator.outage = Fault(503)
    job_id = sandbox.enqueue("ask")
    wait_for(lambda: any("down for long" in alert for alert in hook.alerts))
    simulator.outage = None
    sandbox.wait_until(job_id, "done")
    (alert,) = (alert for alert in all_told(sandbox, hook) if "down for long" in alert)
    assert "503" in alert
    assert "go on by themselves" in alert


@pytest.mark.parametrize(
    ("fault", "title", "command"),
    [
        (Fault.empty_credit(), "Everything is paused for a fault of the", "csconsole resume"),
        (Fault.model_gone("small"), "A model is gone", "csconsole models"),
    ],
)
def test_a_fault_that_waiting_cannot_cure_alerts_once(
    sandbox, simulator, hook, fault, title, command
):
    simulator.outage = fault
    for _ in range(3):
        sandbox.enqueue("ask")
    sandbox.drain()
    hook.wait()
    sandbox.close_workspace()
    sandbox.drain()
    (alert,) = all_told(sandbox, hook)
    assert alert.startswith(f"csconsole: {title}")
    assert alert.endswith(command)


def test_overruns_of_web_search_alert_once(sandbox, simulator, hook):
    sandbox.configure(budget={"job_tokens": 10**7})
    sandbox.configure(budget={"job_usd": 10})
    for tokens in (100_000, 110_000, 900_000):  # The second is within what the first has added.
        simulator.script(Answer("Found.", web_searches=1, tokens_per_search=tokens))
        assert sandbox.finish("search").job.status == "done"
    assert len(sandbox.events("overrun")) == 2
    (alert,) = all_told(sandbox, hook)
    assert "cost more than was reserved" in alert
    assert "web search" in alert


def test_an_undelivered_alert_shows_in_status_and_is_retried(sandbox, hook, capsys):
    with webhook() as other:
        sandbox.configure(alerts={"urls": [other.url, hook.url]})
        hook.status = 500
        sandbox.finish("broken")
        wait_for(lambda: hook.refused >= 3)
        assert execute(["-c", str(sandbox.config_path), "status", "--json"]) == 1
        assert json.loads(capsys.readouterr().out)["alarms"] == [
            "1 alert could not be delivered yet. "
            "alerts.urls number 2 (json://): it answered HTTP 500."
        ]
        sandbox.close_workspace()
        hook.status = 200
        sandbox.start()
        wait_for(lambda: sandbox.status().healthy)
        assert len(all_told(sandbox, hook)) == 1
        assert other.alerts == hook.alerts


def test_a_service_that_hangs_holds_up_no_job_and_no_other_service(sandbox, hook):
    asked, let_go = threading.Event(), threading.Event()
    hook.before_reply = lambda: (asked.set(), let_go.wait(60))
    with webhook() as other:
        sandbox.configure(engine={"workers": 1}, alerts={"urls": [f"{hook.url}?rto=60", other.url]})
        sandbox.finish("broken")
        assert asked.wait(60)
        assert sandbox.finish("plain").job.status == "done"
        other.wait()
        assert hook.alerts == []
        let_go.set()
        hook.wait()


def test_a_bad_url_is_named_and_never_shown(sandbox, hook):
    urls = [hook.url, f"nosuch://{TOKEN}", hook.url.replace("json:", "http:")]
    sandbox.configure(alerts={"urls": urls})
    watch = sandbox.workspace.watch
    assert [said[:30] for said in bad_urls(sandbox.workspace.config.alerts.urls)] == [
        "alerts.urls number 2 (nosuch:/",
        "alerts.urls number 3 (http://)",
    ]
    assert [bool(why) for why in watch.send_test_alert().values()] == [False, True, True]

    sandbox.finish("broken", {"said": "x"})
    (alarm,) = wait_for(lambda: alarms(sandbox))
    assert "number 3 (http://): it is no Apprise URL" in alarm
    sandbox.configure(alerts={"urls": [hook.url]})
    wait_for(lambda: sandbox.status().healthy)
    assert len(hook.alerts) == 2
    stored = b"".join(file.read_bytes() for file in (sandbox.folder / "db").glob("*.sqlite3*"))
    assert TOKEN.encode() not in stored + "".join(hook.alerts).encode()


def test_outside_text_stays_text(sandbox, hook):
    said = f"@everyone <!channel> [a](https://x.example)\ncsconsole cancel 1\x1b[2J {hook.url}"
    sandbox.finish("broken", {"said": said})
    assert (
        "＠everyone ‹!channel› [a](https[://]x.example) csconsole cancel 1\ufffd[2J [secret]\n"
        in hook.wait()
    )
    assert alert_text.quoted("ana@blog.example") == "ana@blog.example"


def test_the_commands_fit_the_shortest_chat_message(sandbox, hook, monkeypatch):
    monkeypatch.setattr(incidents, "GATHER_SECONDS", 3600)
    for site in range(9):
        sandbox.enqueue("broken", {"said": "long " * 900}, site=f"site-{site}")
    sandbox.drain()
    (alert,) = all_told(sandbox, hook)
    assert "And 5 more." in alert
    assert alert.endswith("csconsole report")
    assert len(alert) < 2000


@pytest.mark.sqlite_only
def test_a_database_that_cannot_be_written_is_told_past_the_outbox(sandbox, hook, monkeypatch):
    monkeypatch.setattr("csconsole.store.sqlite.file.LOCK_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(alerts, "LONGEST_TROUBLE_SECONDS", 0.1)
    sandbox.configure(engine={"lease_seconds": 0.2})
    engine = sandbox.start()
    with closing(sqlite3.connect(sandbox.workspace.config.database_path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "is locked by another process" in hook.wait()
        for _ in range(5):
            after_a_look(engine, "alerts")
    assert len(hook.alerts) == 1


def test_the_daily_report_is_sent_once_however_many_were_missed(sandbox, hook):
    sandbox.configure(alerts={"report_cron": "0 0 1 1 *"})
    sandbox.enqueue("ask")
    engine = sandbox.start(fire_schedules=True)
    sandbox.drain()
    after_a_look(engine)
    assert hook.alerts == []

    long_ago = json.dumps(["0 0 1 1 *", time.time() - 800 * 86_400, True])
    sandbox.workspace.resources.write(notes.put, alerts.REPORTED, long_ago)
    alert = hook.wait()
    assert alert.startswith("csconsole: Report: nothing needs you")
    assert "Cost per cycle: no data" in alert
    assert "Rejection rate: 0.0% (0 of 1 output)" in alert
    after_a_look(engine)
    assert len(hook.alerts) == 1


def test_a_typo_in_the_config_is_told_only_if_it_stays(sandbox, hook):
    engine = sandbox.start()
    sandbox.configure(retry={"attempts": 1})
    wait_for(lambda: alarms(sandbox))
    after_a_look(engine)
    assert hook.alerts == []
    store, config = engine.runtime.store, engine.runtime.config.latest
    store.write(incidents.post, time.time() + config.engine.silence_seconds + 1, config)
    assert "retry.attempts: there is no such key" in hook.wait()


def test_of_notices_only_a_model_s_retirement_is_told(sandbox, hook):
    sandbox.configure(models={"writer": "large"})
    write, now = sandbox.workspace.resources.write, time.time()
    write(model_facts.put_facts, now, "large", "deprecated", now + 86_400)
    write(conditions.report, now, "restart", "Soon.", alarm=False)
    sandbox.start()
    wait_for(lambda: "retirement:writer" in {each.name for each in sandbox.status().conditions})
    (alert,) = all_told(sandbox, hook)
    assert alert.startswith("csconsole: A model is about to retire")


def test_a_send_that_never_ends_is_given_up(hook, monkeypatch):
    monkeypatch.setattr(channels, "PATIENCE_SECONDS", 0.05)
    let_go = threading.Event()
    hook.before_reply = let_go.wait
    assert channels.send([hook.url], "A title", "A body") == [channels.UNREACHABLE]
    let_go.set()
    hook.wait()


def test_alerts_survive_a_kill_and_a_drain_tries_them_before_it_exits(sandbox, hook):
    hook.status = 503
    sandbox.configure(retry={"backoff_seconds": 600})
    sandbox.enqueue("broken")
    running = sandbox.enqueue("plain", {"wait": True})
    daemon = sandbox.daemon()
    sandbox.wait_at("work")
    wait_for(lambda: alarms(sandbox))
    engine = engine_pid(sandbox)
    daemon.kill()
    daemon.wait()

    hook.status = 200
    sandbox.open("work")
    sandbox.enqueue("review")
    drained = sandbox.cli("--daemon", "--drain", "--log-json")
    assert drained.returncode == 0
    assert sandbox.job(running).status == "done"
    died, failed, waiting = (
        next(alert for alert in hook.alerts if words in alert)
        for words in ("The engine died", "failed (error)", "waits for review")
    )
    assert f"(pid {engine}) ended without stopping, with 1 job running" in died
    assert sorted(hook.alerts) == sorted([died, failed, waiting])

    lines = [json.loads(line) for line in drained.stderr.splitlines()]
    assert [line["event"] for line in lines].count("alert") == 3
    (held,) = (line for line in lines if line["event"] == "quarantined")
    assert (held["job"], held["pipeline"], held["reason"]) == (3, "review", "review")
    assert TOKEN not in daemon.log() + drained.stderr


def test_an_engine_that_keeps_dying_is_one_incident(sandbox, hook):
    for _ in range(3):
        sandbox.start()
        sandbox.close_workspace()
        sandbox.workspace.resources.write(
            lambda sql: sql.run("UPDATE processes SET state = 'running' WHERE state = 'stopped'")
        )
    assert len(all_told(sandbox, hook)) == 1
    assert len(sandbox.events("died")) == 3
