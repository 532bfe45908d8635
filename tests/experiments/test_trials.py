import signal
import threading

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Answer, Fault
from csconsole.errors import BadInput, Refused
from csconsole.experiments.comparison import (
    FAILED,
    PASSED,
    RETRIED,
    UNDECIDED,
    Comparison,
    Result,
    Side,
)
from csconsole.experiments.trials import plan_trial
from csconsole.pages.experiments import trial_findings
from csconsole.store.jobs.listing import JobFilter
from csconsole.text import indented
from csconsole.text.layout import side_by_side
from tests.console.driving import drive
from tests.support.golden import billed, failing
from tests.support.runners import both_runners
from tests.support.waiting import wait_for

CODE = """
    @pipeline
    def post(job, subject: str):
        taken = job.claim("subjects", [subject])
        facts = job.step("fetch", lambda: f"{taken[0]} {note('fetched')} {job.key}")
        rules = [checks.contains("good")]
        text = job.ask("write", role="writer", prompt=f"OLD {facts}", max_tokens=50, checks=rules)
        job.step("save", note, "saved")
        job.remember("keep", {subject: text})
        url = job.once("send", lambda key: f"url-{note('sent')}", update=lambda *_: note("updated"))
        job.ask("announce", role="writer", prompt=f"Announce {url}", max_tokens=50)
        job.enqueue("next", poll, {})

    @pipeline
    def poll(job):
        pass
"""


@pytest.fixture
def edited(sandbox, simulator):
    """Three jobs have run on the old prompt, and the code on disk has a new one."""
    simulator.respond = lambda asked: f"A good answer to {asked.prompt}"
    sandbox.write(CODE, engine={"workers": 1})
    for subject in ("tea", "jam", "rye"):
        sandbox.enqueue("post", {"subject": subject}, key=f"k-{subject}")
    sandbox.drain()
    sandbox.write(CODE.replace("OLD", "NEW and longer"))
    return sandbox


def planned(sandbox, last=10, pipeline="post", models=None, **wanted):
    return plan_trial(sandbox.workspace.resources, pipeline, JobFilter(**wanted), last, models)


def tried(sandbox, **terms):
    return sandbox.workspace.hosting.experiment(planned(sandbox, **terms))


def conclusion_of(trial):
    return trial_findings(trial).conclusion[0].text


@both_runners
def test_only_the_model_steps_run_again_and_nothing_leaves_a_trace(edited, simulator):
    notes, before, jobs = edited.notes, billed(simulator), len(edited.jobs())
    trial = tried(edited, last=2)
    assert [pair.current.job_id for pair in trial.pairs] == [2, 3]
    first, announced = trial.pairs[0], {"announce": "A good answer to Announce url-2"}
    assert [first.current.steps, first.candidate.steps] == [
        {"write": f"A good answer to {prompt} jam 2 k-jam"} | announced
        for prompt in ("OLD", "NEW and longer")
    ]
    assert edited.notes == notes
    assert len(edited.jobs()) == jobs + 2
    assert {step.kind for step in edited.detail(jobs + 1).steps}.isdisjoint({"once", "claim"})
    memory = edited.workspace.resources.store.read(lambda sql: sql.rows("SELECT value FROM memory"))
    assert ["OLD" in row[0] for row in memory] == [True] * 3
    assert trial.spent == billed(simulator) - before == sum(p.candidate.cost for p in trial.pairs)
    assert trial.stale_steps == ["save"]
    assert trial_findings(trial).totals[0].rows[-1] == ["words a job", "14", "16"]


def test_a_trial_is_no_part_of_the_next_one_or_of_the_report(edited, simulator):
    report = edited.workspace.watch.report().total
    simulator.script("Poor.")
    assert tried(edited).pairs[0].candidate.state == RETRIED
    assert planned(edited).size == 3
    after = edited.workspace.watch.report().total
    assert (after.done, after.judged, after.rejected) == (report.done, report.judged, 0)
    assert after.cost > report.cost


def test_a_worse_prompt_trips_nothing_and_needs_nobody(edited, simulator):
    simulator.respond = lambda asked: "Poor."
    trial = tried(edited)
    assert [pair.candidate.state for pair in trial.pairs] == [FAILED] * 3
    assert "too small to tell" in conclusion_of(trial)
    assert [need.kind for need in edited.status().needs] == ["engine"]


