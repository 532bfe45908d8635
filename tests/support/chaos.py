"""Real daemons work off a backlog while they are killed and frozen. The checks rely on what was
seen outside them: a ledger of actions, the provider's bill, and a journal of each step that ran.

Half of the jobs run on threads, and half in processes of their own.
The seed fixes the faults and their order. Where each lands also depends on the machine's timing.
"""

import os
import random
import signal
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import waiting
from tests.support.billing import bill
from tests.support.measuring import query
from tests.support.processes import with_descendants

# A kill strikes the supervisor, which takes its engine along. The others strike the engine alone.
RESTARTED = ("crash", "freeze until replaced")
ENGINE_DEATHS = ("kill in an act", "kill", "kill, no standby", "freeze, then kill", *RESTARTED)
OF_A_RUN = ("kill a run", "kill a run in an act", "freeze a run")
FAULTS = (*ENGINE_DEATHS, "freeze", *OF_A_RUN)
# An engine's death costs fifty times the CPU of another fault, so a long run has fewer of them.
LONG_MIX = (
    *ENGINE_DEATHS,
    *("kill a run in an act", *("freeze", "kill a run", "freeze a run") * 3) * 33,
)
FREEZE_SECONDS = 3
SETTLE_SECONDS = 2.0
LEASE_SECONDS = 0.5
PIPELINES = ("article", "isolated_article")
SITES = ("north", "south")
JOURNAL_BYTES_A_JOB = 280  # a little under what a whole job writes
# A long run shares the machine with others of its kind.
wait_for = partial(waiting.wait_for, timeout=300)
PARTS = ["a", "b", "c"]
# In the journal, "ran" says that a step began, and "stored" that it must never begin again.
CODE = f"""
    import random, urllib.request

    def journal(*words):
        with (HERE / "journal.txt").open("a") as file:
            file.write(" ".join(words) + "\\n")

    def step(job, name, path):
        def work():
            journal("ran", job.key, path)
            time.sleep(random.uniform(0, 0.02))
            if random.Random(job.key + path).random() < 0.03 and note(job.key + path) == 1:
                raise TransientError("busy")
            return path

        result = job.step(name, work)
        journal("stored", job.key, path)
        return result

    @pipeline
    def article(job):
        def ledger(key, body=None):
            sent = urllib.request.Request(job.settings["ledger"] + key, body, dict(Pid=os.getpid()))
            with urllib.request.urlopen(sent, timeout=60) as reply:
                return reply.read().decode() or None

        step(job, "fetch", "fetch")
        judged = [lambda text: journal("stored", job.key, "write")]
        job.ask("write", role="writer", prompt=job.key, max_tokens=100, checks=judged)
        parts = job.map("parts", lambda child, p: step(child, "do", f"parts[{{p}}]/do"), {PARTS})
        receipt = job.once("post", lambda key: ledger(key, job.key.encode()), find=ledger)
        step(job, "tidy", "tidy")
        return [parts, receipt]

    @pipeline
    def isolated_article(job):
        return article(job)
"""


