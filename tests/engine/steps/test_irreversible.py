"""An agent's irreversible tool is not repeated on a guess, whatever the model says next."""

import json

import pytest

from csconsole import Irreversible, PermanentError, TransientError, checks, pipeline
from csconsole.demo.simulator import Answer
from csconsole.errors import BadInput
from csconsole.llm.tools import Toolbox
from csconsole.pages.job_step import step_page
from csconsole.testing import crash_test, rehearse, tool_call
from csconsole.workspace.publishing.redo_preview import preview
from tests.engine.steps.test_ask import provider  # noqa: F401

MAILING = """
    from csconsole import Irreversible

    def send(to: str, text: str = "Hello") -> str:
        note(f"{to}: {text}")
        if to == "lost":
            raise ConnectionError("reset")
        return f"sent to {to}"

    @pipeline
    def p(job):
        job.claim("people", ["ana"])
        said = job.agent(
            "mail", role="writer", prompt="Mail.", tools=[Irreversible(send)], max_turns=4,
            checks=[checks.words(2)],
        )
        job.once("report", lambda key: note("report"))
        return said

    @pipeline
    def claiming(job):
        return job.claim("people", ["ana"])
"""


def send(to, **more):
    return Answer(tool_calls=[("send", {"to": to, **more})])


@pytest.fixture
def script(sandbox, provider):  # noqa: F811
    sandbox.write(MAILING)
    return provider


def act(sandbox, action, job_id, *args):
    getattr(sandbox.workspace.actions, action)([sandbox.job(job_id).seen], *args)
    sandbox.drain()
    return sandbox.job(job_id)


def test_the_same_call_gets_its_result_after_a_rejection_and_a_redo(sandbox, script):
    script.writer = [send("ana"), "Short.", send("ana", text="Hello"), send("bo"), "Both sent."]
    job = sandbox.finish("p").job
    assert '"mail/send[' in " ".join(preview(sandbox.workspace.resources, [job.id], "mail"))
    script.writer = [send("bo"), "Sent again."]
    assert act(sandbox, "retry", job.id, "mail").result == "Sent again."
    assert script.asked[-1].messages[-1]["content"][0]["content"] == "sent to bo"
    assert sandbox.notes == ["ana: Hello", "bo: Hello", "report"]


@pytest.mark.parametrize("from_step", ["mail", None])
def test_a_redone_agent_is_held_before_each_different_call(sandbox, script, from_step):
    script.writer = [send("ana"), "Short.", "Short.", "Short."]
    job = sandbox.finish("p").job
    assert job.reason == "rejected"
    script.writer = [send("ana", text="Hi"), send("bo"), "All sent."]
    job = act(sandbox, "retry", job.id, from_step)
    assert (job.status, job.reason) == ("quarantined", "code_changed")
    assert '({"to": "ana", "text": "Hi"})' in job.detail
    assert '({"to": "ana"})' in job.detail

    act(sandbox, "cancel", job.id)
    assert act(sandbox, "retry", job.id).reason == "code_changed"
    assert sandbox.notes == ["ana: Hello"]
    assert act(sandbox, "release", job.id).reason == "code_changed"
    assert act(sandbox, "release", job.id).status == "done"
    assert sandbox.notes == ["ana: Hello", "ana: Hi", "bo: Hello", "report"]


def test_a_call_in_doubt_is_shown_and_keeps_its_claims_until_it_is_resolved(sandbox, script):
    script.writer = [send("lost")]
    job = sandbox.finish("p").job
    shown = json.loads(sandbox.cli("show", job.id, "--json").stdout)["steps"][-1]
    assert (shown["state"], shown["item"]) == ("acting", '{"to": "lost"}')
    detail = sandbox.detail(job.id)
    assert '"to": "lost"' in str(step_page(detail, detail.steps[-1], []))
    assert act(sandbox, "retry", job.id, "mail").reason == "unknown_outcome"

    act(sandbox, "cancel", job.id)
    assert sandbox.finish("claiming").job.result == []
    assert act(sandbox, "retry", job.id).reason == "unknown_outcome"
    script.writer = [send("lost"), "It went."]
    assert act(sandbox, "resolve", job.id, True, "It arrived.").status == "done"
    assert script.asked[-1].messages[-1]["content"][0]["content"] == "It arrived."
    assert sandbox.notes == ["lost: Hello", "report"]


