"""Any order of the store's transitions keeps the guarantees.

The machine keeps its own plain picture of what should be, and compares after every move. Each lease
that was ever handed out stays in play, so former owners keep trying to write.
"""

import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from csconsole.errors import Refused
from csconsole.store import pauses, processes
from csconsole.store.database import Store
from csconsole.store.jobs import leases, next_job, queue
from csconsole.store.operator import job_changes
from csconsole.store.sql import Sql
from csconsole.store.steps import steps
from csconsole.values.records import Lease, LeaseLost, NotAdmitted, Outcome
from tests.support.servers import postgres

MAX_ATTEMPTS = 1
ALONE_AFTER = 2
RULES = next_job.Rules(sites={"a": 1}, pipelines={"q": 1}, never_isolated={"p"})
PIPELINES = "pqpr"  # by a job's key
SITES = st.sampled_from("abc")
PICK = st.integers(0, 11)
ENDINGS = st.sampled_from(
    [
        Outcome("done", result="1"),
        Outcome("failed", "error"),
        Outcome("queued"),
        Outcome("queued", "backoff", wake_at=1),
        Outcome("quarantined", "no_verdict"),
    ]
)
# What each action applies to, and the status that it leads to.
ACTIONS = {
    "cancel": ({"queued", "running", "failed", "quarantined"}, "cancelled"),
    "quarantine": ({"queued", "running"}, "quarantined"),
    "retry": ({"failed", "cancelled"}, "queued"),
    "release": ({"quarantined"}, "queued"),
}


@dataclass
class Expected:
    id: int
    site: str
    pipeline: str
    priority: int
    status: str = "queued"
    earlier_status: str = "queued"  # what an operator with a stale screen sees
    lease: Lease | None = None
    owner: int | None = None
    waiting: bool = False
    in_doubt: bool = False  # held until it is resolved
    crashes: int = 0
    steps: dict = field(default_factory=dict)  # path: state

    def move(self, status):
        self.earlier_status, self.status = self.status, status
        self.waiting = self.in_doubt = False

    def let_go(self, status):
        """An operator's word stands, whatever the owner had to say."""
        self.lease = self.owner = None
        if was_running := self.status == "running":
            self.move(status)
        return was_running


