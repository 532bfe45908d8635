"""An edit or a redo repeats no follow-up, and no action that has moved."""

import pytest

from csconsole.store.jobs.actions import Seen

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


def sent(desk):
    return [line for line in desk.notes if line.startswith(("posted", "mailed"))]


def act(desk, action, *args):
    getattr(desk.workspace.actions, action)([Seen(1)], *args)
    desk.drain()
    return desk.job(1)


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
def test_an_action_that_is_renamed_or_moved_holds_the_job(desk, old, new, redo):
    desk.write(CODE % old)
    desk.finish("p")
    desk.write(CODE % new)
    job = act(desk, "retry", "write") if redo else act(desk, "release")
    assert (job.reason, len(sent(desk))) == ("code_changed", 1)
    act(desk, "release")
    assert len(sent(desk)) == 2


@pytest.mark.parametrize(
    ("new", "reason"),
    [('job.update("tally", "n", lambda old: note("counted"))', "code_changed"), ("pass", None)],
)
def test_an_update_may_be_removed_but_holds_the_job_if_renamed(desk, new, reason):
    desk.write(CODE % 'job.update("count", "n", lambda old: note("counted"))')
    desk.finish("p")
    desk.write(CODE % new)
    assert (act(desk, "release").reason, desk.notes.count("counted")) == (reason, 1)
    if reason:
        assert (act(desk, "release").status, desk.notes.count("counted")) == ("done", 2)


def test_unchanged_code_may_use_one_name_inside_and_after_a_map(desk):
    code = CODE.replace('"last", lambda', '"mail", lambda') % MAILS
    desk.write(code)
    desk.finish("p")
    desk.write(code)
    assert act(desk, "release").status == "done"


def test_a_renamed_enqueue_whose_key_names_the_same_job_goes_on(desk):
    keyed = START.replace("})", '}, key="k")')
    desk.write(CODE % keyed)
    desk.finish("p")
    desk.write(CODE % keyed.replace("start", "begin"))
    assert (act(desk, "release").status, sent(desk)) == ("done", ["posted draft 1"])


def test_a_release_with_the_old_name_back_does_not_excuse_the_next_rename(desk):
    renamed = START.replace("start", "begin")
    desk.write(CODE % START)
    desk.finish("p")
    for line, reason in [(renamed, "code_changed"), (START, "review"), (renamed, "code_changed")]:
        desk.write(CODE % line)
        job = act(desk, "release") if line == START else act(desk, "retry", "look")
        assert (job.reason, len(sent(desk))) == (reason, 1)


def test_a_redo_keeps_its_follow_up_and_says_so(desk):
    desk.write(CODE % START)
    desk.finish("p")
    assert "has started job 2 already" in desk.cli("retry", 1, "--from", "write").stderr
    desk.drain()
    assert (desk.job(1).reason, sent(desk)) == ("review", ["posted draft 1"])
    assert any("was not done again" in event.message for event in desk.detail(1).history)


@pytest.mark.parametrize("line", [START.replace("})", "}, key=text)"), IN_A_MAP])
def test_a_redo_asks_before_it_starts_another_follow_up(desk, line):
    desk.write(CODE % line)
    desk.finish("p")
    assert (act(desk, "retry", "write").reason, len(sent(desk))) == ("code_changed", 1)
    assert act(desk, "release").reason == "review"
    assert sent(desk) == ["posted draft 1", "posted draft 2"]


def test_a_second_redo_from_a_kept_action_leaves_the_steps_before_it(desk):
    desk.write(CODE % 'mail(job, "a")')
    desk.finish("p")
    act(desk, "retry", "write")
    assert [step.path for step in desk.detail(1).steps] == ["write", "mail", "look"]
    act(desk, "retry", "mail")
    assert desk.notes == ["write", "mailed a", "write"]
