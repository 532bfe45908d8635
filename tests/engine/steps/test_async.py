"""Steps, actions, tools and checks may be async. Nothing counts as done that never ran."""

import asyncio
import subprocess
import sys
import threading

import pytest

from csconsole import TransientError, pipeline
from csconsole.demo.simulator import Answer
from csconsole.testing import crash_test, rehearse, tool_call
from tests.support.waiting import wait_for


def rehearsed(body, **options):
    @pipeline
    def p(job):
        return body(job)

    return rehearse(p, **options)


async def double(number: int) -> int:
    await asyncio.sleep(0)
    return 2 * number


def test_a_step_is_awaited_however_it_comes_by_its_awaitable():
    async def hands_on():
        return double(3)

    def body(job):
        return [job.step("a", double, 1), job.step("b", lambda: double(2)), job.step("c", hands_on)]

    assert rehearsed(body).result == [2, 4, 6]


def test_the_function_of_an_update_is_awaited():
    done = rehearsed(lambda job: job.update("twice", "n", double), memory={"n": 2})
    assert done.memory == {"n": 4}


def test_an_async_act_happens_once_whatever_the_crash():
    sent = []

    async def act(key):
        await asyncio.sleep(0)
        sent.append(key)
        return "sent"

    async def find(key):
        return "sent" if key in sent else None

    @pipeline
    def p(job):
        return job.once("send", act, find=find)

    assert (rehearse(p).result, len(sent)) == ("sent", 1)
    trials = crash_test(p, reset=sent.clear, observe=lambda: sent)
    assert {trial.status for trial in trials.values()} == {"done"}


def test_tools_and_checks_are_awaited():
    async def has_a_number(text):
        return None if "42" in text else "Give the number."

    def body(job):
        options = {"tools": [double], "max_turns": 2, "checks": [has_a_number]}
        return job.agent("a", role="writer", prompt="Double 21.", **options)

    done = rehearsed(body, replies=[tool_call("double", number=21), "Much.", "It is 42."])
    assert (done.result, done.requests[-1].tool_results) == ("It is 42.", ["42"])
    assert "Give the number." in done.requests[-1].prompt


def test_what_a_coroutine_raises_is_treated_like_any_other_error():
    errors = [TransientError("busy"), SystemExit(3)]

    async def fails():
        raise errors.pop(0)

    async def leaves_in_a_task():
        async def leave():
            sys.exit(4)

        await asyncio.gather(leave())

    assert "SystemExit: 3" in rehearsed(lambda job: job.step("s", fails)).detail
    assert "SystemExit: 4" in rehearsed(lambda job: job.step("s", leaves_in_a_task)).detail
    assert rehearsed(lambda job: job.step("s", double, 1)).result == 2


def test_a_lock_that_a_module_keeps_serves_every_thread_and_job():
    lock, inside, most = asyncio.Lock(), [], []

    async def guarded(item):
        async with lock:
            inside.append(item)
            await asyncio.sleep(0.01)
            most.append(len(inside))
            return inside.pop()

    def body(job):
        return job.map("each", lambda child, item: child.step("s", guarded, item), range(8))

    assert [rehearsed(body).result for _ in range(2)] == [list(range(8))] * 2
    assert max(most) == 1


def test_a_rehearsal_runs_inside_a_running_loop():
    async def test():
        return rehearsed(lambda job: job.step("s", double, 4)).result

    assert asyncio.run(test()) == 8


def test_a_coroutine_is_cancelled_at_its_time_out():
    cancelled = threading.Event()

    async def hangs():
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    failed = rehearsed(lambda job: job.step("s", hangs, timeout_seconds=0.2), max_attempts=1)
    assert "timed out after 0.2 s" in failed.detail
    wait_for(cancelled.is_set, "the cancellation")


def test_a_coroutine_that_blocks_does_not_stop_later_ones_for_good():
    free = threading.Event()

    async def blocks():
        free.wait()

    def quick():
        return rehearsed(lambda job: job.step("s", double, 1, timeout_seconds=0.2)).result

    try:
        failed = rehearsed(lambda job: job.step("s", blocks, timeout_seconds=0.2), max_attempts=1)
        assert failed.reason == "max_attempts"
        wait_for(lambda: quick() == 2, "another loop")
    finally:
        free.set()