def test_rejected_jobs_can_be_tried(sandbox, simulator):
    simulator.respond = lambda asked: "Poor." if "OLD" in asked.prompt else "It is good."
    sandbox.write(CODE)
    sandbox.finish("post", {"subject": "tea"})
    sandbox.write(CODE.replace("OLD", "NEW"))
    with pytest.raises(Refused, match="no done job of post"):
        tried(sandbox)
    (pair,) = tried(sandbox, reason="rejected").pairs
    assert (pair.current.state, pair.candidate.state) == (FAILED, PASSED)
    assert "sent" not in sandbox.notes


def test_the_stated_most_holds_even_if_a_cap_is_raised_meanwhile(edited, simulator):
    edited.configure(budget={"job_usd": 0.0006})
    plan, before = planned(edited), billed(simulator)
    assert plan.most == 1_800_000
    edited.write(CODE, budget={"job_usd": 5})
    simulator.respond = lambda asked: Answer("Poor.", use_all_tokens=True)
    edited.workspace.hosting.experiment(plan)
    assert plan.most / 2 < billed(simulator) - before <= plan.most


def test_an_input_that_no_longer_fits_is_named_before_anything_is_spent(edited, simulator):
    edited.write(CODE.replace("subject: str", "subject: str, size: int"))
    before = billed(simulator)
    with pytest.raises(BadInput, match="job 1 no longer fits"):
        tried(edited)
    with pytest.raises(Refused, match="called no model"):
        tried(edited, pipeline="poll")
    assert billed(simulator) == before


def trial_of(*changes):
    pairs = [(old, new) for old, new, times in changes for _ in range(times)]
    sides = (
        Side("", [Result(state, ["Why."]) for state in each]) for each in zip(*pairs, strict=True)
    )
    return Comparison("", [""] * len(pairs), *sides, "", 0, 0, "job")


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ([(RETRIED, PASSED, 5), (PASSED, PASSED, 5)], "too small to tell"),
        ([(RETRIED, PASSED, 6), (PASSED, PASSED, 4)], "checks better, by more than chance"),
        ([(PASSED, FAILED, 9), (RETRIED, PASSED, 1)], "checks worse, by more than chance"),
        ([(PASSED, PASSED, 10)], "up to 28% of jobs could hide"),
        ([(PASSED, PASSED, 40)], "about equally"),
        ([(PASSED, UNDECIDED, 10)], "nothing to compare"),
        ([(PASSED, RETRIED, 1100), (RETRIED, PASSED, 1100)], "about equally"),
    ],
)
def test_the_conclusion_says_no_more_than_the_sample_shows(changes, said):
    assert said in conclusion_of(trial_of(*changes))


def test_columns_keep_their_width_with_any_text():
    lines = list(side_by_side("日本語のテキスト a\x1b[2J", "x" * 25 + "\n\n  - two words", 23))
    assert lines == [
        "日本語のテ │ xxxxxxxxxx",
        "キスト     │ xxxxxxxxxx",
        "a\ufffd[2J      │ xxxxx",
        "           │",
        "           │   - two",
        "           │ words",
    ]


def test_only_a_json_answer_is_indented():
    assert indented('{"a": "č"}') == '{\n "a": "č"\n}'
    assert [indented(text) for text in ("1.50", "{not", "[" * 10**5)] == [
        "1.50",
        "{not",
        "[" * 10**5,
    ]


def test_the_command_states_its_most_first_and_fits_the_screen(edited, capsys, monkeypatch):
    def call(*words, code=0):
        assert execute(["-c", str(edited.config_path), "try", *words]) == code
        return capsys.readouterr()

    monkeypatch.setenv("COLUMNS", "80")
    out, err = call("post", "--last", "2", "--contains", "tea")
    assert "1 job of post" in err
    assert "$2.00 at most" in err
    assert max(map(len, out.splitlines())) <= 80
    assert any("[-OLD-] tea" in line and "{+NEW and longer+}" in line for line in out.splitlines())
    assert "too small to tell" in out
    assert 'Did you mean "post"' in call("pots", code=2).err
    call("post", "--last", "0", code=2)
    edited.write(CODE.replace("OLD {facts}", "{1 / 0}"))
    assert "ZeroDivisionError" in call("post", code=1).out


