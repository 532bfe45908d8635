"""`try`: today's code on the inputs of earlier jobs, as dry runs."""

import json
import os
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from csconsole.engine.pipelines.new_jobs import new_job
from csconsole.errors import BadInput, Refused
from csconsole.experiments.trial import Pair, Trial
from csconsole.llm.caps import every_cap
from csconsole.store import ledger
from csconsole.store.jobs import queue
from csconsole.store.jobs.listing import JobFilter
from csconsole.text import count, excerpt, one_line
from csconsole.values.money import dollars
from csconsole.values.records import NewJob
from csconsole.values.states import JobStatus
from csconsole.workspace.engines.hosting import Hosting
from csconsole.workspace.jobs import JobRow, Jobs, pages
from csconsole.workspace.quality import trial_results
from csconsole.workspace.resources import Resources

if TYPE_CHECKING:
    from csconsole.engine.runtime import Runtime

USUAL_JOBS = 10
JOBS_AT_ONCE = 4
# Polls that found nothing call no model, and there may be very many of them.
SEARCHED_JOBS = 50_000
LOOK_SECONDS = 0.05

OnTried = Callable[[int, int], None]  # the earlier job, and its dry run


@dataclass(frozen=True)
class TrialPlan:
    pipeline: str
    job_ids: list[int]  # oldest first
    cost_then: int
    most: int

    @property
    def about(self) -> str:
        return f"today's code on {count(len(self.job_ids), 'job')} of {self.pipeline}"

    @property
    def price(self) -> str:
        return (
            f"They cost {dollars(self.cost_then)} then. "
            f"The caps let this cost {dollars(self.most)} at most."
        )


class Trials:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._jobs = Jobs(resources)

    def plan(self, pipeline: str, wanted: JobFilter, last: int = USUAL_JOBS) -> TrialPlan:
        """The newest jobs that called a model, and done ones unless the filter says otherwise.

        It spends nothing, and imports none of the user's code.
        """
        self._resources.require_writable()
        status = wanted.status or (None if wanted.reason else JobStatus.DONE)
        wanted = replace(wanted, pipeline=pipeline, status=status, dry_run=False)
        ids = self._jobs.matching(wanted, SEARCHED_JOBS).ids
        found = (job for part in pages(ids) for job in self._jobs.listed(part, wanted))
        jobs = list(islice((job for job in found if job.tokens and not job.pruned), last))[::-1]
        if not jobs:
            why = "those that match called no model, or were pruned" if ids else "none matches"
            raise Refused(
                f"There is no {status or 'such'} job of {one_line(pipeline, 60)} to try: {why}.\n"
                "`csconsole run PIPELINE --dry-run` takes an input of your own."
            )
        cost = sum(job.cost for job in jobs)
        return TrialPlan(pipeline, [job.id for job in jobs], cost, self._most(jobs))

    def run(self, plan: TrialPlan, on_tried: OnTried, stop: threading.Event) -> None:
        """Blocks, and imports the code. After `stop` is set it waits for the steps in flight."""
        from csconsole.engine.services.database_watch import DatabaseWatch
        from csconsole.llm.providers.connections import require_key

        resources, config = self._resources, self._resources.config
        resources.may_change_directory = True
        waiting = deque((job_id, self._dry_run_of(job_id)) for job_id in plan.job_ids)
        require_key(config)
        os.chdir(config.folder)
        errors: list[BaseException] = []

        def work(runtime: "Runtime") -> None:
            try:
                while waiting and not runtime.stopping.is_set():
                    job_id, job = waiting.popleft()
                    on_tried(job_id, self._run_one(runtime, job_id, job))
            except IndexError:  # Another thread has taken the last one.
                pass
            except BaseException as error:
                errors.append(error)
                runtime.stopping.set()

        with Hosting(resources).directly(resources.pipelines) as runtime:
            runtime.client.limit_spending(plan.most)
            # Off the main thread, so that Ctrl+C cannot land in the middle of a commit.
            threads = [
                threading.Thread(target=work, args=(runtime,), name="trial", daemon=True)
                for _ in range(self._at_once(plan, {job.site for _, job in waiting}))
            ]
            for thread in threads:
                thread.start()
            database = DatabaseWatch(runtime)
            for thread in threads:
                while thread.is_alive() and not database.look():
                    if stop.is_set():
                        runtime.stopping.set()
                    thread.join(LOOK_SECONDS)
            if error := database.error or next(iter(errors), None):
                raise error

    def compare(self, tried: Sequence[tuple[int, int]]) -> Trial:
        pairs, stale, spent = [], [], 0
        for old_id, new_id in sorted(tried):
            old, new = self._jobs.detail(old_id), self._jobs.detail(new_id)
            about = excerpt(json.dumps(old.job.input, ensure_ascii=False)) if old.job.input else ""
            pairs.append(Pair(about or old.job.key, *map(trial_results.result_of, (old, new))))
            stale += trial_results.stale_steps(old)
            spent += new.job.cost
        return Trial(pairs, spent, list(dict.fromkeys(stale)))

    def _most(self, jobs: Sequence[JobRow]) -> int:
        """New code may make any calls, so only the caps bound it."""
        config, store = self._resources.config, self._resources.store
        day, most, shared = config.day_of(time.time()), 0, []
        for site in {job.site for job in jobs}:
            caps = every_cap(config, site, store.peek(ledger.uses, day, site))
            (each,) = (cap.limit for cap in caps if cap.period == "job" and not cap.in_tokens)
            left = {
                cap.key: max(0, cap.limit - cap.use.spent) for cap in caps if cap.period != "job"
            }
            most += min(each * sum(job.site == site for job in jobs), *left.values())
            shared = [room for key, room in left.items() if key.startswith("budget.")]
        if not (most := min(most, *shared)):
            raise Refused("A day's or month's cap is spent, so nothing can be tried. Raise it.")
        return most

    def _at_once(self, plan: TrialPlan, sites: set[str]) -> int:
        config = self._resources.config
        tables = (config.pipelines.get(plan.pipeline), *map(config.sites.get, sites))
        limits = [table.concurrency for table in tables if table and table.concurrency]
        return min(JOBS_AT_ONCE, config.engine.workers, *limits)

    def _dry_run_of(self, job_id: int) -> NewJob:
        pipelines = self._resources.pipelines
        (old,) = self._jobs.listed_with_data([job_id], JobFilter())
        pipelines.get(old.pipeline)
        pipelines.check_site(self._resources.config, old.pipeline, old.site)
        key = f"try-of-{job_id}-{secrets.token_hex(4)}"
        try:
            return replace(new_job(pipelines, old.pipeline, old.input, old.site, key), dry_run=True)
        except BadInput as error:
            raise BadInput(f"The input of job {job_id} no longer fits. {error}") from None

    def _run_one(self, runtime: "Runtime", job_id: int, job: NewJob) -> int:
        from csconsole.engine.direct import run_to_the_end
        from csconsole.engine.trial_journal import TrialJournal

        old = self._jobs.detail(job_id)
        new_id, _ = self._resources.write(queue.add, time.time(), job, runtime.process_id)
        journal_for = partial(TrialJournal, old.job.key, trial_results.reused_steps(old))
        run_to_the_end(runtime, new_id, journal_for=journal_for)
        return new_id
