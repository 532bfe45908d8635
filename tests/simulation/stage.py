"""One sequence's workspace: its engine, its provider, its terminal and the world outside."""

import glob
import io
import json
import re
import shlex
import socketserver
import sys
import tempfile
import threading
import traceback
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from multiprocessing import forkserver
from pathlib import Path

from csconsole.cli.app import execute
from csconsole.demo.simulator import Answer, Fault, Simulator, default_answer
from csconsole.demo.simulator.exchange import read_request
from tests.simulation.clock import Clock, wait_for_rest
from tests.simulation.engine import EngineProcess, start_command
from tests.simulation.record import BAD, CALL_USD, Contact, Record, Violation
from tests.simulation.steps import MAX_TOKENS, STARTS_A_MINUTE

KEYS = ("A", "B", "C")
STEP_TIMEOUT_SECONDS = 6 * 3600
TICK_SECONDS = 0.11
HEARTBEAT_SECONDS = 6
PATIENCE_SECONDS = 120  # by the real clock. It only ends a failure.
MOST_CONTACTS = 2000
# No mishap strikes these contacts, so they need not wait.
HARMLESS = ("claimed", "queued", "reviewed", "sleeps", "took", "views", "woke")
MODEL_FAULTS = {
    "transient": Fault(500),
    "permanent": Fault(400, "A simulated refusal."),
    "lost": Fault.drop(),
}

CONFIG = f"""
[engine]
workers = 4
timezone = "UTC"
step_timeout_seconds = {STEP_TIMEOUT_SECONDS}
keep_failed_days = 90
[retry]
max_attempts = 2
[budget]
job_usd = 10_000
month_usd = 1_000_000
day_usd = {{day_usd}}
[providers.sim]
api = "anthropic"
api_key = "sk-simulated-0123456789"
base_url = "{{url}}"
stall_seconds = 30_000_000
batch_poll_seconds = 0.1
[providers.free]
api = "anthropic"
api_key = "sk-simulated-9876543210"
base_url = "{{free_url}}"
[provider]
batch_poll_seconds = 0.1
[models]
writer = "sim:small"
router = "sim:small"
judge = "sim:small"
agent = "free:small"
[prices."free:small"]
input = 0
output = 0
[prices."sim:small"]
input = 0
output = {CALL_USD / MAX_TOKENS * 1e6}
[limits.crm]
rate = "{STARTS_A_MINUTE}/m"
concurrency = 1
[pipelines.desk]
isolate = false
"""
PIPELINES = """
from csconsole import pipeline
from tests.simulation.steps import Step, run

@pipeline
def desk(job, topic: str):
    return run(job, topic, {plan!r}, {code}, {renamed!r})

@pipeline
def follow(job, text: str):
    return text
"""


