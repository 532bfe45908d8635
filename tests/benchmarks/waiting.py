"""Events under kills, the time from `send` to the next step, sleeping jobs, and a rate limit.

    python -m tests.benchmarks.waiting [SCALE]

What is counted comes from a file that the steps append to, and never from the database.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from contextlib import suppress
from statistics import median, quantiles

from tests.support.checkout import ROOT
from tests.support.measuring import (
    THREE_STEPS,
    cpu_seconds,
    enqueue_many,
    proportional_mb,
    query,
    report,
)
from tests.support.processes import with_descendants
from tests.support.waiting import wait_for
from tests.support.workspaces import scratch_sandbox

EVENTS_A_KILL = 100
TIMEOUT_SECONDS = 0.35
RATE = 10
CODE = (
    THREE_STEPS
    + """
    import json
    from datetime import UTC, datetime

    def record(*values):
        with (HERE / "record.jsonl").open("a") as file:
            file.write(json.dumps([time.time(), *values]) + "\\n")

    @pipeline
    def takes(job, name: str, until: float):
        first = job.wait_for("first", name, timeout=datetime.fromtimestamp(until, UTC))
        # After a time-out the event is still the job's to take. Otherwise there is no other.
        second = job.wait_for("second", name, timeout=0 if first else None)
        job.step("record", record, name, first, second)

    @pipeline
    def listens(job):
        job.wait_for("wait", f"ping {job.id}", timeout=None)
        job.step("record", record, job.id)

    @pipeline
    def sleeps(job):
        job.sleep("night", 30 * 86_400)

    @pipeline
    def calls(job):
        job.step("call", record, job.site, job.id, limit="api")
