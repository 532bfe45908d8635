import os
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from csconsole.config import load_config
from csconsole.llm.prices import price_of
from tests.support.checkout import ROOT
from tests.support.servers.webhook import webhook
from tests.support.waiting import needs
from tests.support.workspaces import KEY


def test_init_writes_the_repositorys_own_starter_and_a_private_env(call, tmp_path):
    folder = tmp_path / "new" / "sandbox"
    call("init", folder)
    for name in ("config.toml", "pipelines.py"):
        assert (folder / name).read_text() == (ROOT / name).read_text()
    assert (folder / ".env").stat().st_mode & 0o777 == 0o600
    assert {".env", "db/"} < set((folder / ".gitignore").read_text().split())
    config = load_config(folder / "config.toml")
    assert not config.schedules
    assert all(price_of(model, {}).output_usd for model in config.models.values())


def test_init_never_overwrites(call, tmp_path):
    os.chdir(tmp_path)
    for name in ("pipelines.py", ".env"):
        Path(name).write_text("# mine")
    assert "Kept your .env" in call("init").err
    Path("config.toml").write_text("# mine")
    for flags in ([], ["--demo"]):
        assert "nothing was written" in call("init", *flags, code=1).err
    call("init", "config.toml", code=2)
    assert {Path(name).read_text() for name in ("pipelines.py", ".env", "config.toml")} == {
        "# mine"
    }


def test_the_starter_digests_a_file_and_saves_it(call, tmp_path, simulator):
    os.chdir(tmp_path)
    call("init")
    os.environ["ANTHROPIC_BASE_URL"] = simulator.url
    assert "ANTHROPIC_API_KEY is not set" in call("check", code=2).err
    Path(".env").write_text(f"ANTHROPIC_API_KEY={KEY}\n")
    assert "set in .env" in call("check").out
    assert not simulator.ledger
    summary = call("run", "digest", "--input", '{"source": "pipelines.py"}').json
    assert [file.read_text() for file in Path("summaries").iterdir()] == [summary]

    asked = []
    simulator.respond = lambda request: asked.append(request.prompt) or summary
    Path("long.txt").write_text("Rye is dense. " * 2000 + "The end.")
    call("run", "digest", "--input", '{"source": "long.txt"}')
    assert "The end." in asked[-1]
    for data, said in ((b"Rye. " * 90_000, "Split it"), (b"%PDF\xff", "not UTF-8")):
        Path("bad.txt").write_bytes(data)
        assert said in call("run", "digest", "--input", '{"source": "bad.txt"}', code=1).err


def test_what_the_starter_has_commented_out_is_valid(call, tmp_path, simulator):
    os.chdir(tmp_path)
    call("init")
    lines = Path("config.toml").read_text().splitlines()
    settings = [
        line.removeprefix("# ") if "# [" in line or " = " in line else line for line in lines
    ]
    Path("config.toml").write_text("\n".join(settings))
    os.environ["ALERT_URL"] = "json://127.0.0.1:9/alerts"
    assert [each["name"] for each in call("schedules", "--json").json] == ["nightly", "blog"]
    call("schedules", "--run", "blog")
    assert call("search", "targets", "blog").out.startswith("feeding a sourdough starter")


def test_check_passes_a_good_workspace_and_spends_nothing(cli, sandbox, simulator):
    sandbox.configure(
        alerts={"urls": ["json://127.0.0.1:9/alerts"]},
        schedules={"nightly": {"cron": "0 3 * * *", "pipeline": "echo"}},
    )
    ended = cli("check", "--json")
    assert ({each["level"] for each in ended.json}, ended.err) == ({"ok"}, "Ready.\n")
    assert "nightly next runs echo" in ended.out
    assert not simulator.ledger


@pytest.mark.parametrize(
    ("tables", "code", "said"),
    [
        ({"prices": {"small": {"input": -1}}}, 2, "prices.small.input"),
        ({"models": {"writer": "unheard-of"}}, 2, "No price is known"),
        ({"budget": {"job_usd": 0.00001}}, 2, "budget.job_usd is too small for any call"),
        ({"sites": {"a": {"day_usd": 0}}}, 2, "sites.a.day_usd is too small for any call"),
        ({"budget": {"job_tokens": 5000}}, 0, "WARN prices budget.job_tokens is too small"),
        ({"schedules": {"s": {"cron": "@daily", "pipeline": "ecko"}}}, 2, 'mean "echo"'),
        ({"alerts": {"urls": ["https://secret.example/hook"]}}, 2, "alerts.urls number 1"),
        ({"sites": {"a": {"studio": {"urll": "x"}}}}, 2, "sites.a.studio.urll"),
    ],
)
def test_check_names_a_fault_in_the_config(cli, sandbox, tables, code, said):
    sandbox.configure(**tables)
    assert said in cli("check", code=code).prose


