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
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from unittest.mock import patch

import certifi

from csconsole.demo.simulator import Simulator
from csconsole.watch.links import Scope
from tests.support.files import pdf
from tests.support.measuring import cpu_seconds, peak_mb, query, wait_for_all
from tests.support.phone import Phone, http_table
from tests.support.servers.quick_provider import certificate_in, quick_provider
from tests.support.terminal import OnTerminal
from tests.support.waiting import wait_for
from tests.support.workspaces import Sandbox, clear_environment

MOST_MB = 250
MOST_TIMES = 12  # as much CPU, for ten times the work
MOST_WAIT_SECONDS = 1
TOKEN = "7f3a9c1e5b8d2f604a7c"
NO_CAPS = {"job_tokens": 10**12, "job_usd": 10**6, "day_usd": 10**6, "month_usd": 10**6}
NO_TRIPS = {"rejections": False, "cost_spike": False, "drift": False}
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
    def sources(job, size: int, url: str):
        from csconsole.studio.fetching.download import download, web_url

        def read(n):
            return download(web_url(f"{url}/{n}"), True, time.monotonic() + 100, 1000).text

        job.map("all", lambda child, n: child.step("read", read, n), range(size), concurrency=size)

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
    def rests(job, size: int):
        for n in range(size):
            job.step(f"step {n}", nothing)
            if n % 5 == 0:
                job.sleep(f"rest {n}", 0.01)

    @pipeline
    def replies(job, n: int):
        job.sleep("rest", 0.5)
        job.wait_for("all", "go", timeout=None)
        job.send("answer", f"reply:{n}")
        job.wait_for("own", f"reply:{n}", timeout=3600)

    @pipeline
    def replies_in_a_map(job, size: int):
        def wait(child, n):
            child.sleep("rest", n / size)
            child.wait_for("own", f"reply:{n}", timeout=None)

        job.map("all", wait, range(size))

    @pipeline
    def senders(job, size: int):
        for n in range(size):
            job.send(f"reply {n}", f"reply:{n}")

    @pipeline
    def limited(job, n: int):
        job.step("call", time.sleep, 0.001, limit="crm")

    @pipeline
    def limited_in_a_map(job, size: int):
        job.map("all", lambda child, n: child.step("call", nothing, limit="crm"), range(size))

    @pipeline
    def draft(job, n: int):
        if n % 2:
            raise PermanentError(f"Row {n} is wrong.")
        job.review("read", f"Draft {n}. " * 200)

    @pipeline
    def many_names(job, n: int):
        job.ask(f"ask {n}", role="writer", prompt=f"Row {n}", max_tokens=300)

    @pipeline
    def posts_in_a_map(job, size: int):
        items = [{"id": n} for n in range(size)]
        job.map("all", lambda child, item: child.once("post", str, undo=nothing), items)

    @pipeline
    def posts_in_a_row(job, size: int):
        for n in range(size):
            job.once(f"post {n}", str, undo=nothing)

    @pipeline
    def posts_with_a_client(job, size: int):
        with open(os.devnull, "w") as client:
            for n in range(size):
                job.once(f"post {n}", str, undo=lambda key, result: client.write(key))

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
        self.longest_waits = {}  # in seconds by the clock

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

    def every_tab(self):
        with OnTerminal(self.sandbox.command("--read-only")) as terminal:
            terminal.read_until(b" Heartbeats ")
            for key in b"234567891$":
                terminal.type(bytes([key]))
                leave_at = time.monotonic() + 1.5
                while time.monotonic() < leave_at:
                    terminal.read(0.1)
            self.note("console, every tab", terminal.process.pid)

    @contextmanager
    def serving(self):
        """A daemon, and a client with its address and token."""
        self.sandbox.configure(http=(http := http_table()))
        daemon = self.sandbox.daemon()
        wait_for(lambda: "Listening" in daemon.log())
        with Phone() as client:
            client.base_url = http["public_url"]
            client.headers["Authorization"] = f"Bearer {http['token']}"
            yield daemon, client

    def enqueue(self, pipeline, size, sites=1):
        rows = [({"n": n}, None) for n in range(size)]
        for site in range(sites):
            name = f"site-{site}" if site else None
            self.sandbox.workspace.actions.enqueue(pipeline, rows[site::sites], name)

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


