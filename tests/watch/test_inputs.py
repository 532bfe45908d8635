"""An engine judges each output, and each job's cost, against its own input."""

import json
import random
import string

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Answer
from csconsole.store.conversions import name_signals
from csconsole.store.database import Store
from csconsole.store.sql import Sql
from csconsole.store.watch import output_series
from csconsole.store.watch.counters import Counters, Spent, Usual
from csconsole.values.records import Conflict, Lease, LeasedJob
from csconsole.watch.drift.baseline import observe
from csconsole.watch.drift.signals import measure
from csconsole.watch.kill_switch import add_cost
from tests.support.waiting import wait_for

CODE = """
    @pipeline
    def reply(job, email: str):
        job.ask("write", role="writer", prompt=f"Summarise: {email}", max_tokens=5000)
        job.once("send", lambda key: note("sent"))

    @pipeline
    def attached(job, email: str):
        job.ask("write", role="writer", prompt="Sum it up.", files=[email.encode()])

    @pipeline
    def look_up(job, email: str):
        def fetch() -> str:
            "Gives the email."
            return email

        job.agent("write", role="writer", prompt="Sum it up.", tools=[fetch], max_turns=2)
"""
SIZES = [60, 150, 90, 120, 70, 140, 100, 80, 130]
RNG = random.Random(1)


def email(words):
    return " ".join("".join(RNG.choices(string.ascii_lowercase, k=6)) for _ in range(words))


def summary(asked):
    return " ".join(asked.prompt.split()[1::2])


