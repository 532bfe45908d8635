"""Past the machine's bounds on sockets, threads and bytes, work waits and nothing fails."""

import errno
import sys
import threading
import time
import tracemalloc

import pytest

from csconsole.llm.providers import network
from csconsole.system import capacity
from tests.support.billing import rows
from tests.support.files import pdf
from tests.support.measuring import peak_mb
from tests.support.servers.quick_provider import certificate_in, quick_provider
from tests.support.waiting import needs, wait_for

NO_CAPS = {"job_tokens": 10**12, "job_usd": 10**6, "day_usd": 10**6, "month_usd": 10**6}
CODE = """
    import threading

    @pipeline
    def asks(job, calls: int = 1, prompt: str = "Write.", file: str = ""):
        def ask(child, n):
            files = [Path(file)] if file else []
            child.ask("ask", role="writer", prompt=prompt, files=files, max_tokens=300)

        job.map("all", ask, range(calls), concurrency=calls)

    @pipeline
    def meets(job, children: int):
        together = threading.Barrier(children)
        job.map("all", lambda _, n: together.wait(60), range(children), concurrency=children)

    @pipeline
    def gated(job, name: str):
        job.map("all", lambda child, n: child.step("wait", gate, f"{name}{n}"), range(8))

    @pipeline
    def nested(job):
        def row(child, n):
            return sum(child.map("cells", lambda _, m: n * m, range(4)))

        return job.map("rows", row, range(4))
"""


@pytest.mark.parametrize(
    ("bound", "size"), [(capacity.SOCKETS, 3), (capacity.BYTES_IN_FLIGHT, 3500)]
)
def test_no_more_calls_are_in_flight_than_a_bound_allows(
    sandbox, simulator, monkeypatch, bound, size
):
    monkeypatch.setattr(bound, "size", size)
    together, reserved = threading.Barrier(3), []

    def respond(asked):
        query = "SELECT count(*) FROM calls WHERE state = 'reserved'"
        together.wait(60)
        reserved.append(sandbox.store.peek(lambda sql: sql.value(query)))
        together.wait(60)
        return "Rye"

    simulator.respond = respond
    sandbox.write(CODE)
    assert sandbox.finish("asks", {"calls": 12, "prompt": "x" * 1000}).job.status == "done"
    assert reserved == [3] * 12
    held = "SELECT reserved FROM totals UNION SELECT reserved_cost + reserved_tokens FROM jobs"
    assert [row["reserved"] for row in rows(sandbox, held)] == [0]


def test_a_cap_that_is_lowered_holds_for_a_call_that_waits_for_its_turn(
    sandbox, simulator, monkeypatch
):
    monkeypatch.setattr(capacity.SOCKETS, "size", 1)
    monkeypatch.setattr("csconsole.llm.client.STALE_SECONDS", 0)
    sandbox.write(CODE)
    sandbox.start()
    with capacity.SOCKETS.held("other", 1, time.time):
        job_id = sandbox.enqueue("asks")
        wait_for(lambda: capacity.SOCKETS.is_short)
        sandbox.configure(budget={"job_tokens": 10})
    sandbox.wait_until(job_id, "failed", "budget")
    assert not simulator.ledger


def test_a_map_gives_way_to_another_sites_when_threads_are_short(sandbox, monkeypatch):
    monkeypatch.setattr(capacity.MAP_THREADS, "size", 4)
    sandbox.write(CODE, sites={"a": {}, "b": {}})
    sandbox.start()
    sandbox.enqueue("gated", {"name": "a"}, site="a")
    wait_for(lambda: len(sandbox.notes) == 4)
    sandbox.enqueue("gated", {"name": "b"}, site="b")
    sandbox.wait_at("b0")
    sandbox.open("a0")
    sandbox.open("a1")
    sandbox.wait_at("b1")
    assert sorted(sandbox.notes) == ["at a0", "at a1", "at a2", "at a3", "at b0", "at b1"]
    for name in (f"{site}{n}" for site in "ab" for n in range(8)):
        sandbox.open(name)
    sandbox.drain()
    assert [job.status for job in sandbox.jobs()] == ["done", "done"]