def test_a_dry_run_stops_before_the_call(sandbox, script):
    script.writer = [send("ana")]
    ran = sandbox.cli("run", "p", "--dry-run")
    assert (ran.returncode, sandbox.notes) == (0, [])
    assert 'The dry run stopped before "mail/send[' in ran.stderr


def agent_with(tool, **options):
    @pipeline
    def p(job):
        return job.agent("pay", role="writer", prompt="Pay.", tools=[tool], max_turns=5, **options)

    return p


class Bank:
    def __init__(self, *failures):
        self.paid, self.failures = [], list(failures)

    async def pay(self, euros: float, once_key: str) -> dict:
        failure = self.failures.pop(0) if self.failures else None
        if not isinstance(failure, TransientError | PermanentError):
            self.paid.append((once_key, euros))
        if failure:
            raise failure
        return {"paid": euros}

    def find(self, key, euros):
        return {"paid": euros} if (key, euros) in self.paid else None


PAYING = [
    tool_call("pay", euros=5),
    tool_call("pay", euros=5.0),
    tool_call("pay", euros=6),
    "Paid.",
]


@pytest.mark.parametrize("has_find", [True, False])
def test_no_crash_repeats_a_call(has_find):
    bank = Bank()
    paying = agent_with(Irreversible(bank.pay, bank.find if has_find else None))
    most = []

    def observe():
        most.append(len(bank.paid))
        return bank.paid

    trials = crash_test(paying, replies=PAYING, observe=observe, reset=bank.paid.clear)
    held = [job for job in trials.values() if job.reason == "unknown_outcome"]
    assert (len(held), max(most)) == (0 if has_find else 4, 2)


def test_only_a_transient_error_or_wrong_arguments_go_back_to_the_model():
    bank = Bank(TransientError("The bank is busy."), OSError("cut off"))
    replies = [tool_call("pay", euros=5, once_key="mine"), *PAYING[:2], "Paid."]
    job = rehearse(agent_with(Irreversible(bank.pay, bank.find)), replies=replies)
    wrong, busy, found = job.requests[-1].tool_results
    assert wrong.startswith("Wrong arguments for pay. once_key")
    assert (busy, found) == ("Nothing was done. The bank is busy.", '{"paid":5.0}')
    assert len(bank.paid) == 1


@pytest.mark.parametrize(
    ("optional", "has_find", "ends"),
    [(False, True, "failed"), (True, True, "done"), (True, False, "quarantined")],
)
def test_an_optional_agent_absorbs_a_failed_call_but_no_doubt(optional, has_find, ends):
    bank = Bank(PermanentError("No such account."))
    tool = Irreversible(bank.pay, bank.find if has_find else None)
    job = rehearse(agent_with(tool, optional=optional), replies=PAYING)
    assert (job.status, job.result, bank.paid) == (ends, None, [])


def test_children_of_a_map_make_their_own_calls():
    bank = Bank()
    child = agent_with(Irreversible(bank.pay, bank.find), checks=[checks.words(1)])

    @pipeline
    def mapping(job):
        job.map("each", lambda each, _: child(each), ["a", "b"], concurrency=1)
        return job.once("tell", lambda key: "told", find=lambda key: None)

    crash_test(
        mapping, replies={"pay": PAYING[2:]}, observe=lambda: bank.paid, reset=bank.paid.clear
    )
    assert len(set(bank.paid)) == 2


def test_what_could_not_work_is_refused_before_any_call():
    def lazy(to: str):
        yield to

    with pytest.raises(BadInput, match="yield"):
        Irreversible(lazy)
    with pytest.raises(BadInput, match=r"def find\(once_key, euros\)"):
        Toolbox([Irreversible(Bank().pay, find=lambda key: None)])
