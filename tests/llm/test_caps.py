"""Promise 6: a cap is never passed. The simulated provider's own ledger is the witness."""

import threading
import time
from datetime import UTC, datetime

import pytest

from csconsole.demo.simulator import Answer, Fault, default_answer
from csconsole.llm.bounds import WEB_SEARCH_TOKENS
from csconsole.llm.client import MeteredClient
from csconsole.llm.messages import Request, opening
from csconsole.llm.providers.anthropic import AnthropicProvider
from csconsole.store import ledger
from tests.support.billing import bill, is_probe, rows, tokens, zone_at_noon
from tests.support.servers import postgres
from tests.support.waiting import wait_for
from tests.support.workspaces import PRICE

# A call with max_tokens=2000 reserves a little over one cent, and with FULL it costs about that.
FULL = Answer("An answer.", use_all_tokens=True)
CENT = 10**7
PIPELINES = """
    from csconsole import WebSearch

    def ask(job, name="ask", prompt="Write.", max_tokens=2000, **more):
        return job.ask(name, role="writer", prompt=prompt, max_tokens=max_tokens, **more)

    @pipeline
    def one(job, prompt: str = "Write.", max_tokens: int = 2000, optional: bool = False):
        return ask(job, prompt=prompt, max_tokens=max_tokens, optional=optional)

    @pipeline
    def steps(job):
        return [ask(job, f"ask {n}") for n in range(6)]

    @pipeline
    def children(job):
        return job.map("each", lambda child, n: ask(child), range(6))

    def read(page: int) -> str:
        return f"page {page} " * 1000

    @pipeline
    def turns(job, tools: str = "read"):
        tools = [read if tools == "read" else WebSearch(max_uses=2)]
        return job.agent(
            "find", role="writer", prompt="Find.", tools=tools, max_turns=9, max_tokens=2000
        )

    @pipeline
    def judged(job):
        for n in range(6):
            job.step(f"step {n}", lambda: "Text.", checks=[checks.rubric("Is true")])

    @pipeline
    def routed(job):
        return [job.route(f"route {n}", "A task", {"writer": "a", "judge": "b"}) for n in range(9)]
"""


@pytest.fixture(autouse=True)
def set_clock(monkeypatch):
    """The wall clock runs from noon, so that no day turns unless a test turns it."""
    real = time.time
    if postgres.default:  # The server's clock stays where it is.
        monkeypatch.setattr("csconsole.store.postgres.server.LARGEST_SKEW_SECONDS", float("inf"))

    def set_to(moment):
        offset = datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp() - real()
        monkeypatch.setattr(time, "time", lambda: real() + offset)

    set_to("2031-03-30 12:00")
    return set_to


@pytest.fixture
def held(simulator):
    """Calls stay in flight until this is set, and then get a short answer."""
    release = threading.Event()
    simulator.respond = lambda asked: release.wait(60) and "Short."
    yield release
    release.set()


def in_flight(sandbox):
    return len(rows(sandbox, "SELECT 1 FROM calls WHERE state = 'reserved'"))


def states(sandbox):
    return [(job.status, job.reason) for job in sandbox.jobs()]


def spends_all(asked):
    if asked.tools:
        return Answer(tool_calls=[("nothing", {})], use_all_tokens=True)
    return Answer(default_answer(asked).text, use_all_tokens=True)


@pytest.mark.parametrize(
    ("pipeline", "cap"),
    [
        *(
            (name, {"job_usd": 0.035})
            for name in ("steps", "children", "turns", "judged", "routed")
        ),
        ("children", {"job_tokens": 7000}),
    ],
)
def test_every_kind_of_call_counts_against_the_jobs_cap(sandbox, simulator, pipeline, cap):
    sandbox.write(PIPELINES, budget=cap)
    simulator.respond = spends_all
    job = sandbox.finish(pipeline).job
    assert (job.status, job.reason) == ("failed", "budget")
    assert f"budget.{next(iter(cap))}" in job.detail
    assert (job.cost, job.tokens) == (bill(simulator.ledger), sum(map(tokens, simulator.ledger)))
    assert 2 * CENT < job.cost <= 3.5 * CENT
    assert job.tokens <= cap.get("job_tokens", job.tokens)


