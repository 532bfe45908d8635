"""Outages, rate limits, dead accounts, retired models and bad streams: none of them loses a job."""

import os
import subprocess
import threading
import time
from itertools import pairwise
from types import SimpleNamespace

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Answer, Fault, Simulator
from csconsole.llm import circuit_breaker
from csconsole.llm.rate_limiter import LONGEST_STREAK, Pace
from tests.support.bad_night import (
    ONE_ATTEMPT,
    PIPELINES,
    conditions,
    failing,
    news_of,
    real_calls,
    start,
    states,
    wait_for_all,
)
from tests.support.billing import bill, is_probe, rows, zone_at_noon
from tests.support.measuring import enqueue_many
from tests.support.waiting import wait_for
from tests.support.workspaces import KEY


def test_each_transient_status_costs_an_attempt_and_no_money(sandbox, simulator):
    faults = [*map(Fault, (408, 409, 500, 502, 503, 504, 529)), Fault(400, should_retry=True)]
    failing(simulator, *faults, "Whole.")
    sandbox.write(PIPELINES, retry={"max_attempts": 9, "backoff_seconds": 0})
    detail = sandbox.finish("one")
    assert (detail.job.result, detail.job.attempts) == ("Whole.", 9)
    assert [call.state for call in detail.calls] == ["free"] * 8 + ["settled"]
    assert detail.job.cost == bill(real_calls(simulator))
    probes = rows(sandbox, "SELECT job_id, site, output_tokens FROM calls WHERE purpose = 'probe'")
    assert probes == [{"job_id": None, "site": "", "output_tokens": 1}] * 8
    assert sandbox.status().spent_today == bill(simulator.ledger)
    assert news_of(sandbox, "outage") == []


@pytest.mark.parametrize("fault", [Fault(400), Fault(413), Fault(500, should_retry=False)], ids=str)
def test_a_refused_request_fails_at_once(sandbox, simulator, fault):
    simulator.script(fault)
    sandbox.write(PIPELINES)
    job = sandbox.finish("one").job
    assert (job.reason, job.cost, len(simulator.ledger)) == ("error", 0, 1)
    assert str(fault.status) in job.detail


def test_only_a_finished_reply_is_an_answer_and_each_is_paid_for(sandbox, simulator):
    unfinished = (
        *("max_tokens", "tool_use", "pause_turn", "refusal"),
        *("model_context_window_exceeded", "schema_enforcement_failed"),
    )
    simulator.script(*(Answer("Half", stop_reason=reason) for reason in unfinished), "Whole.")
    sandbox.write(PIPELINES, retry={"max_attempts": 7})
    detail = sandbox.finish("one")
    assert (detail.job.result, detail.job.cost) == ("Whole.", bill(simulator.ledger))
    assert [call.stop_reason for call in detail.calls] == [*unfinished, "end_turn"]


@pytest.mark.parametrize(
    "fault",
    [Fault.mid_stream_overload(), Fault.early_end(), Fault.broken(), Fault.drop()],
    ids=lambda fault: fault.name,
)
def test_a_bad_stream_is_no_answer_and_its_cost_is_kept(sandbox, simulator, fault):
    failing(simulator, fault, "Whole.")
    sandbox.write(PIPELINES)
    detail = sandbox.finish("one")
    assert (detail.job.result, detail.job.attempts) == ("Whole.", 2)
    assert [call.state for call in detail.calls] == ["estimate", "settled"]
    assert detail.calls[0].cost >= bill(simulator.ledger[:1]) > 0


def test_a_stalled_stream_is_given_up_and_its_cost_is_kept(sandbox, simulator):
    limits = {"provider": {"stall_seconds": 0.3}, "engine": {"step_timeout_seconds": 2}}
    start(sandbox, 0, retry={"backoff_seconds": 600}, **limits)
    failing(simulator, Fault.stall(), Fault.stall(pings=False), Fault.hang())
    for _ in range(3):
        sandbox.enqueue("one")
    wait_for(lambda: all(job.cost and job.status == "queued" for job in sandbox.jobs()))
    billed = bill(real_calls(simulator))
    calls = rows(sandbox, "SELECT state, cost FROM calls WHERE job_id")
    assert {call["state"] for call in calls} - {"reserved"} == {"estimate"}
    assert sum(call["cost"] for call in calls) >= billed > 0


