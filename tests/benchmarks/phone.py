"""Decisions through links while the daemon is killed, and the pages over a long history.

    python -m tests.benchmarks.phone [DRAFTS [STORED_JOBS [SEED]]]

The first part is checked against the phones' own record of what each was shown, and was told.
"""

import os
import random
import signal
import statistics
import sys
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from uuid import uuid4

import httpx2

from csconsole.errors import Refused
from csconsole.values.records import Seen
from csconsole.watch.links import Scope
from tests.support.big_database import add_finished_jobs
from tests.support.measuring import THREE_STEPS, query, report
from tests.support.phone import Phone, http_table
from tests.support.waiting import wait_for
from tests.support.workspaces import scratch_sandbox

CODE = """
    from uuid import uuid4

    @pipeline
    def article(job, words: int = 0):
        job.ask("write", role="writer", prompt="Write 10 words.")
        filling = "Some **words**, in a row.\\n\\n" * (words // 5)
        text = job.step("sign", lambda: filling + uuid4().hex)
        return job.review("read", text, markdown=True)
"""
NO_TRIPS = {"rejections": False, "cost_spike": False, "drift": False}
PHONES, KILLS, LONGEST_SECONDS, VISITS = 3, 10, 150, 50
BUTTONS = {"approve": "Approve", "another": "Send the note", "decline": "Yes, decline it"}
DECISIONS = ("release", "reject", "cancel", "retry")


@dataclass
class Tap:
    job_id: int
    shown: str
    verb: str
    typed: str
    outcome: str = ""  # done, refused, or cut off before any answer


class Race:
    """Phones and a console go for the same few drafts, which are the oldest."""

    def __init__(self, sandbox, seed):
        self.sandbox, self.taps, self.counts = sandbox, [], Counter()
        self._random, self._stop = random.Random(seed), threading.Event()
        self._links = [sandbox.workspace.watch.link(Scope("blog", each)) for each in (True, False)]
        self._old_forms = []

    def run(self, drafts):
        sandbox, give_up_at = self.sandbox, time.monotonic() + LONGEST_SECONDS
        sandbox.workspace.actions.enqueue("article", [({}, None)] * drafts, "blog")
        daemon = sandbox.daemon(start_new_session=True)
        ended = "SELECT count(*) FROM jobs WHERE status IN ('done', 'cancelled')"
        with Phone() as phone, ThreadPoolExecutor(3 * PHONES + 1) as self._pool:
            hands = [
                self._pool.submit(self._repeat, self._on_a_phone, phone) for _ in range(PHONES)
            ]
            hands.append(self._pool.submit(self._repeat, self._at_the_console))
            try:
                while (done := query(sandbox, ended)[0][0]) < drafts:
                    if time.monotonic() > give_up_at or any(hand.done() for hand in hands):
                        break
                    if done > drafts * (self.counts["kills"] + 1) / (KILLS + 1):
                        os.killpg(daemon.pid, signal.SIGKILL)
                        daemon.wait()
                        wait_for(lambda: not sandbox.workspace.resources.lock.holder())
                        self.counts["kills"] += 1
                        daemon = sandbox.daemon(start_new_session=True)
                    time.sleep(0.1)
            finally:
                self._stop.set()
            for hand in hands:
                hand.result()
        os.killpg(daemon.pid, signal.SIGKILL)

    def _repeat(self, act, *args):
        while not self._stop.is_set():
            try:
                act(*args)
            except httpx2.TransportError:
                time.sleep(0.1)

    def _pick(self):
        rows = query(
            self.sandbox, "SELECT id FROM jobs WHERE reason = 'review' ORDER BY id LIMIT 6"
        )
        return self._random.choice(rows)[0] if rows else time.sleep(0.05)

    def _on_a_phone(self, phone):
        if not (job_id := self._pick()):
            return
        page = phone.open(f"{self._random.choice(self._links)}?draft={job_id}")
        if page.status != 200:
            return
        verbs = [verb for verb, label in BUTTONS.items() if label in page.buttons]
        verb, typed = self._random.choice([*verbs, "approve", "edit"]), uuid4().hex
        address, fields = page.form(BUTTONS.get(verb, "Approve"))
        fields |= {"do": verb, "note": typed, "field-text": typed}
        shown = page.tree.find(".//article").text_content().strip()
        forms = [((job_id, shown, verb, typed), address, fields)]
        self._old_forms += forms
        if self._random.random() < 0.3:
            self.counts["double taps"] += 1
            forms *= 2
        elif self._random.random() < 0.5:
            self.counts["old pages"] += 1
            forms = [self._random.choice(self._old_forms[-30:])]
        list(self._pool.map(lambda form: self._send(phone, *form), forms))

    def _send(self, phone, about, address, fields):
        self.taps.append(tap := Tap(*about, "cut off"))
        status = phone.post(address, data=fields, follow_redirects=False).status_code
        assert status in (303, 409, 503), status
        tap.outcome = "done" if status == 303 else "refused"

    def _at_the_console(self):
        workspace, typed = self.sandbox.workspace, uuid4().hex
        time.sleep(0.15)
        for (job_id,) in query(self.sandbox, "SELECT id FROM jobs WHERE reason = 'crashed'"):
            workspace.actions.release([Seen(job_id)])
        if workspace.health.status().pauses:  # Ten deaths in a row may trip the site.
            workspace.actions.resume("blog")
        if not ((job_id := self._pick()) and (detail := workspace.jobs.detail(job_id)).review):
            return
        seen = detail.job.seen
        verb, act = self._random.choice(
            [
                ("approve", lambda: workspace.reviews.release(seen)),
                ("another", lambda: workspace.reviews.reject(seen, typed)),
                ("redo", lambda: workspace.actions.retry([seen], "sign")),
            ]
        )
        self.taps.append(tap := Tap(job_id, detail.review["text"], verb, typed, "done"))
        self.counts["at the console"] += 1
        try:
            act()
        except Refused:
            tap.outcome = "refused"


