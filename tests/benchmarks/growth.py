"""Each feature at its usual size and at ten times that, to find what grows faster than the job.

    python -m tests.benchmarks.growth [SCALE [WORD]]

Every line is a real command, console or daemon. It is timed by the CPU that it uses, so waiting for
the disk or a reply does not count. With a WORD, only the cases that have it in their name are run.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

from csconsole.demo.simulator import Simulator
from tests.support.files import pdf
from tests.support.measuring import cpu_seconds, peak_mb, query, wait_for_all
from tests.support.servers.quick_provider import certificate_in, quick_provider
from tests.support.terminal import OnTerminal
from tests.support.waiting import wait_for
from tests.support.workspaces import Sandbox, clear_environment

MOST_MB = 250
MOST_TIMES = 12  # as much CPU, for ten times the work
TOKEN = "7f3a9c1e5b8d2f604a7c"
NO_CAPS = {"job_tokens": 10**12, "job_usd": 10**6, "day_usd": 10**6, "month_usd": 10**6}
# A child's peak begins at its parent's, so a small process stands between.
METER = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(code, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""
CODE = """
    SYSTEM = "Keep to the rules of the house, and to its style. " * 2000

    def nothing(*given):
        return None

    @pipeline
    def fetches(job, size: int):
        def fetch(child, n):
            return len(child.step("fetch", lambda: f"{n:07} " * 37_500))

        job.review("look", str(sum(job.map("all", fetch, range(size)))))

    @pipeline
    def questions(job, size: int):
        def ask(child, n):
            child.ask("ask", role="writer", prompt=f"Page {n}?", files=[Path("big.pdf")])

        job.map("all", ask, range(size))

    @pipeline
    def row(job, n: str):
        return {"text": job.step("work", lambda: f"Row {n} is done. " * 20)}

    @pipeline
    def instructed(job, n: int):
        system = SYSTEM + job.settings.get("token", "")
        job.ask("ask", role="writer", system=system, prompt=f"Row {n}", max_tokens=300)

    @pipeline
    def short_ask(job, n: int):
        job.ask("ask", role="writer", prompt=f"Row {n}", max_tokens=300)

    @pipeline
    def waits(job, size: int):
        def work(n):
            if n % 5 == 0 and n not in FAILED:
                FAILED.add(n)
                raise TransientError("Not yet.")

        for n in range(size):
            job.step(f"step {n}", work, n)

    FAILED = set()

    @pipeline
    def posts_in_a_map(job, size: int):
        items = [{"id": n} for n in range(size)]
        job.map("all", lambda child, item: child.once("post", str, undo=nothing), items)

    @pipeline
    def posts_in_a_row(job, size: int):
        for n in range(size):
            job.once(f"post {n}", str, undo=nothing)

    @pipeline
    def wide_map(job, size: int):
        job.map("all", lambda child, n: child.step("work", str, n), range(size))
        job.review("look", "Done.")

    @pipeline
    def bookkeeping(job, size: int):
        keys = job.claim("new", [f"key {n}" for n in range(50 * size)])
        job.remember("seen", dict.fromkeys(keys[: 5 * size], 1))
        for n in range(size):
            job.log(f"Line {n}")
            job.enqueue(f"next {n}", "row", {"n": str(n)})

    @pipeline
    def large_result(job, size: int):
        return "x" * size