@pytest.mark.parametrize("fault", [Fault(500), Fault.broken(), Fault.rate_limited(0.01)], ids=str)
def test_requests_that_always_fail_end_at_max_attempts_and_fake_no_outage(
    sandbox, simulator, fault
):
    failing(simulator, fault)
    start(sandbox, 3)
    wait_for_all(sandbox, "failed", "max_attempts")
    assert {job.attempts for job in sandbox.jobs()} == {3}
    assert news_of(sandbox, "outage") == []


@pytest.mark.parametrize("pipeline", ["one", "judged", "many"])
def test_an_outage_uses_no_attempt_and_holds_no_other_work(sandbox, simulator, pipeline):
    simulator.stop()
    start(sandbox, 2, pipeline, retry=ONE_ATTEMPT)
    wait_for_all(sandbox, "queued", "outage")
    sandbox.wait_until(sandbox.enqueue("plain"), "done")
    assert (conditions(sandbox), sandbox.status().spent_today) == ({"outage": False}, 0)
    simulator.start()
    wait_for_all(sandbox)
    assert news_of(sandbox, "outage") == ["notice", "cleared"]


@pytest.mark.parametrize("jobs", [1, 1000])
def test_a_two_hour_outage_fails_no_job(sandbox, simulator, monkeypatch, jobs):
    sandbox.write(PIPELINES, retry={**ONE_ATTEMPT, "backoff_seconds": 30})
    # The outage's clock moves only when its thread waits, and then at once.
    elapsed, probed_at, all_waiting = [1.0], [], threading.Event()
    monkeypatch.setattr(
        circuit_breaker, "time", SimpleNamespace(monotonic=lambda: elapsed[0], time=time.time)
    )

    def respond(asked):
        probed_at.extend(elapsed * is_probe(asked))
        return Fault.overloaded() if elapsed[0] < 7200 else "Back."

    def skip(seconds):
        all_waiting.wait(180)
        elapsed[0] += seconds

    simulator.respond = respond
    monkeypatch.setattr(sandbox.start().runtime.stopping, "wait", skip)
    enqueue_many(sandbox, "one", jobs)
    wait_for_all(sandbox, "queued", "outage")
    assert len(real_calls(simulator)) <= 4  # one for each worker, before anyone knew
    all_waiting.set()
    wait_for_all(sandbox)
    gaps = [later - earlier for earlier, later in pairwise(probed_at)]
    assert gaps == [30, 60, 120, 240] + [300] * 23
    assert news_of(sandbox, "outage") == ["notice", "alarm", "cleared"]
    assert sandbox.status().healthy


def test_a_long_outage_is_an_alarm_between_probes_and_survives_a_restart(sandbox, simulator):
    simulator.outage = Fault(503, retry_after=3000)
    start(sandbox, 2, retry=ONE_ATTEMPT, engine={"silence_seconds": 0.1})
    wait_for_all(sandbox, "queued", "outage")
    wait_for(lambda: conditions(sandbox).get("outage"))
    assert not sandbox.status().healthy
    sent = len(simulator.ledger)
    sandbox.close_workspace()
    sandbox.start()
    wait_for(lambda: len(simulator.ledger) > sent)
    assert [entry.prompt for entry in simulator.ledger[sent:]] == ["ping"]
    assert conditions(sandbox)["outage"]

    with Simulator() as other:  # an edited config is probed at once
        sandbox.configure(provider={"base_url": other.url})
        wait_for_all(sandbox)
    assert news_of(sandbox, "outage") == ["notice", "alarm", "cleared"]


def test_a_call_that_hung_through_an_outage_uses_no_attempt(sandbox, simulator):
    over, hung = threading.Event(), threading.Event()

    def respond(asked):
        if asked.prompt == "Slow." and not hung.is_set():
            hung.set()
            over.wait(60)
            return Fault(504)
        return "Fine."

    simulator.respond = respond
    start(sandbox, 0, retry=ONE_ATTEMPT)
    sandbox.enqueue("one", {"prompt": "Slow."})
    assert hung.wait(60)
    simulator.script(Fault(500), Fault(500))
    sandbox.wait_until(sandbox.enqueue("one"), "done")
    over.set()
    wait_for_all(sandbox)


def test_a_probe_that_no_longer_fits_the_cap_counts_no_attempt(sandbox, simulator):
    simulator.outage = Fault.broken()
    start(
        sandbox, retry=ONE_ATTEMPT, budget={"day_usd": 0.0012}, engine={"timezone": zone_at_noon()}
    )
    wait_for_all(sandbox, "queued", "cap")


