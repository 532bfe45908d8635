"""Real daemons on one PostgreSQL. Two copies of a workspace are two machines."""

import json
import os
import signal
import socket
from contextlib import closing

import pytest

from tests.support.processes import engine_pid
from tests.support.waiting import wait_for
from tests.support.workspaces import Sandbox

CODE = """
    @pipeline
    def steps(job):
        job.step("first", note, "first")
        job.step("wait", gate, "door")
        return job.ask("write", role="writer", prompt="Write.")

    @pipeline
    def post(job):
        def act(key):
            note("posted")
            gate("act")
        return job.once("post", act, find=lambda key: noted("posted") or None)
"""


@pytest.fixture
def here(sandbox, url):
    sandbox.write(CODE, engine={"database": url, "lease_seconds": 3})
    return sandbox


@pytest.fixture
def there(here, url, simulator, tmp_path_factory):
    with closing(Sandbox(tmp_path_factory.mktemp("there"), simulator.url)) as other:
        other.write(CODE, engine={"database": url, "lease_seconds": 3})
        yield other


def standby(sandbox):
    process = sandbox.spawn("--daemon")
    wait_for(lambda: "Waiting to take over" in process.log(), process.log)
    return process


def test_work_waits_for_a_crashed_server_and_the_engine_keeps_its_place(
    postgres_server, here, there
):
    job_id = here.enqueue("steps")
    daemon, waiting = here.daemon(), standby(there)
    here.wait_at("door")
    postgres_server.stop(crash=True)
    try:
        here.open("door")
        wait_for(lambda: "No new work starts" in daemon.log(), daemon.log)
        status = here.cli("status")
        assert (status.returncode, "Cannot use postgresql://" in status.stderr) == (1, True)
    finally:
        postgres_server.start()
    assert here.wait_until(job_id, "done").attempts == 1
    assert (here.notes, there.notes) == (["first", "at door"], [])
    assert "engine started" not in waiting.log()
    assert len(here.detail(job_id).calls) == 1


def test_a_standby_replaces_a_frozen_engine_and_guesses_at_no_action(here, there):
    steps, post = here.enqueue("steps"), here.enqueue("post")
    daemon = here.daemon()
    here.wait_at("door")
    here.wait_at("act")
    assert f"(pid {daemon.pid} on {socket.gethostname()})" in standby(there).log()
    assert json.loads(there.cli("status", "--json").stdout)["engine"] == "running"
    there.open("door")
    os.kill(frozen := engine_pid(here), signal.SIGSTOP)
    try:
        there.wait_until(steps, "done")
        held = there.wait_until(post, "quarantined", "unknown_outcome")
    finally:
        here.open("door")
        here.open("act")
        os.kill(frozen, signal.SIGCONT)
    assert "began on another machine" in held.detail
    wait_for(lambda: "Waiting to take over" in daemon.log(), daemon.log)
    assert there.notes == ["at door"]
    assert any("happened after all" in event.message for event in there.events())
    assert len(there.detail(steps).calls) == 1


def test_the_machine_that_began_an_action_looks_for_it_and_waits_for_no_lease(here):
    here.configure(engine={"lease_seconds": 3000})
    job_id = here.enqueue("post")
    here.daemon()
    here.wait_at("act")
    os.kill(engine_pid(here), signal.SIGKILL)
    assert here.wait_until(job_id, "done").result == 1
    assert here.notes.count("posted") == 1


def test_an_engine_that_stops_hands_over_at_once(here, there):
    here.configure(engine={"lease_seconds": 3000})
    here.start()
    assert there.start() is None
    assert there.status().host == socket.gethostname()
    here.close_workspace()
    assert there.start()


def test_an_engine_on_another_machine_is_not_taken_for_none(here, there):
    daemon = here.daemon()
    assert "No engine" not in there.cli("enqueue", "steps").stderr
    assert f"running (pid {daemon.pid} on {socket.gethostname()})" in there.cli("status").stdout
