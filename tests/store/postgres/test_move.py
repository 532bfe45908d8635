"""`move`, both ways, and killed at each of its steps."""

import signal
import subprocess
import sys
from contextlib import closing

import pytest

from csconsole import Workspace
from csconsole.config import editing
from csconsole.errors import BadInput, Refused
from csconsole.store import notes
from csconsole.store.database import Store
from csconsole.store.moving import copying
from csconsole.store.sql import Sql
from csconsole.workspace.setup import moving
from tests.support.checkout import ROOT
from tests.support.servers.postgres import PASSWORD

pytestmark = pytest.mark.sqlite_only  # Each test chooses its databases.

CODE = """
    @pipeline
    def p(job, text: str = ""):
        job.step("first", note, job.id)
        job.remember("keep", {text: text})
        job.claim("seen", [text])
        job.ask("write", role="writer", prompt="Write.")
        job.review("read", text)
        return job.once("post", lambda key: text)

    @pipeline
    def waits(job):
        job.step("wait", gate, "door")
"""
TEXT = "a\0b\1 \\ é 😀\n\t\\N"
STEPS = ["moving", "arriving", "copy", "verify", "moved", "arrived", "config"]
KILLED_MOVE = """
import os, signal, sys
from csconsole import Workspace
from csconsole.config import editing
from csconsole.store.moving import copying
from csconsole.store.moving import move_marks
from csconsole.workspace.setup import moving

def die_after(module, name, step_of):
    real = getattr(module, name)
    def dying(*args):
        result = real(*args)
        if step_of(*args) == sys.argv[3]:
            os.kill(os.getpid(), signal.SIGKILL)
        return result
    setattr(module, name, dying)

die_after(move_marks, "put", lambda sql, mark: mark.state)  # before its commit
die_after(copying, "_clear", lambda sql, table: table == "steps" and "copy")
die_after(copying, "summary", lambda sql: "verify")
die_after(editing, "_inherit", lambda *args: "config")
moving.move(Workspace(sys.argv[1]).resources, sys.argv[2])
"""


