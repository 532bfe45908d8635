"""What only a real process shows: its imports, its pipes, its shell and its installation."""

import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from csconsole.cli import first_run, is_daemon
from tests.support.checkout import ROOT
from tests.support.waiting import needs

HELD_BY_THE_PLOT = {"review", "rejected", "pause"}


def run(*command, **options):
    ended = subprocess.run(
        [*map(str, command)], capture_output=True, text=True, timeout=240, **options
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended


def test_no_command_imports_textual_or_anthropic(cli, sandbox):
    calls = [
        *("enqueue echo", "enqueue shaky", "--daemon --drain", "run echo", "status", "jobs"),
        *("show 1", "retry 2", "quarantine 2", "release 2", "cancel 2", "pause", "resume"),
        *("report", "signals", "schedules", "sites", "log", "systemd", "backup copy", "init new"),
    ]
    script = f"""if True:
        import sys
        from csconsole.cli.app import execute
        for call in {calls!r}:
            assert execute(call.split()) == (call == "status"), call
            assert not {{"anthropic", "textual"}} & sys.modules.keys(), call
    """
    run(sys.executable, "-c", script, cwd=sandbox.folder)
    assert [job.status for job in sandbox.jobs()] == ["done", "cancelled", "done"]


def test_a_daemons_supervisor_loads_neither_the_parser_nor_the_engine(cli, sandbox):
    job_id = sandbox.enqueue("echo")
    script = """if True:
        import atexit, os, sys
        from csconsole.cli import main
        supervisor = os.getpid()
        atexit.register(lambda: os.getpid() == supervisor and print(*sys.modules))
        main()
    """
    arguments = ("-c", sandbox.config_path, "--daemon", "--drain")
    loaded = run(sys.executable, "-c", script, *arguments).stdout.splitlines()[-1].split()
    assert sandbox.job(job_id).status == "done"
    assert "csconsole.engine.supervision.supervisor" in loaded
    assert not {"typer", "pydantic", "csconsole.config"}.intersection(loaded)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--daemon", True),
        ("--config desk --queue gpu --daemon --queue=cpu", True),
        ("-c --daemon", False),
        ("--daemon --demo", False),
        ("reject 42 --note --daemon", False),
    ],
)
def test_a_daemon_is_told_from_other_commands_without_the_parser(line, expected):
    assert is_daemon(line.split()) == expected


@pytest.mark.parametrize(("option", "code"), [("--help", 0), ("--drian", 2), ("--read-only", 2)])
def test_a_daemon_that_ends_at_its_options_is_no_engine_that_died(cli, sandbox, option, code):
    ended = sandbox.cli("--daemon", option)
    assert ended.returncode == code
    assert "The engine" not in ended.stderr
    assert (ended.stdout + ended.stderr).count("Usage:" if code == 0 else option) == 1


def test_the_console_opens_without_importing_the_engine_or_the_judge(tmp_path):
    script = (
        "import sys, csconsole.console, csconsole.workspace.engines.hosting; print(*sys.modules)"
    )
    imported = run(sys.executable, "-c", script, cwd=tmp_path).stdout.split()
    assert "csconsole.console.app" in imported
    assert not {"csconsole.engine.runtime", "csconsole.judge.checks"}.intersection(imported)


def test_output_is_utf8_in_any_locale_and_a_closed_pipe_is_no_crash(cli, sandbox):
    sandbox.workspace.actions.enqueue("echo", [({"text": "čaj" * 100}, None)] * 500)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(sandbox.command("jobs", "--csv"), env=ascii_only, **pipes) as process:
        assert "čajčaj".encode() in process.stdout.read(1000)
        process.stdout.close()
        assert process.stderr.read() == b""


