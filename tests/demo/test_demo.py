"""The demo's whole play, through the real studio and with no waiting."""

import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from csconsole import Workspace
from csconsole.demo import scenario, write_demo
from csconsole.demo.simulator import Asked, Simulator, default_answer
from csconsole.errors import BadInput
from csconsole.store.jobs.listing import JobFilter
from csconsole.studio.site_reports import SiteReports
from tests.support.golden import Swapping
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def no_delays(monkeypatch):
    monkeypatch.setattr(scenario, "SECONDS", dict.fromkeys(scenario.SECONDS, 0))


@pytest.fixture
def demo(tmp_path):
    config = write_demo(tmp_path)
    # Without the answers' delays, jobs keep their order only if they take turns.
    edited = config.read_text().replace("concurrency = 2", "concurrency = 1")
    config.write_text(edited.replace("backoff_seconds = 0.25", "backoff_seconds = 0.01"))
    with Simulator(scenario.Scenario()) as simulator, ExitStack() as stack:
        yield stack.enter_context(Workspace(config, start_simulator=lambda: simulator.url))


def drain(demo):
    wait_for(demo.hosting.start(fire_schedules=False).is_drained, "a drain")
    return list(demo.jobs.with_data(JobFilter(pipeline="studio.article")))[::-1]


def test_it_heals_corrects_holds_and_trips_and_then_writes_every_subject(demo, tmp_path):
    jobs = {job.input["subject"]: job for job in drain(demo)}

    def outcomes(subject, path):
        return [a.outcome for a in demo.jobs.detail(jobs[subject].id).attempts if a.path == path]

    assert outcomes("Kompost u dvorištu", "research") == ["transient", "passed"]
    assert outcomes("Kako posaditi paradajz", "research") == ["rejected", "passed"]
    assert outcomes("how to feed a sourdough starter", "write") == ["rejected", "passed"]
    assert {job.reason for job in jobs.values() if job.site == "bakery"} == {"review"}
    assert [(p.site, p.cause) for p in demo.health.status().pauses] == [("bikes", "rejections")]
    article = (tmp_path / "articles" / "basta" / "kompost-u-dvoristu.md").read_text()
    assert "---\n\nDobar kompost nastaje" in article
    (decided,) = demo.spending.decisions()
    assert "is answered by sim-tiny" in decided.sentence
    assert demo.spending.costs("step", demo.spending.period()).total.now.cheaper_saving > 0
    studio = SiteReports(demo)
    assert {target.action for target in studio.targets("bakery")} == {"write", "improve", "retitle"}
    assert max(piece.gain or 0 for piece in studio.pieces("bakery")) > 50

    Swapping(demo).swap("intern", "sim-steady", Swapping(demo).compare("intern", "sim-steady"))
    demo.actions.resume("bikes")
    demo.actions.retry([job.seen for job in jobs.values() if job.status == "failed"])
    config = demo.config.path
    many = config.read_text().replace("articles_per_cycle = 5\n", "")
    config.write_text(many.replace(".studio]\n", ".studio]\narticles_per_cycle = 9\n"))
    for site in studio.sites():
        demo.actions.run_schedule(site)
    ended = drain(demo)
    assert [job for job in ended if job.status != "done" and job.reason != "review"] == []
    assert (len(ended), demo.health.status().pauses) == (24, [])


def test_the_simulator_listens_on_loopback_alone(monkeypatch):
    def listen(server, *backlog, listen=socket.socket.listen):
        listening.append(server.getsockname()[0])
        listen(server, *backlog)

    listening = []
    monkeypatch.setattr(socket.socket, "listen", listen)
    with Simulator():
        assert listening == ["127.0.0.1"]


def test_with_no_terminal_it_drains_and_leaves_its_articles(tmp_path):
    quick = "from csconsole.demo.scenario import SECONDS as s; s.update(dict.fromkeys(s, 0))"
    ended = subprocess.run(
        [sys.executable, "-c", f"{quick}; from csconsole.cli import main; main()", "--demo"],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
    )
    summary, said = ended.stdout, ended.stderr
    assert said.count("To open it again") == 1
    assert re.match(r"Drained: .*\d+ done.* simulated money", summary)
    assert re.search(r"is paused for .*\n +csconsole resume --site", summary)
    assert list(Path(re.search("articles are in (.*)", said)[1]).glob("basta/*.md"))


def test_swap_has_a_better_and_a_worse_candidate(demo):
    verdicts = [
        Swapping(demo).compare("writer", name).verdict for name in ("sim-sharp", "sim-sloppy")
    ]
    assert verdicts == ["better", "worse"]


@pytest.mark.parametrize("prompt", ["Write 50 words.", '{"task": "write", "subject": "Mine"}'])
def test_a_users_own_pipeline_gets_the_usual_answer(prompt):
    asked = Asked("their-model", prompt, max_tokens=1000)
    assert scenario.Scenario()(asked) == default_answer(asked)


def test_it_overwrites_nothing(tmp_path):
    (tmp_path / "golden").mkdir()
    (tmp_path / "golden" / "writer.toml").write_text("mine")
    with pytest.raises(BadInput, match="exists already"):
        write_demo(tmp_path)
    assert [file.name for file in tmp_path.rglob("*.*")] == ["writer.toml"]
