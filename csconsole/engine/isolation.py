"""Decides which pipelines run in processes of their own, by the config and on evidence.

Code that was written for threads may count on a module's lock, which processes do not share. So a
pipeline that is isolated on evidence runs one job at a time.
"""

import os
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from csconsole.config import Config
from csconsole.engine.execution import stacks
from csconsole.engine.runtime import Runtime
from csconsole.engine.supervision import last_stack
from csconsole.store import conditions, events, processes
from csconsole.store.jobs import crash_counts, leases, next_job
from csconsole.store.jobs.next_job import Rules
from csconsole.store.sql import Corrupt, Sql, Unavailable
from csconsole.system import shortage
from csconsole.text import count
from csconsole.values.backoff import backoff
from csconsole.values.records import Lease, LeasedJob, Outcome
from csconsole.values.states import JobStatus, Reason
from csconsole.watch.alarm_kinds import ISOLATED

# A shortage may be another job's doing and take a while to pass, so it gets more tries.
SHORTAGE_PATIENCE = 3


class Isolation:
    """Its methods that take `sql` run inside the write lock, which also guards its fields."""

    def __init__(self, runtime: Runtime) -> None:
        self._is_short = False  # A job has met a shortage on a thread of this process
        self._runtime = runtime
        self._round_robin = next_job.RoundRobin()
        self._config = runtime.config.latest
        self._by_config = _rules_of(self._config)
        self._suspects = runtime.store.peek(crash_counts.suspects)  # by job: its pipeline
        self._proven = runtime.store.peek(_proven)  # by pipeline: the code version at fault
        self._runs: dict[Lease, str] = {}  # those isolated on evidence, with their pipelines
        self._convict()

    def start(self) -> None:
        self.tick()
        undecided = filter(self._is_undecided, self._suspects.values())
        if names := sorted(set(undecided) - self._proven.keys()):
            message = (
                f"The jobs of {', '.join(names)} run isolated and one at a time, until those "
                "that two crashes interrupted have stored a step."
            )
            self._runtime.persist(events.add, "isolated", message)

    def refresh(self, sql: Sql, after_a_death: bool) -> None:
        """In a cluster, other machines find evidence too."""
        self._proven = _proven(sql)
        if after_a_death:
            self._suspects = crash_counts.suspects(sql)

    def is_used_up(self) -> bool:
        """Whether a shortage lasts. Only a new process gets back what a step has leaked."""
        self._is_short = self._is_short and not shortage.has_room()
        return self._is_short

    def isolates(self, lease: Lease, pipeline: str) -> bool:
        """Of a job that has been leased already, maybe by another machine."""
        on_evidence = lease.job_id in self._suspects or pipeline in self._proven
        by_config = pipeline in self._by_config.isolated
        return by_config or lease in self._runs or (on_evidence and self._is_undecided(pipeline))

    def lease_next(
        self, sql: Sql, now: float, owner: int, can_run: Callable[[str], bool] | None = None
    ) -> LeasedJob | None:
        if self.is_used_up():
            return None
        if (config := self._runtime.config.latest) is not self._config:
            self._config, self._by_config = config, _rules_of(config)
        rules, on_evidence = self._by_config, set[str]()
        if self._suspects or self._proven or self._runs:
            on_evidence = self._on_evidence(sql)
            rules = self._with_evidence(rules, on_evidence)
        job = next_job.lease_next(sql, now, owner, self._round_robin, rules, can_run)
        if job and job.pipeline in on_evidence:
            self._runs[job.lease] = job.pipeline
        return job

    def after_run(self, sql: Sql, now: float, job: LeasedJob, outcome: Outcome) -> Outcome:
        """The outcome to store. A job whose process has died gets as many tries as a step."""
        if outcome.fault:
            self._prove(sql, now, job.pipeline, f"The process of job {job.id} {outcome.fault}.")
        if outcome.reason != Reason.CRASHED:
            return outcome
        retry, times = self._runtime.config.latest.retry, crash_counts.count_own(sql, job.lease)
        most = retry.max_attempts * (SHORTAGE_PATIENCE if outcome.is_shortage else 1)
        self._is_short |= outcome.is_shortage and not job.isolated
        if times >= most:
            return replace(outcome, detail=f"{outcome.detail} ({count(times, 'time')})")
        detail = f"{outcome.detail} No attempt was used (crash {times} of {most})."
        wait = backoff(times, retry.backoff_seconds, None, random.random())
        return Outcome(JobStatus.QUEUED, Reason.BACKOFF, detail, outcome.step, now + wait)

    def tick(self) -> None:
        runtime = self._runtime
        for deadline in runtime.watchdog.spinning():
            job = deadline.job
            if self._is_undecided(job.pipeline) and job.pipeline not in self._proven:
                said = f'Job {job.id} went on computing after "{deadline.path}" had timed out.'
                self._try_to(self._prove, job.pipeline, said)
        for pipeline, version in self._proven.copy().items():
            if not self._is_undecided(pipeline):
                self._try_to(self._lift, pipeline, "The config now says how it is run.")
            elif version != runtime.pipelines.version(runtime.config.latest):
                self._try_to(self._lift, pipeline, "Its code has changed.")
        if not (self._by_config.isolated or self._suspects or self._proven):
            runtime.free_memory()

    def _convict(self) -> None:
        """By the stack of the last engine's death, unless the code has changed since."""
        runtime = self._runtime
        loaded_at = runtime.store.peek(processes.code_first_loaded, runtime.process_id)
        dump = last_stack.take(runtime.store.path, since=loaded_at)
        if found := stacks.culprit_in(dump):
            pipeline, place = found
            did = "killed" if dump.startswith("Fatal Python error") else "froze"
            self._try_to(self._prove, pipeline, f"It {did} the engine{place}.")

    def _try_to(self, change: Callable[[Sql, float, str, str], None], *args: str) -> None:
        """It does not wait for a full disk, since it also runs as the engine stops."""
        with suppress(Unavailable, Corrupt):
            self._runtime.store.write(change, time.time(), *args)

    def _is_undecided(self, pipeline: str) -> bool:
        table = self._runtime.config.latest.pipelines.get(pipeline)
        return not table or (table.isolate is None and not table.memory_mb)

    def _on_evidence(self, sql: Sql) -> set[str]:
        """A suspect that is paused or waits proves nothing meanwhile, so it holds back nobody."""
        suspects = crash_counts.still_suspects(sql, self._suspects) if self._suspects else []
        self._suspects = {job["id"]: job["pipeline"] for job in suspects}
        self._runs = {
            lease: name for lease, name in self._runs.items() if leases.is_held(sql, lease)
        }
        at_hand = {job["pipeline"] for job in suspects if job["can_run"]}
        return set(filter(self._is_undecided, {*at_hand, *self._proven}))

    def _with_evidence(self, rules: Rules, on_evidence: set[str]) -> Rules:
        """A pipeline that has been cleared goes back to threads when its isolated run has ended."""
        most = 1 if len(self._runs) < _cores() else 0
        limits = dict.fromkeys(on_evidence, most) | dict.fromkeys(self._runs.values(), 0)
        return replace(
            rules,
            pipelines={**rules.pipelines, **limits},
            isolated={*rules.isolated, *on_evidence},
        )

    def _prove(self, sql: Sql, now: float, pipeline: str, evidence: str) -> None:
        if not self._is_undecided(pipeline):
            return
        version = self._runtime.pipelines.version(self._runtime.config.latest)
        version = self._proven.setdefault(pipeline, version)
        message = (
            f"{pipeline} runs in a process of its own, one job at a time, until its code "
            f"changes. {evidence}"
        )
        conditions.report(sql, now, _condition(version, pipeline), message, alarm=False)

    def _lift(self, sql: Sql, now: float, pipeline: str, why: str) -> None:
        if version := self._proven.get(pipeline):
            message = f"{pipeline} is no longer isolated for a crash. {why}"
            conditions.clear(sql, now, _condition(version, pipeline), message)
            self._proven.pop(pipeline, None)


def _rules_of(config: Config) -> Rules:
    tables = config.pipelines.items()
    return Rules(
        sites={name: site.concurrency for name, site in config.sites.items() if site.concurrency},
        pipelines={name: table.concurrency for name, table in tables if table.concurrency},
        isolated=config.isolated_pipelines,
        never_isolated={name for name, table in tables if table.isolate is False},
    )


def _condition(version: str, pipeline: str) -> str:
    """The notice that the operator sees is also the record that outlasts a restart."""
    return f"{ISOLATED}:{version}:{pipeline}"


def _proven(sql: Sql) -> dict[str, str]:
    names = (row["name"].split(":", 2) for row in conditions.current(sql))
    return {parts[2]: parts[1] for parts in names if parts[0] == ISOLATED}


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
