"""A workspace on disk, with the real engine in this process or in one of its own."""

import os
import subprocess
import sys
import tempfile
import textwrap
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import tomlkit

from csconsole import Workspace
from csconsole.demo.simulator import Simulator
from csconsole.store.jobs.listing import JobFilter
from tests.support.servers import postgres, warm
from tests.support.waiting import wait_for

KEY = "sk-test-0123456789abcdef"
# One token costs 1,000 nano-dollars in and 5,000 out, so sums are easy to check.
PRICE = {"input": 1.0, "output": 5.0}
PRELUDE = '''
import os, time
from pathlib import Path
from pydantic import BaseModel
from csconsole import Job, PermanentError, TransientError, checks, pipeline

HERE = Path(__file__).parent

def note(line):
    """Leave a mark outside the database. Returns how often this line has been noted."""
    with (HERE / "notes.txt").open("a") as file:
        file.write(f"{line}\\n")
    return noted(line)

def noted(line):
    notes = HERE / "notes.txt"
    return notes.read_text().splitlines().count(str(line)) if notes.exists() else 0

def gate(name):
    """Block until the test opens the gate."""
    note(f"at {name}")
    while not (HERE / f"{name}.open").exists():
        time.sleep(0.01)
'''


def merged(base, changes):
    return base | {
        key: merged(base.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }


def clear_environment():
    """Drop real keys, proxies, and whatever else would change how the program behaves."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(
            ("ANTHROPIC_", "OPENAI_", "CSCONSOLE_")
        ):
            del os.environ[name]
    for name in ("INVOCATION_ID", "NO_COLOR", "NOTIFY_SOCKET", "PYTHONDONTWRITEBYTECODE", "TMUX"):
        os.environ.pop(name, None)


@contextmanager
def scratch_sandbox():
    """For a benchmark: a Sandbox in a temporary folder, and its simulated provider."""
    clear_environment()
    with (
        tempfile.TemporaryDirectory() as folder,
        Simulator() as simulator,
        closing(Sandbox(Path(folder), simulator.url)) as sandbox,
    ):
        yield sandbox, simulator


class Sandbox:
    """`sandbox.write(code, engine={"workers": 1})`, then enqueue, drain and look."""

    def __init__(self, folder: Path, provider_url: str):
        self.folder = folder
        self.config_path = folder / "config.toml"
        self.database_path = folder / "db/csconsole.sqlite3"
        self.config = {
            "engine": {"workers": 4, "timezone": "UTC", "settle_seconds": 0.05},
            "retry": {"backoff_seconds": 0.01},
            "provider": {"base_url": provider_url},
            "models": {"writer": "small", "judge": "small", "router": "small"},
            "prices": {"small": PRICE, "large": {"input": 2.0, "output": 10.0}},
        }
        self._workspace = None
        self.prefix = []  # before each command that it starts cold
        self._processes = []
        self._drop_database = lambda: None
        os.environ["ANTHROPIC_API_KEY"] = KEY
        if server := postgres.default:
            self.config["engine"]["database"] = url = server.new_database()
            self._drop_database = partial(server.drop_database, url)

    def write(self, code="", **config):
        """Write pipelines.py (after PRELUDE) and config.toml, as for a fresh start."""
        self.close_workspace()
        (self.folder / "pipelines.py").write_text(PRELUDE + textwrap.dedent(code))
        self.configure(**config)

    def configure(self, **tables):
        """Edit config.toml; a running engine follows."""
        self.config = merged(self.config, tables)
        edited = self.config_path.with_suffix(".new")
        edited.write_text(tomlkit.dumps(self.config))
        edited.replace(self.config_path)

    @property
    def workspace(self):
        self._workspace = self._workspace or Workspace(self.config_path)
        return self._workspace

    @property
    def store(self):
        return self.workspace.resources.store

    def enqueue(self, pipeline, input=None, **options):
        return self.workspace.enqueue(pipeline, input or {}, **options)

    def start(self, fire_schedules=False):
        """The engine, in this process."""
        return self.workspace.hosting.start(fire_schedules=fire_schedules)

    def drain(self):
        """Run until every job has ended or is held. The engine stays up."""
        wait_for(self.start().is_drained, lambda: f"a drain: {self.jobs()[:5]}")

    def finish(self, pipeline, input=None, **options):
        """Enqueue one job and drain. Returns its detail."""
        job_id = self.enqueue(pipeline, input, **options)
        self.drain()
        return self.detail(job_id)

    def detail(self, job_id):
        return self.workspace.jobs.detail(job_id)

    def job(self, job_id):
        return self.detail(job_id).job

    def jobs(self, **wanted):
        """Oldest first."""
        return list(self.workspace.jobs.with_data(JobFilter(**wanted)))[::-1]

    def wait_until(self, job_id, status, reason=...):
        def reached():
            job = self.job(job_id)
            return job.status == status and reason in (..., job.reason) and job

        return wait_for(reached, lambda: f"{status} ({reason}): {self.job(job_id)}")

    def status(self):
        return self.workspace.health.status()

    def events(self, *kinds):
        found, lines = [], self.workspace.health.events_after(0)
        while lines:
            found += lines
            lines = self.workspace.health.events_after(lines[-1].id)
        return [event for event in found if not kinds or event.kind in kinds]

    @property
    def notes(self):
        notes = self.folder / "notes.txt"
        return notes.read_text().splitlines() if notes.exists() else []

    def wait_at(self, gate, times=1):
        wait_for(lambda: self.notes.count(f"at {gate}") >= times, f"the gate {gate}")

    def open(self, gate):
        (self.folder / f"{gate}.open").touch()

    def command(self, *args):
        return [sys.executable, "-m", "csconsole", "-c", str(self.config_path), *map(str, args)]

    def cli(self, *args, **options):
        """Run the real command to its end."""
        out, err = (self.folder / f"process-{len(self._processes)}.{end}" for end in ("out", "err"))
        code = self._launch(args, out, err, **options).wait(90)
        return subprocess.CompletedProcess(args, code, out.read_text(), err.read_text())

    def spawn(self, *args, **options):
        """Start the real command. `process.log()` is what it has printed."""
        log = self.folder / f"process-{len(self._processes)}.log"
        process = self._launch(args, log, log, **options)
        process.log = log.read_text
        return process

    def _launch(self, args, out, err, **options):
        """It starts cold in a benchmark, and with an option that only `Popen` has, like `env`."""
        command = self.command(*args)
        with out.open("a") as stdout, err.open("a") as stderr:
            if warm.is_serving() and options.keys() <= {"start_new_session"}:
                process = warm.Forked(command[command.index("-c") :], out, err, **options)
            else:
                process = subprocess.Popen(
                    [*self.prefix, *command],
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    **options,
                )
        self._processes.append(process)
        return process

    def daemon(self, *args, **options):
        """Start `--daemon`, and wait until it is the engine."""
        process = self.spawn("--daemon", *args, **options)
        wait_for(lambda: "engine started" in process.log(), lambda: f"a start: {process.log()}")
        return process

    def close_workspace(self):
        if self._workspace:
            self._workspace.hosting.stop(grace_seconds=1)
            self._workspace.close()
            self._workspace = None

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
        self.close_workspace()
        self._drop_database()
