"""Calls go in few batches, at half price and under the caps, with the pipeline unchanged."""

import json
import math
import threading
from unittest import mock

import pytest

from csconsole.demo.simulator import Answer, default_answer
from csconsole.values.money import to_nanos
from tests.console.driving import drive
from tests.support import billing
from tests.support.batches import (
    assert_booked_as_billed,
    assert_each_has_its_own_answer,
    sizes,
    wait_for_batch,
)
from tests.support.waiting import wait_for
from tests.test_recipes import blocks, run


@pytest.mark.parametrize("sandbox", ["thread", "process"], indirect=True)
def test_a_map_its_rubrics_and_a_retry_go_in_rounds(sandbox, simulator):
    def respond(asked):
        if asked.schema:
            return default_answer(asked)
        is_poor = asked.prompt == "1 into fr"
        return "No." if is_poor else f"Here is {asked.prompt.splitlines()[0]}."

    simulator.respond = respond
    sandbox.write(
        """
        @pipeline
        def translate(job: Job, n: int):
            wanted = [checks.words(3, 9), checks.rubric(["It is polite."])]
            def into(child, language):
                prompt = f"{n} into {language}"
                return child.ask("text", role="writer", prompt=prompt, max_tokens=50, checks=wanted)
            return job.map("languages", into, ["de", "fr", "it"], concurrency=2)
        """,
        provider={"batch_poll_seconds": 0.02},
    )
    sandbox.workspace.actions.enqueue("translate", [({"n": n}, None) for n in (0, 1)], batch=True)
    sandbox.drain()

    assert [job.result for job in sandbox.jobs()] == [
        [f"Here is {n} into {language}." for language in ("de", "fr", "it")] for n in (0, 1)
    ]
    assert sizes(simulator) == [6, 6, 1]
    assert all(entry.batch_id for entry in simulator.ledger)
    assert_booked_as_billed(sandbox, simulator)
    assert not billing.rows(sandbox, "SELECT 1 FROM batch_requests")
    report = json.loads(sandbox.cli("report", "--json").stdout)
    assert to_nanos(report["batch_saving_usd"]) == billing.bill(simulator.ledger)


def test_an_answer_is_recorded_with_the_prompt_and_code_that_asked_for_it(shop, simulator):
    simulator.batches.seconds = math.inf
    shop.rows(1)
    shop.start()
    wait_for_batch(simulator)
    old = shop.wait_until(1, "queued", "batch").code
    shop.close_workspace()
    code = shop.folder / "pipelines.py"
    code.write_text(code.read_text().replace('"Row {n}"', '"Mended row {n}"'))
    simulator.batches.seconds = 0
    shop.drain()
    shop.rows(1, first=1)
    shop.drain()

    sent = [shop.detail(job_id).attempts[0].request["prompt"] for job_id in (1, 2)]
    assert sent == [entry.prompt for entry in simulator.ledger] == ["Row 0", "Mended row 1"]
    assert [job.id for job in shop.jobs(code=old)] == [1]


def test_an_agent_keeps_the_prompt_that_was_sent(shop, simulator):
    def respond(asked):
        return "Four." if asked.tool_results else Answer(thinking="Hm.", tool_calls=[("add", {})])

    simulator.respond = respond
    shop.write(
        """
        def add() -> int:
            "Adds."
            note("added")
            return 4

        @pipeline
        def one(job: Job):
            prompt = f"It is {time.time()}."
            return job.agent("sum", role="writer", prompt=prompt, tools=[add], max_turns=3)

        @pipeline
        def picky(job: Job): ...
        """
    )
    assert shop.finish("one").job.result == "Four."
    assert (sizes(simulator), shop.notes) == ([1, 1], ["added"])
    assert len({entry.prompt for entry in simulator.ledger}) == 1


def test_waiting_jobs_hold_no_worker_and_the_thread_ends_with_the_last(shop, simulator):
    def has_thread():
        return any(thread.name == "batches" for thread in threading.enumerate())

    simulator.batches.seconds = math.inf
    engine = shop.start()
    assert not has_thread()
    shop.rows(6)
    batch = wait_for_batch(simulator)
    wait_for(lambda: [each.id for each in shop.status().batches] == [batch.id], "its id")

    assert {(job.status, job.reason) for job in shop.jobs()} == {("queued", "batch")}
    assert not engine.is_drained()
    wait_for(lambda: not engine.busy, "idle workers")
    assert "Batches  1 open: 6 calls for at most $0.0" in shop.cli("status").stdout
    simulator.batches.end(batch)
    shop.drain()
    assert_each_has_its_own_answer(shop)
    wait_for(lambda: not has_thread(), "the thread to end")


