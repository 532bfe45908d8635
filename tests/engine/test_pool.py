from threading import Barrier

from csconsole.store.jobs import queue
from tests.support.waiting import wait_for


def test_a_worker_outlives_an_error_in_claiming_and_the_last_job_keeps_its_result(
    desk, monkeypatch
):
    desk.write(
        """
        @pipeline
        def p(job):
            job.step("work", gate, "work")
            return "done"
        """,
        engine={"workers": 1},
    )
    first, second = desk.enqueue("p"), desk.enqueue("p")
    desk.start()
    desk.wait_at("work")
    with monkeypatch.context() as patch:
        patch.setattr(queue, "lease_next", lambda *_: 1 / 0)
        desk.open("work")
        assert desk.wait_until(first, "done").result == "done"
        wait_for(lambda: "ZeroDivisionError" in str(desk.status().conditions))
        assert not desk.status().healthy
    desk.wait_until(second, "done")
    wait_for(lambda: desk.status().healthy)


def test_two_hundred_workers_all_have_a_call_in_flight_at_once(desk, simulator):
    together = Barrier(200)
    simulator.respond = lambda asked: f"Number {together.wait(60)}."
    desk.write(
        """
        @pipeline
        def p(job):
            return job.ask("write", role="writer", prompt="Write.", max_tokens=100)
        """,
        engine={"workers": 200},
        kill_switch={"drift": False},
    )
    desk.workspace.actions.enqueue("p", [({}, None)] * 200)
    desk.drain()
    assert len({job.result for job in desk.jobs(status="done")}) == 200