class Ledger(ThreadingHTTPServer):
    """Takes every action that it is sent. Some first tries get a 500, landed or not."""

    request_queue_size = 128

    def __init__(self, seed, host="127.0.0.1"):
        super().__init__((host, 0), _Clerk)
        self.seed = seed
        self.landed = []  # the key of each action's job
        self.receipts = {}  # by the action's key
        self.tries = Counter()
        self.traps = []  # each is called with the pid of one act, before that lands
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def handle_error(self, request, client_address):
        """A sender that was killed is no news."""

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Clerk(BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(200, self.server.receipts.get(self.path, ""))

    def do_POST(self):
        ledger = self.server
        if not (job := self.rfile.read(int(self.headers["Content-Length"])).decode()):
            return
        ledger.tries[job] += 1
        luck = random.Random(f"{ledger.seed} {job}").random() if ledger.tries[job] == 1 else 1
        with suppress(IndexError):
            ledger.traps.pop()(int(self.headers["Pid"]))
            luck = 1
        if luck > 0.02:
            ledger.landed.append(job)
            ledger.receipts[self.path] = f"receipt of {job}"
        self._reply(200 if luck > 0.05 else 500, f"receipt of {job}")

    def _reply(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _kill_before_it_lands(engine, standby, _):
    """The request outlives its sender, and lands when the next engine is already at work."""
    engine.kill()
    wait_for(lambda: "engine started" in standby.log())
    time.sleep(SETTLE_SECONDS / 4)


def _end(process):
    if process:
        process.kill()
        process.wait()


@dataclass
class Outcome:
    faults: Counter  # those that struck while there was work
    jobs: int
    interrupted: int  # how often a job was running when its engine or its own process died
    quarantined: list
    broken: dict  # for each promise, what breaks it


class Chaos:
    def __init__(self, sandbox, simulator, seed):
        self.sandbox, self.simulator, self.seed = sandbox, simulator, seed
        self.dice = random.Random(seed)
        self.journal = sandbox.folder / "journal.txt"
        self.journal.touch()
        self.engine = self.standby = self.ledger = None
        self.keys = []

    def run(self, jobs, faults, mix=FAULTS):
        """Each fault gets its share of the jobs just before it, so that the work lasts for all."""
        plan = [mix[number % len(mix)] for number in range(faults)]
        self.dice.shuffle(plan)
        self.simulator.respond = self._respond
        with Ledger(self.seed) as self.ledger:
            self._configure()
            self.engine = self.sandbox.daemon()
            for number, fault in enumerate(plan):
                strike = self._strike_a_run if fault in OF_A_RUN else self._strike
                due = -(-jobs * (number + 1) // faults) - len(self.keys)
                # One that came after the work had ended is repeated, with new jobs.
                tries = (strike(fault, max(due, 0) if each == 0 else 1) for each in range(20))
                assert any(tries), f"{fault} never strikes"
            with suppress(AssertionError):  # jobs that never end are reported as lost
                while left := self._unfinished():
                    wait_for(lambda: self._unfinished() < left)
            _end(self.standby)
            _end(self.engine)
        return self._outcome(self.keys, Counter(plan))

    def _configure(self):
        url = f"http://127.0.0.1:{self.ledger.server_port}/"
        self.sandbox.write(
            CODE,
            engine={
                "workers": 8,
                "settle_seconds": SETTLE_SECONDS,
                "lease_seconds": LEASE_SECONDS,
                "freeze_seconds": FREEZE_SECONDS,
            },
            kill_switch={"drift": False, "cost_spike": False, "rejections": False},
            pipelines={"isolated_article": {"isolate": True}},
            sites={site: {"settings": {"ledger": url}} for site in SITES},
        )

    def _enqueue(self, jobs, first=None):
        for number in range(jobs):
            pipeline = self.dice.choice(PIPELINES) if number or not first else first
            self.keys.append(f"job-{self.seed}-{len(self.keys)}")
            self.sandbox.enqueue(pipeline, site=self.dice.choice(SITES), key=self.keys[-1])

    def _respond(self, asked):
        self._write(f"ran {asked.prompt} write\n")
        return f"An article for {asked.prompt}."

    def _write(self, lines):
        with self.journal.open("ab", buffering=0) as file:
            file.write(lines.encode())

    def _unfinished(self):
        unfinished = "SELECT sum(jobs) FROM job_counts WHERE status IN ('queued', 'running')"
        return query(self.sandbox, unfinished)[0][0]

    def _strike_a_run(self, fault, jobs):
        """Whether it found an isolated run to strike."""
        engine, hit = self._holder().pid, []

        def send(pid, number):
            with suppress(ProcessLookupError):
                os.kill(pid, number)
                hit.append(pid)

        def trap(pid):
            if pid in with_descendants(engine)[2:]:
                send(pid, signal.SIGKILL)
                time.sleep(SETTLE_SECONDS / 4)  # The request lands after its sender has died.

        if fault == "kill a run in an act":
            self.ledger.traps.append(trap)
            self._enqueue(jobs or not self._unfinished(), "isolated_article")
            wait_for(lambda: hit or not self.ledger.traps or not self._unfinished())
            self.ledger.traps.clear()
            time.sleep(0.02)
            return bool(hit)
        strike_at = self._journal_size_after(self.dice.uniform(0, 0.4) * max(jobs, 1))
        self._enqueue(jobs, "isolated_article")
        wait_for(lambda: self.journal.stat().st_size > strike_at or not self._unfinished())
        runs = with_descendants(engine)[2:]  # after the engine and the template
        if runs and fault == "kill a run":
            send(self.dice.choice(runs), signal.SIGKILL)
        elif runs:
            send(run := self.dice.choice(runs), signal.SIGSTOP)
            time.sleep(self.dice.uniform(0, 3 * LEASE_SECONDS))
            send(run, signal.SIGCONT)
        return bool(hit)

    def _journal_size_after(self, jobs):
        return self.journal.stat().st_size + jobs * JOURNAL_BYTES_A_JOB

    def _strike(self, fault, jobs):
        """Whether jobs were under way when it struck."""
        progress, frozen_for = self.dice.random(), self.dice.uniform(0, 3 * LEASE_SECONDS)
        if fault in ("kill, no standby", *RESTARTED):
            self.standby = _end(self.standby)
        elif self.standby is None and fault != "freeze":
            self.standby = self.sandbox.spawn("--daemon")
            wait_for(lambda: "Waiting to take over" in self.standby.log(), self.standby.log)
        strike_at = self._journal_size_after(progress * jobs)
        if fault == "kill in an act":
            self.ledger.traps.append(partial(_kill_before_it_lands, self.engine, self.standby))
        self._enqueue(jobs or fault == "kill in an act")
        if fault in ENGINE_DEATHS:  # A start with no standby then has to recover the WAL.
            self.sandbox.close_workspace()
        if fault == "kill in an act":
            wait_for(self.engine.poll, self.engine.log)
        else:
            wait_for(lambda: self.journal.stat().st_size > strike_at or not self._unfinished())
        engine = None if fault == "kill in an act" else self._holder().pid
        under_way = bool(self._unfinished())
        if fault.startswith("freeze"):
            os.kill(engine, signal.SIGSTOP)
            time.sleep(frozen_for)
        if fault == "crash":
            os.kill(engine, signal.SIGKILL)
        if fault == "freeze":
            with suppress(ProcessLookupError):  # On a busy machine, the sleep may run long.
                os.kill(engine, signal.SIGCONT)
        elif fault in RESTARTED:
            wait_for(lambda: self._holder().pid != engine)
        else:
            self._kill()
        return under_way

    def _holder(self):
        lock = self.sandbox.workspace.resources.lock
        return wait_for(
            lambda: (holder := lock.holder()) and holder.pid and holder,
            lambda: f"an engine (exit code {self.engine.poll()}): {self.engine.log()[-2000:]}",
        )

    def _kill(self):
        _end(self.engine)
        if self.standby:
            self._note_what_is_stored()
        self.engine, self.standby = self.standby or self.sandbox.spawn("--daemon"), None
        wait_for(lambda: "engine started" in self.engine.log(), self.engine.log)

    def _note_what_is_stored(self):
        """A step may be on disk although its engine died before the pipeline heard of it."""
        stored = """SELECT key, path FROM jobs JOIN steps ON job_id = jobs.id
            WHERE status != 'done' AND state = 'done'"""
        self._write("".join(f"stored {key} {path}\n" for key, path in query(self.sandbox, stored)))

    def _outcome(self, keys, faults):
        sandbox, landed = self.sandbox, Counter(self.ledger.landed)
        jobs = {job.key: job for job in sandbox.jobs()}
        quarantined = [job for job in jobs.values() if job.status == "quarantined"]
        held = {job.key for job in quarantined}
        parts = [f"parts[{part}]/do" for part in PARTS]

        def is_whole(key):
            ending = key in jobs and (jobs[key].status, jobs[key].result)
            return ending == ("done", [parts, f"receipt of {key}"]) and landed[key]

        stored, again = set(), []
        for line in self.journal.read_text().splitlines():
            what, step = line.split(" ", 1)
            if what == "stored":
                stored.add(step)
            elif step in stored:
                again.append(step)
        billed = bill(self.simulator.ledger)
        is_a_file = not sandbox.workspace.config.database_url
        integrity = query(sandbox, "PRAGMA integrity_check") if is_a_file else []
        ((booked,),) = query(sandbox, "SELECT sum(cost) FROM calls")
        died = "SELECT count(*) FROM events WHERE message LIKE '%No attempt was used%'"
        broken = {
            "no job is lost": [jobs.get(k, k) for k in keys if k not in held and not is_whole(k)],
            "no stored step runs again": again,
            "no action lands twice": [key for key, times in landed.items() if times > 1],
            "at most 1% end in quarantine": quarantined * (len(quarantined) > len(keys) / 100),
            "the books hold all that was billed": [(booked, billed)] * (booked < billed),
            "the file is intact": [r for r in integrity if r != ("ok",)],
        }
        return Outcome(faults, len(keys), query(sandbox, died)[0][0], quarantined, broken)
