"""`release --file`, `reject` and `memory`."""

import pytest

from csconsole.workspace import memory
from tests.support.workspaces import KEY

REMEMBERS = """
    @pipeline
    def poll(job, links: list[str], hold: bool = False):
        new = job.claim("seen", links)
        job.remember("keep", {"last": {"links": new, "key": os.environ["ANTHROPIC_API_KEY"]}})
        if hold:
            job.review("read", "Hold on.")
        return new
"""


def test_a_review_is_released_with_the_text_of_a_file(cli, sandbox):
    sandbox.finish("reviewed"), sandbox.finish("echo")
    file = sandbox.folder / "text.md"
    assert "No such file" in cli("release", 1, "--file", file, code=2).err
    for saved, problem in [(b" \n", "empty"), ("é".encode("utf-16"), "UTF-8")]:
        file.write_bytes(saved)
        assert problem in cli("release", 1, "--file", file, code=2).err
    file.write_bytes("\ufeffMy own\r\ndraft.\r\n".encode())
    assert "one job" in cli("release", 1, 2, "--file", file, code=2).err
    assert "no review" in cli("release", 2, "--file", file, code=1).err
    cli("release", 1, "--file", file)
    assert sandbox.wait_until(1, "done").result == "My own\ndraft."


def test_reject_names_the_step_and_what_has_gone_out_already(cli, sandbox, simulator):
    sandbox.write(
        """
        @pipeline
        def post(job):
            text = job.ask("write", role="writer", prompt="Write.")
            job.once("tell", lambda key: note("told"))
            job.review("read", text)
        """
    )
    simulator.script("First.", "Second.")
    sandbox.finish("post")
    said = cli("reject", 1, "--note", f"Leave out {KEY}.").prose
    assert '"write" is asked again' in said
    sandbox.drain()
    assert (sandbox.detail(1).review["text"], sandbox.notes) == ("Second.", ["told"])
    assert "Leave out [secret]." in cli("show", 1).prose
    assert KEY not in repr(sandbox.detail(1))


@pytest.fixture
def polled(cli, sandbox):
    sandbox.write(REMEMBERS)
    sandbox.finish("poll", {"links": ["a", "b"]}, site="blog")
    sandbox.finish("poll", {"links": ["a", "c"], "hold": True}, site="shop")


def test_memory_lists_values_and_the_claims_that_stand(cli, sandbox, polled, monkeypatch):
    monkeypatch.setattr(memory, "PAGE", 1)
    listed = cli("memory", "--json").json
    assert [(each["site"], each["key"], each["job"]) for each in listed] == [
        *(("blog", "last", None), ("shop", "last", None)),
        *(("shop", "c", 2), ("shop", "a", 2), ("blog", "b", 1), ("blog", "a", 1)),
    ]
    assert listed[0]["value"] == {"links": ["a", "b"], "key": "[secret]"}
    cli("cancel", 2)
    assert cli("memory", "a").prose == 'SITE KEY VALUE blog a claimed by job 1 as "seen"'


def test_a_forgotten_key_is_new_again_and_is_never_held_by_two_jobs(cli, sandbox, polled):
    before = cli("memory", "--json").json
    cli("memory", "--forget", code=2)
    assert "--site" in cli("memory", "a", "--forget", code=2).err
    assert '"typo"' in cli("memory", "b", "typo", "--forget", code=2).err
    assert "has not ended" in cli("memory", "last", "c", "--site", "shop", "--forget", code=1).err
    assert "--yes" in cli("memory", "--site", "blog", "--forget", code=2).err
    assert cli("memory", "--json").json == before

    assert "0 values and 1 claim" in cli("memory", "b", "--forget").err
    assert sandbox.finish("poll", {"links": ["a", "b"]}, site="blog").job.result == ["b"]
    assert "job 3 now has" in cli("retry", 1, "--from", "keep", code=1).err
    cli("memory", "--site", "blog", "--forget", "--yes")
    assert {each["site"] for each in cli("memory", "--json").json} == {"shop"}
    assert len(sandbox.events("forget")) == 2
