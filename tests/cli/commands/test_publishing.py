"""`published`, `retract` and the preview of `retry --from`."""

import pytest

from csconsole.store import retention
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.publishing import publications
from csconsole.values.money import dollars

PIPELINES = """
    @pipeline
    def post(job, name: str):
        text = job.ask("write", role="writer", prompt=f"Write on {name}.", max_tokens=50)
        file = HERE / f"{name}.txt"
        def write(key, result=None):
            file.write_text(text)
            return {"url": f"https://blog.example/{name}"}
        job.once("publish", write, update=write, undo=lambda key, result: file.unlink())
        if name == "rye":
            job.once("mail", lambda key: "\\x1b[31msent")

    @pipeline
    def idle(job):
        pass
"""


@pytest.fixture
def night(cli, sandbox):
    sandbox.write(PIPELINES)
    sandbox.finish("post", {"name": "rye"}, site="blog")
    sandbox.finish("post", {"name": "oat"}, site="shop")
    sandbox.finish("idle")
    return sandbox


def test_it_lists_each_action_and_counts_each_jobs_cost_once(night, cli):
    rye, oat, _ = night.jobs()
    oats, mail, ryes = cli("published", "--json").json
    assert oats | {"at": None} == {
        "job": 2,
        "site": "shop",
        "step": "publish",
        "code": oat.code,
        "at": None,
        "result": {"url": "https://blog.example/oat"},
        "state": "live",
        "cost_usd": oat.cost / 1e9,
    }
    assert mail["cost_usd"] + ryes["cost_usd"] == pytest.approx(rye.cost / 1e9)
    table = cli("published").out
    assert f"Total: 3 actions of 2 jobs, {dollars(rye.cost + oat.cost)}." in table
    assert "https://blog.example/oat" in table
    assert "\x1b" not in table
    assert max(map(len, table.splitlines())) <= 80
    for command in ("log", "report"):
        assert "https://blog.example/oat" in cli(command, "--json").out
    assert "https://blog.example/oat" in cli("report").out


def test_it_takes_the_filters_with_the_time_of_the_action(night, cli):
    night.workspace.resources.write(
        lambda sql: sql.run("UPDATE steps SET finished_at = finished_at - 7200 WHERE job_id = 1")
    )
    for filters, jobs in {
        ("--since", "1h"): [2],
        ("--until", "1h"): [1, 1],
        ("--site", "shop", "--status", "done"): [2],
        ("--contains", "example/RYE"): [1, 1],
        ("--code", night.job(1).code): [2, 1, 1],
        ("--code", "00000000"): [],
        ("--reason", "review"): [],
    }.items():
        assert [each["job"] for each in cli("published", *filters, "--json").json] == jobs, filters


def test_the_table_totals_every_match_and_fetches_only_the_newest(night, cli, monkeypatch):
    published = night.workspace.published
    # Job 1 has two actions, so each one's share of this is rounded.
    night.workspace.resources.write(lambda sql: sql.run("UPDATE jobs SET cost = 1001 WHERE id = 1"))
    mailed = night.detail(1).steps[-1].finished_at
    for wanted in (
        *(JobFilter(), JobFilter(site="blog"), JobFilter(site="none"), JobFilter(since=mailed)),
        *(JobFilter(code=night.job(1).code), JobFilter(contains="example/")),
    ):
        every, (newest, total) = published.matching(wanted), published.newest(wanted, 2)
        assert newest.found == every.found[:2], wanted
        assert total == (len(every.found), len(every.job_ids), every.cost), wanted
    monkeypatch.setattr("csconsole.cli.commands.publishing.TABLE_ROWS", 1)
    monkeypatch.delattr(publications, "matching")
    ended = cli("published")
    assert "Total: 3 actions of 2 jobs" in ended.out
    assert ("/rye" in ended.out, "the newest 1." in ended.err) == (False, True)


def test_a_redo_first_says_what_it_asks_costs_updates_and_leaves(night, cli):
    cost = dollars(sum(job.cost for job in night.jobs()))
    said = cli("retry", "--from", "write", "--since", "1h", code=2).prose
    assert f'asked again: "write" of 2 jobs. That may cost about {cost}' in said
    assert 'updated in place: "publish" of 2 jobs' in said
    assert 'Job 1 has done "mail" already' in said
    assert {job.status for job in night.jobs()} == {"done"}
    cli("retry", "--from", "write", "--since", "1h", "--yes")
    night.drain()
    assert [each["state"] for each in cli("published", "--json").json] == [
        *("updated", "live", "updated")
    ]
    assert "done (updated)" in cli("show", 1).out
    assert cost in cli("retry", "--from", "write", "--since", "1h", code=2).prose


def test_retract_names_what_it_leaves_and_exits_1(night, cli):
    night.close_workspace()
    cli("pause")
    assert "Add --yes" in cli("retract", "--site", "shop", code=2).err
    cli("retract", code=2), cli("retract", 3, code=1), cli("retract", 2, 9, code=2)
    cli("--read-only", "retract", 2, code=1)
    assert (night.folder / "oat.txt").exists()
    assert "Retracted 1 action." in cli("retract", "--site", "shop", "--yes").err
    assert "had been retracted before" in cli("retract", 2).err
    said = cli("retract", "--since", "1h", "--yes", code=1).prose
    assert "2 with nothing out" in said
    assert "It has no undo." in said
    assert list(night.folder.glob("???.txt")) == []
    assert [each["state"] for each in cli("published", "--json").json] == [
        *("retracted", "live", "retracted")
    ]


def test_a_pruned_job_is_listed_and_left(night, cli):
    night.close_workspace()
    night.workspace.resources.write(retention.prune, 1e12)
    assert "so old" in cli("retract", 2, code=1).err
    assert cli("published", "--json").json[0]["result"] == {"url": "https://blog.example/oat"}


def test_one_job_at_work_stops_a_retraction_by_ids(night, cli):
    night.close_workspace()
    night.store.write(lambda sql: sql.run("UPDATE jobs SET owner = 1 WHERE id = 1"))
    assert "still at work" in cli("retract", 1, 2, code=1).err
    assert (night.folder / "oat.txt").exists()


def test_a_redo_leaves_out_a_retracted_job(night, cli):
    night.close_workspace()
    cli("retract", 2)
    said = cli("retry", 1, 2, "--from", "write", code=1).prose
    assert "Job 2 was retracted" in said
    assert {job.status for job in night.jobs()} == {"done"}
    said = cli("retry", "--from", "write", "--pipeline", "post", "--yes").prose
    assert "1 retracted, which would publish nothing" in said
    assert f'"write" of job 1. That may cost about {dollars(night.job(1).cost)}' in said
    assert [job.status for job in night.jobs()] == ["queued", "done", "done"]


def test_a_job_with_an_action_still_out_can_be_redone(night, cli):
    night.close_workspace()
    cli("retract", 1, code=1)  # Its mail stays out, and has no update.
    assert "Retrying job 1." in cli("retry", 1, "--from", "mail").prose
    cli("cancel", 1)
    assert "Retrying job 1." in cli("retry", 1, "--from", "write").prose


def test_a_retracted_job_is_redone_for_an_action_that_it_can_update(night, cli):
    night.close_workspace()
    night.write(PIPELINES.replace('sent")', 'sent", update=lambda key, result: "mended")'))
    night.finish("post", {"name": "rye"}, site="news")
    night.close_workspace()
    cli("retract", 4, code=1)
    said = cli("retry", "--from", "write", "--site", "news", "--yes").prose
    assert 'in place: "mail" of job 4. To be left retracted: "publish"' in said
    assert "Retrying job 4." in said
