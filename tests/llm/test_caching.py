"""Only what is sent again is marked for the provider's cache."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csconsole.demo.simulator import Answer, Fault
from csconsole.llm import cache_marks
from csconsole.llm.cache_marks import History, Outlook, Sender
from csconsole.llm.messages import Origin, Request, opening
from tests.benchmarks import caching
from tests.benchmarks.caching import Workload
from tests.support.billing import is_probe
from tests.support.waiting import wait_for

GUIDE = "Bake it slowly.\n" * 600


class Step:
    """One step's calls, each from a job of its own unless it says otherwise."""

    def __init__(self, outlook=None):
        self.history, self.jobs, self.outlook = History(), 0, outlook

    def send(self, prompt, system=None, feedback=None, at=0, job=None, purpose="ask", **origin):
        self.jobs += 1
        system, messages = opening(prompt, system, feedback)
        request = Request("m", messages, 9, system, origin=Origin(purpose, **origin))
        plan = self.history.see(
            request, Sender("step", job or f"job {self.jobs}", self.outlook), at
        )
        plan.note_cached(marks := plan.marks(at), at)
        return plan.marked(marks)


def marked(request):
    blocks = [*(request.system if isinstance(request.system, list) else [])]
    blocks += request.messages[0]["content"]
    return [block["text"] for block in blocks if "cache_control" in block]


def test_a_system_prompt_is_marked_only_if_it_recurs_within_the_caches_life():
    often, seldom = Step(), Step()
    assert [marked(often.send(f"{n}", GUIDE, at=60 * n)) for n in range(3)] == [
        [],
        [GUIDE],
        [GUIDE],
    ]
    assert not any(marked(seldom.send(f"{n}", GUIDE, at=600 * n)) for n in range(30))


@pytest.mark.parametrize(("one_in", "pays"), [(2, True), (10, False)])
def test_a_single_prompt_is_marked_where_rejections_make_that_pay(one_in, pays):
    step, firsts = Step(), []
    for n in range(1, 61):
        firsts.append(bool(marked(step.send(f"{n} {GUIDE}", job=n))))
        if n % one_in == 0:
            retry = step.send(f"{n} {GUIDE}", feedback="Too short.", job=n)
            assert bool(marked(retry)) == firsts[-1]  # It reads, and never writes in vain.
    assert firsts[30:] == [pays] * 30


def test_a_call_that_was_turned_away_and_comes_back_is_no_recurrence():
    step = Step()
    assert not any(marked(step.send(f"{n} {GUIDE}", job=n)) for n in range(1, 30) for _ in range(3))


def test_prompts_that_take_turns_each_keep_their_shared_start():
    step, documents = Step(), [f"{GUIDE}{name * 3000}\n\n" for name in ("rye ", "oat ")]
    for n in range(4):
        last = [step.send(f"{document}Question {n}?") for document in documents]
    for document, request in zip(documents, last, strict=True):
        assert "".join(marked(request)).startswith(document[:-100])


def test_an_agents_prompt_keeps_its_one_block():
    step = Step()
    for n in range(4):
        assert len(step.send(f"{GUIDE}\n\n{n}", purpose="agent").messages[0]["content"]) == 1


pieces = st.sampled_from([GUIDE, "語" * 5000, " " * 5000, "\n\n", "Why?", "a b " * 1100])


@given(st.lists(st.lists(pieces, min_size=1, max_size=4).map("".join), max_size=8), st.booleans())
def test_marks_change_no_text_and_leave_no_blank_block(prompts, guesses):
    step = Step(Outlook(ahead=20 * guesses))
    for prompt in filter(str.strip, prompts * 2):
        request = step.send(prompt, GUIDE)
        texts = [block["text"] for block in request.messages[0]["content"]]
        assert "".join(texts) == prompt
        assert all(map(str.strip, texts))
        assert len(marked(request)) <= 4


def test_what_is_remembered_is_bounded(monkeypatch):
    monkeypatch.setattr(cache_marks, "MOST_PREFIXES", 8)
    step = Step()
    step.send("One", GUIDE)
    for n in range(8):
        step.send(f"{n} {GUIDE}")
    assert not marked(step.send("Two", GUIDE))


def test_a_backlogs_first_prompt_is_cut_on_a_guess_that_the_next_ones_read():
    step = Step(Outlook(ahead=20))
    first, second = (step.send(f"{GUIDE}Loaf {n}. {'Why? ' * 99}") for n in range(2))
    assert len("".join(marked(first))) > 0.8 * len(GUIDE)
    assert marked(second)[:2] == marked(first)
    assert not marked(Step(Outlook(ahead=19)).send(GUIDE))


@pytest.mark.parametrize(("rejected", "pays"), [(50, True), (10, False)])
def test_what_earlier_runs_had_rejected_counts_after_a_restart(rejected, pays):
    step = Step(Outlook(first_tries=100, first_rejected=rejected))
    assert bool(marked(step.send(GUIDE, is_retried=True))) == pays


