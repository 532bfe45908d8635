"""What is approved is exactly what was shown."""

import os
import shlex
import sys

import pytest

from csconsole.cli.app import execute
from csconsole.console.views import review
from csconsole.console.widgets.page import wrap
from csconsole.pages.blocks import Exact, Markdown
from csconsole.workspace.editor import edited
from tests.console.driving import drive
from tests.support.workspaces import KEY

REFUND = (
    'Your refund is 2*15*3 euros.\nKind regards\n\n\n    Ana\n\n[note]: http://a.example "we owe"'
)
CODE = """
    @pipeline
    def letter(job, text: str, markdown: bool = False):
        options = {"markdown": True} if markdown else {}
        return job.review("read", text, context="Order a*b*c", **options)
"""


def lines_of(block, width=60):
    return [strip.text.rstrip() for strip in wrap([block], width)]


def test_a_text_is_shown_line_for_line_and_released_as_it_is(sandbox):
    sandbox.write(CODE)
    job_id = sandbox.finish("letter", {"text": REFUND}).job.id

    async def play(console):
        await console.press("2")
        await console.see("2*15*3", "[note]:")
        await console.press("enter")
        await console.see("Order a*b*c")
        shown = [strip.text[1:].rstrip() for strip in console.console.view.article._strips[1:]]
        assert "\n".join(shown).rstrip() == REFUND
        await console.press("a")
        await console.see("goes out as it is")
        await console.press("y")

    drive(sandbox.workspace, play, (120, 40))
    assert sandbox.wait_until(job_id, "done").result == REFUND


def test_markdown_is_rendered_and_a_key_shows_it_as_it_is_written(sandbox):
    sandbox.write(CODE)
    sandbox.finish("letter", {"text": "It is **very** dense.", "markdown": True})

    async def play(console):
        await console.press("2", "enter")
        await console.see("It is very dense.", "Order abc", "v exact text")
        await console.press("v")
        await console.see("It is **very** dense.")

    drive(sandbox.workspace, play, (120, 40))


def test_needs_you_shows_the_edit_that_a_release_would_let_out(sandbox):
    sandbox.write(CODE)
    job = sandbox.finish("letter", {"text": "Dear Ana\nWe owe you 5."}).job

    async def play(console):
        console.console.drafts[job.seen] = "Dear Ana\nWe owe you 7."
        await console.press("2")
        await console.see("We owe you 7.")

    drive(sandbox.workspace, play)


def test_a_hidden_secret_is_pointed_out(sandbox):
    sandbox.write(CODE)
    sandbox.finish("letter", {"text": f"Use {KEY}"})

    async def play(console):
        await console.press("2", "enter")
        await console.see("It holds a secret", "Use [secret]")

    drive(sandbox.workspace, play)


@pytest.mark.parametrize(
    "text",
    [
        "[a](https://x.example/hidden)",
        '[a](https://x.example "hidden")',
        "[](https://x.example/hidden)",
        "![a](https://x.example/hidden)",
        '[note]: https://x.example "hidden"',
        "<!-- hidden -->",
        '<b title="hidden">a</b>',
        "```text hidden\na\n```",
        "| a |\n|---|\n| b | hidden |",
        f"| a | b |\n|---|---|\n| {'c' * 90}hidden | d |",
        f"{'>' * 30} hidden",
    ],
)
def test_markdown_hides_nothing(text):
    assert "hidden" in "".join(lines_of(Markdown(text))).replace(" ", "")


def test_a_long_text_is_wrapped_and_never_cut():
    text = "x" * 7001 + "日本" * 50 + " word" * 40_000 + " END"
    for block in (Exact(text), Markdown(text)):
        assert "".join(lines_of(block)).replace(" ", "").endswith(text.replace(" ", ""))


def test_what_cannot_be_seen_is_named_in_the_console_and_in_show(sandbox, capsys):
    text = "1\u200b0\r2\x1b[2J\u202e\U000e0041\u2028 a\ufe0f \u2764\ufe0f ž"
    named = "1<U+200B>0<U+000D>2<U+001B>[2J<U+202E><U+E0041><U+2028> a<U+FE0F> \u2764\ufe0f ž"
    assert lines_of(Exact(text), 100) == [named]
    assert "1<U+200B>0" in lines_of(Markdown(text), 100)[0]
    sandbox.write(CODE)
    sandbox.finish("letter", {"text": f"{REFUND}\n{text}"})
    assert execute(["-c", str(sandbox.config_path), "show", "1"]) == 0
    assert f"For review\n{REFUND}\n{named}\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "added"),
    [("5 euros", b"\n"), ("5 euros\n", b""), ("Dear\r\n5\reuros\r\n", b""), ("\ufeff5", b"")],
)
def test_an_edit_changes_only_what_the_operator_changed(text, added):
    script = (
        "import sys, pathlib; file = pathlib.Path(sys.argv[1]); "
        f"file.write_bytes(file.read_bytes().replace(b'5', b'7') + {added!r})"
    )
    os.environ["VISUAL"] = shlex.join([sys.executable, "-Sc", script])
    with edited(text) as changed:
        assert changed == text.replace("5", "7")


def test_the_driver_sees_nothing_once_the_console_has_exited(sandbox):
    sandbox.write(CODE)

    async def play(console):
        await console.press("ctrl+c")
        with pytest.raises(AssertionError, match="exited"):
            await console.see("anything at all")

    drive(sandbox.workspace, play)


def test_one_key_settles_a_review_and_shows_the_next(sandbox, monkeypatch):
    sandbox.write(CODE)
    for name in ("Ana", "Bo", "Cy"):
        sandbox.finish("letter", {"text": f"Dear {name}"})

    async def play(console):
        monkeypatch.setattr(review, "GUARD_SECONDS", 60)
        await console.press("2", "j", "enter", "y", "y")
        await console.see("Job 1, ", ": waits for review", "Dear Ana", "only just appeared")
        assert [event.job_id for event in sandbox.events("release")] == [2]
        monkeypatch.setattr(review, "GUARD_SECONDS", 0)
        await console.press("c", "y")
        await console.see("Dear Cy", "Cancelled job 1", "1 review left")
        await console.press("y")
        await console.see("That was the last review", "Nothing needs you")

    drive(sandbox.workspace, play)
    sandbox.drain()
    assert [job.result for job in sandbox.jobs()] == [None, "Dear Bo", "Dear Cy"]


def test_a_draft_is_shown_by_field_and_rejected_with_a_note(sandbox, simulator):
    simulator.respond = lambda asked: "Hi,\nAna" if "- be brief" in asked.prompt else "Dear\nAna"
    sandbox.write(
        """
        @pipeline
        def letter(job):
            body = job.ask("write", role="writer", prompt="Write.")
            job.ask("name", role="writer", prompt="Name it.")
            job.review("read", {"body": body, "cc": []}, title="To Ana")
        """
    )
    sandbox.finish("letter")

    async def play(console):
        await console.press("2", "enter")
        await console.see('"To Ana" waits')
        lines = [strip.text.strip() for strip in console.console.view.article._strips[1:7]]
        assert lines == ["body", "Dear", "Ana", "", "cc", "[]"]
        await console.press("v")
        await console.see('"body": "Dear\\nAna"')
        await console.press("n", "down", "enter", "enter", *"be brief")
        await console.see('"write" is asked again', "› be brief")
        await console.press("enter")
        await console.see("body Hi, Ana")

    drive(sandbox.workspace, play)