"""


class Trial:
    """One case at one size. `lines` has the CPU seconds and megabytes of each thing measured."""

    def __init__(self, sandbox):
        self.sandbox, self.lines = sandbox, {}

    def command(self, name, *args):
        command = [sys.executable, "-c", METER, *self.sandbox.command(*(args or name.split()))]
        ran = subprocess.run(command, capture_output=True, text=True, cwd=self.sandbox.folder)
        code, seconds, megabytes = map(float, ran.stdout.split())
        assert code == 0, ran.stderr[-2000:]
        self.lines[name] = seconds, megabytes

    def drain(self, name="run"):
        self.command(name, "--daemon", "--drain")

    def run(self, pipeline, size):
        self.sandbox.enqueue(pipeline, {"size": size})
        self.drain()

    def console(self, *keys_and_texts):
        with OnTerminal(self.sandbox.command("--read-only")) as terminal:
            terminal.read_until(b" Heartbeats ")
            for key, text in keys_and_texts:
                terminal.type(key)
                terminal.read_until(text)
            self.note("console", terminal.process.pid)

    def note(self, name, pid):
        self.lines[name] = cpu_seconds(pid), peak_mb(pid)

    def note_database(self):
        size = sum(file.stat().st_size for file in self.sandbox.folder.glob("db/*.sqlite3"))
        self.lines["the database's file"] = 0, size / 1e6

    def expect(self, status, jobs):
        found = query(self.sandbox, "SELECT count(*) FROM jobs WHERE status = ?", status)
        assert found == [(jobs,)], self.sandbox.jobs()[:3]

    def look_and_release(self):
        self.command("show", "show", 1)
        self.command("show --json", "show", 1, "--json")
        self.command("release", "release", 1)
        self.drain("resume")
        self.expect("done", 1)
        self.console((b"\r", b"whole job"))


def fetches_of_300_kb(trial, size):
    trial.run("fetches", size)
    trial.look_and_release()


def kilobytes_of_a_pdf_asked_16_questions(trial, size):
    (trial.sandbox.folder / "big.pdf").write_bytes(pdf("x" * size * 1000))
    trial.run("questions", 16)
    trial.expect("done", 1)


def calls_in_flight_over_tls(trial, size):
    sandbox = trial.sandbox
    certificate = certificate_in(sandbox.folder)
    with (
        quick_provider(10, 12, certificate) as (url, _),
        patch.dict(os.environ, SSL_CERT_FILE=str(certificate)),
    ):
        sandbox.configure(provider={"base_url": url}, engine={"workers": min(size, 2048)})
        sandbox.workspace.actions.enqueue("short_ask", [({"n": n}, None) for n in range(size)])
        trial.drain()
    trial.expect("done", size)


def rows_to_queue(trial, size):
    (trial.sandbox.folder / "rows.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(size)))
    trial.command("enqueue", "enqueue", "row", "--from", "rows.csv")
    trial.expect("queued", size)
    trial.command("jobs")
    trial.console()


def jobs_to_list(trial, size):
    trial.sandbox.workspace.actions.enqueue("row", [({"n": str(n)}, None) for n in range(size)])
    trial.command("cancel", "cancel", "--status", "queued", "--yes")
    trial.command("retry", "retry", "--status", "cancelled", "--yes")
    trial.drain()
    trial.expect("done", size)
    for command in ("jobs --json", "jobs --contains none", "export out.csv", "report", "log none"):
        trial.command(command)


def jobs_with_a_system_prompt_of_100_kb(trial, size):
    trial.sandbox.workspace.actions.enqueue("instructed", [({"n": n}, None) for n in range(size)])
    trial.drain()
    trial.expect("done", size)
    trial.note_database()


def the_same_in_batches_with_a_secret(trial, size):
    (trial.sandbox.folder / ".env").write_text(f"SHOP_TOKEN={TOKEN}")
    with Simulator(lambda asked: "Done.", ledger_limit=1) as simulator:
        trial.sandbox.configure(
            provider={"base_url": simulator.url, "batch_poll_seconds": 0.2},
            pipelines={"instructed": {"batch": True}},
            sites={"default": {"settings": {"token": "${SHOP_TOKEN}"}}},
        )
        jobs_with_a_system_prompt_of_100_kb(trial, size)


def steps_in_a_row_of_which_every_fifth_waits(trial, size):
    trial.run("waits", size)
    trial.expect("done", 1)


def actions_in_a_map(trial, size, pipeline="posts_in_a_map"):
    trial.run(pipeline, size)
    trial.command("published --json")
    trial.command("retract", "retract", 1, "--yes")
    retracted = "SELECT count(*) FROM steps WHERE corrected = 'retracted'"
    assert query(trial.sandbox, retracted) == [(size,)]


def actions_in_a_row(trial, size):
    actions_in_a_map(trial, size, "posts_in_a_row")


def items_of_a_map(trial, size):
    trial.run("wide_map", size)
    trial.look_and_release()


def follow_ups_with_claims_and_memory(trial, size):
    trial.run("bookkeeping", size)
    trial.expect("done", size + 1)
    trial.command("memory --json")
    trial.command("show", "show", 1)


def clients_that_never_read_a_result_of_15_mb(trial, size):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    sandbox = trial.sandbox
    sandbox.configure(http={"listen": f"127.0.0.1:{address[1]}", "token": TOKEN})
    sandbox.enqueue("large_result", {"size": 15_000_000})
    daemon = sandbox.daemon()
    wait_for_all(sandbox, daemon)
    wait_for(lambda: "Listening" in daemon.log())
    request = f"GET /jobs/1 HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\n\r\n"
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection(address)) for _ in range(size)]
        for client in clients:
            client.sendall(request.encode())
        time.sleep(8)
        trial.note("daemon", daemon.pid)


CASES = {
    fetches_of_300_kb: 2000,
    kilobytes_of_a_pdf_asked_16_questions: 20_000,
    calls_in_flight_over_tls: 2000,
    rows_to_queue: 1_000_000,
    jobs_to_list: 20_000,
    jobs_with_a_system_prompt_of_100_kb: 5000,
    the_same_in_batches_with_a_secret: 5000,
    steps_in_a_row_of_which_every_fifth_waits: 2500,
    actions_in_a_map: 2000,
    actions_in_a_row: 2000,
    items_of_a_map: 30_000,
    follow_ups_with_claims_and_memory: 2000,
    clients_that_never_read_a_result_of_15_mb: 40,
}


def measure(case, size, url):
    with tempfile.TemporaryDirectory() as folder, closing(Sandbox(Path(folder), url)) as sandbox:
        sandbox.write(CODE, engine={"workers": 16}, budget=NO_CAPS, kill_switch={"drift": False})
        case(trial := Trial(sandbox), max(1, size))
        return trial.lines


def main(scale=1, word=""):
    clear_environment()
    with quick_provider(0.05, 0.1) as (url, _):
        for case, size in CASES.items():
            if word not in case.__name__:
                continue
            size = round(size * float(scale))
            usual, large = measure(case, size // 10, url), measure(case, size, url)
            print(f"\n{size // 10:,} and {size:,} {case.__name__.replace('_', ' ')}")
            for name, (seconds, megabytes) in large.items():
                few_seconds, few_megabytes = usual[name]
                met = megabytes < MOST_MB and seconds <= MOST_TIMES * few_seconds
                figures = f"{few_seconds:6.1f} s{seconds:6.1f} s{few_megabytes:7.0f} MB"
                verdict = "met" if met else "NOT MET"
                print(f"  {name:<24}{figures}{megabytes:7.0f} MB  {verdict}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