@pytest.fixture
def typed(url, sandbox):
    (sandbox.folder / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    return url.replace(PASSWORD, "${DB_PASSWORD}")


@pytest.fixture
def desk(sandbox, typed):
    """Stopped, with a job that is done, one held for review, one queued, and a paused site."""
    sandbox.write(CODE)
    done = sandbox.finish("p", {"text": TEXT}, key=TEXT[2]).job.id
    sandbox.finish("p", {"text": "held"})
    assert sandbox.cli("release", done).returncode == 0
    sandbox.wait_until(done, "done")
    sandbox.workspace.actions.pause("shop")
    sandbox.enqueue("p", site="shop")
    sandbox.close_workspace()
    return sandbox


def move(desk, typed=None):
    with Workspace(desk.config_path) as workspace:
        resources = workspace.resources
        return moving.move(resources, typed) if typed else moving.abort(resources)


def killed_move(desk, typed, step):
    command = [sys.executable, "-c", KILLED_MOVE, desk.config_path, typed, step]
    assert subprocess.run(command, cwd=ROOT, check=False).returncode == -signal.SIGKILL


def as_seen(desk):
    status = desk.status()
    seen = [desk.detail(job.id) for job in desk.jobs()], status.spent_today, status.pauses
    desk.close_workspace()
    return seen


def takes_writes(store):
    try:
        store.write(notes.get, "any")
    except Refused:
        return False
    return True


def test_everything_goes_there_and_back_and_the_work_goes_on(desk, typed):
    before, text = as_seen(desk), desk.config_path.read_text()
    with Workspace(desk.config_path) as left_open:
        left_open.health.status()
        done = desk.cli("move", typed)
        assert (done.returncode, "Moved 3 jobs" in done.stderr) == (0, True), done.stderr
        with pytest.raises(Refused, match="has moved to postgresql://"):
            left_open.enqueue("p", {})
        assert not left_open.health.status().healthy
    line = f'database = "{typed}"\n'
    assert desk.config_path.read_text() == text.replace("[engine]\n", f"[engine]\n{line}")
    assert as_seen(desk) == before
    assert "already names" in move(desk, typed)

    assert desk.enqueue("p", {"text": TEXT}, key=TEXT[2]) == 1
    assert desk.cli("release", 2).returncode == 0
    assert desk.finish("p", {"text": "new"}).job.id == 4
    assert (desk.job(2).result, desk.status().counts["done"]) == ("held", 2)
    desk.close_workspace()
    before = as_seen(desk)
    with pytest.raises(Refused, match="is not empty"):
        move(desk, "db/csconsole.sqlite3")
    move(desk, "db/back.sqlite3")
    assert as_seen(desk) == before
    desk.workspace.actions.resume("shop")
    desk.drain()
    assert (desk.job(3).reason, sorted(desk.notes)) == ("review", ["1", "2", "3", "4"])
    assert PASSWORD.encode() not in (desk.folder / "db/back.sqlite3").read_bytes()


@pytest.mark.parametrize("back", [False, True])
def test_killed_at_each_step_it_loses_nothing_and_never_opens_both(desk, typed, url, back):
    file = desk.database_path
    if back:
        move(desk, typed)
        typed, file = "db/back.sqlite3", desk.folder / "db/back.sqlite3"
    before = as_seen(desk)
    with closing(Store(file)) as sqlite, closing(Store(file, url=url)) as postgres:
        source, target = (postgres, sqlite) if back else (sqlite, postgres)
        for step in STEPS:
            killed_move(desk, typed, step)
            assert takes_writes(source) == (step == "moving"), step
            if not target.read(copying.is_empty):
                assert takes_writes(target) == (step == "config"), step
        with pytest.raises(Refused, match="too late"):
            move(desk)
        move(desk, typed)
        assert (takes_writes(source), takes_writes(target)) == (False, True)
    assert as_seen(desk) == before


@pytest.mark.parametrize("step", ["arriving", "verify", "arrived"])
def test_abort_reopens_the_source_and_empties_the_target(desk, typed, store, step):
    before = as_seen(desk)
    killed_move(desk, typed, step)
    with pytest.raises(Refused, match="move --abort" if step != "arrived" else "has moved"):
        desk.enqueue("p")
    with pytest.raises(Refused, match="csconsole move 'postgresql"):
        move(desk, "elsewhere.sqlite3")
    move(desk)
    assert (as_seen(desk), store.read(copying.is_empty)) == (before, True)
    assert desk.enqueue("p") == 4
    assert "Moved 4 jobs" in move(desk, typed)


def test_a_copy_that_differs_is_never_opened(desk, typed, store, monkeypatch):
    def bad_copy(target, source, copy=copying.copy):
        copy(target, source)
        target.run("UPDATE calls SET cost = cost + 1 WHERE id = 1")

    text = desk.config_path.read_text()
    monkeypatch.setattr(copying, "copy", bad_copy)
    with pytest.raises(Refused, match="differs from the original in: calls"):
        move(desk, typed)
    assert (desk.config_path.read_text(), takes_writes(store)) == (text, False)


def test_what_it_refuses_leaves_the_source_open(sandbox, typed, url, store):
    sandbox.write(CODE)
    with pytest.raises(Refused, match="nothing to move"):
        move(sandbox, typed)
    sandbox.start()
    assert "Stop it first" in sandbox.cli("move", typed).stderr
    sandbox.close_workspace()
    run = sandbox.spawn("run", "waits")
    sandbox.wait_at("door")
    with pytest.raises(Refused, match=f"pid {run.pid}"):
        move(sandbox, typed)
    sandbox.open("door")
    run.wait()
    store.write(Sql.run, "INSERT INTO excused VALUES (1)")
    for wrong, said in [
        (None, "No move"),
        (typed, "is not empty"),
        (url, "may not hold a password"),
        (typed.replace("DB_", "NO_"), "is not set"),
        (typed.replace("/test_", "/other_"), "does not exist"),
        (typed.replace("postgresql", "mysql"), "neither"),
        (typed.replace("://", ":/"), "neither"),
        (url.removeprefix("postgresql://"), "neither"),
        (f"host=127.0.0.1 dbname=desk password={PASSWORD}", "neither"),
        ("pipelines.py", "corrupt"),
    ]:
        with pytest.raises((BadInput, Refused), match=said) as failure:
            move(sandbox, wrong)
        assert PASSWORD not in str(failure.value)
    assert sandbox.enqueue("waits")


def test_a_backup_of_postgres_is_a_file_that_moves_back_in_paused(desk, typed, postgres_server):
    move(desk, typed)
    jobs, spent, _ = as_seen(desk)
    assert desk.cli("backup", desk.folder / "copy.sqlite3").returncode == 0
    desk.configure(engine={"database": "copy.sqlite3"})
    new = postgres_server.new_database(with_tables=False)
    move(desk, new.replace(PASSWORD, "${DB_PASSWORD}"))
    restored, restored_spent, pauses = as_seen(desk)
    assert (restored, restored_spent, pauses[0].cause) == (jobs, spent, "restored")


def test_check_names_the_server_and_takes_any_password(sandbox, postgres_server, url):
    odd, name = "p@ss/w:rd%41#?", url.rpartition("/")[2]
    postgres_server.run(f"CREATE ROLE {name} LOGIN PASSWORD '{odd}' IN ROLE csconsole")
    (sandbox.folder / ".env").write_text(f"DB_PASSWORD='{odd}'\n")
    database = url.replace(f"csconsole:{PASSWORD}", f"{name}:${{DB_PASSWORD}}")
    sandbox.write(engine={"database": database})
    done = sandbox.cli("check")
    said = " ".join((done.stdout + done.stderr).split())
    assert f"{name} can be written" in said
    assert "fsync = off" in said
    assert "rd%" not in said


@pytest.mark.parametrize(
    ("text", "edited"),
    [
        ("[engine]\ndatabase = 'a' # 'a'\n", "[engine]\ndatabase = \"new\" # 'a'\n"),
        ("# [engine]\r\n[engine]\r\n", '# [engine]\r\n[engine]\r\ndatabase = "new"\r\n'),
        ("\ufeff[retry]", '\ufeff[retry]\n[engine]\ndatabase = "new"\n'),
    ],
)
def test_only_the_configs_one_line_changes(tmp_path, text, edited):
    (file := tmp_path / "config.toml").write_bytes(text.encode())
    assert editing.with_database(file, "new") == edited