class Transitions(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.mkdtemp()
        self.url = postgres.default and postgres.default.new_database()
        self.store = Store(Path(self.folder, "machine.sqlite3"), url=self.url)
        if not self.url:
            self.store.database._writer.run("PRAGMA synchronous = OFF")  # no power is cut here
        self.now = 1.0
        self.jobs, self.keys, self.leases, self.paused = {}, {}, [], set()
        self.sightings = []  # of a `run`: its row, and whether it has renewed since
        self.round_robin, self.served = next_job.RoundRobin(), ""
        self.engine = self.write(processes.register, processes.ENGINE, 1, {})

    def teardown(self):
        self.store.close()
        shutil.rmtree(self.folder)
        if self.url:
            postgres.default.drop_database(self.url)

    def write(self, change, *args):
        self.now += 1
        return self.store.write(change, self.now, *args)

    def lease_and_job(self, pick):
        lease = self.leases[-1 - pick % len(self.leases)]
        return lease, self.jobs[lease.job_id]

    def take(self, claim, owner):
        job = self.jobs[claim.lease.job_id]
        assert claim.lease not in self.leases
        assert {
            step.path: step.state for step in self.store.peek(steps.of_job, claim.id)
        } == job.steps
        job.move("running")
        job.lease, job.owner = claim.lease, owner
        self.leases.append(claim.lease)

    @initialize(jobs=st.lists(st.tuples(SITES, st.integers(0, 1)), min_size=1, max_size=4))
    def begin(self, jobs):
        for key, (site, priority) in enumerate(jobs):
            self.enqueue(site, key, priority)
        self.claim()

    @rule(site=SITES, key=st.integers(0, 3), priority=st.integers(0, 1))
    def enqueue(self, site, key, priority):
        job = queue.NewJob(PIPELINES[key], site, str(key), "{}", priority)
        job_id, new = self.write(queue.add, job)
        assert new == ((site, key) not in self.keys)
        assert job_id == self.keys.setdefault((site, key), job_id)
        self.jobs.setdefault(job_id, Expected(job_id, site, job.pipeline, priority))

    @rule()
    def claim(self):
        running = [job for job in self.jobs.values() if job.owner == self.engine]
        busy = Counter(job.site for job in running)
        by_pipeline = Counter(job.pipeline for job in running)
        ready = [
            job
            for job in self.jobs.values()
            if job.status == "queued"
            and not (job.owner or job.waiting or self.paused & {None, job.site})
            and busy[job.site] < RULES.sites.get(job.site, 99)
            and by_pipeline[job.pipeline] < RULES.pipelines.get(job.pipeline, 99)
        ]
        ready.sort(key=lambda job: (job.site <= self.served, job.site, -job.priority, job.id))
        at_work = Counter(job.site for job in self.jobs.values() if job.status == "running")
        ready.sort(key=lambda job: at_work[job.site])
        together = [*running, *ready[:1]]
        if len(together) > 1 and any(
            job.crashes >= ALONE_AFTER and job.pipeline == "p" for job in together
        ):
            ready = []
        claim = self.write(next_job.lease_next, self.engine, self.round_robin, RULES)
        assert (claim and claim.lease.job_id) == (ready[0].id if ready else None)
        if claim:
            self.served = claim.site
            self.take(claim, self.engine)

    @rule(pick=PICK, path=st.sampled_from("xy"), state=st.sampled_from(["done", "acting"]))
    def store_a_step(self, pick, path, state):
        lease, job = self.lease_and_job(pick)
        step = steps.Step(path, "once", self.now, state, result="1")
        if lease != job.lease:
            with pytest.raises(LeaseLost):
                self.write(steps.save, lease, step)
        elif job.steps.get(path) != "done":
            self.write(steps.save, lease, step)
            job.steps[path] = state
            job.crashes *= state != "done"

    @rule(pick=PICK, outcome=ENDINGS)
    def finish(self, pick, outcome):
        lease, job = self.lease_and_job(pick)
        counts = lease == job.lease and job.let_go(outcome.status)
        assert self.write(leases.end, lease, outcome) == counts
        if counts:
            job.waiting = bool(outcome.wake_at)

    @precondition(lambda self: any(job.waiting for job in self.jobs.values()))
    @rule()
    def wake(self):
        self.write(queue.wake_due)
        for job in self.jobs.values():
            job.waiting = False

    @rule(died=st.booleans(), times=st.integers(1, 3), workers=st.integers(1, 3))
    def replace_the_engine(self, died, times, workers):
        for _ in range(times):
            if not died:
                self.store.write(processes.begin_stopping, self.engine)
            self.write(processes.retire, self.engine, MAX_ATTEMPTS)
            for job in self.jobs.values():
                if job.owner == self.engine:
                    job.crashes += died
                    poison = died and job.crashes >= ALONE_AFTER + MAX_ATTEMPTS
                    job.let_go("quarantined" if poison else "queued")
            self.engine = self.write(processes.register, processes.ENGINE, 1, {})
            for _ in range(workers):
                self.claim()

    @precondition(lambda self: len(self.sightings) < 2)
    @rule(site=SITES)
    def run_directly(self, site):
        owner = self.write(processes.register, processes.DIRECT, 2, {})
        job_id, _ = self.write(queue.add, queue.NewJob("p", site, f"run {owner}", "{}"), owner)
        self.jobs[job_id] = Expected(job_id, site, "p", 0, owner=owner)
        self.claim()  # which must pass it by
        self.take(self.write(leases.take, job_id, owner), owner)
        self.sightings.append([self.store.read(processes.living, processes.DIRECT)[-1], False])

    @precondition(lambda self: self.sightings)
    @rule(pick=PICK, renew=st.booleans())
    def renew_or_expire(self, pick, renew):
        seen, renewed = sighting = self.sightings[pick % len(self.sightings)]
        if renew:
            self.write(processes.renew, seen["id"], {})
            sighting[1] = True
            return
        self.write(processes.expire, seen, MAX_ATTEMPTS)
        for job in self.jobs.values():
            if job.owner == seen["id"] and not renewed:
                acting = "acting" in job.steps.values()
                if job.status == "queued":  # released while it ran, and still not the engine's
                    job.status = "running"
                if job.let_go("quarantined" if acting else "failed"):
                    job.in_doubt = acting

    @rule(site=st.sampled_from([None, "a", "b"]))
    def pause_or_resume(self, site):
        if site in self.paused:
            assert self.write(pauses.lift, site)
        else:
            assert self.write(pauses.add, site, pauses.BY_HAND, "Paused.")
        self.paused ^= {site}

    @rule(pick=PICK, action=st.sampled_from(list(ACTIONS)), stale=st.booleans())
    def operate(self, pick, action, stale):
        job = list(self.jobs.values())[pick % len(self.jobs)]
        seen = job_changes.Seen(job.id, job.earlier_status if stale else job.status)
        applies_to, leads_to = ACTIONS[action]
        blocked = {"retry": job.owner, "release": job.in_doubt}.get(action)
        if seen.status != job.status or job.status not in applies_to or blocked:
            with pytest.raises(Refused):
                self.write(getattr(job_changes, action), seen)
        else:
            self.write(getattr(job_changes, action), seen)
            job.move(leads_to)
            job.crashes = 0

    @rule(pick=PICK, let_go=st.booleans())
    def cancel_and_retry(self, pick, let_go):
        """A sequence that chance alone seldom finds."""
        _, job = self.lease_and_job(pick)
        self.operate(list(self.jobs).index(job.id), "cancel", stale=False)
        if let_go:
            self.finish(pick, Outcome("queued"))
        self.operate(list(self.jobs).index(job.id), "retry", stale=False)

    def rows(self, statement):
        return sorted(map(tuple, self.store.peek(Sql.rows, statement)))

    @invariant()
    def no_job_is_lost_and_each_has_one_owner(self):
        expected = [(job.id, job.status, job.owner) for job in self.jobs.values()]
        assert self.rows("SELECT id, status, owner FROM jobs") == expected
        assert all(job.owner for job in self.jobs.values() if job.status == "running")

    @invariant()
    def no_stored_step_and_no_doubt_is_forgotten(self):
        expected = [(job.id, *step) for job in self.jobs.values() for step in job.steps.items()]
        assert self.rows("SELECT job_id, path, state FROM steps") == sorted(expected)

    @invariant()
    def only_the_owner_of_a_running_job_is_admitted_and_never_in_a_pause(self):
        for lease in self.leases:
            job = self.jobs[lease.job_id]
            held = job.status != "running" or self.paused & {None, job.site}
            expected = LeaseLost if lease != job.lease else NotAdmitted if held else None
            try:
                refusal = self.store.peek(leases.admit, lease)
            except (LeaseLost, NotAdmitted) as raised:
                refusal = type(raised)
            assert refusal is expected

    @invariant()
    def the_counts_are_true(self):
        counted = Counter((job.site, job.status) for job in self.jobs.values())
        stored = self.rows("SELECT site, status, jobs FROM job_counts WHERE jobs")
        assert stored == sorted((*group, jobs) for group, jobs in counted.items())


TestTransitions = Transitions.TestCase
TestTransitions.settings = settings(max_examples=60, stateful_step_count=60)
