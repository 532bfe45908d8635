from threading import Barrier, Thread

from csconsole.store.jobs import next_job
from tests.support.waiting import wait_for


def test_a_worker_outlives_an_error_in_claiming_and_the_last_job_keeps_its_result(
    sandbox, monkeypatch
):
    sandbox.write(
        """
        @pipeline
        def p(job):
            job.step("work", gate, "work")
            return "done"
        """,
        engine={"workers": 1},
    )
    first, second = sandbox.enqueue("p"), sandbox.enqueue("p")
    sandbox.start()
    sandbox.wait_at("work")
    with monkeypatch.context() as patch:
        patch.setattr(next_job, "lease_next", lambda *_: 1 / 0)
        sandbox.open("work")
        assert sandbox.wait_until(first, "done").result == "done"
        wait_for(lambda: "ZeroDivisionError" in str(sandbox.status().conditions))
        assert not sandbox.status().healthy
    sandbox.wait_until(second, "done")
    wait_for(lambda: sandbox.status().healthy)


def test_two_hundred_workers_all_have_a_call_in_flight_at_once(sandbox, simulator):
    together = Barrier(200)
    simulator.respond = lambda asked: f"Number {together.wait(60)}."
    sandbox.write(
        """
        @pipeline
        def p(job):
            return job.ask("write", role="writer", prompt="Write.", max_tokens=100)
        """,
        engine={"workers": 200},
        kill_switch={"drift": False},
    )
    sandbox.workspace.actions.enqueue("p", [({}, None)] * 200)
    sandbox.drain()
    assert len({job.result for job in sandbox.jobs(status="done")}) == 200


def test_a_worker_that_timed_out_is_replaced_though_the_machine_first_refuses_a_thread(
    sandbox, monkeypatch
):
    start, refusals = Thread.start, [RuntimeError("can't start new thread")]

    def start_unless_refused(thread):
        if thread.name == "replacement" and refusals:
            raise refusals.pop()
        start(thread)

    monkeypatch.setattr(Thread, "start", start_unless_refused)
    sandbox.write(
        """
        @pipeline
        def p(job):
            job.step("work", gate, "work", timeout_seconds=0.05)
        """,
        engine={"workers": 1},
        retry={"max_attempts": 1},
    )
    assert sandbox.finish("p").job.reason == "max_attempts"
    assert not refusals