def test_the_first_twenty_go_alone_and_a_mended_prompt_replaces_the_rest(shop, simulator):
    shop.configure(retry={"max_attempts": 1})
    shop.rows(50, "picky")
    shop.drain()
    assert sizes(simulator) == [20]
    assert [pause.cause for pause in shop.status().pauses] == ["rejections"]

    shop.close_workspace()
    code = shop.folder / "pipelines.py"
    code.write_text(code.read_text().replace('"Row {n}"', '"Row {n} at more length"'))
    shop.workspace.actions.resume("default")
    shop.configure(kill_switch={"rejections": False})
    shop.drain()

    assert sizes(simulator) == [20, 20, 10]
    assert all("more length" in entry.prompt for entry in simulator.ledger[20:])
    assert len(shop.jobs(status="done")) == 30


@pytest.mark.parametrize(("bad", "causes"), [((1, 4, 7), []), ((3, 4, 5), ["rejections"])])
def test_rejected_rows_trip_the_site_only_if_they_lie_together(shop, simulator, bad, causes):
    def respond(asked):
        return "No." if int(asked.prompt.split()[1]) in bad else "This one has enough words."

    simulator.respond = respond
    shop.rows(9, "picky")
    shop.drain()
    assert [job.input["n"] for job in shop.jobs(reason="rejected")] == list(bad)
    assert [pause.cause for pause in shop.status().pauses] == causes


def test_a_backlog_whose_first_jobs_pay_and_fail_is_not_bought(shop):
    shop.write("""
        import json

        @pipeline
        def one(job, n: int):
            return json.loads(job.ask("say", role="writer", prompt=f"Row {n}", max_tokens=100))

        @pipeline
        def picky(job): ...
    """)
    shop.rows(30)
    shop.drain()
    assert [pause.cause for pause in shop.status().pauses] == ["failures"]
    assert sum(job.cost > 0 for job in shop.jobs()) == 20


def test_a_backlog_over_the_cap_goes_in_parts_and_leaves_room(shop, simulator):
    """Each call reserves about $0.00032, and costs far less."""
    simulator.batches.seconds, cap = math.inf, to_nanos(0.002)
    shop.configure(budget={"day_usd": 0.002}, pipelines={"picky": {"batch": False}})
    shop.rows(12)
    shop.start()
    first = wait_for_batch(simulator)
    (held,) = billing.rows(shop, "SELECT sum(cost) AS cost FROM calls")
    assert 0.6 * cap < held["cost"] <= 0.8 * cap

    shop.close_workspace()  # The reservations outlive the engine.
    shop.start()
    assert billing.rows(shop, "SELECT DISTINCT state FROM calls") == [{"state": "reserved"}]
    urgent = shop.enqueue("picky", {"n": 99})
    shop.wait_until(urgent, "queued", "cap")  # At the full price it needs more than is left.
    shop.workspace.actions.cancel([shop.job(urgent).seen])
    assert sizes(simulator) == [first.size]

    simulator.batches.seconds = 0
    shop.drain()
    assert len(shop.jobs(status="done")) == sum(sizes(simulator)) == 12
    assert max(sizes(simulator)) == first.size
    assert_booked_as_billed(shop, simulator)


def test_a_spent_cap_and_a_call_too_large_follow_the_usual_rules(shop, simulator):
    simulator.respond = lambda asked: Answer("Long.", use_all_tokens=True)
    shop.configure(budget={"day_usd": 0.001}, sites={"tiny": {"job_tokens": 50}})
    too_large = shop.enqueue("one", site="tiny")
    shop.rows(6)
    shop.drain()

    assert shop.job(too_large).reason == "budget"
    assert [job.reason for job in shop.jobs(site="default")] == [None] * 3 + ["cap"] * 3
    assert billing.bill(simulator.ledger) <= to_nanos(0.001)
    shop.configure(budget={"day_usd": 1})
    wait_for(lambda: len(shop.jobs(status="done")) == 6, "the rest")


def test_a_pause_sends_no_more_and_cancelling_every_job_cancels_the_batch(shop, simulator):
    simulator.batches.seconds = math.inf
    ids, actions = shop.rows(22), shop.workspace.actions
    shop.start()
    batch = wait_for_batch(simulator)
    actions.pause(None)
    actions.cancel([shop.job(each).seen for each in ids[:20]])
    shop.drain()
    assert batch.counts == {"canceled": 20}
    assert sizes(simulator) == [20]

    simulator.batches.seconds = 0
    actions.resume(None)
    shop.drain()
    assert sizes(simulator) == [20, 2]
    assert_booked_as_billed(shop, simulator)


def test_a_redone_step_does_not_get_the_answer_to_its_old_question(shop, simulator):
    simulator.batches.seconds = math.inf
    (job_id, _), actions = shop.rows(2), shop.workspace.actions
    shop.start()
    old = wait_for_batch(simulator)
    actions.cancel([shop.job(job_id).seen])
    actions.retry([shop.job(job_id).seen], "say")
    new = wait_for_batch(simulator, 2)
    simulator.script("old", "old", "new")
    simulator.batches.end(old)
    simulator.batches.end(new)
    shop.drain()

    assert [job.result for job in shop.jobs()] == ["new", "old"]
    assert_booked_as_billed(shop, simulator)