@pytest.mark.parametrize("turns", [1, 2])
def test_a_nightly_agent_that_ends_at_once_pays_for_one_write_only(sandbox, simulator, turns):
    sandbox.write(f"""
        def weigh() -> str:
            "Weighs the loaf."
            return "900 g"

        @pipeline
        def bake(job: Job, night: int):
            prompt = str(night) + {GUIDE!r}
            return job.agent("bake", role="writer", prompt=prompt, tools=[weigh], max_turns=3)
    """)
    for night in range(3):
        simulator.script(*[Answer(tool_calls=[("weigh", {})])] * (turns - 1), "Baked.")
        assert sandbox.finish("bake", {"night": night}).job.result == "Baked."
        sandbox.close_workspace()
    firsts = [entry for entry in simulator.ledger if not is_probe(entry)][::turns]
    assert [entry.cache_write_tokens > 0 for entry in firsts] == [True, turns > 1, turns > 1]


def test_a_guess_that_was_in_vain_is_not_made_again_after_a_restart(sandbox, simulator):
    first = caching.run(sandbox, simulator, Workload("accepted", 20), 1)
    assert first.paid > first.with_no_caching()
    again = caching.run(sandbox, simulator, Workload("accepted", 20), 1)
    assert again.paid == pytest.approx(again.with_no_caching())


@pytest.mark.parametrize(
    ("workload", "most"),
    [
        (Workload("once", 19), 1),
        (Workload("once", 20), 1.011),
        (Workload("start", 20), 0.26),
        (Workload("accepted", 40), 1.012),
        (Workload("questions", 1), 0.18),
        (Workload("agent", 6), 0.3),
        (Workload("system", 20, through_openrouter=True), 0.3),
        (Workload("judged", 20), 0.45),
    ],
    ids=lambda each: getattr(each, "pipeline", ""),
)
def test_the_bill_of_sixteen_workers_as_a_share_of_no_caching(sandbox, simulator, workload, most):
    biller = caching.run(sandbox, simulator, workload, 16)
    assert biller.paid <= most * biller.with_no_caching() + 1e-6


@pytest.mark.parametrize("through_openrouter", [False, True])
def test_workers_wait_for_the_verdicts_on_a_new_steps_guesses(
    sandbox, simulator, monkeypatch, through_openrouter
):
    monkeypatch.setattr("csconsole.llm.prompt_cache.VERDICT_SECONDS", 30)
    monkeypatch.setattr(
        caching, "respond", lambda asked: "Rye bread." if "must have" in asked.prompt else "No."
    )
    biller = caching.run(sandbox, simulator, Workload("accepted", 40, through_openrouter), 16)
    assert biller.paid == pytest.approx(biller.at_best(), rel=0.002)


def test_a_guess_that_was_turned_away_goes_to_another_call():
    history, outlook = History(), Outlook(ahead=20)

    def see(job):
        request = Request(
            "m", opening(f"{job} {GUIDE}", None)[1], 9, origin=Origin(is_retried=True)
        )
        return history.see(request, Sender("step", job, outlook), 0)

    see(1).take_back()
    assert [bool(see(job).marks(0)) for job in (2, 3)] == [True, False]


@pytest.mark.parametrize("paid", [{"once": 1.03}, {"start": 0.3}], ids=["no caching", "the best"])
def test_the_benchmark_fails_for_a_miss_of_either_target(monkeypatch, paid):
    def run(sandbox, simulator, workload, workers):
        starts = [GUIDE * 9 if "start" in paid else ""] * 20
        biller = caching.Biller(sent=[f"{start}{n} Why?" for n, start in enumerate(starts)])
        biller.paid = paid[workload.pipeline] * biller.with_no_caching()
        return biller

    monkeypatch.setattr(caching, "run", run)
    assert caching.main(*paid)


SHARING = f"""
    @pipeline
    def work(job, n: int):
        return job.ask("ask", role="writer", prompt=f"Number {{n}}.", system={GUIDE!r})
"""


def test_siblings_go_once_the_writers_reply_has_begun_and_outlive_its_failure(
    sandbox, simulator, monkeypatch
):
    monkeypatch.setattr("csconsole.llm.prompt_cache.LONGEST_WAIT_SECONDS", 600)
    sandbox.write(SHARING)
    refused = threading.Event()
    simulator.on_request = lambda body: refused.wait(30)
    simulator.script(
        Fault(400, "messages: no"), Answer("Rye.", thinking="Hm.", thinking_seconds=600)
    )
    for n in range(20):
        sandbox.enqueue("work", {"n": n})
    sandbox.start()
    wait_for(lambda: len(sandbox.jobs(status="running")) == 4, "four calls")
    refused.set()
    wait_for(lambda: len(sandbox.jobs(status="done")) == 18, "all but the two writers")
    assert sum(bool(entry.cache_write_tokens) for entry in simulator.ledger) == 1
    simulator.stop()