def test_ctrl_c_shows_what_was_paid_for_and_leaves_no_job_behind(edited, simulator):
    asked, answer = [], threading.Event()
    simulator.respond = lambda each: (asked.append(each), answer.wait(30), "It is good.")[-1]
    process = edited.spawn("try", "post")
    wait_for(lambda: asked, process.log)
    process.send_signal(signal.SIGINT)
    wait_for(lambda: "Waiting for the calls" in process.log(), process.log)
    answer.set()
    assert process.wait(30) == 130
    assert "It is good." in process.log()
    assert {job.status for job in edited.jobs(dry_run=True)} <= {"cancelled", "done"}


def test_the_console_tries_the_code_on_disk(edited):
    edited.workspace.resources.pipelines  # noqa: B018
    file = edited.folder / "pipelines.py"
    file.write_text(file.read_text().replace("NEW and longer", "NEWEST"))

    async def play(driver):
        await driver.press("/", *"pipeline:post", "enter", "j", "T")
        await driver.see("Try today's code on 3 jobs of post?", "$6.00 at most")
        await driver.press("y")
        await driver.see("too small to tell", "passed at once 3/3 (100%) 3/3 (100%)")
        await driver.press("j")
        await driver.see("[-OLD-] tea", "{+NEWEST+} tea")
        file.write_text("import nothing_of_this_name")
        await driver.press("q", "T", "y")
        await driver.see("nothing_of_this_name")

    drive(edited.workspace, play)


@pytest.fixture
def answered(sandbox, simulator):
    """Three jobs have run on the small model. The large one is wrong about jam."""

    def respond(asked):
        is_wrong = asked.model == "large" and "OLD jam" in asked.prompt
        return f"{asked.model} is {'poor' if is_wrong else 'good'}."

    simulator.respond = respond
    sandbox.write(CODE, engine={"workers": 1})
    for subject in ("tea", "jam", "rye"):
        sandbox.enqueue("post", {"subject": subject})
    sandbox.drain()
    return sandbox


@both_runners
def test_another_model_meets_the_real_inputs_and_checks_and_nothing_changes(answered, simulator):
    config, notes, before = answered.config_path.read_text(), answered.notes, billed(simulator)
    simulator.ledger.clear()
    plan = planned(answered, models={"writer": "large"})
    trial = answered.workspace.hosting.experiment(plan)
    assert [pair.candidate.state for pair in trial.pairs] == [PASSED, FAILED, PASSED]
    assert {entry.model for entry in simulator.ledger} == {"large"}
    assert (plan.cost_then, trial.spent) == (before, billed(simulator))
    assert (answered.config_path.read_text(), answered.notes) == (config, notes)
    assert answered.workspace.config.models["writer"] == "small"


@pytest.mark.parametrize("trouble", ["outage", "gone"])
def test_no_fallback_answers_for_a_tried_model_and_no_alarm_is_raised(answered, simulator, trouble):
    answered.configure(roles={"writer": {"fallback": "small"}})
    if trouble == "gone":
        simulator.gone_models.add("large")
    else:
        simulator.respond = failing(simulator.respond, Fault(529), lambda a: a.model == "large")
    trial = tried(answered, last=1, models={"writer": "large"})
    assert (trial.candidate.undecided, trial.spent) == (1, 0)
    assert not answered.status().conditions


def test_the_command_takes_a_model_and_spends_nothing_on_a_wrong_one(answered, simulator, capsys):
    def call(*models, code):
        words = [word for model in models for word in ("--model", model)]
        assert execute(["-c", str(answered.config_path), "try", "post", *words]) == code
        return " ".join("".join(capsys.readouterr()).split())

    before = billed(simulator)
    assert "ROLE=MODEL" in call("large", code=2)
    assert "ROLE=MODEL" in call("writer=", code=2)
    assert 'the config has "writer"' in call("writter=large", code=2)
    assert "No price is known" in call("writer=larg", code=2)
    assert "two models" in call("writer=large", "writer=small", code=2)
    assert billed(simulator) == before
    said = call("writer=large", code=0)
    assert "Trying large as the writer on 3 jobs of post." in said
    assert "passed at once 3/3 (100%) 2/3 (67%)" in said
    assert "It never called the router." in call("router=large", code=1)