def test_a_retry_gets_a_fresh_job_budget_and_a_sites_job_cap_replaces_the_shared_one(
    sandbox, simulator
):
    sandbox.write(PIPELINES, budget={"job_usd": 0.001}, sites={"blog": {"job_usd": 0.035}})
    simulator.respond = lambda asked: FULL
    job = sandbox.finish("steps", site="blog").job
    assert (job.reason, len(simulator.ledger)) == ("budget", 3)
    sandbox.workspace.actions.retry([job.seen])
    assert sandbox.wait_until(job.id, "done").cost == bill(simulator.ledger)
    assert len(simulator.ledger) == 6


def test_children_that_only_fit_one_by_one_take_turns(sandbox, simulator):
    sandbox.write(PIPELINES, budget={"job_usd": 0.025})
    simulator.respond = lambda asked: Answer("Short.", seconds=0.02)
    assert sandbox.finish("children").job.result == ["Short."] * 6
    calls = rows(sandbox, "SELECT started_at, finished_at FROM calls")
    for call in calls:
        beside = [c for c in calls if c["started_at"] <= call["started_at"] < c["finished_at"]]
        assert len(beside) <= 2


@pytest.mark.parametrize(
    ("config", "key"),
    [
        ({"budget": {"job_tokens": 1999}}, "budget.job_tokens"),
        ({"budget": {"day_usd": 0}}, "budget.day_usd"),
        ({"budget": {"month_usd": 0.01}}, "budget.month_usd"),
        ({"sites": {"default": {"day_usd": 0.01}}}, "sites.default.day_usd"),
    ],
)
def test_a_call_that_could_never_fit_fails_unsent_even_if_optional(sandbox, simulator, config, key):
    sandbox.write(PIPELINES, **config)
    job = sandbox.finish("one", {"optional": True}).job
    assert (job.status, job.reason, job.attempts) == ("failed", "budget", 0)
    assert key in job.detail
    assert (simulator.ledger, simulator.count_requests) == ([], 0)


def fill(sandbox, simulator, **config):
    """Four jobs of a cent each, of which two fit."""
    sandbox.write(PIPELINES, **config)
    simulator.respond = lambda asked: FULL
    for _ in range(4):
        sandbox.enqueue("one", site="blog")
    sandbox.drain()
    assert sorted(states(sandbox)) == [("done", None)] * 2 + [("queued", "cap")] * 2
    assert bill(simulator.ledger) == sandbox.status().spent_today <= 2.5 * CENT


def wait_for_all(sandbox):
    wait_for(lambda: set(states(sandbox)) == {("done", None)}, lambda: states(sandbox))
    assert {job.attempts for job in sandbox.jobs()} == {1}


@pytest.mark.parametrize("table", ["budget", "sites.blog"])
@pytest.mark.parametrize("cap", ["day_usd", "month_usd"])
def test_jobs_wait_at_a_cap_and_go_on_when_it_is_raised(sandbox, simulator, table, cap):
    def config(usd):
        return {"budget": {cap: usd}} if table == "budget" else {"sites": {"blog": {cap: usd}}}

    fill(sandbox, simulator, **config(0.025))
    assert f"{table}.{cap} = $0.0250" in sandbox.jobs(status="queued")[0].detail
    sandbox.configure(**config(1))
    wait_for_all(sandbox)


def test_a_sites_cap_holds_no_other_site(sandbox, simulator):
    fill(sandbox, simulator, sites={"blog": {"day_usd": 0.025}})
    assert sandbox.finish("one", site="shop").job.status == "done"


