"""Whatever becomes of the helper, each caller gets the result of its own texts."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from csconsole.system import second_core
from csconsole.system.second_core import SecondCore
from csconsole.watch.drift import baseline
from csconsole.watch.drift.signals import measure
from tests.support.checkout import ROOT
from tests.support.measuring import query
from tests.support.processes import has_ended
from tests.support.prose import paragraphs
from tests.support.pure_functions import Joined, differs_on_disk, join
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="there is no helper"
)


@pytest.fixture(autouse=True)
def in_demand(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(second_core, "BUSY_SHARE", 0)
    monkeypatch.setattr(second_core, "WAITING_SHARE", 30)
    monkeypatch.setattr(second_core, "START_SECONDS", 60)
    monkeypatch.setattr(second_core, "RESTART_SECONDS", 0)


def helper_of(core):
    return wait_for(lambda: (pid := core.start("a")().pid) != os.getpid() and pid)


def test_a_function_that_is_seldom_used_starts_no_helper(monkeypatch):
    monkeypatch.setattr(second_core, "BUSY_SHARE", 0.05)
    monkeypatch.setattr(second_core, "start_call", lambda *_: pytest.fail("It was started."))
    assert SecondCore(join).start("a", "b")() == Joined("a+b", 0)


def test_many_callers_each_get_their_own_result():
    core = SecondCore(join)
    helper = helper_of(core)
    texts = [(f"{n} \ud800ж", "x" * (n % 7 * 3000)) for n in range(600)]
    with ThreadPoolExecutor(8) as threads:
        started = list(threads.map(lambda each: core.start(*each), texts))
        results = list(threads.map(lambda result: result(), reversed(started)))[::-1]
    assert [each.text for each in results] == ["+".join(each) for each in texts]
    assert helper in {each.pid for each in results}


def test_a_long_text_is_computed_at_once():
    core = SecondCore(join)
    helper_of(core)
    assert core.start("x" * (second_core.LONGEST_TASK + 1))().pid == os.getpid()


def test_a_helper_that_dies_loses_nothing_and_is_replaced():
    core = SecondCore(join)
    helper = helper_of(core)
    started = [core.start(text) for text in ("before", "fatal", "after")]
    assert [result().text for result in started] == ["before", "fatal", "after"]
    assert helper_of(core) != helper


def test_a_frozen_helper_holds_up_nobody_and_its_late_answers_go_to_no_other_task(monkeypatch):
    monkeypatch.setattr(second_core, "WAITING_SHARE", 0.05)
    monkeypatch.setattr(second_core, "GIVE_UP_SECONDS", 600)
    core = SecondCore(join)
    helper = helper_of(core)
    os.kill(helper, signal.SIGSTOP)
    try:
        texts = [f"{n:>3000}" for n in range(2000)]
        assert [core.start(text)().text for text in texts] == texts
    finally:
        os.kill(helper, signal.SIGCONT)
    assert [core.start(text)().text for text in texts[::-1]] == texts[::-1]
    assert helper_of(core)


def test_a_helper_that_stays_behind_is_given_up_and_replaced(monkeypatch):
    monkeypatch.setattr(second_core, "WAITING_SHARE", 0.05)
    core = SecondCore(join)
    helper = helper_of(core)
    link = core._link
    os.kill(helper, signal.SIGSTOP)
    try:
        wait_for(lambda: core.start("a")() and not link.is_open)
        assert core.start("b")().text == "b"
    finally:
        os.kill(helper, signal.SIGCONT)
    assert helper_of(core) != helper


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_does_not_use_its_parents_helper():
    core = SecondCore(join)
    helper_of(core)
    if not (child := os.fork()):
        os._exit(core.start("a")().pid != os.getpid())
    assert os.waitpid(child, 0)[1] == 0


def test_an_idle_helper_ends():
    helper = helper_of(SecondCore(join))
    wait_for(lambda: has_ended(helper))


def test_a_helper_with_other_code_is_not_used():
    core = SecondCore(differs_on_disk)
    core.start("a")
    wait_for(lambda: core._link or not core._has_helper.locked())
    assert core.start("a")() == os.getpid()


def test_outputs_get_the_same_signals_and_holds_as_without_it(sandbox, simulator, monkeypatch):
    texts = [" ".join(paragraphs()[n : n + 2]) for n in range(0, 60, 2)]
    texts.append("Sorry. " * 3)
    simulator.respond = lambda asked: texts[int(asked.prompt.split()[0])]
    sandbox.write(
        """
        @pipeline
        def write(job, n: int):
            job.ask("write", role="writer", prompt=f"{n} is the subject.", max_tokens=2000)
        """,
        engine={"workers": 1},
    )

    def run(site):
        for n in range(len(texts)):
            sandbox.enqueue("write", {"n": n}, site=site)
        sandbox.drain()
        columns = "words, likeness, relevance, reworded, held, sketch, stems"
        return query(sandbox, f"SELECT {columns} FROM outputs ORDER BY job_id")[-len(texts) :]

    monkeypatch.setattr(second_core, "BUSY_SHARE", 1000)
    monkeypatch.setattr(baseline, "_MEASURING", SecondCore(measure))
    alone = run("alone")
    monkeypatch.setattr(second_core, "BUSY_SHARE", 0)
    monkeypatch.setattr(baseline, "_MEASURING", core := SecondCore(measure))
    core.start(" ".join(texts[:20]), texts[20])  # Both processes must measure this alike.
    wait_for(lambda: core._link)
    computed_here = []
    core._function = lambda *texts: computed_here.append(texts) or measure(*texts)
    assert run("helped") == alone
    assert [held for *_, held, _, _ in alone][-1]
    assert len(computed_here) < len(texts)
