import re
from datetime import UTC, datetime

import pytest
from rich.cells import cell_len

from csconsole.store.sql import Sql
from tests.support.workspaces import KEY

NIGHTLY = {"cron": "0 3 * * *", "pipeline": "echo", "site": "blog"}


def test_show_tells_the_story_of_a_rejection_and_its_cure(cli, sandbox, simulator):
    simulator.script("Have some coffee.", "Have some tea.")
    sandbox.finish("write")
    text = cli("show", 1).prose
    for part in ("draft, attempt 1 (small): rejected", "Output Have some coffee.", "Feedback"):
        assert part in text
    for part in ("attempt 2 (small): passed", "+ Is polite", "judge small", "log: Writing."):
        assert part in text

    job = cli("show", 1, "--json").json
    assert job.items() >= cli("jobs", "--json").json[0].items()
    assert [(step["step"], step["attempts"]) for step in job["steps"]] == [("draft", 2)]
    first, second = job["verdicts"]
    assert (first["outcome"], second["outcome"]) == ("rejected", "passed")
    assert first["reasons"][0] in first["feedback"]
    assert first["request"]["prompt"] == "Say tea."
    assert [call["role"] for call in job["calls"]] == ["writer", "writer", "judge"]
    assert sum(call["cost_usd"] for call in job["calls"]) == pytest.approx(job["cost_usd"])
    assert job["history"][-1]["event"] == "done"


def test_show_says_what_a_job_waits_for_and_until_when(cli, sandbox):
    sandbox.enqueue("busy")
    assert "For the engine, which is stopped" in cli("show", 1).prose
    sandbox.start()
    until = datetime.fromtimestamp(sandbox.wait_until(1, "queued", "backoff").wake_at, UTC)
    text = cli("show", 1).prose
    assert "Come back later." in text
    assert f"For its next attempt, until {until:%b %d %H:%M:%S}" in text
    assert cli("show", 1, "--json").json["waits_until"].startswith(f"{until:%Y-%m-%dT%H:%M:%S}")


def test_show_has_the_traceback_the_review_and_the_next_command(cli, sandbox):
    sandbox.finish("shaky"), sandbox.finish("reviewed")
    failed, held = cli("show", 1).out, cli("show", 2).out
    assert re.search(r"Traceback.*pipelines.py.*ZeroDivisionError.*csconsole retry 1", failed, re.S)
    assert re.search(r"A first draft.*The sources.*csconsole release 2 --edit", held, re.S)


def test_show_folds_a_maps_children_and_keeps_the_step_that_failed(cli, sandbox):
    sandbox.write("""
        @pipeline
        def many(job):
            job.map("each", lambda child, n: child.step("invert", lambda: 1 / n), range(30, -1, -1))
    """)
    sandbox.finish("many")
    text = cli("show", 1).out
    assert re.search(r"each\[0\]/invert +step +failed", text)
    assert re.search(r"each/invert \(30\) +step +done +30", text)
    assert "each[1]/invert" not in text
    assert "--json has all" in text


def test_schedules_gives_the_next_and_last_run_and_runs_one_now(cli, sandbox):
    assert "no schedules" in cli("schedules").err
    sandbox.configure(schedules={"nightly": NIGHTLY}, engine={"timezone": "Asia/Tokyo"})
    (listed,) = cli("schedules", "--json").json
    assert (listed["next_at"][11:16], listed["last_job"]) == ("18:00", None)
    assert re.search(r"nightly +0 3 \* \* \* +blog .*03:00, in \w+ +never", cli("schedules").out)
    assert cli("schedules", "--run", "nightly").out == "1\n"
    assert "has not ended" in cli("schedules", "--run", "nightly", code=1).err
    assert 'Did you mean "nightly"' in cli("schedules", "--run", "nighty", code=2).err
    sandbox.drain()
    (listed,) = cli("schedules", "--json").json
    assert (listed["last_job"], listed["last_status"]) == (1, "done")


def test_sites_and_log(cli, sandbox, simulator):
    sandbox.configure(sites={"blog": {"day_usd": 3}})
    simulator.script("Have some tea.")
    cost = sandbox.finish("write", site="blog").job.cost / 10**9
    sandbox.finish("shaky", site="shop")
    cli("pause", "--site", "shop")
    blog, shop = cli("sites", "--json").json
    assert (blog["spent_today_usd"], blog["day_usd"], blog["counts"]["done"]) == (cost, 3, 1)
    assert (blog["paused"], shop["paused"], shop["counts"]["failed"]) == (None, "operator", 1)

    def events(*flags):
        return [line["event"] for line in cli("log", "--json", *flags).json]

    assert events("--operator") == events("--limit", 1) == ["paused"]
    assert events("--site", "shop") == ["failed", "paused"]
    assert events("zerodivision") == ["failed"]
    assert "job 2 shop: " in cli("log").out


def test_output_fits_80_columns_and_holds_no_escape_or_secret(cli, sandbox):
    odd = f"\x1b[2J[/bold]\x9b {KEY} " + "宽 " * 40
    sandbox.configure(
        schedules={"wide " * 20: NIGHTLY | {"cron": "1,2,3,4,5,6,7,8,9,10 1-5 * * *"}}
    )
    sandbox.finish("echo", {"text": odd}, site=odd, key=odd)
    sandbox.finish("shaky", site="long " * 30)
    for command in ("jobs", "sites", "schedules", "show 1", "log", "report", "models"):
        assert KEY not in (text := cli(*command.split()).out)
        assert not re.search("[\x1b\x9b]", text)
        assert max(cell_len(line) for line in text.splitlines() if "csconsole " not in line) <= 80
    for command in ("jobs --json", "jobs --csv", "show 1 --json", "log --json", "sites --json"):
        assert not re.search(f"[\x1b\x9b]|{KEY}", cli(*command.split()).out)


def test_a_review_is_named_by_its_text_and_its_wait_is_no_part_of_its_time(cli, sandbox):
    assert sandbox.finish("reviewed").job.detail == '"A first draft." waits for review.'
    for earlier in ("steps SET started_at = started_at - 600", "events SET at = at - 600"):
        sandbox.workspace.resources.write(Sql.run, f"UPDATE {earlier}")
    cli("release", 1)
    assert re.search(r"read +review +done +1 +\d\.\ds", cli("show", 1).out)
