"""A long run is spared its replays only where nobody could tell."""

import textwrap

import pytest

from csconsole.engine.execution import run
from csconsole.engine.retraction import ReplayJournal
from csconsole.store.operator.job_changes import Seen
from tests.support.runners import both_runners
from tests.support.waiting import wait_for

MODULE = """
import json, os, sqlite3, tempfile, threading
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import accounts

class Client:
    def __init__(self):
        self.lock, self.options, self.is_open = threading.Lock(), {}, True
    def __enter__(self):
        self.is_open = True
        return self
    def __exit__(self, *error):
        self.is_open = False
    def use(self, n):
        self.options["account"] = n
    def delete(self, key, result):
        note(f"undo {result}" if self.is_open else "closed")
    def delete_own(self, key, result):
        note(f"undo {self.options['account']}")
    def token(self):
        return self.options.get("token", 0)
    def fetch(self, n):
        return flaky(n)

class Post(BaseModel):
    n: int

@dataclass
class Row:
    n: int
    shared: ClassVar[dict] = {}

CLIENT, STATE, NUMBERS, CURRENT = Client(), {"n": 0}, list(range(6)), 0
DATABASE = sqlite3.connect(":memory:", check_same_thread=False)
DATABASE.execute("CREATE TABLE lines (n)")

def slug(n):
    return json.dumps(f"Post {n}".lower().replace(" ", "-"))

def flaky(n, *seen):
    if note(f"try {n}") == 1:
        raise TransientError("Busy.")
    return [n, *seen]

def spoils(n, items):
    items.append(n)
    return flaky(n, len(items))

def inserts(n):
    DATABASE.execute("INSERT INTO lines VALUES (?)", [n])
    return flaky(n, *DATABASE.execute("SELECT count(*) FROM lines WHERE n = ?", [n]).fetchone())

def renews(n, token):
    STATE["n"] = n + 1
    return flaky(n, token - n)

def renews_in(holder, n, token):
    holder()["token"] = n + 1
    return flaky(n, token - n)

def undo(n):
    note(f"undo {n}")

undo.state = {}

@pipeline
def long(job):
    for first in range(STEPS):
        job.step(f"first {first}", int)
"""

ACCOUNTS = """
from typing import Annotated
from pydantic import AfterValidator, BaseModel, field_validator

TOKENS, CHOSEN = {}, {}

def _switch():
    account = None
    def use(n):
        nonlocal account
        account = n
    return use, lambda: account

use, current = _switch()

def name(n):
    return f"post {n}"

class Choice(BaseModel):
    n: int

    @field_validator("n")
    @classmethod
    def choose(cls, n):
        CHOSEN["n"] = n
        return n

class Picked(BaseModel):
    n: Annotated[int, AfterValidator(lambda n: CHOSEN.update(n=n) or n)]
"""


@pytest.fixture
def write(sandbox, monkeypatch):
    """A pipeline that is long before the body begins."""

    def write(body, **config):
        steps = run.LONG_RUN_STEPS
        if "Isolating" not in type(sandbox).__name__:
            monkeypatch.setattr(run, "LONG_RUN_STEPS", steps := 8)
            monkeypatch.setattr(run, "SECONDS_A_STEP", 0.1)
        body = textwrap.indent(textwrap.dedent(body), "    ")
        config = {"retry": {"backoff_seconds": 0.001}} | config
        (sandbox.folder / "accounts.py").write_text(ACCOUNTS)
        sandbox.write(f"STEPS = {steps}\n{MODULE}{body}", **config)

    return write


def runs(sandbox):
    return len(sandbox.events("started"))


def retract(sandbox, monkeypatch):
    """Returns how many replays it took."""

    replays, steps = [], ReplayJournal.steps
    monkeypatch.setattr(ReplayJournal, "steps", lambda self: replays.append(1) or steps(self))
    assert sandbox.finish("long").job.status == "done"
    sandbox.workspace.retracting.ask([1])
    wait_for(lambda: not sandbox.workspace.retracting.standing([1]).pending)
    return len(replays)


