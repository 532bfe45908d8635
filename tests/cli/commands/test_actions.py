import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.waiting import wait_for


def editor(code):
    """An $EDITOR that runs this Python on `file`."""
    script = f"import sys, pathlib; file = pathlib.Path(sys.argv[1]); {code}"
    os.environ.pop("VISUAL", None)
    os.environ["EDITOR"] = shlex.join([sys.executable, "-Sc", script])


def test_status_is_healthy_only_with_a_live_engine(cli, sandbox):
    sandbox.enqueue("echo")
    stopped = cli("status", "--json", code=1).json
    assert (stopped["healthy"], stopped["counts"]["queued"]) == (False, 1)
    assert "csconsole --daemon" in cli("status", code=1).out
    sandbox.drain()
    assert cli("status").out.startswith("All is well.")
    cli("pause", "--site", "blog")
    cli("pause")
    alive = cli("status", "--json").json
    assert (alive["healthy"], alive["counts"]["done"], alive["spent_today_usd"]) == (True, 1, 0)
    assert [pause["site"] for pause in alive["paused"]] == [None, "blog"]


def test_a_trip_is_bad_health_and_status_gives_the_way_out(cli, sandbox, simulator):
    sandbox.configure(kill_switch={"rejections": 1}, retry={"max_attempts": 1})
    simulator.script("Coffee.")
    sandbox.finish("write", site="my blog")
    wait_for(lambda: sandbox.status().pauses)
    said = cli("status", code=1).out
    assert said.startswith("NOT HEALTHY: the kill switch has paused site my blog.")
    assert "csconsole resume --site 'my blog'" in said


def test_status_and_show_say_what_a_worker_is_on(cli, sandbox):
    sandbox.enqueue("gated")
    sandbox.start()
    wait_for(lambda: any(beat.step == "wait" for beat in sandbox.status().heartbeats))
    (worker,) = cli("status", "--json").json["workers"]
    assert (worker["job"], worker["step"]) == (1, "wait")
    assert re.search(r"1 +\d+s +default +gated +wait", cli("status").out)
    assert 'In "wait"' in cli("show", 1).out
    assert "A step in flight finishes" in cli("quarantine", 1).err
    sandbox.open("door")
    sandbox.drain()
    assert (sandbox.job(1).reason, "after" in sandbox.notes) == ("operator", False)
    cli("release", 1)
    sandbox.wait_until(1, "done")


def test_a_bare_resume_names_the_pauses_that_remain(cli, sandbox):
    sandbox.enqueue("echo", site="blog")
    assert "names that site" not in cli("pause", "--site", "blog").err
    assert "paused already" in cli("pause", "--site", "blog").err
    cli("pause")
    assert "csconsole resume --site blog" in cli("resume").err
    sandbox.drain()
    assert sandbox.job(1).status == "queued"
    assert "For `csconsole resume --site blog`" in cli("show", 1).prose
    assert "still paused" not in cli("resume", "--site", "blog").err
    sandbox.wait_until(1, "done")


def test_pausing_a_mistyped_site_names_the_real_ones(cli, sandbox):
    sandbox.enqueue("echo", site="blog")
    assert 'Did you mean "blog"?' in cli("pause", "--site", "blgo", code=2).err
    assert "The known sites: blog." in cli("pause", "--site", "shop").err
    cli("pause", "--site", "blog2")
    assert [pause.site for pause in sandbox.status().pauses] == ["blog2", "shop"]


def test_retry_keeps_stored_steps_and_from_forgets_them(cli, sandbox):
    sandbox.finish("shaky")
    (sandbox.folder / "notes.txt").write_text("first\nmended\n")
    cli("retry", 1, 1)
    sandbox.wait_until(1, "done")
    assert sandbox.notes.count("first") == 1
    assert "What applies: retry --from STEP" in cli("retry", 1, code=1).err
    assert 'Did you mean "first"' in cli("retry", 1, "--from", "frist", code=2).err
    sandbox.drain()
    cli("retry", 1, "--from", "first")
    sandbox.wait_until(1, "done")
    assert sandbox.notes.count("first") == 2


