"""What a pipeline that misbehaves costs the others, and what a process for each run costs.

    python -m tests.benchmarks.isolation [deaths] [recovery] [neighbours] [start]

No pipeline that misbehaves has a word in the config. Beside a healthy site the kill switch is off
and the backlog is long, so the bad site never stops trying.
"""

import os
import signal
import sys
import time
from statistics import median, quantiles

import psutil

from tests.support.measuring import THREE_STEPS, enqueue_many, query, report, wait_for_all
from tests.support.processes import engine_pid
from tests.support.waiting import wait_for
from tests.support.workspaces import scratch_sandbox

HEALTHY_JOBS = 2500
STARTS = 100
INTERRUPTED = 200
KILLS = 5
CODE = (
    THREE_STEPS
    + """
    import ctypes, re

    def spin():
        while True:
            pass

    @pipeline
    def spins(job):
        job.step("spin", spin, timeout_seconds=2)

    @pipeline
    def freezes(job):
        job.step("freeze", lambda: re.match("(a+)+$", "a" * 99 + "b"), timeout_seconds=2)

    @pipeline
    def segfaults(job):
        job.step("segfault", ctypes.string_at, 0)

    @pipeline
    def long(job):
        job.step("work", lambda: (note(time.time()), time.sleep(600)))

    @pipeline
    def starts(job):
        return job.step("now", time.time)

    @pipeline
    def article(job):
        wanted = [checks.words(1, 5000), checks.rubric("Is calm")]
        text = job.ask("write", role="writer", prompt="Write.", checks=wanted)
        job.map("parts", lambda child, part: child.step("count", len, part), text.split()[:8])
        job.once("post", lambda key: key, find=lambda key: None)
        job.step("wait", lambda: (note(os.getpid()), gate("end")))
"""
)
ENGINE = {"workers": 8, "freeze_seconds": 3}


def deaths():
    with scratch_sandbox() as (sandbox, _):
        sandbox.write(CODE, engine=ENGINE, kill_switch={"rejections": False})
        enqueue_many(sandbox, "segfaults", 8)
        sandbox.cli("--daemon", "--drain")
        assert [job.reason for job in sandbox.jobs()] == ["crashed"] * 8, sandbox.jobs()
        died = len(sandbox.events("died"))
    report("engine deaths from 8 segfaulting jobs", f"{died}", "at most 2", died <= 2)


def recovery():
    """From one `kill -9` until the last of the interrupted steps has begun again."""

    def seconds():
        with scratch_sandbox() as (sandbox, _):
            sandbox.write(CODE, engine={"workers": INTERRUPTED})
            enqueue_many(sandbox, "long", INTERRUPTED)
            sandbox.daemon()
            wait_for(lambda: len(sandbox.notes) == INTERRUPTED)
            engine, killed_at = engine_pid(sandbox), time.time()
            os.kill(engine, signal.SIGKILL)
            wait_for(lambda: len(sandbox.notes) == 2 * INTERRUPTED)
            return max(map(float, sandbox.notes)) - killed_at

    times = [seconds() for _ in range(KILLS)]
    figure = f"{median(times):.2f} s, most {max(times):.2f} s"
    report(f"{INTERRUPTED} jobs running again after a kill", figure, "3 s", max(times) <= 3)


def healthy_rate(sandbox, daemon):
    first, *_ = enqueue_many(sandbox, "three_steps", HEALTHY_JOBS)
    wait_for_all(sandbox, daemon)
    span = "SELECT max(at) - min(at) FROM events WHERE job_id >= ? AND site = 'default'"
    return HEALTHY_JOBS / query(sandbox, span, first)[0][0]


def neighbours():
    """Each rate beside a bad site stands between two of the healthy site alone."""
    for bad in ("spins", "freezes", "segfaults"):
        with scratch_sandbox() as (sandbox, _):
            sandbox.write(CODE, engine=ENGINE, kill_switch={"rejections": False})
            daemon = sandbox.daemon()
            alone = [healthy_rate(sandbox, daemon)]
            sandbox.workspace.actions.enqueue(bad, [({}, None)] * 1000, site="bad")
            began = time.monotonic()
            wait_for(lambda: has_recovered(sandbox), daemon.log)
            recovered = time.monotonic() - began
            beside = healthy_rate(sandbox, daemon)
            sandbox.workspace.actions.pause("bad")
            wait_for(lambda: not sandbox.jobs(status="running"))
            alone.append(healthy_rate(sandbox, daemon))
        share = beside / median(alone)
        print(f"{bad}: recovered in {recovered:.0f} s; {beside:.0f} and {median(alone):.0f} jobs/s")
        report(f"a healthy site beside one that {bad}", f"{share:.2f}×", "0.5×", share >= 0.5)


def has_recovered(sandbox):
    """The bad pipeline runs isolated, under an engine that has replaced the first."""
    return any(beat.isolated for beat in sandbox.status().heartbeats) and not any(
        beat.worker is None for beat in sandbox.status().heartbeats
    )


def start():
    with scratch_sandbox() as (sandbox, _):
        isolated = {name: {"isolate": True} for name in ("starts", "article")}
        sandbox.write(CODE, engine={"workers": 1}, pipelines=isolated)
        daemon = sandbox.daemon()
        enqueue_many(sandbox, "starts", 1 + STARTS)
        wait_for_all(sandbox, daemon)
        leased = {event.job_id: event.at for event in sandbox.events("started")}
        first, *later = (1000 * (job.result - leased[job.id]) for job in sandbox.jobs())
        sandbox.enqueue("article")
        sandbox.wait_at("end")
        run = psutil.Process(int(sandbox.notes[0]))
        private, template = run.memory_full_info().uss / 1e6, run.parent().memory_info().rss / 1e6
        sandbox.open("end")
    p95 = quantiles(later, n=20)[-1]
    figure = f"p50 {median(later):.0f} ms, p95 {p95:.0f} ms"
    print(f"The first run, which starts the template: {first:.0f} ms. It takes {template:.0f} MB.")
    report("lease to an isolated run's first step", figure, "under 50 ms", p95 < 50)
    report("an isolated run's private memory", f"{private:.0f} MB", "under 30 MB", private < 30)


if __name__ == "__main__":
    for part in (deaths, recovery, neighbours, start):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