@needs("bash")
def test_bash_completes_commands_and_flags():
    script = """
        eval "$(csconsole --show-completion)"
        complete=$(complete -p csconsole | sed 's/.*-F //; s/ .*//')
        COMP_WORDS=(csconsole res); COMP_CWORD=1; $complete csconsole; echo "${COMPREPLY[@]}"
        COMP_WORDS=(csconsole jobs --st); COMP_CWORD=2; $complete csconsole; echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ended = run("bash", "--norc", "-c", script, env=os.environ | {"PATH": path})
    assert ended.stdout == "resume resolve\n--status\n"


def test_the_console_refuses_a_pipe(cli):
    assert "needs a terminal" in cli(code=2).err


def test_make_run_opens_the_config_only_with_a_key_and_a_terminal(
    cli, sandbox, monkeypatch, capsys
):
    os.chdir(sandbox.folder)
    monkeypatch.setattr(first_run, "has_terminal", lambda: False)
    assert first_run.arguments_for_a_first_run() == ["--demo"]
    monkeypatch.setattr(first_run, "has_terminal", lambda: True)
    assert first_run.arguments_for_a_first_run() == []
    del os.environ["ANTHROPIC_API_KEY"]
    assert first_run.arguments_for_a_first_run() == ["--demo"]
    assert "ANTHROPIC_API_KEY is not set" in capsys.readouterr().err


def install(source, folder):
    """Into a new venv that borrows this one's libraries, but not its csconsole. No download."""
    venv.create(folder)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(str(Path(pytest.__file__).parents[1]))
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    pip = (folder / "bin/python", "-m", "pip", "--disable-pip-version-check", "--no-cache-dir")
    run(*pip, "install", "--no-compile", *offline, source)
    return packages


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "RECORD")
    return {file.relative_to(folder): file.read_bytes() for file in files}


@needs("git")
def test_installed_from_a_wheel_or_a_git_url_it_finishes_the_demo(tmp_path, call):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / "csconsole", clone / "csconsole", ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    git = ("git", "-C", clone, "-c", "user.name=Test", "-c", "user.email=test@example.com")
    for arguments in ("init", "add .", "commit --no-gpg-sign --no-verify -m Start"):
        run(*git, *arguments.split())
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=clone)
    (wheel,) = clone.glob("dist/*.whl")
    shutil.unpack_archive(wheel, tmp_path / "wheel", "zip")

    # From a git URL pip builds a wheel and installs that. It is ours, so one drain stands for both.
    installed = install(f"git+{clone.as_uri()}", tmp_path / "git")
    assert files_in(tmp_path / "wheel").items() - files_in(installed).items() == set()
    assert files_in(installed / "csconsole") == files_in(clone / "csconsole")

    program, sandbox = tmp_path / "git/bin/csconsole", tmp_path / "sandbox"
    run(program, "init", sandbox, "--demo", cwd=tmp_path)
    summary = run(program, "--daemon", "--drain", cwd=sandbox).stdout
    jobs = call("-c", sandbox, "jobs", "--json").json
    assert re.match(r"Drained: .*\d+ done", summary)
    assert {job["reason"] for job in jobs if job["status"] != "done"} <= HELD_BY_THE_PLOT
    assert list(sandbox.glob("articles/basta/*.md"))


def test_a_thread_that_never_ends_keeps_neither_the_command_nor_its_exit_handlers(sandbox):
    sandbox.write("""
        import atexit, threading, time
        from concurrent.futures import ThreadPoolExecutor

        @atexit.register
        def tidy():
            time.sleep(0.3)
            print("tidied", end="")

        @pipeline
        def leaves(job):
            threading.Thread(target=threading.Event().wait, daemon=False).start()
            ThreadPoolExecutor().submit(threading.Event().wait)
            raise ValueError("no good")
    """)
    command = [sys.executable, "-m", "csconsole", "run", "leaves"]
    ended = subprocess.run(command, cwd=sandbox.folder, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stdout) == (1, "tidied")
    assert "no good" in ended.stderr
    assert "SystemExit" not in ended.stderr