PLAIN_RETRIES = {
    "a lambda": "return [job.step(slug(n), lambda: CLIENT.fetch(n)) for n in NUMBERS]",
    "a client's method": "return [job.step(slug(n), CLIENT.fetch, n) for n in range(6)]",
    "the job": "return [job.step(slug(n), lambda: job.site and flaky(n)) for n in NUMBERS]",
    "another module": "return [job.step(accounts.name(n), flaky, n) for n in NUMBERS]",
    "an action": "return [job.once(slug(n), lambda key: flaky(n)) for n in NUMBERS]",
    "rows": """
        done = {}
        for row in [{"post": Post(n=n), "row": Row(n)} for n in NUMBERS]:
            job.log(f"At {row['post']}")
            done[row["row"].n] = job.step(slug(row["row"].n), lambda: flaky(row["post"].n))
        return list(done.values())
    """,
}


@pytest.mark.parametrize("body", PLAIN_RETRIES.values(), ids=PLAIN_RETRIES)
def test_a_brief_backoff_is_sat_out_in_plain_code(sandbox, write, body):
    write(body)
    assert sandbox.finish("long").job.result == [[n] for n in range(6)]
    assert runs(sandbox) == 2
    assert len(sandbox.events("waiting")) == 6


def test_so_is_a_models(sandbox, write, simulator):
    simulator.respond = lambda asked: "Rye"
    write(
        """
        job.step("wait", flaky, "first")
        busy = lambda text: flaky("check") and None
        return job.ask("ask", role="writer", prompt="Bread?", checks=[busy])
        """
    )
    assert sandbox.finish("long").job.result == "Rye"
    assert (runs(sandbox), len(simulator.ledger)) == (2, 1)


SPOILED_RETRIES = {
    "an argument": "return [job.step(slug(n), spoils, n, []) for n in NUMBERS]",
    "a captured list": """
        def one(n):
            rows = {"seen": []}
            return job.step(slug(n), lambda: spoils(n, rows["seen"]))
        return [one(n) for n in NUMBERS]
    """,
    "a variable": """
        def one(n):
            tries = 0
            def work():
                nonlocal tries
                tries += 1
                return flaky(n, tries)
            return job.step(slug(n), work)
        return [one(n) for n in NUMBERS]
    """,
    "an iterator": """
        work = lambda n, ones: flaky(n, len(list(ones)))
        return [job.step(slug(n), work, n, iter([1])) for n in NUMBERS]
    """,
    "a temporary folder": """
        def work(n, folder):
            tempfile.mkstemp(dir=folder, prefix=f"{n}-")
            return flaky(n, len(list(Path(folder).glob(f"{n}-*"))))
        with tempfile.TemporaryDirectory() as folder:
            return [job.step(slug(n), work, n, folder) for n in NUMBERS]
    """,
    "what a finally cleans up": """
        try:
            return [job.step(slug(n), inserts, n) for n in NUMBERS]
        finally:
            DATABASE.rollback()
    """,
    "what the top cleans up": """
        DATABASE.rollback()
        return [job.step(slug(n), inserts, n) for n in NUMBERS]
    """,
    "a token that the attempt renews": """
        return [job.step(slug(n), renews, n, STATE["n"]) for n in NUMBERS]
    """,
    "a token in a client": """
        renew = partial(renews_in, lambda: CLIENT.options)
        return [job.step(slug(n), renew, n, CLIENT.options.get("token", 0)) for n in NUMBERS]
    """,
    "a token in another module": """
        renew = partial(renews_in, lambda: accounts.TOKENS)
        return [job.step(slug(n), renew, n, accounts.TOKENS.get("token", 0)) for n in NUMBERS]
    """,
    "a token in a class": """
        renew = partial(renews_in, lambda: Row.shared)
        return [job.step(slug(n), renew, n, Row.shared.get("token", 0)) for n in NUMBERS]
    """,
    "a token that a client gives": """
        renew = partial(renews_in, lambda: CLIENT.options)
        return [job.step(slug(n), renew, n, CLIENT.token()) for n in NUMBERS]
    """,
}


