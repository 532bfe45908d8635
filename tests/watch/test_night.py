"""An accelerated night on three sites, under real daemons. Each cycle stands for half an hour."""

import json
import random
import time
from collections import Counter
from contextlib import suppress

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Fault
from csconsole.errors import Refused
from tests.support.prose import Writer
from tests.support.waiting import wait_for
from tests.support.workspaces import PRICE

SITES = ("bakery", "bikes", "garden")
TIMES = [f"{half // 2 % 24:02}:{half % 2 * 30:02}" for half in range(42, 58)]  # 21:00 to 04:30
OUTAGE, KILL, DECAY = "22:30", "00:00", "02:00"
CODE = f"""
    @pipeline
    def cycle(job):
        when = job.step("when", (HERE / "clock").read_text)
        job.ask("choose", role="router", prompt=f"{{job.site}} {{when}} choose")
        job.enqueue("next", "post", {{"when": when}})

    @pipeline
    def post(job, when: str):
        prompt = f"{{job.site}} {{when}} write"
        text = job.ask("write", role="writer", prompt=prompt, checks=[checks.words(50, 2000)])
        line = f"{{job.site}} {{when}} {{len(text.split())}}"

        def publish(key):
            note(line)
            if when == "{KILL}":
                gate("kill")

        job.once("publish", publish, find=lambda key: noted(line) or None)
"""


class Model:
    """Fails 5% of calls and writes 10% of drafts too short, the same ones on every run."""

    def __init__(self, decaying):
        self.decaying = decaying
        self.calls = Counter()
        self.writers = {site: Writer(random.Random(site)) for site in SITES}

    def __call__(self, asked):
        if asked.prompt == "ping":
            return "pong"
        site, when, task = about = tuple(asked.prompt.split()[:3])
        self.calls[about] += 1
        rng = random.Random(f"{about} {self.calls[about]}")
        if rng.random() < 0.05:
            return Fault(rng.choice([500, 503, 529]))
        if task == "choose":
            return "a subject"
        if rng.random() < 0.1:
            return "Sorry, no."
        decayed = site == self.decaying and TIMES.index(when) >= TIMES.index(DECAY)
        words = rng.randint(600, 900) // (3 if decayed else 1)
        return self.writers[site].article(words, rng.randint(3, 7), rng.randint(2, 6))


def play_night(sandbox, simulator):
    daemon = sandbox.daemon()
    for when in TIMES:
        (sandbox.folder / "clock").write_text(when)
        simulator.outage = Fault(503) if when == OUTAGE else None
        for site in SITES:
            with suppress(Refused):  # a paused site's last cycle is still queued
                sandbox.workspace.actions.run_schedule(site)
        if when == OUTAGE:
            wait_for(lambda: len(sandbox.jobs(reason="outage")) == len(SITES))
            simulator.outage = None
        if when == KILL:
            sandbox.wait_at("kill", len(SITES))
            daemon.kill()
            daemon.wait()
            daemon = sandbox.daemon()
        wait_for(sandbox.workspace.hosting.drained_by_another, daemon.log)
    return daemon


def usd(entries):
    return (
        sum(e.input_tokens * PRICE["input"] + e.output_tokens * PRICE["output"] for e in entries)
        / 1e6
    )


@pytest.mark.parametrize("decaying", ["bikes", None])
def test_the_night(sandbox, simulator, hook, capsys, decaying):
    simulator.respond = Model(decaying)
    schedules = {site: {"cron": "0 0 29 2 *", "pipeline": "cycle", "site": site} for site in SITES}
    sandbox.write(CODE, schedules=schedules, retry={"max_attempts": 5})
    dusk = time.time()
    daemon = play_night(sandbox, simulator)
    assert execute(["-c", str(sandbox.config_path), "report", "--json"]) == 0
    report, dawn = json.loads(capsys.readouterr().out), time.time()

    posts = [line.split() for line in sandbox.notes if not line.startswith("at ")]
    for site in set(SITES) - {decaying}:
        assert [when for whose, when, _ in posts if whose == site] == TIMES
        assert report["sites"][site]["done"] == 2 * len(TIMES)
    assert sum(int(words) < 500 for *_, words in posts) <= bool(decaying)
    paused = [(pause.site, pause.cause) for pause in sandbox.status().pauses]
    assert paused == [(decaying, "drift")] * bool(decaying)
    assert sandbox.status().healthy == (report["needs"] == []) == (not decaying)

    titles = [
        "csconsole: The engine died",
        *["csconsole: bikes is paused for drift"] * bool(decaying),
    ]
    wait_for(lambda: len(sandbox.events("alert")) >= len(titles), daemon.log)
    daemon.terminate()
    assert daemon.wait(60) == 0
    sandbox.start().flush_alerts()
    assert sorted(alert.splitlines()[0] for alert in hook.alerts) == titles

    billed = [entry for entry in simulator.ledger if entry.billed]
    outputs = [entry for entry in billed if entry.prompt != "ping"]
    rejected = [each for each in outputs if " write" in each.prompt and each.output_tokens < 50]
    cycles = {tuple(entry.prompt.split()[:2]) for entry in outputs}
    assert rejected
    assert report["transient_errors"] >= 2
    assert report["cost_usd"] == pytest.approx(usd(billed), rel=1e-9)
    assert report["cost_per_cycle_usd"] == pytest.approx(usd(outputs) / len(cycles), abs=1e-9)
    assert report["rejection_rate"] == len(rejected) / len(outputs)
    calls_lasted = billed[-1].time - billed[0].time
    assert calls_lasted < report["days_unattended"] * 86_400 < dawn - dusk
