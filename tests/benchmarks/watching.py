"""The whole cost of watching: of one 2,000-word output, of an idle daemon, and of the report.

python -m tests.benchmarks.watching [JOBS [IDLE_SECONDS]]

An output's cost is all that watching adds to its job: measuring, reading the
baseline, assessing, storing the signals, and the kill switch's count. It adds no commit. In all
rows but the first, an output has a prompt that is as long, which is measured too.
"""

import json
import os
import random
import re
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from csconsole.demo.simulator import Simulator
from csconsole.system import second_core
from csconsole.watch import kill_switch
from csconsole.watch.drift import baseline
from tests.support.big_database import add_finished_jobs
from tests.support.prose import Writer
from tests.support.servers.webhook import webhook
from tests.support.workspaces import Sandbox

TARGET_MS = 5
OUTPUTS, LEARNING = 100, 20
CYRILLIC = str.maketrans("abcdefgijklmnoruvz", "абцдефгијклмнорувз")
NO_INPUT = "a one-word prompt"
FORMS = {
    NO_INPUT: (2000, str),
    "Markdown": (2000, str),
    "Cyrillic letters": (2000, lambda text: text.translate(CYRILLIC)),
    "JSON": (2000, lambda text: json.dumps({"title": "A title", "parts": text.split("\n\n")})),
    "a short answer": (150, str),
}
CODE = """
    @pipeline
    def post(job, prompt: str = "Write."):
        job.ask("write", role="writer", prompt=prompt, max_tokens=20_000)

    @pipeline
    def broken(job):
        raise PermanentError("So that an alert is sent.")
"""


def timed(module, name):
    """From now on, the CPU milliseconds of each call are added to the list that this returns."""
    function, times = getattr(module, name), []

    def call(*args, **kwargs):
        start = time.thread_time()
        result = function(*args, **kwargs)
        times.append((time.thread_time() - start) * 1000)
        return result

    setattr(module, name, call)
    return times


def row(what, figure, target, met):
    print(f"{what:<34}{figure:>30}   {target}: {'met' if met else 'NOT MET'}")


def outputs_cost(sandbox, simulator):
    second_core.LONGEST_TASK = -1  # A helper's share would go uncounted.
    parts = [timed(baseline, "measure_attempt"), timed(baseline, "observe")]
    parts.append(timed(kill_switch, "after_job"))
    for number, (name, (words, form)) in enumerate(FORMS.items()):
        writer = Writer(random.Random(1))
        texts = [form(writer.article(words, 8, 6)) for _ in range(LEARNING + OUTPUTS)]
        rows = [({} if name == NO_INPUT else {"prompt": text}, None) for text in texts]
        simulator.respond = lambda asked, texts=texts: texts.pop(0)
        sandbox.workspace.actions.enqueue("post", rows, f"site{number}")
        sandbox.drain()
        assert not sandbox.status().pauses
        times = [sum(each) for each in zip(*(part[-OUTPUTS:] for part in parts), strict=True)]
        figure = f"median {median(times):.2f} ms, worst {max(times):.2f}"
        row(f"{words:,} words, {name}", figure, f"under {TARGET_MS} ms", median(times) < TARGET_MS)
    sandbox.close_workspace()


def idle_cost(sandbox, hook, seconds):
    def cpu_seconds():
        fields = Path(f"/proc/{daemon.pid}/stat").read_text().rpartition(") ")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    sandbox.configure(
        alerts={"urls": [hook.url], "report_cron": "@daily"},
        schedules={"nightly": {"cron": "@daily", "pipeline": "post"}},
    )
    sandbox.enqueue("post")
    sandbox.enqueue("broken")
    daemon = sandbox.daemon()
    hook.wait()
    time.sleep(2)
    before = cpu_seconds()
    time.sleep(seconds)
    share = (cpu_seconds() - before) / seconds
    row("idle daemon, with alerts", f"{share:.2%} of a core", "under 1%", share < 0.01)
    daemon.terminate()
    daemon.wait()


def report_cost(sandbox, jobs):
    sandbox.close_workspace()
    add_finished_jobs(sandbox.workspace.config.database_path, jobs)
    sandbox.status()  # opens the database
    for period, days in (("a day", 1), ("a month", 30), ("all time", 400)):
        start = time.perf_counter()
        sandbox.workspace.watch.report(time.time() - days * 86_400)
        took = (time.perf_counter() - start) * 1000
        print(f"{f'report of {period}, {jobs:,} jobs':<40}{took:>21.0f} ms")


def main(jobs=1_000_000, idle_seconds=30):
    for name in [name for name in os.environ if re.search("^ANTHROPIC_|_PROXY$", name.upper())]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder, Simulator() as simulator, webhook() as hook:
        sandbox = Sandbox(Path(folder), simulator.url)
        try:
            sandbox.write(CODE, engine={"workers": 1}, budget={"day_usd": 1000})
            outputs_cost(sandbox, simulator)
            idle_cost(sandbox, hook, idle_seconds)
            report_cost(sandbox, jobs)
        finally:
            sandbox.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
