"""A step that starts again pays for no reply twice."""

import json

import pytest

from csconsole.demo.simulator import Answer
from csconsole.pages.job_step import step_page
from csconsole.store import retention
from tests.support.billing import rows

# The same request three times, and then what the test says.
THRICE = """
    def thrice(gateway):
        said = [say(gateway, stream={stream}) for _ in range(3)]
        if noted("began") == 1:
            {then}
        return said
    work = as_step(thrice, {options})
"""


def thrice(then, stream=True, options=""):
    return THRICE.format(then=then, stream=stream, options=options)


@pytest.fixture(autouse=True)
def numbered(simulator):
    simulator.respond = lambda asked: f"Reply {len(simulator.ledger) + 1}"


def replies(*numbers):
    return [f"Reply {number}" for number in numbers]


@pytest.mark.parametrize(
    ("api", "stream"), [("anthropic", True), ("openai", True), ("openai", False)]
)
def test_only_the_last_reply_before_the_steps_own_exception_is_bought_again(
    sandbox, simulator, write, api, stream
):
    write(thrice("raise TransientError('Not now.')", stream), api)
    assert sandbox.finish("work").job.result == replies(1, 2, 4)
    assert len(simulator.ledger) == 4
    assert not rows(sandbox, "SELECT 1 FROM turns WHERE path = 'write'")


def test_a_retry_of_a_failed_job_keeps_them_too(sandbox, write):
    write(thrice("raise PermanentError('No.')"))
    job = sandbox.finish("work").job
    sandbox.cli("retry", str(job.id))
    assert sandbox.wait_until(job.id, "done").result == replies(1, 2, 4)


def test_a_reply_that_was_cut_off_is_not_given_to_a_request_with_more_room(sandbox, write):
    write("""
        def two(gateway):
            is_first = noted("began") == 1
            said = [say(gateway, max_tokens=50 if is_first else 500), say(gateway, "More?")]
            if is_first:
                raise TransientError("It needs more room.")
            return said
        work = as_step(two)
    """)
    assert sandbox.finish("work").job.result == replies(3, 4)


def test_a_time_out_forgets_none(sandbox, simulator, write):
    write(thrice("time.sleep(4)", options="timeout_seconds=3"))
    assert sandbox.finish("work").job.result == replies(1, 2, 3)


def test_a_refused_call_is_no_fault_of_the_reply_before_it(sandbox, write):
    write(thrice("say(gateway, model='large')"))
    job = sandbox.finish("work").job
    sandbox.cli("retry", str(job.id))
    assert sandbox.wait_until(job.id, "done").result == replies(1, 2, 3)


def test_two_hundred_calls_outlive_a_kill(sandbox, simulator, write):
    write(
        """
        def many(gateway):
            with client_of(gateway) as client:
                said = []
                for n in range(200):
                    messages = [{"role": "user", "content": f"Item {n % 150}"}]
                    reply = client.messages.create(
                        model=gateway.model, max_tokens=9, messages=messages
                    )
                    said.append(reply.content[0].text)
                    if n == 170 and noted("began") == 1:
                        os.kill(os.getpid(), 9)
            return said
        work = as_step(many)
    """,
        pipelines={"work": {"isolate": True}},
    )
    assert sandbox.finish("work").job.result == replies(*range(1, 201))
    assert (sandbox.notes.count("began"), len(simulator.ledger)) == (2, 200)


@pytest.mark.parametrize(
    ("code", "flags"),
    [
        (thrice("pass", options="checks=[lambda said: 'No.' if '1' in said[0] else None]"), []),
        (thrice("raise PermanentError('No.')"), ["--from", "write"]),
    ],
    ids=["a failed check", "retry --from"],
)
def test_all_are_asked_afresh(sandbox, write, code, flags):
    write(code)
    job = sandbox.finish("work").job
    assert job.status == "failed"
    done = sandbox.cli("retry", str(job.id), *flags, *(["--yes"] if flags else []))
    assert done.returncode == 0, done.stderr
    assert sandbox.wait_until(job.id, "done").result == replies(4, 5, 6)


def test_a_step_goes_on_from_cap_to_cap_and_uses_no_attempt(sandbox, simulator, write):
    code = 'work = as_step(lambda gateway: [say(gateway, f"Item {n}") for n in range(8)])'
    write(code, budget={"day_usd": 0.002}, retry={"max_attempts": 1})
    simulator.respond = lambda asked: Answer("Rye.", use_all_tokens=True)
    sandbox.start()
    job_id = sandbox.enqueue("work")
    assert sandbox.wait_until(job_id, "queued", "cap").attempts == 0
    assert simulator.ledger
    sandbox.configure(budget={"day_usd": 1})
    sandbox.wait_until(job_id, "done")
    assert [entry.prompt for entry in simulator.ledger] == [f"Item {n}" for n in range(8)]


def test_show_has_the_prompts_without_secrets_until_the_job_is_pruned(sandbox, simulator, write):
    write("""
        def talk(gateway):
            first = {"role": "user", "content": "Rye? " + os.environ["ANTHROPIC_API_KEY"]}
            said = {"role": "assistant", "content": say(gateway, messages=[first], system="Brief.")}
            say(gateway, messages=[first, said, {"role": "user", "content": "Oats?"}], stream=False)
        work = as_step(talk)
    """)
    detail = sandbox.finish("work")
    one, two = json.loads(sandbox.cli("show", str(detail.job.id), "--json").stdout)["gateway"]
    assert (one["step"], one["system"], one["answer"]) == ("write", "Brief.", "Reply 1")
    assert one["messages"] == [{"role": "user", "text": "Rye? [secret]"}]
    assert [message["text"] for message in two["messages"]] == ["Reply 1", "Oats?"]
    assert "Reply 2" in str(step_page(detail, detail.steps[0], []))
    sandbox.store.persist(retention.prune, detail.job.updated_at + 1)
    assert not rows(sandbox, "SELECT 1 FROM turns")