def test_an_act_is_not_cut_short_at_its_time_out_and_is_found_afterwards(sandbox):
    sandbox.write(
        """
        import asyncio

        async def act(key):
            await asyncio.to_thread(gate, "act")
            note("sent")

        @pipeline
        def p(job):
            return job.once("send", act, find=lambda key: noted("sent") or None)
        """,
        engine={"step_timeout_seconds": 1, "settle_seconds": 0.5},
    )
    sandbox.start()
    job_id = sandbox.enqueue("p")
    sandbox.wait_until(job_id, "queued", "settle")
    sandbox.open("act")
    assert (sandbox.wait_until(job_id, "done").result, sandbox.notes) == (1, ["at act", "sent"])


def yields(key):
    yield key


async def yields_async(key):
    yield key


@pytest.mark.parametrize("generator", [yields, yields_async])
def test_a_generator_function_is_refused_as_act_or_find(generator):
    for failed in (
        rehearsed(lambda job: job.once("send", generator)),
        rehearsed(lambda job: job.once("send", print, find=generator)),
    ):
        assert (failed.status, failed.steps, "yield" in failed.detail) == ("failed", {}, True)


@pytest.mark.parametrize("act", [lambda key: yields(key), lambda key: [double(1)]])
def test_an_act_that_returns_unrun_code_is_not_stored_as_having_happened(act):
    held = rehearsed(lambda job: job.once("send", act))
    assert (held.reason, held.steps, "has not run" in held.detail) == ("unknown_outcome", {}, True)


def test_the_function_of_a_map_stays_synchronous():
    async def each(child, item):
        return item

    failed = rehearsed(lambda job: job.map("each", each, [1]))
    assert (failed.reason, "Use a plain def" in failed.detail) == ("error", True)


def test_a_pipeline_with_nothing_async_does_not_load_the_loop():
    code = (
        "import sys, csconsole, csconsole.testing\n"
        "def p(job): return job.step('s', int)\n"
        "assert csconsole.testing.rehearse(csconsole.pipeline(p)).result == 0\n"
        "assert 'csconsole.system.event_loop' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


SLOW_TOOL = """
    import asyncio

    def slow() -> str:
        gate("tool")
        return "late"

    async def slow_aside() -> str:
        return await asyncio.to_thread(slow)

    @pipeline
    def p(job):
        return job.agent("a", role="writer", prompt="Go.", tools=[{tool}], max_turns=2)
"""


def start_slow_tool(sandbox, simulator, tool, settle_seconds):
    engine = {"step_timeout_seconds": 1, "settle_seconds": settle_seconds}
    sandbox.write(SLOW_TOOL.format(tool=tool), engine=engine)
    simulator.respond = lambda asked: (
        Answer(tool_calls=[(tool, {})]) if len(asked.messages) == 1 else "Done."
    )
    sandbox.start()
    return sandbox.enqueue("p")


@pytest.mark.parametrize("tool", ["slow", "slow_aside"])
def test_a_tool_that_timed_out_is_started_again_only_when_it_has_ended(sandbox, simulator, tool):
    job_id = start_slow_tool(sandbox, simulator, tool, settle_seconds=9)
    wait_for(lambda: "still running" in (sandbox.job(job_id).detail or ""), "the wait")
    assert sandbox.notes == ["at tool"]
    sandbox.open("tool")
    assert sandbox.wait_until(job_id, "done").result == "Done."


def test_a_tool_that_never_ends_holds_its_job_and_no_release_starts_it_again(sandbox, simulator):
    job_id = start_slow_tool(sandbox, simulator, "slow", settle_seconds=0)
    sandbox.workspace.actions.release([sandbox.wait_until(job_id, "quarantined", "stuck").seen])
    assert "still running" in sandbox.wait_until(job_id, "quarantined", "stuck").detail
    assert sandbox.notes == ["at tool"]
    sandbox.open("tool")