def test_jobs_go_on_at_midnight_in_the_configs_zone(sandbox, simulator, set_clock):
    fill(sandbox, simulator, budget={"day_usd": 0.025}, engine={"timezone": "Asia/Tokyo"})
    set_clock("2031-03-30 15:00")
    wait_for_all(sandbox)
    assert sandbox.status().spent_today == bill(simulator.ledger[2:])


def test_a_month_cap_outlasts_the_day_and_a_restart_but_not_the_month(
    sandbox, simulator, set_clock
):
    fill(sandbox, simulator, budget={"month_usd": 0.025})
    sandbox.close_workspace()
    set_clock("2031-03-31 12:00")
    sandbox.drain()
    assert len(simulator.ledger) == 2
    set_clock("2031-04-01 00:00")
    wait_for_all(sandbox)


def test_room_taken_by_calls_in_flight_makes_jobs_wait_with_no_worker(sandbox, held):
    sandbox.write(PIPELINES, budget={"day_usd": 0.025})
    for _ in range(12):
        sandbox.enqueue("one")
    sandbox.start()
    wait_for(lambda: states(sandbox).count(("queued", "cap")) == 10)
    assert in_flight(sandbox) == 2
    assert "calls in flight" in sandbox.jobs(status="queued")[0].detail
    held.set()
    wait_for_all(sandbox)


def test_a_call_is_settled_on_the_day_it_was_reserved(sandbox, simulator, held, set_clock):
    sandbox.write(PIPELINES)
    sandbox.enqueue("one")
    sandbox.start()
    wait_for(lambda: in_flight(sandbox))
    set_clock("2031-04-01 00:00")
    held.set()
    wait_for_all(sandbox)
    totals = {row["period"]: row["cost"] for row in rows(sandbox, "SELECT * FROM totals")}
    assert totals == dict.fromkeys(["2031-03-30", "2031-03"], bill(simulator.ledger))
    assert sandbox.status().spent_today == 0


def test_a_run_shares_the_caps_and_does_not_wait_for_tomorrow(sandbox, simulator):
    fill(sandbox, simulator, budget={"day_usd": 0.025})
    job = sandbox.job(sandbox.workspace.hosting.run("one", {}))
    assert (job.status, job.reason, len(simulator.ledger)) == ("failed", "budget", 2)


def test_a_killed_call_keeps_its_worst_case_and_blocks_no_run_for_ever(sandbox, held, set_clock):
    sandbox.write(
        PIPELINES,
        budget={"day_usd": 0.015},
        engine={"lease_seconds": 0.4, "timezone": zone_at_noon()},
    )
    set_clock(f"{datetime.now(UTC):%F %T.%f}")  # as in the other process
    process = sandbox.spawn("run", "one")
    wait_for(lambda: in_flight(sandbox), process.log)
    process.kill()
    process.wait()
    assert sandbox.job(sandbox.workspace.hosting.run("one", {})).reason == "budget"
    (call,) = sandbox.detail(1).calls
    assert (call.state, call.cost) == ("estimate", sandbox.status().spent_today)
    assert call.cost > CENT


def test_an_estimate_is_corrected_when_its_owner_was_alive_after_all(sandbox, simulator, held):
    sandbox.write(PIPELINES, budget={"day_usd": 0.015})
    sandbox.enqueue("one")
    runtime = sandbox.start().runtime
    wait_for(lambda: in_flight(sandbox))
    runtime.persist(ledger.write_off, runtime.process_id)
    waiting = sandbox.wait_until(sandbox.enqueue("one"), "queued", "cap")
    assert "day turns" in waiting.detail
    held.set()
    wait_for_all(sandbox)
    assert sandbox.status().spent_today == bill(simulator.ledger)


def test_a_reply_that_cannot_be_stored_is_paid_for_all_the_same(sandbox, simulator):
    sandbox.write(PIPELINES)
    runtime = sandbox.start().runtime
    request = Request("small", opening("Write.", None)[1], 2000)
    with pytest.raises(ZeroDivisionError):
        runtime.client.call(request, keep=lambda sql, reply: 1 / 0)
    assert (in_flight(sandbox), sandbox.status().spent_today) == (0, bill(simulator.ledger))