class Stage:
    def __init__(self, plan):
        self.plan = plan
        self.record = Record()
        self.story = []
        self.cells = set()  # each a command, and a kind of step that it has met
        self.waiting = []  # the contacts that wait for an answer
        self.jobs = {}  # by key, as `jobs --json` last gave them
        self.all_jobs, self.dry_runs = [], set()  # with follow-ups and dry runs; the ids of those
        self.batched = set()  # keys
        self.code, self.prompt, self.renamed = 1, 1, ()
        self.engine = None
        self._failing = None  # the contact that fails for the command under way
        self._arrived, self._lock = [], threading.Lock()
        self._batches, self._batch_answers = {}, {}
        self._shown, self._is_commanding, self._victim = {}, False, None

    def __enter__(self):
        forkserver.ensure_running()  # Here, where it finds the same code as this process.
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
            stack.enter_context(chdir(self.folder))
            stack.callback(sys.path.__setitem__, slice(None), sys.path[:])
            self.clock = Clock()
            self.clock.install()
            stack.callback(self.clock.uninstall)
            self.provider = stack.enter_context(Simulator(self._respond))
            # The Agent SDK's program has timers of its own, so its provider never makes it wait.
            self._free = stack.enter_context(Simulator(self._respond_at_once))
            self.provider.batches.seconds = float("inf")
            stack.enter_context(_World(self.folder / "world", self._hear))
            stack.callback(self._kill)
            (self.folder / "prompts").mkdir()
            self.write_config()
            self.write_code()
            self.write_prompt()
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_):
        self._close()

    def tell(self, line):
        self.story.append(line)

    # The user's files

    def write_config(self):
        day_usd = self.record.day_usd or 100_000
        Path("config.toml").write_text(
            CONFIG.format(url=self.provider.url, free_url=self._free.url, day_usd=day_usd)
        )

    def write_code(self):
        Path("pipelines.py").write_text(PIPELINES.format_map(vars(self)))

    def write_prompt(self):
        Path("prompts/write.txt").write_text(f"This is prompt {self.prompt}.")

    # The terminal

    def command(self, *arguments, failing=None):
        """Type a command that changes something. Returns whether it exited with 0."""
        self._failing = failing
        code, _, said = self._execute(*arguments)
        self._failing, remark = None, f"  # Each {failing} fails." if failing else ""
        self.tell(f"$ csconsole {shlex.join(map(str, arguments))}{remark}")
        self.story += [f"  {line}" for line in said.splitlines()]
        self.look()
        return code == 0

    def killed_command(self, *arguments):
        """It gets kill -9 when its first `undo` has had its effect."""
        self.tell(f"$ csconsole {shlex.join(map(str, arguments))}  # killed after an undo")
        self._is_commanding = True
        with self._lock:
            self._victim = start_command([str(each) for each in arguments], self.clock)
        self._victim.join()
        self._victim, self._is_commanding = None, False

    def ask(self, *arguments):
        _, data, said = self._execute(*arguments, "--json")
        assert data, f"{arguments}: {said}"
        return json.loads(data)

    def look(self):
        self._shown = {}
        self.all_jobs = self.ask("jobs")
        self.jobs = {job["key"]: job for job in self.all_jobs[::-1] if job["key"] in KEYS}
        for key, job in self.jobs.items():
            self.record.jobs[key].status = job["status"]

    def show(self, key):
        if key not in self._shown:
            self._shown[key] = self.ask("show", self.jobs[key]["id"])
            self.record.check_job(self._shown[key])
        return self._shown[key]

    def _execute(self, *arguments):
        out, err, self._is_commanding = io.StringIO(), io.StringIO(), True
        try:
            with redirect_stdout(out), redirect_stderr(err):
                code = execute([str(each) for each in arguments])
        except Exception as error:
            kind = f"`{arguments[0]}` raised {type(error).__name__}"
            raise Violation(0, kind, traceback.format_exc()) from error
        finally:
            self._is_commanding = False
        return code, out.getvalue(), err.getvalue()

    # The engine

    def start(self):
        if not self.engine:
            self.engine = EngineProcess(self.folder / "config.toml", self.clock, self._errors)
            self.tick()

    def stop(self):
        """The steps in flight finish, as they do for a reload."""
        if self.engine:
            self.engine.order("begin_stopping")
            self.rest()
            self.answer_all()
            self.engine.stop()
            self.crash()

    def crash(self, goes_through=None):
        """The contact that `goes_through` has its effect, but its job never hears of it."""
        self._kill(goes_through)
        self.rest()

    def _kill(self, goes_through=None):
        if self.engine:
            self.engine.kill()
            self.engine = None
        for contact in self.waiting[:]:
            self._answer(contact, "lost" if contact is goes_through else "cut off")
        for contact in self._arrived:
            contact.answer = "cut off", None
            contact.answered.set()

    @property
    def _errors(self):
        return self.folder / "errors.log"

    def tick(self, seconds=TICK_SECONDS):
        self.clock.skipped += seconds
        if self.engine:
            self.engine.order("skip_to", self.clock.skipped)
        self.rest()
        if seconds > HEARTBEAT_SECONDS:  # The engine takes its own threads for stalled until then.
            self.tick(HEARTBEAT_SECONDS)

    def rest(self):
        """Let the engine go as far as it can without an answer, and see what it has done."""
        try:
            wait_for_rest(self.engine and self.engine.pid, self._runs_an_agent, PATIENCE_SECONDS)
        except TimeoutError as error:
            raise Violation(0, "the engine died or never came to rest", self._said()) from error
        self._shown = {}
        self._follow_batches()
        arrived, self._arrived = self._arrived, []
        for contact in sorted(arrived, key=lambda each: each.work):
            self.waiting.append(contact)
            self.record.begin(contact)
        for key in sorted({contact.job for contact in self.record.going_out}):
            self.show(key)
        if said := self._said():
            raise Violation(0, "the engine printed an error", said)
        self.raise_any_violation()

    def _runs_an_agent(self):
        """The Agent SDK's program has a home for as long as it runs."""
        # Path.glob raises if a folder goes while it looks.
        return self.engine and any(glob.iglob("db/agents/*/home-*", root_dir=self.folder))  # noqa: PTH207

    def raise_any_violation(self):
        if self.record.violations:
            raise self.record.violations[0]

    def _said(self):
        return self._errors.read_text() if self._errors.exists() else ""

    # The world outside

    def answer(self, contact, outcome="ok"):
        self._answer(contact, outcome)
        self.rest()

    def _answer(self, contact, outcome):
        self.waiting.remove(contact)
        contact.answer = self._end(contact, outcome)
        contact.answered.set()

    def _end(self, contact, outcome):
        answer = self.record.end(contact, outcome)
        if contact.what in ("act", "update", "undo") and answer[0] in ("ok", "lost"):
            self.tell(f"  ({contact} happens{contact.text and ': '}{contact.text})")
        return answer

    def answer_all(self, is_wanted=lambda contact: True, until=lambda contact: False):
        """Answer contacts, the oldest first. Returns the first for which `until` is true."""
        for _ in range(MOST_CONTACTS):
            ready = [each for each in self.waiting if not each.is_overdue and is_wanted(each)]
            if not ready:
                return None
            if until(ready[0]):
                return ready[0]
            self.answer(ready[0])
        raise Violation(5, "a job runs in circles", ready[0])

    def run(self, is_wanted=lambda contact: True, until=lambda contact: False):
        """The same, with the engine running, until two ticks in a row have brought nothing."""
        self.start()
        quiet = 0
        for _ in range(MOST_CONTACTS):
            if found := self.answer_all(is_wanted, until):
                return found
            before = len(self.waiting)
            self.tick()
            if (quiet := quiet + 1 if len(self.waiting) == before else 0) == 2:
                return None
        raise Violation(5, "a job runs in circles", self.waiting)

    def _hear(self, contact):
        """On the thread that serves it. Returns the answer."""
        with self._lock:
            is_from_a_command = contact.dry or contact.what == "undo" or self._is_commanding
            if is_from_a_command or contact.what in HARMLESS:
                self.record.begin(contact)
                if contact.what == "undo" and self._victim:
                    self._victim.kill()
                    return self._end(contact, "lost")
                return self._end(contact, "permanent" if contact.what == self._failing else "ok")
            self._arrived.append(contact)
        contact.answered.wait()
        return contact.answer

    def _respond(self, asked):
        if not (contact := _contact_in(asked)):
            return "It is a probe."
        is_batched = threading.current_thread() is threading.main_thread()
        outcome, text = self._batch_answers[contact.work] if is_batched else self._hear(contact)
        if outcome != "ok":
            return MODEL_FAULTS.get(outcome, Fault.drop())
        if asked.schema and text != BAD:
            text = default_answer(asked).text
        calls = [("look", {}), ("send", {"text": contact.text})][: len(asked.tools)]
        next_call = [] if text == BAD else calls[len(asked.tool_results) :][:1]
        return Answer("" if next_call else text, next_call, use_all_tokens=True)

    def _respond_at_once(self, asked):
        if not (contact := _contact_in(asked)):
            return "It is a probe."
        with self._lock:
            self.record.begin_step(contact)
            return self.record.do_step(contact)

    # Batches

    @property
    def open_batches(self):
        return [batch for batch in self.provider.batches.created if self._batches.get(batch.id)]

    def end_batch(self, batch, outcome):
        contacts = self._batches[batch.id]
        self._batches[batch.id] = []
        self._batch_answers = {each.work: self._end(each, outcome) for each in contacts}
        self.provider.batches.end(batch, "expired" if outcome == "transient" else None)

    def _follow_batches(self):
        for batch in self.provider.batches.created:
            if batch.id not in self._batches:
                asked = (read_request(request["params"]) for request in batch.requests)
                contacts = sorted(map(_contact_in, asked), key=lambda each: each.work)
                self._batches[batch.id] = contacts
                for contact in contacts:
                    contact.batched = True
                    self.record.begin(contact)
                self.tell(f"  (a batch is sent: {', '.join(map(str, contacts))})")
            if batch.cancelled_at:
                for contact in self._batches[batch.id]:
                    self._end(contact, "transient")
                self._batches[batch.id] = []


def _contact_in(asked):
    if (start := asked.prompt.find('{"job"')) < 0:
        return None
    fields, _ = json.JSONDecoder().raw_decode(asked.prompt, start)
    prompt = re.search(r"This is prompt \d+\.", asked.prompt)
    if fields["what"] == "judge":  # Each output has its own verdict.
        return Contact(**fields, turn=re.findall(rf"{fields['step']}-\d+\.", asked.prompt)[-1])
    return Contact(**fields, prompt=prompt and prompt[0], turn=len(asked.messages))


class _World(socketserver.ThreadingUnixStreamServer):
    """Where the pipelines' contacts arrive."""

    daemon_threads = True

    def __init__(self, path, hear):
        super().__init__(str(path), _Handler)
        self.hear, self._is_open = hear, True
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def _accept(self):
        while self._is_open:
            self.handle_request()

    def server_close(self):
        self._is_open = False
        self.socket.shutdown(2)
        self._thread.join()
        super().server_close()

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), OSError):  # Its engine may have been killed.
            super().handle_error(request, address)


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        if line := self.rfile.readline():
            answer = self.server.hear(Contact(**json.loads(line)))
            self.wfile.write(f"{json.dumps(answer)}\n".encode())
