"""The Journal of a run in the process that holds the lease: each entry is one transaction."""

import json
import math
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from csconsole.config import Config
from csconsole.engine.call_outcomes import outcome_of_refusal
from csconsole.engine.execution.journal import (
    Claim,
    EndRun,
    Entry,
    Gateway,
    GatewayEnd,
    KeepFiles,
    Remember,
)
from csconsole.engine.execution.results import to_json
from csconsole.engine.runtime import GatewaySession, Runtime
from csconsole.errors import BadInput, nearest
from csconsole.judge import verdicts
from csconsole.llm import searches
from csconsole.llm.client import BatchQueue
from csconsole.llm.failures import CallFailed, CapExceeded, Cause, InBatch, MustWait
from csconsole.llm.files import BEING_READ
from csconsole.llm.messages import Reply, Request
from csconsole.store import events
from csconsole.store.jobs import leases, queue
from csconsole.store.machine_names import host_of
from csconsole.store.sql import Sql
from csconsole.store.steps import (
    action_steps,
    claims,
    renamed_claims,
    site_memory,
    steps,
    stored_files,
)
from csconsole.store.waits import limits, sent_events, step_waits
from csconsole.store.watch import marks
from csconsole.values.frozen import changed
from csconsole.values.lineups import Lineup, Observation
from csconsole.values.records import (
    BATCH,
    HANDED_BACK,
    IN_A_BATCH,
    STALE_SECONDS,
    TEXT,
    Conflict,
    Event,
    File,
    LeasedJob,
    LeaseLost,
    NewEvent,
    NewJob,
    NotAdmitted,
    Outcome,
    Step,
    Wait,
)
from csconsole.values.states import JobStatus, Reason, StepKind, StepState
from csconsole.values.step_paths import without_items
from csconsole.watch.drift import baseline
from csconsole.watch.drift.signals import Measurement

P = ParamSpec("P")
T = TypeVar("T")

# A step that follows its job's last commit this soon counts as begun then, with no second look.
AT_ONCE_SECONDS = 0.01