def test_a_secret_in_a_prompt_is_sent_but_not_stored(shop, simulator, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hush-hush-4711")
    code = shop.folder / "pipelines.py"
    code.write_text(code.read_text().replace("Row {n}", "Row {n}\\n{os.environ['SHOP_TOKEN']}"))
    shop.configure(sites={"default": {"settings": {"token": "${SHOP_TOKEN}"}}})
    shop.rows(2)
    shop.drain()

    assert [entry.prompt.split()[-1] for entry in simulator.ledger] == ["hush-hush-4711"] * 2
    assert not any(b"hush-hush" in file.read_bytes() for file in shop.folder.glob("db/*-wal"))
    assert_each_has_its_own_answer(shop)


@pytest.mark.parametrize("api", ["anthropic", "openai"])
def test_a_provider_without_batches_is_named_and_paid_in_full(shop, simulator, api):
    simulator.batches.is_served = False
    url = simulator.url + ("/v1" if api == "openai" else "")
    shop.configure(
        providers={"local": {"api": api, "base_url": url}},
        models=dict.fromkeys(("writer", "judge", "router"), "local:small"),
        prices={"local:small": {"input": 1.0, "output": 5.0}},
    )
    assert "[providers.local] has no Message Batches" in " ".join(shop.cli("check").stderr.split())
    shop.rows(3)
    shop.drain()

    assert_each_has_its_own_answer(shop)
    assert_booked_as_billed(shop, simulator)


def test_run_never_batches(shop, simulator):
    job_id = shop.workspace.hosting.run("one", {"n": 1}, None, False, lambda step: None)
    assert (shop.job(job_id).status, sizes(simulator)) == ("done", [])


def test_an_answer_is_used_although_batches_were_turned_off_meanwhile(shop, simulator):
    simulator.batches.seconds = math.inf
    shop.rows(2)
    shop.start()
    batch = wait_for_batch(simulator)
    shop.close_workspace()
    shop.configure(pipelines={"one": {"batch": False}})
    simulator.batches.end(batch)
    shop.drain()

    assert_each_has_its_own_answer(shop)
    assert [entry.batch_id for entry in simulator.ledger] == [batch.id] * 2


def test_an_answer_that_comes_while_its_job_runs_is_not_missed(shop, simulator):
    shop.write(
        """
        @pipeline
        def one(job: Job):
            def each(child, n):
                if n:
                    return child.step("slow", lambda: gate("slow"))
                return child.ask("say", role="writer", prompt="Row 0", max_tokens=100)
            return job.map("both", each, [0, 1])

        @pipeline
        def picky(job: Job): ...
        """
    )
    job_id = shop.enqueue("one")
    with mock.patch("csconsole.batches.batch_loop.SHORTEST_LULL_SECONDS", 0):
        shop.start()
        wait_for(lambda: len(shop.events("batch")) == 2, "the batch to end")
    shop.open("slow")
    assert shop.wait_until(job_id, "done").result == ["Re: Row 0", None]


def test_the_manuals_commands_and_the_estimate(shop, simulator, monkeypatch):
    page = "use-batches.md"
    shop.config["pipelines"] = {}
    shop.write(blocks("process-a-spreadsheet.md", "python")[0])
    simulator.respond = default_answer
    monkeypatch.chdir(shop.folder)
    (shop.folder / "products.csv").write_text("title,text\nMug,A blue mug.\nPan,An iron pan.\n")
    estimate = ("enqueue", "describe", "--from", "products.csv", "--estimate", "1")
    assert "with batches" in shop.cli(*estimate).stdout
    simulator.batches.is_served = False
    assert "batch" not in shop.cli(*estimate).stdout
    simulator.batches.is_served = True

    assert run(blocks(page, "sh")[0]) == [0]
    assert "Batched calls to small cost half." in shop.cli("check").stdout
    assert shop.cli("--daemon", "--drain").returncode == 0
    assert ([job.status for job in shop.jobs(label="spring")], sizes(simulator)) == (
        ["done"] * 2,
        [2, 2],
    )
    assert "saved by batches" in " ".join(shop.cli("report").stdout.split())


def test_the_console_has_a_line_while_a_batch_is_open(shop, simulator):
    simulator.batches.seconds = math.inf
    shop.rows(2)
    shop.start()

    async def play(console):
        await console.see("Batches 1 open: 2 calls for at most $0.0", "queued (batch)")
        simulator.batches.seconds = 0
        await console._until(lambda: "Batches" not in console.screen, "the line to go")

    drive(shop.workspace, play)