@pytest.mark.parametrize("body", SPOILED_RETRIES.values(), ids=SPOILED_RETRIES)
def test_a_retry_gets_what_a_replay_would_give_it(sandbox, write, body):
    write(body)
    assert sandbox.finish("long").job.result == [[n, 1] for n in range(6)]


@both_runners
def test_brief_sleeps_and_backoffs_keep_the_worker_and_a_long_sleep_does_not(sandbox, write):
    write(
        """
        for n in NUMBERS:
            job.step(slug(n), flaky, n)
            job.sleep(f"rest {n}", 0.005)
        job.sleep("night", 3600)
        """
    )
    sandbox.enqueue("long")
    sandbox.start()
    wait_for(lambda: sandbox.job(1).step == "night")
    assert (sandbox.job(1).status, runs(sandbox)) == ("queued", 2)


def test_a_long_backoff_frees_the_worker_and_attempts_still_run_out(sandbox, write):
    write(
        """
        def fail(seconds):
            note(f"fail {seconds}")
            raise TransientError("Busy.", retry_after=seconds)
        job.step("wait", flaky, 0)
        job.step("soon", fail, 0, optional=True)
        job.step("later", fail, 2)
        """
    )
    sandbox.enqueue("long")
    sandbox.start()
    assert wait_for(lambda: (job := sandbox.job(1)).step == "later" and job).status == "queued"
    assert sandbox.notes[2:] == ["fail 0"] * 3 + ["fail 2"]


def test_no_attempt_follows_a_cancel(sandbox, write):
    write(
        """
        job.step("wait", flaky, 0)
        job.step("gated", lambda: gate("step") or flaky(1))
        """
    )
    sandbox.enqueue("long")
    engine = sandbox.start()
    sandbox.wait_at("step")
    sandbox.workspace.actions.cancel([Seen(1)])
    sandbox.open("step")
    wait_for(lambda: len(sandbox.events("waiting")) == 2 and engine.is_drained())
    assert (sandbox.job(1).status, sandbox.notes.count("at step")) == ("cancelled", 1)


UNDONE = [f"undo {n}" for n in range(6)][::-1]
LOOP = "for n in NUMBERS:\n    "
PLAIN_UNDOS = {
    "a lambda": LOOP + "job.once(slug(n), str, undo=lambda *_: undo(n))",
    "a client's method": LOOP + "job.once(slug(n), lambda key: n, undo=CLIENT.delete)",
    "a partial": LOOP + "job.once(slug(n), str, undo=partial(lambda n, *_: undo(n), n))",
    "rows": """
        urls = []
        for row in [{"post": Post(n=n)} for n in NUMBERS]:
            name = slug(row["post"].n)
            urls.append(job.once(name, str, undo=lambda *_: undo(row["post"].n)))
    """,
}


@pytest.mark.parametrize("body", PLAIN_UNDOS.values(), ids=PLAIN_UNDOS)
def test_plain_undos_share_a_replay(sandbox, write, monkeypatch, body):
    write(body)
    assert (retract(sandbox, monkeypatch), sandbox.notes) == (1, UNDONE)