class StoreJournal:
    def __init__(self, runtime: Runtime, job: LeasedJob) -> None:
        self.job = job
        self._runtime = runtime
        self._store = runtime.store.retrying_reads
        self._changes = _Changes(runtime, job)
        self.worker = _Worker(runtime)
        self.models = _ModelCalls(runtime, self._changes, self.worker)
        self.acts = _Acts(runtime, self._changes)
        self.limits = _Limits(runtime, self._changes, self.worker)

    def steps(self) -> list[Step]:
        is_first_run = self.job.lease.fence == 1
        return [] if is_first_run else self._store.peek(steps.of_job, self.job.id)

    def result(self, path: str) -> str | None:
        return self._store.peek(steps.result_of, self.job.id, path)

    def turns(self, path: str) -> dict[str, Any]:
        return self._store.peek(steps.turns, self.job.id, path)

    def memory(self, keys: Sequence[str]) -> dict[str, str]:
        return self._store.read(site_memory.recall, self.job.site, keys)

    def find_job(self, job: NewJob) -> int | None:
        return self._store.peek(queue.with_key_of, job)

    def quiet_waits(self) -> list[str]:
        return self._store.peek(step_waits.quiet, time.time(), self.job.id)

    def keep_waits(self, paths: Sequence[str]) -> None:
        self._write(step_waits.keep, self.job.lease, paths)

    def admit(self) -> None:
        admitted_at, self.worker.admitted_at = self.worker.admitted_at, -math.inf
        if time.perf_counter() - admitted_at < AT_ONCE_SECONDS and not self.worker.is_stopping(0):
            return
        asked_at = time.monotonic()
        with _EndingTheRunIfRefused():
            self._store.peek(self._changes.admit)
        self._confirm_lease(asked_at)

    def save(self, entry: Entry) -> Step:
        asked_at, before_the_commit = time.monotonic(), time.perf_counter()
        step = self._write(self._changes.save, entry, self._changes.prepare(entry, self.worker))
        # A verdict may pause the site in this very commit.
        is_admitted = self._changes.was_admitted and not entry.attempt
        self.worker.admitted_at = before_the_commit if is_admitted else -math.inf
        if entry.begins_work:
            self._confirm_lease(asked_at)
        self.worker.progress(step.path)
        if step.state == StepState.ACTING and entry.begins_work:
            self._runtime.acts.began(self.job.id, step.path)
        elif step.kind == StepKind.ONCE and step.state != StepState.ACTING:
            self._runtime.acts.forget(self.job.id, step.path)
        if entry.attempt or not entry.turns:
            self._runtime.on_stored(step)
        return step

    def mark_actions(self, paths: Sequence[str], reason: str | None) -> None:
        self._write(action_steps.mark, self.job.lease, paths, reason)

    def log(self, event: Event) -> None:
        def add(sql: Sql, now: float) -> None:
            leases.hold(sql, now, self.job.lease)
            self._changes.add_event(sql, now, event)

        self._write(add)
        self.worker.progress(self.worker.step)

    def _write(
        self, change: Callable[Concatenate[Sql, float, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with _EndingTheRunIfRefused():
            return self._runtime.store.persist_routine(
                lambda sql: change(sql, time.time(), *args, **kwargs)
            )

    def _confirm_lease(self, asked_at: float) -> None:
        """An admission may be old when it is read, if this process was frozen meanwhile."""
        is_late = time.monotonic() - asked_at > STALE_SECONDS
        if is_late and not self._store.peek(leases.is_held, self.job.lease):
            raise EndRun(None)


class _Prepared(NamedTuple):
    attempt: steps.CleanAttempt
    output: Callable[[], Measurement] | None  # if it is a model's, and is to be watched


class _Changes:
    """What a run does inside a transaction, whether the Journal or the metered client began it."""

    def __init__(self, runtime: Runtime, job: LeasedJob) -> None:
        self.job = job
        self.code = runtime.pipelines.version(runtime.config.latest)
        self.was_admitted = False  # at the last `save`
        self._runtime = runtime

    def prepare(self, entry: Entry, worker: "_Worker") -> _Prepared | None:
        """The work on an attempt that needs no database, and that no writer should wait for."""
        if not (attempt := entry.attempt):
            return None
        clean = steps.CleanAttempt(attempt)
        if (
            self._runtime.direct
            or not attempt.role
            or attempt.outcome not in ("passed", "rejected")
        ):
            return _Prepared(clean, None)
        sent = [File(**file) for file in (attempt.request or {}).get("files", ())]
        if not (texts := [file for file in sent if file.media_type == TEXT]):
            return _Prepared(clean, baseline.measure_attempt(attempt))
        alive = partial(worker.progress, entry.step.path)
        with BEING_READ.held(self.job.site, sum(file.size for file in texts), alive):
            whole = self._runtime.store.retrying_reads.read(stored_files.with_data, texts)
            return _Prepared(clean, baseline.measure_attempt(attempt, whole))

    def admit(self, sql: Sql) -> None:
        if self._runtime.stopping.is_set():
            raise NotAdmitted
        leases.admit(sql, self.job.lease, ignore_pauses=self._runtime.direct)

    def save(self, sql: Sql, now: float, entry: Entry, prepared: _Prepared | None = None) -> Step:
        """An entry with an attempt needs what `prepare` has made of it."""
        job, step, attempt = self.job, entry.step, entry.attempt
        if entry.begins_work:
            self.admit(sql)
        if isinstance(entry.effect, Wait):
            step = step_waits.look(sql, now, job, step, entry.effect)
        elif entry.effect:
            step = replace(step, result=self._apply(sql, now, entry.effect, step))
        self.was_admitted = steps.save(sql, now, job.lease, step, self.code)
        if entry.begins_work and step.state == StepState.ACTING:
            action_steps.note_machine(sql, job.id, step.path)
        if entry.drops_turns:
            steps.drop_turns(sql, job.id, step.path)
        for slot, body in entry.turns.items():
            steps.add_turn(sql, job.id, step.path, slot, body)
        if attempt:
            assert prepared
            attempt_id = steps.add_attempt(sql, now, job.lease, job.site, step, prepared.attempt)
            if output := prepared.output:
                config, name = self._runtime.config.latest, without_items(step.path)
                passed = attempt.outcome == "passed"
                fallback = config.fallback_for(attempt.role or "")
                by_cheaper = isinstance(entry.effect, Observation) and entry.effect.stands_in
                by_stand_in = by_cheaper or (bool(fallback) and attempt.model == fallback)
                odd = baseline.observe(
                    sql, now, config, job, name, attempt_id, output(), passed, by_stand_in
                )
                if odd and by_cheaper:  # Nothing of this is stored, and the own model is asked.
                    raise Conflict(odd)
                if passed and step.kind != StepKind.ROUTE and _is_drawn(config, job.pipeline):
                    marks.add_to_sample(sql, now, job, attempt_id)
                if odd:
                    step = replace(step, reason=Reason.DRIFT, detail=odd)
                    steps.save(sql, now, job.lease, step, self.code)
        if entry.event:
            self.add_event(sql, now, entry.event)
        return step

    def _apply(
        self,
        sql: Sql,
        now: float,
        effect: Observation | KeepFiles | Remember | Claim | NewJob | NewEvent,
        step: Step,
    ) -> str | None:
        """Returns the step's result. A dry run changes nothing outside its own steps."""
        job = self.job
        if isinstance(effect, KeepFiles):
            stored_files.keep(sql, job.id, step.path, effect.files)
            return step.result
        if isinstance(effect, Observation):
            if cheaper := self._runtime.cheaper:
                cheaper().observe(sql, now, self._runtime.config.latest, job, step, effect)
            return step.result
        if isinstance(effect, Remember):
            if not job.dry_run:
                site_memory.remember(sql, job.site, effect.values, effect.expected)
            return step.result
        if isinstance(effect, Claim):
            take = claims.preview if job.dry_run else claims.take
            claimant = claims.Claimant(job.site, effect.name, job.id, step.path)
            if not (job.dry_run or claims.is_done(sql, claimant)):  # These take no free key.
                renamed_claims.require_none(sql, claimant, effect.keys, self.code, effect.afresh)
            return json.dumps(take(sql, claimant, effect.keys), ensure_ascii=False)
        action_steps.mark(sql, now, job.lease, [step.path], None)
        if isinstance(effect, NewEvent):
            sent_events.send(sql, now, effect, job.id)
            return step.result
        return str(queue.add(sql, now, effect)[0])

    def add_event(self, sql: Sql, now: float, event: Event) -> None:
        events.add(sql, now, job_id=self.job.id, site=self.job.site, **vars(event))


class _Worker:
    def __init__(self, runtime: Runtime) -> None:
        self.admitted_at = -math.inf  # by `perf_counter`, before a commit that let the job go on
        self._stopping = runtime.stopping
        self.progress("")

    def progress(self, path: str) -> None:
        self.step, self.progress_at = path, time.time()

    def is_stopping(self, wait_seconds: float) -> bool:
        return self._stopping.wait(wait_seconds) if wait_seconds else self._stopping.is_set()


class _ModelCalls:
    def __init__(self, runtime: Runtime, changes: _Changes, worker: _Worker) -> None:
        self._runtime = runtime
        self._changes = changes
        self._job = changes.job
        self._worker = worker
        self._gateways: dict[str, GatewaySession] = {}  # by step

    def call(
        self, request: Request, entry: Entry, slot: str, ending: Entry | None = None
    ) -> dict[str, Any] | Step:
        job, path, changes = self._job, entry.step.path, self._changes
        stored: dict[str, Any] | Step = {}
        answered: tuple[Entry, _Prepared | None] | None = None
        self._worker.admitted_at = -math.inf  # However quick the call, what follows looks again.

        def admit(sql: Sql) -> None:
            is_admitted = steps.save(sql, time.time(), job.lease, entry.step, changes.code)
            if not is_admitted or self._worker.is_stopping(0):
                changes.admit(sql)

        def prepare(reply: Reply) -> None:
            nonlocal answered
            if ending and (ended := _answered_by(reply, ending)):
                answered = ended, changes.prepare(ended, self._worker)

        def keep(sql: Sql, reply: Reply) -> None:
            nonlocal stored
            if answered:
                stored = changes.save(sql, time.time(), *answered)
                return
            if not leases.is_held(sql, job.lease):  # The step's own row is as `admit` stored it.
                raise LeaseLost
            stored = reply.as_turn(request)
            for name, body in {**entry.turns, slot: stored}.items():
                steps.add_turn(sql, job.id, path, name, body)

        try:
            with _EndingTheRunIfRefused():
                if turn := self._batched_answer(request, entry, slot):
                    return turn
                self._runtime.client.call(
                    request,
                    job,
                    admit=admit,
                    prepare=prepare,
                    keep=keep,
                    on_progress=lambda: self._worker.progress(path),
                    batch_queue=self._batch_queue(request, entry, slot),
                )
        except InBatch:
            assert self._runtime.batches
            self._runtime.batches.wake()
            outcome = Outcome(JobStatus.QUEUED, Reason.BATCH, IN_A_BATCH, path, waits_for=BATCH)
        except (MustWait, CapExceeded) as refusal:
            outcome = outcome_of_refusal(refusal, path)
        except CallFailed as failure:
            if failure.cause not in (Cause.ACCOUNT, Cause.MODEL_GONE):
                raise
            outcome = outcome_of_refusal(failure, path)
        else:
            if isinstance(stored, Step):
                self._worker.progress(path)
                self._runtime.on_stored(stored)
            return stored
        raise EndRun(outcome)

    def open_gateway(self, step: Step, role: str) -> Gateway:
        if (path := step.path) not in self._gateways:
            progress = partial(self._worker.progress, path)
            self._gateways[path] = self._runtime.new_gateway_session(
                self._runtime, self._job, step, self._changes.code, progress
            )
        return self._gateways[path].open(role)

    def close_gateway(self, path: str, has_failed: bool) -> GatewayEnd:
        return self._gateways.pop(path).close(has_failed)

    def lineup(self, step: Step, role: str, fields: Sequence[str]) -> Lineup | None:
        runtime, job = self._runtime, self._job
        config = runtime.config.latest
        if not (runtime.cheaper and config.cheaper_for(role)) or job.dry_run:
            return None
        lineup = runtime.cheaper().lineup
        return runtime.store.retrying_reads.peek(lineup, config, job, step, role, fields)

    def fits_caps(self, request: Request) -> bool:
        return self._runtime.client.fits_caps(request, self._job)

    def _batched_answer(self, request: Request, entry: Entry, slot: str) -> dict[str, Any] | None:
        """It looks whatever the config says by now, since an earlier run may have paid for one."""
        if (batches := self._runtime.batches) and self._job.lease.fence > 1:
            return batches.take_answer(self._job, request, entry, slot, self._changes.save)
        return None

    def _batch_queue(self, request: Request, entry: Entry, slot: str) -> BatchQueue | None:
        job, batches = self._job, self._runtime.batches
        if batches and (job.batch or self._runtime.config.latest.batches(job.pipeline)):
            return batches.queue_for(job, self._changes.code, request, entry, slot)
        return None


class _Acts:
    def __init__(self, runtime: Runtime, changes: _Changes) -> None:
        self._runtime = runtime
        self._changes = changes
        self._job_id = changes.job.id

    def ended(self, path: str, late_result: str | None = None) -> None:
        if late_result is None:
            self._runtime.acts.ended(self._job_id, path)
            return
        with suppress(Exception):  # The engine may have stopped, and closed its store.
            self._runtime.persist(self._changes.add_event, Event("log", late_result, path))

    def seconds(self, path: str, running: bool) -> float | None:
        acts = self._runtime.acts
        return (acts.running_for if running else acts.ended_for)(self._job_id, path)

    def other_machine(self, path: str) -> str | None:
        machine = self._runtime.store.retrying_reads.peek(
            action_steps.other_machine, self._job_id, path
        )
        return machine and host_of(machine)

    def next_undo(self, path: str) -> bool:
        return False


class _Limits:
    def __init__(self, runtime: Runtime, changes: _Changes, worker: _Worker) -> None:
        self._runtime = runtime
        self._changes = changes
        self._worker = worker

    def take(self, name: str, path: str) -> int:
        while True:
            with _EndingTheRunIfRefused():
                turn, seconds = self._runtime.persist(self._take, name)
            if turn:
                return turn
            if seconds == math.inf:
                said, line = f"It waits for its turn under [limits.{name}].", limits.LINE + name
                raise EndRun(Outcome(JobStatus.QUEUED, Reason.LIMIT, said, path, waits_for=line))
            self._worker.progress(path)
            self._runtime.stopping.wait(seconds)

    def _take(self, sql: Sql, now: float, name: str) -> tuple[int | None, float]:
        runtime, tables = self._runtime, self._runtime.config.latest.limits
        if name not in tables:
            raise BadInput(f"The config has no [limits.{name}]. Add it. {nearest(name, tables)}")
        self._changes.admit(sql)
        asker = (self._changes.job.id, runtime.process_id, runtime.direct)
        return limits.take(sql, now, name, tables[name], *asker)

    def began(self, turn: int) -> None:
        with suppress(Exception):  # The engine may have stopped, and closed its store.
            self._runtime.persist(limits.began, turn)

    def end(self, name: str, turn: int) -> None:
        def end(sql: Sql, now: float) -> None:
            limits.end(sql, now, turn, self._runtime.process_id)
            if table := self._runtime.config.latest.limits.get(name):
                limits.offer(sql, now, name, table)

        with suppress(Exception):
            self._runtime.persist(end)


def _answered_by(reply: Reply, ending: Entry) -> Entry | None:
    """None if the step must look into the reply."""
    assert ending.attempt
    if verdicts.unusable(reply) or searches.failure_of_all(reply.content):
        return None
    text = verdicts.answer_of(reply, has_schema=False)
    step = changed(ending.step, result=to_json(text, f'The answer to "{ending.step.path}"'))
    attempt = changed(ending.attempt, model=reply.model, output=text)
    return Entry(step, attempt, drops_turns=ending.drops_turns)


def _is_drawn(config: Config, pipeline: str) -> bool:
    """Whether this output joins the sample for spot checks."""
    return pipeline in config.pipelines and random.random() < config.pipelines[pipeline].spot_check


class _EndingTheRunIfRefused:
    """A class, since every step passes it twice and a generator costs five times as much."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, (NotAdmitted, LeaseLost)):
            raise EndRun(HANDED_BACK if isinstance(error, NotAdmitted) else None) from None
