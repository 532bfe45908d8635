"""Machines die and freeze, and both servers go away."""

import signal
import time
from contextlib import closing

import pytest

from tests.support.cluster import LEASE_SECONDS, Cluster, signal_all
from tests.support.servers import postgres, temporal
from tests.support.servers.webhook import webhook
from tests.support.waiting import wait_for

CODE = """
    @pipeline
    def slow(job):
        job.step("first", note, "first")
        job.step("second", lambda: (note(f"second on {ME}"), gate("door")))
        job.once("post", lambda key: note("posted"))
        return ME

    @pipeline
    def acts(job):
        def act(key):
            note(f"acted on {ME}")
            gate("act")

        return job.once("post", act, find=lambda key: "found" if noted("at act") else None)

    @pipeline
    def quick(job):
        return ME
"""


def which_has(cluster, daemons, prefix):
    """The name and the daemon of the machine that left that note."""
    (name,) = (note[-1] for note in cluster.operator.notes if note.startswith(prefix))
    return name, daemons["ab".index(name)]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_the_job_and_the_services_of_a_lost_machine_move(cluster, number):
    with webhook() as hook:
        cluster.write(CODE, alerts={"urls": [hook.url]})
        operator = cluster.operator
        (first,) = cluster.start("a")
        job_id = operator.enqueue("slow")
        operator.wait_at("door")
        assert cluster.with_the_services([first, *cluster.start("b", "c")]) is first
        signal_all(first, number)
        operator.wait_at("door", times=2)
        assert cluster.state_of(first) == "dead"
        assert f"(pid {first.pid} on" in hook.wait()
        signal_all(first, signal.SIGCONT)
        operator.open("door")
        assert operator.wait_until(job_id, "done").result != "a"
        if number == signal.SIGSTOP:  # It joins again, without its lease or the services.
            wait_for(lambda: cluster.state_of(first) == "running")
            wait_for(lambda: sum(each.busy + each.has_services for each in cluster.machines()) == 1)
        assert (operator.notes.count("first"), operator.notes.count("posted")) == (1, 1)
        assert len(hook.alerts) == 1


def test_an_act_in_doubt_is_held_unless_its_own_machine_can_look(cluster):
    cluster.write(CODE, engine={"lease_seconds": 30})
    operator = cluster.operator
    daemons = cluster.start("a", "b")
    job_id = operator.enqueue("acts")
    operator.wait_at("act")
    name, daemon = which_has(cluster, daemons, "acted on")
    cluster.kill_engine_of(daemon)
    assert operator.wait_until(job_id, "done").result == "found"
    assert [note for note in operator.notes if "acted" in note] == [f"acted on {name}"]


def test_an_act_on_a_frozen_machine_is_not_looked_for_elsewhere(cluster):
    cluster.write(CODE.replace('"found" if noted("at act") else None', "None"))
    operator = cluster.operator
    daemons = cluster.start("a", "b")
    job_id = operator.enqueue("acts")
    operator.wait_at("act")
    signal_all(which_has(cluster, daemons, "acted on")[1])
    operator.wait_until(job_id, "quarantined", "unknown_outcome")
    assert operator.notes.count("at act") == 1


def test_a_schedule_that_is_due_fires_once_as_the_services_move(cluster):
    cluster.write(CODE, schedules={"yearly": {"cron": "@yearly", "pipeline": "quick"}})
    operator = cluster.operator
    daemons = cluster.start("a", "b", "c")
    first = cluster.with_the_services(daemons)
    wait_for(lambda: operator.store.peek(lambda sql: sql.value("SELECT 1 FROM schedules")))
    signal_all(first)
    operator.store.write(lambda sql: sql.run("UPDATE schedules SET due_at = 0"))
    operator.wait_until(wait_for(operator.jobs)[0].id, "done")
    signal_all(first, signal.SIGCONT)
    wait_for(lambda: [each.state for each in cluster.machines()] == ["running"] * 3)
    assert (len(operator.jobs()), len(operator.events("fired", "skipped"))) == (1, 1)


@pytest.fixture
def with_own_servers(tmp_path, simulator, postgres_server, temporal_server):
    """The shared ones are asked for only so that a missing program skips the test."""
    with closing(postgres.Server()) as database, closing(temporal.Server()) as server:
        url = database.new_database()
        with closing(Cluster(tmp_path, simulator.url, url, server.address)) as cluster:
            yield cluster, database, server


def test_work_waits_for_either_server_and_no_lease_is_lost(with_own_servers):
    cluster, database, server = with_own_servers
    cluster.write(CODE)
    operator = cluster.operator
    cluster.start("a", "b")
    in_flight = operator.enqueue("slow")
    operator.wait_at("door")

    server.stop()
    wait_for(lambda: not operator.status().healthy)  # That takes longer than a lease.
    said = " ".join(operator.cli("status").stdout.split())
    assert f"Temporal at {server.address} cannot be used" in said
    assert operator.cli("check").returncode == 1
    waiting = operator.enqueue("quick")
    server.wipe()
    server.start()
    operator.wait_until(waiting, "done")
    wait_for(lambda: operator.status().healthy, lambda: operator.status().conditions)

    database.stop(crash=True)
    assert "Cannot use postgresql://" in operator.cli("status").stderr
    time.sleep(1.5 * LEASE_SECONDS)  # the length of the outage
    database.start()
    operator.wait_until(operator.enqueue("quick"), "done")
    operator.open("door")
    operator.wait_until(in_flight, "done")
    assert (operator.notes.count("at door"), operator.events("died")) == (1, [])