def test_check_asks_the_provider_about_the_key_and_each_model(cli, simulator):
    simulator.retires_at["small"] = datetime.now(UTC) + timedelta(days=40)
    assert "retires" not in cli("check").err
    simulator.retires_at["small"] = datetime.now(UTC) + timedelta(days=20)
    assert "retires on" in " ".join(cli("check").err.split())
    simulator.gone_models.add("small")
    assert "not among the provider's models" in cli("check", code=1).prose
    simulator.has_models_api = False
    assert "no Models API" in cli("check").prose
    simulator.has_models_api, simulator.api_key = True, "another"
    assert "FAIL models" in cli("check", code=1).prose


def test_check_lists_every_problem_at_once(cli, sandbox):
    (sandbox.folder / ".env").write_text("ANTHROPIC_API_KEY=another-key\n")
    (sandbox.folder / ".env").chmod(0o644)
    (sandbox.folder / "golden").mkdir()
    (sandbox.folder / "golden/writer.toml").write_text('[[case]]\nname = "tea"\npromt = "Say tea."')
    (sandbox.folder / "golden/riter.toml").touch()
    (sandbox.folder / "pipelines.py").write_text("def broken(")
    said = cli("check", code=2).prose
    for part in ("chmod 600", "key in .env is not used", "promt", "riter.toml is named after no"):
        assert part in said
    assert said.count("Cannot import pipelines.py") == 1


def test_check_reports_a_studio_source_that_is_missing(cli, sandbox):
    studio = {"url": "https://blog.example", "topics": ["tea"], "sources": ["notes/*.md"]}
    studio |= {"min_sources": 1, "publish": {"to": "folder", "folder": "articles"}}
    sandbox.configure(sites={"blog": {"studio": studio}})
    assert "FAIL sites blog" in cli("check", code=1).prose
    (sandbox.folder / "notes").mkdir()
    (sandbox.folder / "notes/tea.md").write_text("# Tea\n\n" + "Tea is brewed from leaves. " * 40)
    assert "ok sites blog" in cli("check").prose


def test_send_test_delivers_an_alert_or_says_why_not(cli, sandbox):
    cli("check", "--send-test", code=2)
    with webhook() as receiver:
        sandbox.configure(alerts={"urls": [receiver.url]})
        cli("check")
        assert not receiver.alerts
        assert "took a test alert" in cli("check", "--send-test").prose
        assert len(receiver.alerts) == 1
        receiver.status = 403
        assert "HTTP 403" in cli("check", "--send-test", code=1).prose


@needs("systemd-analyze")
@pytest.mark.parametrize("name", ["plain", "my sandbox, 100%n $HOME ž"])
def test_the_unit_passes_systemds_own_check(call, tmp_path, name):
    folder = tmp_path / name
    folder.mkdir()
    (folder / "config.toml").write_text('[engine]\ndatabase = "../x y/db"')
    unit = tmp_path / "csconsole.service"
    unit.write_text(call("-c", folder, "systemd", "--user", "daemon").out)
    verified = subprocess.run(
        ["systemd-analyze", "verify", unit],
        capture_output=True,
        text=True,
        env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"},
    )
    assert verified.returncode == 0
    assert f"{unit}:" not in verified.stderr  # how it starts a complaint about a line
    as_read = {line.strip() for line in verified.stdout.splitlines()}
    assert as_read > {
        *("Type: notify", "Restart: always", "User: daemon", "TimeoutStopSec: 40s"),
        *(f"WorkingDirectory: {folder}", f"ReadWritePaths: {folder} -{tmp_path}/x y"),
        *("WatchdogSec: 2min", "OOMPolicy: continue"),
    }
    assert "After: network-online.target" in verified.stdout


def test_the_unit_never_runs_as_root_nor_takes_a_line_from_a_name(cli, call, tmp_path):
    ended = cli("systemd")
    assert "User=root" not in ended.out
    assert "Put ANTHROPIC_API_KEY in .env" in ended.err
    for user in ("root", "0", "a\nUser=root", ""):
        cli("systemd", "--user", user, code=2)
    (folder := tmp_path / "a\nUser=root").mkdir()
    (folder / "config.toml").touch()
    assert "Rename it" in call("-c", folder, "systemd", code=2).err


def test_check_names_the_line_of_an_import_that_crashes_the_process(sandbox):
    sandbox.write("import ctypes\nctypes.string_at(0)")
    line = len((sandbox.folder / "pipelines.py").read_text().splitlines())
    assert f'pipelines.py", line {line}' in sandbox.cli("check").stderr