def test_retry_stops_when_the_engine_still_runs_the_old_code(cli, sandbox):
    sandbox.finish("shaky")
    assert "restart" not in cli("retry", 1).err
    sandbox.drain()
    with (sandbox.folder / "pipelines.py").open("a") as file:
        file.write("# mended\n")
    assert re.search("older code.*Nothing was changed.*reload", cli("retry", 1, code=2).prose)
    assert sandbox.job(1).status == "failed"
    assert re.search("older code.*csconsole reload", cli("status").prose)


def test_several_jobs_change_together_or_not_at_all(cli, sandbox):
    sandbox.finish("echo")
    cli("pause")
    sandbox.enqueue("echo"), sandbox.enqueue("echo")
    assert "Cannot cancel job 1" in cli("cancel", 2, 1, code=1).err
    assert "no job 9" in cli("cancel", 2, 9, code=2).err
    assert sandbox.job(2).status == "queued"
    assert cli("cancel", 2, 3).err == "Cancelled 2 jobs.\n"
    assert [job.status for job in sandbox.jobs()] == ["done", "cancelled", "cancelled"]


@pytest.mark.parametrize(
    ("edit", "result"),
    [
        ("file.write_text(file.read_text().replace('first', 'final'))", "A final draft."),
        ("file.write_text(file.read_text() + chr(10))", "A first draft."),
    ],
)
def test_release_edit_returns_the_text_as_the_editor_left_it(cli, sandbox, edit, result):
    sandbox.finish("reviewed")
    editor(edit)
    cli("release", 1, "--edit")
    assert sandbox.wait_until(1, "done").result == result


def test_an_editor_that_fails_or_empties_the_text_releases_nothing(cli, sandbox):
    sandbox.finish("reviewed")
    for code in ("sys.exit(1)", "file.write_text(' ')"):
        editor(code)
        assert "nothing was released" in cli("release", 1, "--edit", code=1).err
    os.environ["EDITOR"] = "no-such-editor"
    assert "$EDITOR" in cli("release", 1, "--edit", code=2).err
    assert sandbox.job(1).reason == "review"


def test_an_edit_is_kept_when_the_job_changed_meanwhile(cli, sandbox):
    sandbox.finish("reviewed")
    cancel = sandbox.command("cancel", 1)
    editor(f"file.write_text('Mine.'); import subprocess; subprocess.run({cancel!r})")
    said = cli("release", 1, "--edit", code=1).err
    assert "has changed since you looked" in said
    kept = Path(re.search(r"kept in (.*)\.$", said)[1])
    assert kept.read_text() == "Mine."
    kept.unlink()


@pytest.mark.parametrize(
    ("flags", "result", "sent"),
    [
        (["--happened", "--result", '{"id": 7}'], {"id": 7}, 1),
        (["--did-not-happen"], "sent again", 2),
    ],
)
def test_only_resolve_settles_an_unknown_outcome(cli, sandbox, flags, result, sent):
    sandbox.finish("mail")
    assert "resolve 1 --did-not-happen" in cli("show", 1).out
    cli("release", 1, code=1)
    cli("resolve", 1, code=2)
    cli("resolve", 1, "--happened", "--did-not-happen", code=2)
    cli("resolve", 1, "--did-not-happen", "--result", "1", code=2)
    cli("resolve", 1, *flags)
    assert (sandbox.wait_until(1, "done").result, sandbox.notes.count("sent")) == (result, sent)