@pytest.mark.parametrize(("jobs", "pipeline"), [(60, "one"), (2, "many")])
def test_a_batch_far_above_the_rate_limit_finishes(sandbox, simulator, jobs, pipeline):
    simulator.requests_per_second = 25
    start(sandbox, jobs, pipeline, retry=ONE_ATTEMPT, engine={"workers": 32})
    wait_for_all(sandbox)
    assert sum(entry.billed for entry in real_calls(simulator)) == 60


def test_the_pace_settles_close_to_the_limit():
    """Against a limit of one call in two seconds, with time as a plain number."""
    pace, now, free_at, refused = Pace(), 0.0, 0.0, 0
    while pace.answers < 300:
        now = max(now, pace.next_start)
        assert pace.start(now) == 0
        if now < free_at - 2:  # it lets one call come early
            pace.limited(now, now, free_at - 2 - now + 0.01)
            refused += 1
        else:
            free_at = max(free_at, now) + 2
            pace.answered()
    assert refused < 40
    assert now < 1.25 * 600


def test_a_429_holds_every_worker_on_that_model_and_no_other_for_an_hour_at_most(
    sandbox, simulator
):
    simulator.script(Fault.rate_limited(86_400))
    start(sandbox, models={"senior": "large"})
    first = sandbox.wait_until(1, "queued", "rate_limit")
    second = sandbox.wait_until(sandbox.enqueue("one"), "queued", "rate_limit")
    sandbox.wait_until(sandbox.enqueue("one", {"role": "senior"}), "done")
    assert [entry.model for entry in simulator.ledger] == ["small", "large"]
    assert [job.wake_at - time.time() for job in (first, second)] == pytest.approx([3600] * 2, 0.02)


@pytest.mark.parametrize("by_run", [False, True])
def test_retry_after_is_honoured_and_one_429_costs_no_attempt(sandbox, simulator, by_run):
    simulator.script(Fault.rate_limited(0.3))
    sandbox.write(PIPELINES, retry=ONE_ATTEMPT)
    job = (
        sandbox.job(sandbox.workspace.hosting.run("one", {}))
        if by_run
        else sandbox.finish("one").job
    )
    refused, answered = simulator.ledger
    assert job.status == "done"
    assert answered.time - refused.time >= 0.3


def test_a_request_too_big_for_the_limit_ends_though_others_get_through(sandbox, simulator):
    def respond(asked):
        if asked.prompt != "Big.":
            return "Fine."
        pace.answered()  # as another job's call would
        pace.gap = 0
        return Fault.rate_limited(0.001)

    simulator.respond = respond
    pace = start(sandbox, 0, retry=ONE_ATTEMPT).runtime.client.limiter.paces["small"]
    sandbox.wait_until(sandbox.enqueue("one", {"prompt": "Big."}), "failed", "max_attempts")
    assert len(real_calls(simulator)) == LONGEST_STREAK


@pytest.mark.parametrize(
    ("faults", "fix"),
    [
        ([Fault.empty_credit()], "Add credit"),
        ([Fault(402)], "Add credit"),
        ([Fault.usage_limit()], "Raise it"),
        ([Fault.spend_limit("enforced")], "Raise it"),
        ([Fault.spend_limit("contract")], "Raise it"),
        ([Fault(500), Fault(403)], "permissions"),  # it is the probe that meets it
    ],
)
def test_a_dead_account_pauses_everything_until_resume(sandbox, simulator, faults, fix):
    simulator.script(*faults)
    start(sandbox, 3, retry=ONE_ATTEMPT, engine={"workers": 1})
    sandbox.drain()
    (pause,) = sandbox.status().pauses
    assert (pause.site, fix in pause.detail, "resume" in pause.detail) == (None, True, True)
    assert (states(sandbox), len(simulator.ledger)) == ({("queued", None): 3}, len(faults))
    assert not sandbox.status().healthy
    assert execute(["-c", str(sandbox.config_path), "resume"]) == 0
    wait_for_all(sandbox)


def test_a_bad_key_is_cured_in_dotenv_with_no_restart(sandbox, simulator):
    del os.environ["ANTHROPIC_API_KEY"]
    (sandbox.folder / ".env").write_text("ANTHROPIC_API_KEY=sk-expired-0123\n")
    simulator.api_key = KEY
    start(sandbox, 8, retry=ONE_ATTEMPT)
    sandbox.drain()
    (trip,) = sandbox.events("tripped")
    assert "ANTHROPIC_API_KEY in .env" in trip.message
    (sandbox.folder / ".env").write_text(f"ANTHROPIC_API_KEY={KEY}\n")
    assert execute(["-c", str(sandbox.config_path), "resume"]) == 0
    wait_for_all(sandbox)