LONG = {"prompt": "word " * 4000, "max_tokens": 100}  # 20,000 bytes, and 5,000 tokens


@pytest.mark.parametrize(
    ("job_tokens", "can_count", "status", "counts"),
    [
        (30_000, True, "done", 0),
        (6000, True, "done", 1),
        (4000, True, "failed", 1),
        (6000, False, "failed", 0),
    ],
)
def test_tokens_are_counted_only_when_the_cheap_bound_would_refuse(
    sandbox, simulator, job_tokens, can_count, status, counts
):
    sandbox.write(PIPELINES, budget={"job_tokens": job_tokens})
    simulator.has_count_tokens = can_count
    job = sandbox.finish("one", LONG).job
    assert (job.status, simulator.count_requests) == (status, counts)
    assert len(simulator.ledger) == (status == "done")


def test_a_count_that_meets_an_outage_fails_no_job(sandbox, simulator):
    sandbox.write(PIPELINES, budget={"job_tokens": 6000})
    simulator.outage = Fault.overloaded()
    job_id = sandbox.enqueue("one", LONG)
    sandbox.start()
    sandbox.wait_until(job_id, "queued", "outage")
    simulator.outage = None
    wait_for_all(sandbox)


def test_a_call_that_waits_for_room_is_counted_once(sandbox, simulator, held):
    sandbox.write(PIPELINES, budget={"day_usd": 0.0125})
    sandbox.enqueue("one")
    sandbox.start()
    wait_for(lambda: in_flight(sandbox))
    job_id = sandbox.enqueue("one", LONG)
    sandbox.wait_until(job_id, "queued", "cap")
    held.set()
    wait_for_all(sandbox)
    assert simulator.count_requests == 1


@pytest.mark.parametrize("can_count", [True, False])
def test_a_backlog_behind_a_spent_cap_is_not_counted_job_by_job(
    sandbox, simulator, monkeypatch, can_count
):
    sandbox.write(PIPELINES, budget={"day_usd": 0.014}, engine={"workers": 16})
    simulator.script(FULL)
    sandbox.finish("one")  # What is left would pay for their output, but not for their input.
    simulator.has_count_tokens, counts, count_tokens = can_count, [], AnthropicProvider.count_tokens
    monkeypatch.setattr(
        AnthropicProvider, "count_tokens", lambda *a: counts.append(1) or count_tokens(*a)
    )
    inputs = [({"prompt": "word " * (1600 - n), "max_tokens": 500}, None) for n in range(300)]
    sandbox.workspace.actions.enqueue("one", inputs)
    sandbox.drain()
    waiting = rows(
        sandbox, "SELECT detail FROM jobs WHERE reason = 'cap' AND detail LIKE '%turns%'"
    )
    assert (len(waiting), len(counts)) == (300, 1)
    smaller = sandbox.finish("one", {"prompt": "word " * 800, "max_tokens": 100}).job
    assert (smaller.status, len(counts)) == ("done" if can_count else "queued", 2)


def test_a_backlog_is_not_counted_while_a_call_in_flight_holds_the_room(sandbox, simulator, held):
    sandbox.write(PIPELINES, budget={"day_usd": 0.0125})
    sandbox.enqueue("one")
    sandbox.start()
    wait_for(lambda: in_flight(sandbox))
    for n in range(5):
        sandbox.enqueue("one", {"prompt": f"{n} " + "x" * 12_500, "max_tokens": 100})
    wait_for(lambda: states(sandbox).count(("queued", "cap")) == 5)
    assert simulator.count_requests == 1
    simulator.bytes_per_token = 10  # so that all five fit once that call has settled
    held.set()
    wait_for_all(sandbox)