def off_topic(asked):
    return email(len(asked.prompt.split()) // 2)


@pytest.fixture
def play(sandbox, simulator):
    sandbox.write(CODE, sites={"inbox": {"concurrency": 1}})

    def play(respond, sizes, pipeline="reply"):
        simulator.respond = respond
        rows = [({"email": email(size)}, None) for size in sizes]
        added = sandbox.workspace.actions.enqueue(pipeline, rows, "inbox").ids
        sandbox.drain()
        return [job.reason or job.status for job in (sandbox.job(each) for each in added)]

    return play


@pytest.fixture
def run(sandbox, capsys):
    def run(*arguments):
        execute(["-c", str(sandbox.config_path), *arguments])
        return " ".join(" ".join(capsys.readouterr()).split())

    return run


def test_longer_emails_pause_nothing_and_answers_about_something_else_do(sandbox, play, run):
    assert set(play(summary, [*SIZES, 900, 1200, 1000, 100])) == {"done"}
    assert "words: follows the input" in run("signals")

    assert play(off_topic, SIZES[:4]) == ["drift"] * 3 + ["pause"]
    (pause,) = sandbox.status().pauses
    assert pause.evidence["signal"] == "relevance"
    assert "Relevance to the input fell to 0%, 0% and 0% in 3 of the last 3" in pause.detail
    assert len(sandbox.notes) == len(SIZES) + 4


def test_a_translation_learns_that_relevance_means_nothing_and_sees_a_rewording(play, run):
    assert set(play(off_topic, SIZES)) == {"done"}
    assert "relevance: means nothing here" in run("signals")

    words = email(60).split()
    states = play(lambda asked: " ".join(RNG.sample(words, 50)), [100] * 5)
    assert states == ["done", "done", "drift", "drift", "pause"]


def test_an_agents_input_includes_what_its_tools_gave(sandbox, play):
    def respond(asked):
        return asked.tool_results[0] if asked.tool_results else Answer(tool_calls=[("fetch", {})])

    play(respond, [50], "look_up")
    ((point,),) = (chart.points for chart in sandbox.workspace.watch.signals())
    assert (point.input_words, point.values["relevance"]) == (53, 1)


def test_the_input_includes_a_text_file(sandbox, play):
    play(lambda asked: asked.prompt.splitlines()[1], [50], "attached")
    ((point,),) = (chart.points for chart in sandbox.workspace.watch.signals())
    assert (point.input_words, point.values["relevance"]) == (53, 1)


def test_a_night_on_a_cheap_and_terse_fallback_does_not_become_the_norm(sandbox, simulator, play):
    sandbox.configure(
        roles={"writer": {"fallback": "tiny"}}, prices={"tiny": {"input": 0.01, "output": 0.01}}
    )
    simulator.gone_models.add("small")
    assert set(play(lambda asked: " ".join(asked.prompt.split()[1::20]), SIZES)) == {"done"}
    simulator.gone_models.clear()
    wait_for(lambda: not sandbox.status().conditions, "the model's return")
    assert set(play(summary, SIZES[:4])) == {"done"}
    assert sandbox.status().pauses == []


def test_a_baseline_of_the_first_release_judges_on_and_gains_the_newer_signals(sandbox, play):
    old = json.dumps([[-job, job, [40 + job, 0, 0, 0.0, 0.0]] for job in range(1, 21)])
    play(summary, [100])
    sandbox.workspace.resources.write(lambda sql: sql.run("UPDATE series SET baseline = ?", (old,)))
    sandbox.workspace.resources.write(name_signals)

    assert play(summary, [10]) == ["drift"]
    assert play(summary, [100] * 8) + play(off_topic, [100]) == ["done"] * 8 + ["drift"]


def spike(counted, *jobs):
    *_, last = (add_cost(counted, "reply", Spent(1, cost, True, size), 3) for cost, size in jobs)
    return last and last.detail


def test_a_cost_is_a_spike_unless_its_baseline_shows_that_the_input_explains_it():
    def learned(cost_of, sizes):
        return Counters(usual=tuple(Usual(cost_of(size) * 10**6, size) for size in sizes))

    large, dear = [(2100 * 10**6, 2000)] * 3, [(2100 * 10**6, 100)] * 3
    assert not spike(learned(lambda size: size + 100, SIZES), *large)
    assert "for the size of their input" in spike(learned(lambda size: size + 100, SIZES), *dear)
    assert spike(learned(lambda size: 200, SIZES), *large)
    assert spike(learned(lambda size: size + 100, range(100, 108)), *large)
    assert spike(Counters(usual=(Usual(200, 0),) * 20), *large)


def test_what_a_connection_remembers_of_a_series_never_changes_a_verdict(sandbox, tmp_path):
    """One store has two connections, rollbacks and resumes. Its twin remembers nothing."""
    sandbox.write()
    config, dice = sandbox.workspace.resources.config, random.Random(3)
    first, second, twin = (Store(tmp_path / name) for name in ("one", "one", "twin"))

    def watch(sql, now, job_id, text, passed, is_undone=False):
        job = LeasedJob(Lease(job_id, 1), "reply", "inbox", "", "{}", False, now)
        why = observe(sql, now, config, job, "write", 0, measure(text), passed)
        if is_undone:
            raise Conflict
        return why

    def watch_afresh(sql, *args):
        sql.cache.forget()
        return watch(sql, *args)

    held, texts = 0, [email(80)]
    for now in range(600):
        store = dice.choices([first, second], [2, 1])[0]
        texts.append(
            dice.choices([email(80), email(12), dice.choice(texts[-7:])], [5, 2 * (now > 20), 1])[0]
        )
        output = (now, 1 + now // dice.choice([1, 3]), texts[-1], dice.random() < 0.9)
        if (move := dice.random()) < 0.2:
            with pytest.raises(Conflict):
                store.write(watch, *output, is_undone=True)
        elif move < 0.3:
            for each in (store, twin):
                each.write(output_series.reset, None)
        elif now == 500:
            for each in (store, twin):
                each.write(output_series.forget_baselines, "inbox", None, None)
        else:
            why = store.write(watch, *output)
            assert why == twin.write(watch_afresh, *output)
            held += bool(why)
    assert held > 20
    for table in ("outputs", "series"):
        ours, theirs = (each.read(Sql.rows, f"SELECT * FROM {table}") for each in (first, twin))
        assert [*map(tuple, ours)] == [*map(tuple, theirs)]
