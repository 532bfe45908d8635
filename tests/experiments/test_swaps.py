import pytest

from csconsole import Workspace
from csconsole.cli.app import execute
from csconsole.demo.simulator import Fault
from csconsole.errors import BadInput, NeedsForce, Refused
from csconsole.pages.experiments import COMPARISON_COLUMNS
from csconsole.store import experiment_records
from csconsole.store.sql import Unavailable
from tests.console.driving import drive
from tests.support.golden import Swapping, billed, failing, finding, knowing, lettered, write_cases

TWO_CALLS = """
@pipeline
def two(job):
    first = job.ask("a", role="writer", prompt="a")
    job.step("wait", gate, "between")
    return [first, job.ask("b", role="writer", prompt="b")]
"""


@pytest.fixture
def models(sandbox, simulator):
    sandbox.write(TWO_CALLS)
    write_cases(sandbox, lettered("abc"))
    simulator.respond = knowing(small="ab", large="abc")
    return Swapping(sandbox.workspace)


def test_a_swap_changes_one_line_for_the_next_call_and_undo_puts_it_back(sandbox, models):
    before = sandbox.config_path.read_text()
    job_id = sandbox.enqueue("two")
    sandbox.start()
    sandbox.wait_at("between")
    with Workspace(sandbox.config_path) as another:
        swap = Swapping(another).swap("writer", "large")
    sandbox.open("between")
    assert sandbox.wait_until(job_id, "done").result == ["small is right.", "large is right."]
    assert sandbox.config_path.read_text() == before.replace('writer = "small"', 'writer = "large"')
    assert (swap.old, swap.new, swap.forced) == ("small", "large", False)
    assert models.undo(models.last()).id == swap.id
    assert sandbox.config_path.read_text() == before
    assert [(event.by_operator, event.message) for event in sandbox.events("swap")] == [
        (
            True,
            "Swapped writer from small to large. large passes 3 of 3 cases, and small passes 2.",
        ),
        (True, "Swapped writer back from large to small."),
    ]
    with pytest.raises(Refused, match="no swap to undo"):
        models.undo()


@pytest.mark.parametrize(("role", "why"), [("writer", "1 of 3"), ("router", "no golden set")])
def test_a_worse_or_untested_candidate_needs_force(sandbox, models, simulator, role, why):
    simulator.respond, before = knowing(small="ab", large="c"), sandbox.config_path.read_text()
    with pytest.raises(NeedsForce, match=why):
        models.swap(role, "large")
    assert (sandbox.config_path.read_text(), models.history()) == (before, [])
    simulator.ledger.clear()
    assert models.swap(role, "large", force=True).forced
    assert (sandbox.workspace.config.models[role], simulator.ledger) == ("large", [])


@pytest.mark.parametrize(
    ("role", "model", "message"),
    [
        ("writter", "large", 'the config has "writer"'),
        ("writer", "small", "already"),
        ("writer", "x", "price"),
    ],
)
def test_not_even_force_makes_a_swap_that_cannot_work(sandbox, models, role, model, message):
    before = sandbox.config_path.read_text()
    with pytest.raises(BadInput, match=message):
        models.swap(role, model, force=True)
    assert sandbox.config_path.read_text() == before


def test_a_comparison_proves_nothing_once_its_terms_have_changed(sandbox, models):
    comparison = models.compare("writer", "large")
    write_cases(sandbox, lettered("abc"), "router")
    with pytest.raises(Refused, match="Compare again"):
        models.swap("router", "large", comparison)
    write_cases(sandbox, lettered("abd"))
    with pytest.raises(Refused, match="Compare again"):
        models.swap("writer", "large", comparison)
    write_cases(sandbox, lettered("abc"))
    sandbox.configure(models={"writer": "other"})
    with pytest.raises(Refused, match="Compare again"):
        models.swap("writer", "large", comparison)


def test_undo_walks_back_restores_a_variable_and_spares_a_later_edit(sandbox, models):
    (sandbox.folder / ".env").write_text("WRITER=small\n")
    sandbox.configure(models={"writer": "${WRITER}"})
    before = sandbox.config_path.read_text()
    first = models.swap("writer", "large", force=True)
    models.swap("judge", "large", force=True)
    with pytest.raises(Refused, match="Look again"):
        models.undo(first)
    assert [models.undo().role, models.undo().role] == ["judge", "writer"]
    assert sandbox.config_path.read_text() == before

    models.swap("writer", "large", force=True)
    sandbox.configure(models={"writer": "mine"})
    with pytest.raises(Refused, match="edited since"):
        models.undo()
    assert sandbox.workspace.config.models["writer"] == "mine"


def test_a_swap_that_cannot_be_recorded_or_come_into_force_is_not_made(
    sandbox, models, monkeypatch
):
    def full(*args):
        raise Unavailable("The disk is full.")

    before = sandbox.config_path.read_text()
    models.history()
    with Workspace(sandbox.config_path, read_only=True) as reader, pytest.raises(Refused):
        Swapping(reader).swap("writer", "large", force=True)
    monkeypatch.setattr(experiment_records, "add_swap", full)
    with pytest.raises(Unavailable):
        models.swap("writer", "large", force=True)
    assert sandbox.config_path.read_text() == before
    assert sandbox.workspace.config.models["writer"] == "small"
    sandbox.configure(budget={"day_usd": -1})
    with pytest.raises(BadInput, match="day_usd"):
        models.swap("writer", "large", force=True)