OTHER_UNDOS = {
    "a dict that is used again": """
        row = {}
        for n in NUMBERS:
            row["n"] = n
            job.once(slug(n), str, undo=lambda *_: undo(row["n"]))
    """,
    "a list that each undo changes": """
        once = [0]
        for n in NUMBERS:
            job.once(slug(n), str, undo=lambda *_: undo(n + once.pop()))
    """,
    "a global": """
        global CURRENT
        for CURRENT in NUMBERS:
            job.once(slug(CURRENT), str, undo=lambda *_: undo(CURRENT))
    """,
    "a module's dict": """
        for n in NUMBERS:
            STATE["n"] = n
            job.once(slug(n), str, undo=lambda *_: undo(STATE["n"]))
    """,
    "a class's dict": """
        for n in NUMBERS:
            Row.shared["n"] = n
            job.once(slug(n), str, undo=lambda *_: undo(Row.shared["n"]))
    """,
    "a function's dict": """
        for n in NUMBERS:
            undo.state["n"] = n
            job.once(slug(n), str, undo=lambda *_: undo(undo.state["n"]))
    """,
    "a closure in another module": LOOP
    + "accounts.use(n); job.once(slug(n), str, undo=lambda *_: undo(accounts.current()))",
    "a validator in another module": LOOP
    + "accounts.Choice(n=n); job.once(slug(n), str, undo=lambda *_: undo(accounts.CHOSEN['n']))",
    "a validator that is a lambda": LOOP
    + "accounts.Picked(n=n); job.once(slug(n), str, undo=lambda *_: undo(accounts.CHOSEN['n']))",
    "a call that no profiler sees": """
        for n in NUMBERS:
            partial(os.umask, n)()
            job.once(slug(n), str, undo=lambda *_: undo(os.umask(0o22)))
    """,
    "the environment": """
        for n in NUMBERS:
            os.environ["ACCOUNT"] = str(n)
            job.once(slug(n), str, undo=lambda *_: undo(os.environ.pop("ACCOUNT")))
    """,
    "a generator that switches": """
        def each():
            for n in NUMBERS:
                CLIENT.use(n)
                yield n
        for n in each():
            job.once(slug(n), str, undo=CLIENT.delete_own)
    """,
    "a client that is switched": LOOP
    + "CLIENT.use(n); job.once(slug(n), str, undo=CLIENT.delete_own)",
    "a client's options": """
        for n in NUMBERS:
            CLIENT.options.update(account=n)
            job.once(slug(n), str, undo=CLIENT.delete_own)
    """,
    "a client for each": """
        for n in NUMBERS:
            with Client() as client:
                job.once(slug(n), lambda key: n, undo=client.delete)
    """,
    "a client that is closed before the last": """
        with CLIENT:
            for n in NUMBERS[:-1]:
                job.once(slug(n), lambda key: n, undo=CLIENT.delete)
        job.once("last", str, undo=lambda *_: undo(5))
    """,
    "a file": """
        for n in NUMBERS:
            (HERE / "n").write_text(str(n))
            job.once(slug(n), str, undo=lambda *_: undo((HERE / "n").read_text()))
    """,
    "a database's row": """
        last = "SELECT n FROM lines ORDER BY rowid DESC"
        for n in NUMBERS:
            DATABASE.execute("INSERT INTO lines VALUES (?)", [n])
            job.once(slug(n), str, undo=lambda *_: undo(*DATABASE.execute(last).fetchone()))
    """,
}


@pytest.mark.parametrize("body", OTHER_UNDOS.values(), ids=OTHER_UNDOS)
def test_an_undo_sees_the_world_as_it_was_at_its_line(sandbox, write, monkeypatch, body):
    write(body)
    retract(sandbox, monkeypatch)
    assert sandbox.notes == UNDONE


@both_runners
def test_an_undo_that_fails_in_a_shared_replay_is_the_one_that_waits_or_is_left(
    sandbox, write, monkeypatch
):
    write(
        """
        def take_back(key, result):
            if n == 3:
                flaky(n)
            undo(n + 0 // (n - 1))
        for n in NUMBERS:
            job.once(f"post {n}", str, undo=take_back)
        """
    )
    assert retract(sandbox, monkeypatch) == 3
    assert sandbox.notes == ["undo 5", "undo 4", "try 3", "try 3", "undo 3", "undo 2", "undo 0"]
    standing = sandbox.workspace.retracting.standing([1])
    assert standing.retracted == 5
    assert [each.partition(" (")[0] for each in standing.left] == ['Job 1, "post 1"']