def check(sandbox, taps):
    """Returns the number of decisions, and the jobs against each promise."""
    logged, by_job, broken = defaultdict(list), defaultdict(list), defaultdict(set)
    for event in sandbox.events(*DECISIONS):
        if event.data["reason"] != "crashed":
            logged[event.job_id].append(event.message)
    for tap in taps:
        by_job[tap.job_id].append(tap)
    for job in sandbox.jobs():
        done = [tap for tap in by_job[job.id] if tap.outcome == "done"]
        possible = [tap for tap in by_job[job.id] if tap.outcome != "refused"]
        messages = logged[job.id]
        took_effect = {
            "approve": lambda tap, job=job: job.result == tap.shown,
            "edit": lambda tap, job=job: job.result == tap.typed,
            "decline": lambda tap, job=job: job.status == "cancelled",
            "another": lambda tap, lines=messages: any(tap.typed in line for line in lines),
            "redo": lambda tap, job=job: job.result != tap.shown,
        }
        approving = [tap for tap in possible if tap.verb in ("approve", "edit")]
        faults = {
            "lost": len(messages) < len(done) or not all(took_effect[t.verb](t) for t in done),
            "applied twice": len({tap.shown for tap in done}) < len(done)
            or len({tap.shown for tap in possible}) < len(messages),
            "approved unseen": job.status == "done"
            and not any(took_effect[tap.verb](tap) for tap in approving),
            "left unfinished": job.status not in ("done", "cancelled"),
        }
        for fault, is_there in faults.items():
            broken[fault] |= {job.id} if is_there else set()
    return sum(map(len, logged.values())), broken


def decisions(drafts, seed):
    with scratch_sandbox() as (sandbox, _):
        sandbox.write(CODE, http=http_table(), sites={"blog": {}}, kill_switch=NO_TRIPS)
        race, began = Race(sandbox, seed), time.monotonic()
        race.run(drafts)
        made, broken = check(sandbox, race.taps)
    counts = race.counts + Counter(tap.outcome for tap in race.taps)
    print(f"{made:,} decisions on {drafts:,} drafts, seed {seed}, {time.monotonic() - began:.0f} s")
    print("; ".join(f"{name}: {number:,}" for name, number in sorted(counts.items())))
    report("Decisions", f"{made:,}", "1,000", made >= 1000)
    for fault, jobs in broken.items():
        report(f"Jobs {fault}", f"{len(jobs)} {sorted(jobs)[:3] or ''}", "none", not jobs)
    return made >= 1000 and not any(broken.values())


def pages(stored):
    with scratch_sandbox() as (sandbox, _), Phone() as phone:
        sandbox.write(CODE + THREE_STEPS, http=http_table(), kill_switch=NO_TRIPS)
        add_finished_jobs(sandbox.database_path, stored)
        rows = [({"words": 1000}, None)] * 20
        last = sandbox.workspace.actions.enqueue("article", rows, "site-0").ids[-1]
        sandbox.daemon()
        sandbox.wait_until(last, "quarantined")
        operator, reviewer = map(sandbox.workspace.watch.link, (Scope(), Scope("site-0", True)))
        wait_for(lambda: any(event.kind == "http" for event in _last_events(sandbox)))
        began = time.perf_counter()
        need = phone.open(operator).tree.find(".//input[@name='need']").value
        print(f"{stored:,} jobs. The engine's first page: {time.perf_counter() - began:.2f} s")
        addresses = {
            "Needs you": operator,
            "One need": f"{operator}?need={need}",
            "A draft of 1,000 words": reviewer,
            "Its form": f"{reviewer}?draft={last}&edit=1",
        }
        met = [_measure(phone, name, address) for name, address in addresses.items()]
    return all(met)


def _last_events(sandbox):
    health = sandbox.workspace.health
    return health.events_after(max(0, health.last_event_id() - 900))


def _measure(phone, name, address):
    took = []
    for _ in range(VISITS):
        began = time.perf_counter()
        size = len(phone.get(address).raise_for_status().content) / 1000
        took.append(1000 * (time.perf_counter() - began))
    middle, high = statistics.median(took), statistics.quantiles(took, n=20)[-1]
    met = high <= 100 and size < 50
    figure = f"{middle:.0f}, {high:.0f} ms; {size:.0f} kB"
    report(f"{name}: median, p95; size", figure, "100 ms, 50 kB", met)
    return met


def main(drafts=900, stored=1_000_000, seed=1):
    return not all([decisions(drafts, seed), pages(stored)])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