def test_a_gone_model_holds_the_jobs_of_each_role_until_that_role_is_swapped(sandbox, simulator):
    simulator.gone_models.add("small")
    start(sandbox, 6, retry=ONE_ATTEMPT, models={"senior": "large", "router": "large"})
    judged = sandbox.enqueue("judged")
    sandbox.enqueue("one", {"role": "senior"})
    sandbox.drain()
    assert states(sandbox) == {("queued", "model"): 7, ("done", None): 1}
    assert (conditions(sandbox), sandbox.status().pauses) == ({"model:small": True}, [])

    sandbox.configure(models={"writer": "large"})
    wait_for(lambda: states(sandbox)["done", None] == 7)
    assert (sandbox.job(judged).reason, conditions(sandbox)) == ("model", {"model:small": True})
    sandbox.configure(models={"judge": "large"})
    wait_for_all(sandbox)
    wait_for(lambda: news_of(sandbox, "model:small") == ["alarm", "cleared"])


def test_a_gone_model_is_tried_again_after_a_restart(sandbox, simulator):
    simulator.gone_models.add("small")
    start(sandbox)
    wait_for_all(sandbox, "queued", "model")
    sandbox.close_workspace()
    simulator.gone_models.clear()
    sandbox.start()
    wait_for_all(sandbox)
    assert conditions(sandbox) == {}


def test_a_key_that_the_server_echoes_is_nowhere_to_be_found(sandbox, simulator, capfd):
    echo = f"Your key is {KEY}, it seems."
    replies = {
        "text": Answer(f"{'x' * 30} {echo}", thinking=echo),  # split between two stream events
        "stop": Answer("Hm", stop_reason=KEY),
        "tool": Answer(tool_calls=[(KEY, {KEY: KEY})]),
        "400": Fault(400, f"{'x' * 170} {echo}"),  # where the message is cut
        "429": Fault(429, echo, retry_after=0.01),
        "500": Fault(500, echo),
        "stream": Fault(529, echo, mishap="mid_stream_overload"),
        "404": Fault(404, f"model: {echo}"),
        "401": Fault(401, echo),
    }
    probes = [Fault(503, echo)]

    def respond(asked):
        if is_probe(asked):
            return probes.pop() if probes else echo
        return replies[asked.prompt.split()[0]]

    simulator.respond = respond
    code = """
    import logging, sys

    if "--daemon" in sys.argv:  # the test's own process imports this file too
        logging.basicConfig(level=logging.DEBUG)
        logging.debug("Every library may log.")

    @pipeline
    def careless(job):
        job.log(f"Using {os.environ['ANTHROPIC_API_KEY']}")
        raise ValueError(os.environ["ANTHROPIC_API_KEY"])
    """
    sandbox.write(PIPELINES + code, retry=ONE_ATTEMPT, models={"old": "large"})
    sandbox.enqueue("careless")
    for name in list(replies)[:-1]:
        sandbox.enqueue("one", {"prompt": name, "role": "old" if name == "404" else "writer"})
    daemon = sandbox.cli("--daemon", "--drain")
    assert daemon.returncode == 0, daemon.stderr
    assert "DEBUG:root:Every library" in daemon.stderr
    sandbox.enqueue("one", {"prompt": "401"})
    sandbox.drain()
    for command in (
        *(["run", "one", "--input", f'{{"prompt": "{name}"}}'] for name in ("text", "401")),
        *(["show", str(job.id)] for job in sandbox.jobs()),
        *(["jobs", "--json"], ["status"], ["report"]),
    ):
        execute(["-c", str(sandbox.config_path), *command])
    printed = "".join([daemon.stdout, daemon.stderr, *capfd.readouterr()])
    assert "Your key is [secret]" in printed
    assert KEY[:12] not in printed

    # By another process: closing a file of the database here would drop SQLite's locks on it.
    def files_with(text):
        grep = ["grep", "-rlaF", text, sandbox.folder]
        return subprocess.run(grep, capture_output=True, check=False).stdout

    assert files_with("Your key is [secret]")
    assert not files_with(KEY[:12])