def test_nested_maps_end_with_one_thread_to_share(sandbox, monkeypatch):
    monkeypatch.setattr(capacity.MAP_THREADS, "size", 1)
    sandbox.write(CODE)
    assert sandbox.finish("nested").job.result == [0, 6, 12, 18]
    assert not capacity.MAP_THREADS.is_short


def test_a_map_waits_when_the_machine_refuses_it_a_thread(sandbox, monkeypatch):
    start, refusals = threading.Thread.start, [True, False, True]

    def start_or_refuse(thread):
        if thread.name == "map" and refusals and refusals.pop(0):
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_or_refuse)
    sandbox.write(CODE)
    assert sandbox.finish("nested").job.result == [0, 6, 12, 18]
    assert "no room for another thread" in sandbox.events("waiting")[0].message


def test_a_map_runs_2048_children_at_once(sandbox):
    if capacity.most_workers() < 2048:
        pytest.skip("this machine allows too few threads")
    sandbox.write(CODE)
    assert sandbox.finish("meets", {"children": 2048}).job.status == "done"
    assert "from 1 to 2,048" in sandbox.finish("meets", {"children": 2049}).job.detail


def test_no_more_workers_start_than_the_machine_allows(sandbox, monkeypatch):
    monkeypatch.setattr(capacity, "most_workers", lambda: 3)
    sandbox.write(CODE, engine={"workers": 2048})
    assert len(sandbox.start().pool.runs) == 3
    assert "Only 3 workers run" in sandbox.events("warning")[0].message


def test_a_call_that_gets_no_descriptor_waits_and_blames_nobody(sandbox, simulator):
    def refuse(*args, **options):
        monkeypatch.undo()
        raise OSError(errno.EMFILE, "Too many open files")

    sandbox.write(CODE)
    sandbox.start()
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(network.aiohttp.TCPConnector, "connect", refuse)
        detail = sandbox.finish("asks")
    assert [attempt.outcome for attempt in detail.attempts] == ["passed"]
    assert "too many files open" in sandbox.events("waiting")[0].message
    assert len(simulator.ledger) == 1


@needs("prlimit")
def test_a_map_of_200_calls_ends_under_a_limit_of_128_open_files(sandbox):
    with quick_provider(0.2, 0.2) as (url, arrivals):
        sandbox.write(CODE, provider={"base_url": url}, budget=NO_CAPS)
        job_id, sandbox.prefix = sandbox.enqueue("asks", {"calls": 200}), ["prlimit", "-n128"]
        assert sandbox.cli("--daemon", "--drain", env=None).returncode == 0
        assert (sandbox.job(job_id).status, len(arrivals())) == ("done", 200)
    assert not sandbox.events("waiting")


def test_questions_on_one_file_share_one_copy_of_it(sandbox):
    size = 8_000_000
    (sandbox.folder / "big.pdf").write_bytes(pdf("x" * size))
    with quick_provider(0.5, 0.5) as (url, _):
        sandbox.write(CODE, provider={"base_url": url}, budget=NO_CAPS, engine={"workers": 1})
        sandbox.finish("asks", {"file": "big.pdf"})
        tracemalloc.start()
        try:
            assert sandbox.finish("asks", {"calls": 16, "file": "big.pdf"}).job.status == "done"
            assert tracemalloc.get_traced_memory()[1] < 10 * size
        finally:
            tracemalloc.stop()


@needs("openssl")
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_call_over_tls_takes_little_memory(sandbox, monkeypatch):
    certificate = certificate_in(sandbox.folder)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with quick_provider(2, 2, certificate) as (url, _):
        sandbox.write(CODE, provider={"base_url": url}, budget=NO_CAPS)
        daemon, peaks = sandbox.daemon(env=None), []
        for calls in (1, 300):
            sandbox.wait_until(sandbox.enqueue("asks", {"calls": calls}), "done")
            peaks.append(peak_mb(daemon.pid))
    assert peaks[1] - peaks[0] < 300 * 0.2
