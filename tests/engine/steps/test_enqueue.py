"""An edit or a redo repeats no follow-up, and no action that has moved."""

import pytest

from csconsole.values.records import Seen
from tests.support.runners import both_runners

CODE = """
    @pipeline
    def post(job, text: str):
        job.once("send", lambda key: note(f"posted {text}"))

    def mail(job, x):
        job.once("mail", lambda key: note(f"mailed {x}"))

    @pipeline
    def p(job):
        text = job.step("write", lambda: f"draft {note('write')}")
        %s
        job.review("look", "Text")
        job.once("last", lambda key: note("last"))
"""
START = 'job.enqueue("start", post, {"text": text})'
IN_A_MAP = 'job.map("all", lambda child, x: child.enqueue("start", post, {"text": x}), [text])'
MAILS = 'job.map("all", mail, ["a"])'


def sent(sandbox):
    return [line for line in sandbox.notes if line.startswith(("posted", "mailed"))]


def act(sandbox, action, *args):
    getattr(sandbox.workspace.actions, action)([Seen(1)], *args)
    sandbox.drain()
    return sandbox.job(1)


@pytest.mark.parametrize("redo", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (START, START.replace("start", "begin")),
        (START, IN_A_MAP),
        (START, 'job.once("send", lambda key: note("posted here"))'),
        (IN_A_MAP, START),
        (IN_A_MAP, f'job.map("all", lambda child, x: None, [text]); {START}'),
        ('mail(job, "a")', MAILS),
        ('mail(job, "a")', START),
        (MAILS, 'mail(job, "a")'),
        (MAILS, 'job.map("all", lambda child, x: None, ["a"]); mail(job, "a")'),
    ],
)
def test_an_action_that_is_renamed_or_moved_holds_the_job(sandbox, old, new, redo):
    sandbox.write(CODE % old)
    sandbox.finish("p")
    sandbox.write(CODE % new)
    job = act(sandbox, "retry", "write") if redo else act(sandbox, "release")
    assert (job.reason, len(sent(sandbox))) == ("code_changed", 1)
    act(sandbox, "release")
    assert len(sent(sandbox)) == 2


@pytest.mark.parametrize(
    ("new", "reason"),
    [('job.update("tally", "n", lambda old: note("counted"))', "code_changed"), ("pass", None)],
)
def test_an_update_may_be_removed_but_holds_the_job_if_renamed(sandbox, new, reason):
    sandbox.write(CODE % 'job.update("count", "n", lambda old: note("counted"))')
    sandbox.finish("p")
    sandbox.write(CODE % new)
    assert (act(sandbox, "release").reason, sandbox.notes.count("counted")) == (reason, 1)
    if reason:
        assert (act(sandbox, "release").status, sandbox.notes.count("counted")) == ("done", 2)


def test_unchanged_code_may_use_one_name_inside_and_after_a_map(sandbox):
    code = CODE.replace('"last", lambda', '"mail", lambda') % MAILS
    sandbox.write(code)
    sandbox.finish("p")
    sandbox.write(code)
    assert act(sandbox, "release").status == "done"


def test_a_renamed_enqueue_whose_key_names_the_same_job_goes_on(sandbox):
    keyed = START.replace("})", '}, key="k")')
    sandbox.write(CODE % keyed)
    sandbox.finish("p")
    sandbox.write(CODE % keyed.replace("start", "begin"))
    assert (act(sandbox, "release").status, sent(sandbox)) == ("done", ["posted draft 1"])


def test_a_release_with_the_old_name_back_does_not_excuse_the_next_rename(sandbox):
    renamed = START.replace("start", "begin")
    sandbox.write(CODE % START)
    sandbox.finish("p")
    for line, reason in [(renamed, "code_changed"), (START, "review"), (renamed, "code_changed")]:
        sandbox.write(CODE % line)
        job = act(sandbox, "release") if line == START else act(sandbox, "retry", "look")
        assert (job.reason, len(sent(sandbox))) == (reason, 1)


@both_runners
def test_a_redo_keeps_its_follow_up_and_says_so(sandbox):
    sandbox.write(CODE % START)
    sandbox.finish("p")
    said = sandbox.cli("retry", 1, "--from", "write").stderr
    assert 'has started a follow-up already ("start")' in said
    sandbox.drain()
    assert (sandbox.job(1).reason, sent(sandbox)) == ("review", ["posted draft 1"])
    assert any("was not done again" in event.message for event in sandbox.detail(1).history)


@pytest.mark.parametrize("line", [START.replace("})", "}, key=text)"), IN_A_MAP])
def test_a_redo_asks_before_it_starts_another_follow_up(sandbox, line):
    sandbox.write(CODE % line)
    sandbox.finish("p")
    assert (act(sandbox, "retry", "write").reason, len(sent(sandbox))) == ("code_changed", 1)
    assert act(sandbox, "release").reason == "review"
    assert sent(sandbox) == ["posted draft 1", "posted draft 2"]


def test_a_second_redo_from_a_kept_action_leaves_the_steps_before_it(sandbox):
    sandbox.write(CODE % 'mail(job, "a")')
    sandbox.finish("p")
    act(sandbox, "retry", "write")
    assert [step.path for step in sandbox.detail(1).steps] == ["write", "mail", "look"]
    act(sandbox, "retry", "mail")
    assert sandbox.notes == ["write", "mailed a", "write"]