def test_children_that_wait_for_room_sleep_until_a_sibling_settles(sandbox, held, monkeypatch):
    sandbox.write(PIPELINES, budget={"job_usd": 0.015}, engine={"lease_seconds": 600})
    tries, buy = [], MeteredClient._buy
    monkeypatch.setattr(
        MeteredClient, "_buy", lambda *a, **more: tries.append(1) or buy(*a, **more)
    )
    sandbox.enqueue("children")
    sandbox.start()
    wait_for(lambda: len(tries) >= 4)
    time.sleep(0.6)  # Nothing is to happen, so there is no condition to wait for.
    assert len(tries) <= 6
    held.set()
    sandbox.wait_until(1, "done")


def test_an_error_status_is_free_and_unknown_usage_keeps_the_worst_case(sandbox, simulator):
    sandbox.write(PIPELINES)
    replies = [Fault.overloaded(), Fault.broken(), Answer("Hi.", reports_usage=False)]
    simulator.respond = lambda asked: "Yes" if is_probe(asked) else replies.pop(0)
    detail = sandbox.finish("one")
    refused, broken, unreported = detail.calls
    assert [call.state for call in detail.calls] == ["free", "estimate", "estimate"]
    assert (refused.cost, refused.tokens) == (0, 0)
    assert broken.cost == unreported.cost == detail.job.cost / 2 > CENT
    probes = bill(filter(is_probe, simulator.ledger))
    assert sandbox.status().spent_today == detail.job.cost + probes > detail.job.cost


@pytest.mark.parametrize("tokens_per_search", [WEB_SEARCH_TOKENS, 4 * WEB_SEARCH_TOKENS])
def test_web_search_has_an_allowance_and_an_overrun_is_booked_in_full(
    sandbox, simulator, tokens_per_search
):
    sandbox.write(PIPELINES)
    found = Answer(
        "Found.", use_all_tokens=True, web_searches=2, tokens_per_search=tokens_per_search
    )
    simulator.script(found)
    job = sandbox.finish("turns", {"tools": "search"}).job
    assert (job.status, job.cost) == ("done", bill(simulator.ledger))
    overruns = [(e.job_id, "web searches" in e.message) for e in sandbox.events("overrun")]
    assert overruns == [(job.id, True)] * (tokens_per_search > WEB_SEARCH_TOKENS)


def test_a_model_with_no_price_is_never_called(sandbox, simulator):
    sandbox.write(PIPELINES, models={"writer": "mystery"})
    job = sandbox.finish("one").job
    assert (job.status, simulator.ledger) == ("failed", [])
    assert '[prices."mystery"]' in job.detail


def test_what_the_cache_saves_and_the_price_are_stored(sandbox, simulator):
    sandbox.write("""
        @pipeline
        def thrice(job):
            for n in range(3):
                job.ask(f"ask {n}", role="writer", prompt=f"Loaf {n}?", system="Rye. " * 4000)
    """)
    detail = sandbox.finish("thrice")
    written = detail.calls[1].cache_write_tokens
    assert detail.calls[2].cache_read_tokens == written > 4000
    assert [call.saving for call in detail.calls] == [0, -250 * written, 900 * written]
    assert rows(sandbox, "SELECT sum(cache_saving) AS saving FROM costs") == [
        {"saving": 650 * written}
    ]
    assert detail.job.cost == bill(simulator.ledger)
    assert detail.job.tokens == sum(map(tokens, simulator.ledger)) < 3 * written
    assert detail.calls[2].price.items() >= {"source": "config.toml", **PRICE}.items()


def test_an_agent_reads_its_earlier_turns_from_cache(sandbox, simulator):
    sandbox.write(PIPELINES)
    simulator.script(*(Answer(tool_calls=[("read", {"page": n})]) for n in range(3)), "Done.")
    *_, before, last = sandbox.finish("turns").calls
    assert last.cache_read_tokens == before.cache_read_tokens + before.cache_write_tokens > 3000
