"""`retry --from` on an article that is out."""

import pytest

from csconsole.store.jobs.actions import Seen
from tests.console.driving import drive

WARNING = 'has done "publish" already, and will not publish'


def retitled(text):
    return "# A title that never went out\n" + text.partition("\n")[2]


@pytest.mark.parametrize("recorded", [True, False])
def test_it_says_first_that_it_will_not_publish_and_records_what_is_live(studio, recorded):
    sandbox = studio.sandbox
    first = studio.release(studio.article().job.id)
    live = studio.published
    if not recorded:  # As if the job had been stopped between "publish" and "record".
        sandbox.workspace.resources.write(
            lambda sql: sql.run("UPDATE pieces SET published_at = NULL")
        )
    studio.change("optimise", lambda plan: plan | {"title": "Baking rye bread, told afresh"})
    assert WARNING in sandbox.cli("retry", first.id, "--from", "write").stderr.splitlines()[0]
    sandbox.drain()
    assert "told afresh" in studio.shown(first.id)["text"]
    if recorded:
        assert studio.overview.pieces("blog")[0].title == first.result["title"]
    again = studio.release(first.id, retitled)
    (piece,) = studio.overview.pieces("blog")
    assert (studio.published, again.result) == (live, first.result)
    assert (piece.title, piece.url) == (first.result["title"], first.result["url"])


def test_the_console_does_not_say_that_a_redone_text_goes_out(studio):
    sandbox = studio.sandbox
    job = studio.release(studio.article().job.id)
    sandbox.workspace.actions.retry([Seen(job.id)], "review")
    sandbox.drain()

    async def play(console):
        await console.press("down", "a")
        await console.see(WARNING)
        assert "goes out" not in console.screen
        await console.press("n", "R")
        await console.press("enter")
        await console.see("Redo job 1 (", WARNING)

    drive(sandbox.workspace, play)