"""
)


def recorded(sandbox):
    file = sandbox.folder / "record.jsonl"
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return list(map(json.loads, lines))


def counted(sandbox, status):
    return query(sandbox, "SELECT sum(jobs) FROM job_counts WHERE status = ?", status)[0][0] or 0


def kill(daemon):
    for pid in with_descendants(daemon.pid):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    daemon.wait()


def under_kills(scale):
    kills, dice, sent = max(2, int(100 * scale)), random.Random(1), []
    with scratch_sandbox() as (sandbox, _):
        sandbox.write(CODE, engine={"workers": 8})
        for wave in range(kills):
            daemon = sandbox.daemon()
            until = time.time() + TIMEOUT_SECONDS
            names = [f"{wave}.{number}" for number in range(EVENTS_A_KILL)]
            rows = [({"name": name, "until": until}, None) for name in names]
            sandbox.workspace.actions.enqueue("takes", rows)
            killer = threading.Timer(dice.uniform(0.5, 1.3) * TIMEOUT_SECONDS, kill, [daemon])
            killer.start()
            # A third go at once, a third during the wait, and a third around its time-out.
            spans = [(TIMEOUT_SECONDS, TIMEOUT_SECONDS), (0, TIMEOUT_SECONDS), (-0.02, 0.02)]
            due = [until - dice.uniform(*spans[number % 3]) for number in range(len(names))]
            for at, name in sorted(zip(due, names, strict=True)):
                time.sleep(max(0, at - time.time()))
                sandbox.workspace.send(name, {"name": name})
                sent.append((name, time.time() < until))
            killer.join()
        sandbox.daemon("--drain").wait(120)
        seen = defaultdict(set)
        for _, name, *taken in recorded(sandbox):
            seen[name].add(tuple(each and each["name"] for each in taken))
    lost = sum(not any(name in taken for taken in seen[name]) for name, _ in sent)
    twice = sum(any(None not in taken for taken in seen[name]) for name, _ in sent)
    two_ways = sum(len(seen[name]) > 1 for name, _ in sent)
    robbed = sum(in_time and (None, name) in seen[name] for name, in_time in sent)
    late = sum((None, name) in seen[name] for name, _ in sent)
    print(f"{len(sent):,} events under {kills} kills, of which {late:,} came after a time-out")
    report("events lost", str(lost), "none", not lost)
    report("taken twice by one job", str(twice), "none", not twice)
    report("waits that ended in two ways", str(two_ways), "none", not two_ways)
    report("sent in time, but timed out", str(robbed), "none", not robbed)


def p95(seconds):
    return 1000 * quantiles(seconds, n=20, method="inclusive")[-1]


def of_dbos(rounds, poll_seconds):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "tests.benchmarks.peers.receiving", folder]
        environment = os.environ | {"PYTHONPATH": str(ROOT / ".venv/peers")}
        command += [str(rounds), str(poll_seconds)]
        said = subprocess.check_output(command, env=environment, cwd=ROOT)
    return p95(list(map(float, said.split())))


def latency(scale):
    rounds, dice, sent_at = max(5, int(100 * scale)), random.Random(1), {}
    with scratch_sandbox() as (sandbox, _):
        sandbox.write(CODE)
        sandbox.daemon()
        ids = enqueue_many(sandbox, "listens", rounds)
        sandbox.wait_until(ids[-1], "queued", "event")
        for job_id in ids:
            time.sleep(dice.uniform(0.02, 0.06))
            sent_at[job_id] = time.time()
            sandbox.workspace.send(f"ping {job_id}")
        wait_for(lambda: len(recorded(sandbox)) == rounds)
        ours = p95([at - sent_at[job_id] for at, job_id in recorded(sandbox)])
    report("from send to the next step, p95", f"{ours:.1f} ms", "under 20 ms", ours < 20)
    for how, theirs in (
        ("as it comes", of_dbos(max(3, rounds // 10), 1)),
        ("polling every 10 ms", of_dbos(rounds, 0.01)),
    ):
        report(f"DBOS {how}, p95", f"{theirs:.1f} ms", "twice ours", theirs >= 2 * ours)


def add_sleepers(sandbox, jobs):
    """Copies of the rows of one job that has really gone to sleep."""

    def copy(sql):
        for table, owner in (
            ("jobs", "id"),
            *((t, "job_id") for t in ("job_data", "steps", "waits")),
        ):
            row = dict(sql.row(f"SELECT * FROM {table} WHERE {owner} = 1"))
            if owner != "id":
                row.pop("id", None)
            copies = (
                row | {owner: number} | ({"key": str(number)} if "key" in row else {})
                for number in range(2, jobs + 1)
            )
            sql.load(table, list(row), (list(each.values()) for each in copies))

    sandbox.wait_until(sandbox.enqueue("sleeps"), "queued", "sleep")
    sandbox.store.write(copy)


def jobs_a_second(sandbox, jobs):
    done = counted(sandbox, "done") + jobs
    ids = enqueue_many(sandbox, "three_steps", jobs)
    began = time.monotonic()
    wait_for(lambda: counted(sandbox, "done") == done, f"job {ids[-1]}")
    return jobs / (time.monotonic() - began)


def sleepers(scale, meanwhile):
    """The two daemons idle while `meanwhile` runs, which itself leaves the machine nearly idle."""
    asleep, jobs = max(100, int(100_000 * scale)), max(50, int(1500 * scale))
    with scratch_sandbox() as (crowded, _), scratch_sandbox() as (empty, _):
        sides = (crowded, empty)
        for sandbox in sides:
            sandbox.write(CODE, engine={"workers": 8})
        daemon = crowded.daemon()
        add_sleepers(crowded, asleep)
        kill(daemon)
        pids = [sandbox.daemon().pid for sandbox in sides]
        rounds = [[jobs_a_second(sandbox, jobs) for sandbox in sides] for _ in range(3)]
        time.sleep(1)
        began, before = time.monotonic(), list(map(cpu_seconds, pids))
        meanwhile()
        seconds = time.monotonic() - began
        cpu = [(cpu_seconds(pid) - was) / seconds for pid, was in zip(pids, before, strict=True)]
        memory = list(map(proportional_mb, pids))
        assert counted(crowded, "queued") == asleep
    measure, figure = f"idle CPU with {asleep:,} asleep, and none", f"{cpu[0]:.2%}, {cpu[1]:.2%}"
    report(measure, figure, "within 0.1% of a core", cpu[0] - cpu[1] < 0.001)
    figure = f"{memory[0]:.0f} MB, {memory[1]:.0f} MB"
    report("memory", figure, "within a tenth", memory[0] < 1.1 * memory[1])
    share = median(ours / usual for ours, usual in rounds)
    report("other jobs' rate", f"{share:.2f}×", "0.9×", share >= 0.9)


def limited(scale):
    jobs, queued_at = max(60, int(1000 * scale)), {}
    with scratch_sandbox() as (sandbox, _):
        sandbox.write(CODE, engine={"workers": 4}, limits={"api": {"rate": f"{RATE}/s"}})
        daemon = sandbox.daemon()
        enqueue_many(sandbox, "calls", jobs)
        for tenth in range(1, 10):
            wait_for(lambda due=jobs * tenth / 10: len(recorded(sandbox)) >= due)
            if tenth == 5:
                kill(daemon)
                daemon = sandbox.daemon()
            else:
                began = time.time()
                job_id = sandbox.enqueue("calls", site="other")
                queued_at[job_id] = began
                sandbox.wait_until(job_id, "done")
        wait_for(lambda: counted(sandbox, "done") == jobs + len(queued_at))
        record = recorded(sandbox)
    assert len(Counter(job_id for *_, job_id in record)) == jobs + len(queued_at)
    starts = sorted(at for at, *_ in record)
    most = max(bisect_left(starts, at + 1) - number for number, at in enumerate(starts))
    report(f"most starts in a second, of {len(starts):,}", str(most), f"{RATE}", most <= RATE)
    # The first second's turns go at once, so they are left out.
    used = (len(starts) - RATE) / (starts[-1] - starts[0]) / RATE
    report("share of the rate used, across the kill", f"{used:.3f}", "0.95", used >= 0.95)
    longest = max(at - queued_at[job_id] for at, site, job_id in record if site == "other")
    report("another site's longest wait for a turn", f"{longest:.2f} s", "under 1 s", longest < 1)


def main(scale):
    began = time.monotonic()
    under_kills(scale)
    latency(scale)
    sleepers(scale, meanwhile=lambda: limited(scale))
    print(f"It took {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