CHECKED = """
@pipeline
def often(job, letter: str):
    job.ask("a", role="writer", prompt=letter, checks=[lambda t: None if "right" in t else "No."])
    job.once("send", lambda key: note("sent"))

@pipeline
def rarely(job, letter: str):
    rules = [checks.contains("right"), checks.rubric("Is kind")]
    job.ask("a", role="writer", prompt=letter, checks=rules)

@pipeline
def unchecked(job, letter: str):
    job.ask("a", role="writer", prompt=letter)
    job.route("b", letter, {"writer": "prose", "judge": "verdicts"})
"""


def by_letter(**letters):
    """The feedback on a rejected answer follows the prompt, which is one letter."""

    def respond(asked):
        if asked.schema:
            return finding("pass") if "Is kind" in asked.prompt else {"role": "writer"}
        return (
            f"{asked.model} is {'right' if asked.prompt[0] in letters[asked.model] else 'wrong'}."
        )

    return respond


def run_jobs(sandbox, simulator, **letters):
    simulator.respond = by_letter(small="abz", large="abz")
    sandbox.write(CHECKED)
    for pipeline, each in letters.items():
        for letter in each:
            sandbox.enqueue(pipeline, {"letter": letter})
    sandbox.drain()
    return Swapping(sandbox.workspace)


def test_with_no_golden_set_recent_jobs_of_every_pipeline_decide(sandbox, simulator, capsys):
    def swap(code):
        assert execute(["-c", str(sandbox.config_path), "swap", "writer", "large"]) == code
        return " ".join("".join(capsys.readouterr()).split())

    models = run_jobs(sandbox, simulator, rarely="z", often="a" * 11, unchecked="a")
    simulator.respond, notes = by_letter(large="a"), sandbox.notes
    said = swap(code=1)
    assert "Comparing small with large on 11 recent jobs. They cost" in said
    assert "large passes 10 of 11 jobs at once, and small passed 11." in said
    assert "| small is right." in said
    assert "large is wrong." in said
    assert sandbox.workspace.config.models["writer"] == "small"

    simulator.respond, before = by_letter(large="az"), billed(simulator)
    assert "The writer's model is large" in swap(code=0)
    assert (sandbox.notes, models.last().forced) == (notes, False)
    stored = models.comparisons()[0]
    assert stored.spent == billed(simulator) - before
    assert "is right" not in stored.to_json()  # It outlives the pruning of its jobs.
    assert not models.has_passed("writer", "large")


def test_a_model_that_needs_retries_or_gives_no_answer_does_not_win_on_jobs(sandbox, simulator):
    models = run_jobs(sandbox, simulator, often="ab")
    simulator.script("wrong")
    with pytest.raises(NeedsForce, match=r"1 of 2 jobs at once.*With retries it is 2 to 2"):
        models.swap("writer", "large")
    simulator.respond = failing(simulator.respond, Fault(529), lambda asked: asked.prompt == "b")
    with pytest.raises(NeedsForce, match="1 result is missing"):
        models.swap("writer", "large")
    sandbox.configure(budget={"day_usd": 0.000001})
    with pytest.raises(NeedsForce, match="cap is spent"):
        models.swap("writer", "large")


def test_jobs_that_prove_nothing_of_a_model_decide_no_swap(sandbox, simulator):
    models, before = run_jobs(sandbox, simulator, unchecked="a"), billed(simulator)
    for role in ("writer", "router"):
        with pytest.raises(NeedsForce, match="No recent job has checked"):
            models.swap(role, "large")
    assert billed(simulator) == before
    sandbox.finish("rarely", {"letter": "a"})
    with pytest.raises(NeedsForce, match="no golden set"):
        models.swap("judge", "large")
    models.swap("writer", "large", force=True)
    with pytest.raises(NeedsForce, match="No recent job has checked"):
        models.swap("writer", "small")


def test_a_case_that_has_lost_its_checks_decides_no_swap(sandbox, simulator):
    models = run_jobs(sandbox, simulator, often="a")
    assert "lost_checks" in models.add_case(1, "a").notes[-1]
    simulator.respond = by_letter(small="a", large="")
    with pytest.raises(NeedsForce, match="no case that has kept its checks"):
        models.compare("writer", "large")
    with pytest.raises(NeedsForce, match="0 of 1 job"):
        models.swap("writer", "large")


def test_the_console_swaps_on_recent_jobs(sandbox, simulator):
    run_jobs(sandbox, simulator, often="ab")

    async def play(driver):
        await driver.press("5", "m", *"large", "enter")
        await driver.see("Compare small with large on 2 recent jobs?", "$4.00 at most")
        await driver.press("y")
        await driver.see("Swap the writer to large?", "large passes 2 of 2 jobs at once")
        await driver.press("y")
        await driver.see("The writer's model is large")

    drive(sandbox.workspace, play)


def test_a_column_that_is_added_in_one_place_shows_in_both_faces(
    sandbox, models, monkeypatch, capsys
):
    monkeypatch.setitem(COMPARISON_COLUMNS, "shout", lambda side: f"{side.model.upper()}!")
    assert execute(["-c", str(sandbox.config_path), "golden", "run", "writer", "large"]) == 0
    assert "LARGE!" in capsys.readouterr().out

    async def play(driver):
        await driver.press("5")
        await driver.see("shout", "LARGE!")

    drive(sandbox.workspace, play)
