"""`retry --from` on an article that is out."""

from csconsole.store.operator.job_changes import Seen
from tests.console.driving import drive

AHEAD = 'To be updated in place: "publish" of job 1.'


def test_it_says_first_what_it_will_update_and_records_only_what_is_live(studio):
    sandbox = studio.sandbox
    first = studio.release(studio.article().job.id)
    studio.change("optimise", lambda plan: plan | {"title": "Baking rye bread, told afresh"})
    said = sandbox.cli("retry", first.id, "--from", "write").stderr
    assert all(text in said for text in (AHEAD, '"write" and "optimise"', "reviewed again"))
    sandbox.drain()
    assert "told afresh" in studio.shown(first.id)["text"]
    assert studio.overview.pieces("blog")[0].title == first.result["title"]
    again = studio.release(first.id, lambda text: "# My own title\n" + text.partition("\n")[2])
    (piece,) = studio.overview.pieces("blog")
    assert again.result == first.result | {"title": "My own title"}
    assert (piece.title, piece.url) == ("My own title", first.result["url"])
    assert list(studio.published) == ["baking-rye-bread"]


def test_the_console_says_that_a_redone_text_replaces_the_post(studio):
    sandbox = studio.sandbox
    job = studio.release(studio.article().job.id)
    sandbox.workspace.actions.retry([Seen(job.id)], "review")
    sandbox.drain()

    async def play(console):
        await console.press("down", "a")
        await console.see(AHEAD)
        await console.press("n", "R")
        await console.press("enter")
        await console.see("Redo job 1 (", AHEAD)

    drive(sandbox.workspace, play)
