"""Isolation on evidence, and the trip of a site whose jobs keep crashing."""

import os
import signal
import sys

import pytest

from csconsole.engine import isolation
from csconsole.store import processes
from csconsole.store.jobs import leases, next_job
from tests.support.measuring import enqueue_many
from tests.support.processes import engine_pid
from tests.support.servers.webhook import webhook
from tests.support.waiting import wait_for

CODE = """
    import ctypes

    def where(job):
        note(f"{job.id} {'thread' if os.getpid() == job.settings['engine'] else 'process'}")

    def work(job):
        job.step("first", lambda: (where(job), gate(f"first {job.id}")))
        job.step("second", gate, f"second {job.id}")

    @pipeline
    def a(job):
        work(job)

    @pipeline
    def b(job):
        work(job)

    @pipeline
    def quick(job):
        job.step("only", where, job)

    @pipeline
    def poison(job):
        job.step("die", lambda: (where(job), ctypes.string_at(0)))
"""


def write(sandbox, code=CODE, **config):
    sandbox.write(code, sites={"default": {"settings": {"engine": os.getpid()}}}, **config)


def interrupt(sandbox, *job_ids, times=2):
    """Leave these jobs as engines do that die, with no trace of why, while they run them."""
    store = sandbox.workspace.resources.store
    for _ in range(times):
        dead = store.write(processes.register, 1.0, processes.ENGINE, 0, {})
        for job_id in job_ids:
            store.write(leases.take, 1.0, job_id, dead)
        store.write(processes.retire, 1.0, dead, 3)


def let_through(sandbox, *job_ids):
    for job_id in job_ids:
        sandbox.open(f"first {job_id}")
        sandbox.open(f"second {job_id}")


def places(sandbox):
    return dict(line.split() for line in sandbox.notes if line[0].isdigit())


def running(sandbox):
    """After a job of another pipeline has been through, so the workers have had their chance."""
    sandbox.wait_until(sandbox.enqueue("quick"), "done")
    return [job.id for job in sandbox.jobs(status="running")]


def notices(sandbox):
    return [need.sentence for need in sandbox.status().needs if need.kind == "notice"]


def test_after_one_kill_all_the_interrupted_jobs_run_again_at_once_on_threads(sandbox):
    code = """
        @pipeline
        def p(job):
            job.step("work", lambda: (note(os.getpid()), gate("work")))
    """
    sandbox.write(code, engine={"workers": 20})
    enqueue_many(sandbox, "p", 20)
    sandbox.daemon()
    sandbox.wait_at("work", times=20)
    os.kill(engine_pid(sandbox), signal.SIGKILL)
    sandbox.wait_at("work", times=40)
    assert sandbox.notes.count(str(engine_pid(sandbox))) == 20
    sandbox.open("work")


@pytest.mark.parametrize(
    ("harm", "deaths", "said"),
    [
        ("ctypes.string_at(0)", 1, "It killed the engine at pipelines.py, line"),
        ("re.match('(a+)+$', 'a' * 99 + 'b')", 1, "It froze the engine at pipelines.py, line"),
        ("os._exit(7)", 2, "exited with code 7"),
    ],
)
def test_a_stack_convicts_its_pipeline_alone_and_without_one_it_takes_two_deaths(
    sandbox, harm, deaths, said
):
    sandbox.write(
        f"""
        import ctypes, re

        def harm():
            gate("harm")
            {harm}

        @pipeline(name="štetni")
        def bad(job):
            seconds = 1 if noted("at harm") else 60
            job.map("m", lambda child, _: child.step("harm", harm, timeout_seconds=seconds), [1])

        @pipeline
        def good(job):
            job.step("work", gate, "work")
            return job.step("where", os.getpid)
        """,
        engine={"freeze_seconds": 2 if "match" in harm else 120},
        retry={"max_attempts": 1},
    )
    good, bad = sandbox.enqueue("good"), sandbox.enqueue("štetni")
    sandbox.daemon()
    sandbox.wait_at("work"), sandbox.wait_at("harm")
    sandbox.open("harm")
    wait_for(lambda: len(sandbox.events("died")) == deaths)
    sandbox.open("work")
    wait_for(lambda: sandbox.job(bad).status in ("quarantined", "failed"))
    on_a_thread = sandbox.wait_until(good, "done").result == engine_pid(sandbox)
    (notice,) = notices(sandbox)
    assert "štetni runs in a process" in notice
    assert any(said in event.message for event in sandbox.events())
    assert len(sandbox.events("died")) == deaths
    assert on_a_thread or deaths == 2


def test_a_suspect_whose_site_is_paused_holds_back_nobody(sandbox):
    sites = {name: {"settings": {"engine": os.getpid()}} for name in ("default", "shop")}
    sandbox.write(CODE, sites=sites)
    interrupt(sandbox, suspect := sandbox.enqueue("a", site="shop"))
    sandbox.workspace.actions.pause("shop")
    others = [sandbox.enqueue("a") for _ in range(2)]
    sandbox.start()
    for job_id in others:
        sandbox.wait_at(f"first {job_id}")
    sandbox.workspace.actions.resume("shop")
    let_through(sandbox, suspect, *others)
    sandbox.drain()
    assert places(sandbox) == {"1": "process", "2": "thread", "3": "thread"}