def test_a_backup_taken_while_running_restores_paused(cli, sandbox):
    copy = sandbox.folder / "copy.sqlite3"
    assert "nothing to back up" in cli("backup", copy, code=1).err
    sandbox.finish("echo")
    cli("backup", copy)
    assert copy.stat().st_mode & 0o777 == 0o600
    cli("backup", sandbox.config_path, code=1)
    cli("backup", sandbox.folder / "nowhere" / "copy", code=1)
    sandbox.close_workspace()
    shutil.rmtree(sandbox.database_path.parent)
    sandbox.database_path.parent.mkdir()
    shutil.copy(copy, sandbox.database_path)
    restored = cli("status", "--json", code=1).json
    assert restored["counts"]["done"] == 1
    assert restored["paused"][0]["reason"].startswith("restored")
    sandbox.start()
    said = cli("status", code=1).prose
    assert ("NOT HEALTHY: this is a restored backup" in said, " ago " in said) == (True, False)
    cli("resume")
    cli("status")


@pytest.mark.parametrize(
    "arguments", ["pause", "cancel 1", "enqueue echo", "release 1 --edit", "run echo", "init new"]
)
def test_read_only_changes_nothing(cli, sandbox, arguments):
    os.chdir(sandbox.folder)
    sandbox.enqueue("echo")
    assert "read-only" in cli("--read-only", *arguments.split(), code=1).err
    assert ([job.status for job in sandbox.jobs()], sandbox.status().pauses) == (["queued"], [])


@pytest.mark.parametrize("typo", [b"[buget]", b"[budget", b"\xff"])
def test_a_typo_in_the_config_leaves_a_live_engine_under_control(cli, sandbox, typo):
    (sandbox.folder / ".env").write_text("SHOP_TOKEN=a-long-secret")
    sandbox.configure(sites={"shop": {"settings": {"token": "${SHOP_TOKEN}"}}})
    sandbox.finish("echo")
    copy = sandbox.folder / ".config.toml.last-good"
    assert (copy.read_text(), copy.stat().st_mode & 0o777) == (
        sandbox.config_path.read_text(),
        0o600,
    )
    sandbox.config_path.write_bytes(copy.read_bytes() + typo)
    for arguments in (["pause"], ["--read-only", "jobs"], ["backup", sandbox.folder / "copy"]):
        assert re.match(r".*config\.toml.*\nGoing on with the last good", cli(*arguments).err)
    status = cli("status", "--json", code=1).json
    assert (status["engine"], len(status["alarms"]), len(status["paused"])) == ("running", 1, 1)
    for arguments in ("check", "run echo", "swap writer large --force", "--daemon"):
        cli(*arguments.split(), code=2)
    sandbox.close_workspace()
    cli("status", code=2)


def test_a_typo_in_dotenv_leaves_a_live_engine_under_control(cli, sandbox):
    sandbox.finish("echo")
    (sandbox.folder / ".env").write_text('BROKEN="unclosed')
    assert re.match(r".*\.env, line 1.*\nGoing on with the last good", cli("pause").err)
    assert len(cli("status", "--json", code=1).json["paused"]) == 1
    cli("run", "echo", code=2)


def test_the_last_good_config_follows_edits_but_not_to_another_database(cli, sandbox):
    sandbox.finish("echo")
    sandbox.configure(budget={"day_usd": 7})
    wait_for(lambda: "day_usd" in (sandbox.folder / ".config.toml.last-good").read_text())
    sandbox.configure(engine={"database": "other.sqlite3"})
    wait_for(lambda: sandbox.status().conditions)
    sandbox.configure(buget={})
    assert re.search(r"1 done Today \S+ of \$7", cli("status", code=1).prose)


def test_resolve_takes_several_jobs_and_status_and_the_report_lead_to_it(cli, sandbox):
    for _ in range(2):
        (sandbox.folder / "notes.txt").write_text("")
        assert "csconsole" not in sandbox.finish("mail").job.detail
    assert "csconsole resolve 1 " in cli("status").out
    assert "csconsole resolve 1 " in cli("report").out
    assert "one job at a time" in cli("resolve", 1, 2, "--happened", "--result", 7, code=2).err
    cli("resolve", 1, 2, "--did-not-happen")
    assert [sandbox.wait_until(job, "done").result for job in (1, 2)] == ["sent again"] * 2