def sources_fetched_at_once_over_tls(trial, size):
    certificate = certificate_in(trial.sandbox.folder)
    trusted = trial.sandbox.folder / "trusted.pem"
    trusted.write_text(Path(certifi.where()).read_text() + certificate.read_text())
    with (
        quick_provider(certificate=certificate) as (url, _),
        patch.dict(os.environ, SSL_CERT_FILE=str(trusted)),
    ):
        trial.sandbox.enqueue("sources", {"size": size, "url": url})
        trial.drain()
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


def write_rows(trial, size):
    (trial.sandbox.folder / "rows.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(size)))


def rows_queued_beside_a_webhook_and_another_site(trial, size):
    """The engine begins on the rows meanwhile. Each webhook's job is followed to its end."""
    sandbox, answers = trial.sandbox, []
    write_rows(trial, size)
    with trial.serving() as (_, client):
        enqueue = sandbox.spawn("enqueue", "row", "--from", sandbox.folder / "rows.csv")
        while enqueue.poll() is None:
            began = time.monotonic()
            client.post("/jobs/row?site=shop", json={"n": "0"}).raise_for_status()
            answers.append(time.monotonic() - began)
            time.sleep(0.1)
        assert enqueue.returncode == 0, enqueue.log()[-2000:]
        done = "SELECT updated_at - created_at FROM jobs WHERE pipeline = 'row' AND site = 'shop' "
        done += "AND +status = 'done'"
        wait_for(lambda: len(query(sandbox, done)) == len(answers))
    trial.longest_waits["the webhook"] = max(answers)
    trial.longest_waits["another site's job"] = max(query(sandbox, done))[0]


def rows_to_queue(trial, size):
    write_rows(trial, size)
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


def steps_in_a_row_of_which_every_fifth_sleeps(trial, size):
    trial.run("rests", size)
    trial.expect("done", 1)


def jobs_that_sleep_and_take_events(trial, size):
    trial.enqueue("replies", size)
    trial.drain()
    trial.command("report")
    trial.command("send", "send", "go")
    trial.drain("resume")
    trial.expect("done", size)


def children_that_sleep_and_take_events(trial, size):
    trial.run("replies_in_a_map", size)
    trial.command("show", "show", 1)
    trial.sandbox.enqueue("senders", {"size": size})
    trial.drain("send and resume")
    trial.expect("done", 2)


def children_whose_events_come_one_by_one(trial, size):
    trial.run("replies_in_a_map", size)
    idle = "SELECT 1 FROM jobs WHERE status = 'done' OR waits_for = 'event'"
    with trial.serving() as (daemon, client):
        for n in range(size):
            client.post(f"/events/reply:{n}", json={}).raise_for_status()
            wait_for(lambda: query(trial.sandbox, idle))
        trial.note("daemon", daemon.pid)
    trial.expect("done", 1)


def jobs_under_a_limit(trial, size):
    trial.sandbox.configure(limits={"crm": {"rate": "500/s", "concurrency": 2}})
    trial.enqueue("limited", size, sites=5)
    trial.drain()
    trial.expect("done", size)


def children_under_a_limit(trial, size):
    trial.sandbox.configure(limits={"crm": {"rate": "500/s", "concurrency": 2}})
    trial.run("limited_in_a_map", size)
    trial.expect("done", 1)


def drafts_and_failures_on_a_phone_and_in_the_console(trial, size):
    trial.sandbox.configure(kill_switch=NO_TRIPS)
    trial.enqueue("draft", size)
    trial.drain()
    trial.expect("quarantined", size // 2)
    trial.command("report")
    trial.every_tab()
    with trial.serving() as (daemon, phone):
        operator, reviewer = map(
            trial.sandbox.workspace.watch.link, (Scope(), Scope("default", True))
        )
        for _ in range(20):
            assert phone.open(operator).status == 200
            assert phone.open(reviewer).tap("Approve").status == 200
            phone.get("/metrics").raise_for_status()
        trial.note("daemon, 20 approvals", daemon.pid)


def steps_with_costs_of_their_own(trial, size):
    trial.enqueue("many_names", size, sites=5)
    trial.drain()
    trial.expect("done", size)
    for command in ("costs", "costs --json", "costs --by site", "signals", "report"):
        trial.command(command)
    trial.every_tab()


def actions_in_a_map(trial, size, pipeline="posts_in_a_map"):
    trial.run(pipeline, size)
    trial.command("published --json")
    trial.command("retract", "retract", 1, "--yes")
    retracted = "SELECT count(*) FROM steps WHERE corrected = 'retracted'"
    assert query(trial.sandbox, retracted) == [(size,)]


def actions_in_a_row(trial, size):
    actions_in_a_map(trial, size, "posts_in_a_row")


def actions_with_an_open_client(trial, size):
    actions_in_a_map(trial, size, "posts_with_a_client")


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
    sources_fetched_at_once_over_tls: 500,
    calls_in_flight_over_tls: 2000,
    rows_to_queue: 1_000_000,
    rows_queued_beside_a_webhook_and_another_site: 1_000_000,
    jobs_to_list: 20_000,
    jobs_with_a_system_prompt_of_100_kb: 5000,
    the_same_in_batches_with_a_secret: 5000,
    steps_in_a_row_of_which_every_fifth_waits: 2500,
    steps_in_a_row_of_which_every_fifth_sleeps: 2500,
    jobs_that_sleep_and_take_events: 5000,
    children_that_sleep_and_take_events: 5000,
    children_whose_events_come_one_by_one: 500,
    jobs_under_a_limit: 5000,
    children_under_a_limit: 5000,
    drafts_and_failures_on_a_phone_and_in_the_console: 10_000,
    steps_with_costs_of_their_own: 5000,
    actions_in_a_map: 2000,
    actions_in_a_row: 2000,
    actions_with_an_open_client: 2000,
    items_of_a_map: 30_000,
    follow_ups_with_claims_and_memory: 2000,
    clients_that_never_read_a_result_of_15_mb: 40,
}


def measure(case, size, url):
    with tempfile.TemporaryDirectory() as folder, closing(Sandbox(Path(folder), url)) as sandbox:
        sandbox.write(CODE, engine={"workers": 16}, budget=NO_CAPS, kill_switch={"drift": False})
        case(trial := Trial(sandbox), max(1, size))
        return trial


def main(scale=1, word=""):
    clear_environment()
    with quick_provider(0.05, 0.1) as (url, _):
        for case, size in CASES.items():
            if word not in case.__name__:
                continue
            size = round(size * float(scale))
            usual, large = measure(case, size // 10, url), measure(case, size, url)
            print(f"\n{size // 10:,} and {size:,} {case.__name__.replace('_', ' ')}")
            for name, (seconds, megabytes) in large.lines.items():
                few_seconds, few_megabytes = usual.lines[name]
                met = megabytes < MOST_MB and seconds <= MOST_TIMES * few_seconds
                figures = f"{few_seconds:6.1f} s{seconds:6.1f} s{few_megabytes:7.0f} MB"
                verdict = "met" if met else "NOT MET"
                print(f"  {name:<24}{figures}{megabytes:7.0f} MB  {verdict}", flush=True)
            for name, seconds in large.longest_waits.items():
                verdict = "met" if seconds < MOST_WAIT_SECONDS else "NOT MET"
                figures = f"{usual.longest_waits[name]:6.2f} s{seconds:6.2f} s"
                print(f"  {name:<24}{figures} at the longest  {verdict}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