def test_after_two_crashes_a_pipeline_runs_isolated_and_singly_until_its_jobs_store_a_step(sandbox):
    write(sandbox)
    first, second, later, last = (sandbox.enqueue("a") for _ in range(4))
    interrupt(sandbox, first, second)
    sandbox.start()
    sandbox.wait_at(f"first {first}")
    assert running(sandbox) == [first]
    let_through(sandbox, first)
    sandbox.open(f"first {second}")
    sandbox.wait_at(f"second {second}")
    assert running(sandbox) == [second]  # It is cleared, but no thread runs beside its process.
    let_through(sandbox, second)
    sandbox.wait_at(f"first {later}")
    sandbox.wait_at(f"first {last}")
    let_through(sandbox, later, last)
    sandbox.drain()
    assert list(places(sandbox).values()).count("process") == 2
    assert (places(sandbox)[str(second)], notices(sandbox)) == ("process", [])


def test_there_is_at_most_one_such_process_a_core(sandbox, monkeypatch):
    monkeypatch.setattr(isolation, "_cores", lambda: 1)
    write(sandbox)
    first, second = sandbox.enqueue("a"), sandbox.enqueue("b")
    interrupt(sandbox, first, second)
    sandbox.start()
    sandbox.wait_at(f"first {first}")
    assert running(sandbox) == [first]
    let_through(sandbox, first, second)
    sandbox.wait_until(second, "done")


def test_the_config_overrules_the_evidence(sandbox, monkeypatch):
    monkeypatch.setattr(next_job.Rules, "runs_alone", lambda *_: False)
    write(sandbox, pipelines={"a": {"isolate": False}, "b": {"isolate": True}})
    job_ids = [sandbox.enqueue(name) for name in "abb"]
    interrupt(sandbox, *job_ids)
    sandbox.start()
    for job_id in job_ids:
        sandbox.wait_at(f"first {job_id}")
    let_through(sandbox, *job_ids)
    assert places(sandbox) == {"1": "thread", "2": "process", "3": "process"}


def test_a_suspect_that_cannot_be_imported_twice_goes_on_running_on_a_thread(sandbox):
    write(sandbox, CODE + '\n    assert note("imported") == 1')
    interrupt(sandbox, job_id := sandbox.enqueue("quick"))
    sandbox.drain()
    assert (sandbox.job(job_id).status, places(sandbox)) == ("done", {"1": "thread"})


def test_one_that_dies_in_its_own_process_stays_isolated_until_its_code_changes(sandbox):
    with webhook() as hook:
        write(sandbox, alerts={"urls": [hook.url]}, retry={"max_attempts": 1})
        interrupt(sandbox, first := sandbox.enqueue("poison"))
        sandbox.drain()
        assert sandbox.job(first).reason == "crashed"
        (notice,) = notices(sandbox)
        assert "poison runs in a process of its own, one job at a time" in notice
        assert 'SIGSEGV (Segmentation fault) in "die" at pipelines.py, line' in notice
        wait_for(lambda: "A pipeline is isolated" in str(hook.alerts))

        write(sandbox)  # A restart keeps it, and the third job in a row trips the site.
        for _ in range(4):
            sandbox.enqueue("poison")
        sandbox.drain()
        (pause,) = sandbox.status().pauses
        assert (pause.cause, pause.evidence["jobs"]) == ("crashes", [1, 2, 3])
        assert "3 jobs of poison in a row crashed" in pause.detail
        wait_for(lambda: "paused for crashes in a row" in str(hook.alerts))
        assert str(hook.alerts).count("A pipeline is isolated") == 1

    write(sandbox, CODE.replace("ctypes.string_at(0)", "None"))
    sandbox.workspace.actions.resume("default")
    sandbox.drain()
    assert (places(sandbox)["5"], sandbox.job(5).status, notices(sandbox)) == ("thread", "done", [])


@pytest.mark.parametrize(("body", "isolated"), [("pass", True), ("time.sleep(0.05)", False)])
def test_a_thread_that_spins_past_its_time_out_is_evidence_and_one_that_waits_is_not(
    sandbox, monkeypatch, body, isolated
):
    monkeypatch.setattr("csconsole.engine.execution.watchdog.SPINNING_SECONDS", 0.1)
    write(
        sandbox,
        f"""
        def loop():
            for _ in range(3 * 10**6):
                {body}
                if (HERE / "loop.open").exists():
                    return

        @pipeline
        def p(job):
            job.step("loop", loop, timeout_seconds=1)
        """,
        retry={"max_attempts": 1},
    )
    usual_turn = sys.getswitchinterval()
    try:
        assert sandbox.finish("p").job.reason == "max_attempts"
        sandbox.start().pool.isolation.tick()
        assert ("went on computing" in str(notices(sandbox))) == isolated
        # Other threads get their turns sooner while it spins.
        wait_for(lambda: (sys.getswitchinterval() < usual_turn) == isolated)
    finally:
        sandbox.open("loop")
    wait_for(lambda: sys.getswitchinterval() == pytest.approx(usual_turn, rel=0.01))
