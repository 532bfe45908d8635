"""The reference pages are the public surface. A name in them keeps working in every release."""

import importlib
import json
import os
import re
import shlex
import tomllib
from typing import get_args

import pytest

from csconsole.cli.app import root_command
from csconsole.config import Config, Table, load_config
from csconsole.experiments.golden_sets import read_cases
from csconsole.store.steps import site_memory
from csconsole.studio.publishing.publish_table import BUILT_IN, OWN
from csconsole.studio.site import Site
from csconsole.studio.site_settings import StudioTable
from csconsole.values.states import JOB_REASONS, JobStatus
from tests.support.checkout import ROOT
from tests.support.waiting import wait_for

COMMANDS, CONFIG = (
    (ROOT / "docs/reference" / name).read_text() for name in ("commands.md", "config.md")
)
FLAG = r"(?<![\w-])--?[a-z][a-z-]*"


def every_command(command=None, name=""):
    command = command or root_command()
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from every_command(inner, f"{name} {word}".strip())


def flags_of(command):
    return {name for each in command.params for name in each.opts if name.startswith("-")}


def rows_under(header, page):
    """The cells of every table whose first column has this header."""
    for table in re.findall(rf"^\| {header} \|.*\n.*\n((?:\|.*\n)+)", page, re.M):
        for line in table.splitlines():
            yield [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]


def toml_examples(page):
    return re.findall("```toml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def names_in(cell):
    return re.findall("`([^`]+)`", cell)


@pytest.mark.parametrize(
    ("module", "names"),
    [
        (
            "csconsole",
            "Irreversible Job McpServer PermanentError TransientError WebSearch Workspace "
            "checks pipeline",
        ),
        ("csconsole.testing", "Rehearsal Request crash_test rehearse tool_call"),
        (
            "csconsole.checks",
            "avoids characters complete contains language links_from matches no_leftovers "
            "no_repeats numbers_from quotes_from rubric same_markup sources structure title words",
        ),
    ],
)
def test_the_public_names(module, names):
    public = importlib.import_module(module)
    assert sorted(public.__all__) == names.split()
    assert all(getattr(public, name) for name in public.__all__)


def test_the_page_has_every_command_and_flag_and_no_other():
    filters = " ".join(flag for flag, _ in rows_under("Filter", COMMANDS))
    documented = {
        re.match("`([a-z]+(?:[ -][a-z]+)*)", usage)[1]: set(
            re.findall(FLAG, usage.replace("FILTERS", filters))
        )
        for usage, _ in rows_under("Command", COMMANDS)
    }
    documented[""] = set(re.findall(FLAG, " ".join(row[0] for row in rows_under("Flag", COMMANDS))))
    assert documented == {
        name: flags_of(command)
        for name, command in every_command()
        if not name or not hasattr(command, "commands")
    }


def test_the_page_has_every_status_and_reason():
    statuses, reasons = map(" ".join, zip(*rows_under("Status", COMMANDS), strict=True))
    assert (set(names_in(statuses)), set(names_in(reasons))) == (set(JobStatus), set(JOB_REASONS))


def test_the_page_has_every_json_field(cli, call, sandbox, simulator):
    sandbox.configure(schedules={"nightly": {"cron": "@daily", "pipeline": "echo"}})
    simulator.script("Have some tea.")
    sandbox.finish("write"), sandbox.enqueue("gated")
    (sandbox.folder / "notes.txt").write_text("sent\n")
    sandbox.wait_until(sandbox.enqueue("mail"), "done")
    wait_for(lambda: any(beat.job_id == 2 for beat in sandbox.status().heartbeats))
    cli("pause")
    sandbox.workspace.resources.write(site_memory.remember, "blog", {"last": "7"})
    call("init", demo := sandbox.folder / "demo", "--demo")
    # A remark in brackets may name something that is no field.
    documented = {
        of.strip("`"): names_in(re.sub(r"\(.*?\)", "", fields))
        for of, fields in rows_under("Of", COMMANDS)
    }
    with_json = {name for name, command in every_command() if "--json" in flags_of(command)}
    assert {of.partition(".")[0] for of in documented} == with_json
    for of, fields in documented.items():
        name, _, part = of.partition(".")
        if name.startswith("search"):
            found = call("-c", demo, *name.split(), "bakery", "--json").json
        else:
            found = cli(name, *[1] * (name == "show"), "--json").json
        found = found[part] if part else found
        assert set(found[-1] if isinstance(found, list) else found) == set(fields), of
    sandbox.open("door")


def test_the_manual_has_every_field_of_the_json_log(cli, sandbox):
    section = (
        (ROOT / "docs/reference/watching.md").read_text().partition("each is an object with")[2]
    )
    first = json.loads(sandbox.cli("--daemon", "--drain", "--log-json").stderr.splitlines()[0])
    assert list(first) == names_in(section.partition(";")[0])


def test_every_help_has_an_example_that_parses_and_fits_the_screen(call):
    for name, command in every_command():
        text = call(*name.split(), "--help").out
        assert max(map(len, text.splitlines())) <= 80, name
        examples = re.search(r"Examples?:\n(.*)", text, re.S)[1].splitlines()
        assert examples
        for example in examples:
            assert example.strip().startswith(f"csconsole {name}".strip())
            assert_it_is_a_command(example)
        assert command.help


def assert_it_is_a_command(line):
    words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)[1:]
    command = root_command()
    while hasattr(command, "commands"):
        name = next((word for word in words if word in command.commands), None)
        if name is None:
            break
        command, words = command.commands[name], words[words.index(name) + 1 :]
    with command.make_context("csconsole", list(words)) as context:
        assert not context.args, line


def test_every_command_in_the_manual_parses():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    blocks = "".join(
        block for page in pages for block in re.findall("```sh\n(.*?)```", page.read_text(), re.S)
    )
    lines = re.findall("^csconsole .*", blocks.replace("\\\n", ""), re.M)
    assert len(lines) > 10
    for line in lines:
        if "[COMMAND]" not in line and "-completion" not in line:
            assert_it_is_a_command(line)


def test_the_page_has_every_config_key_with_its_default():
    sections = dict(re.findall(r"^## \[(\w+).*?\n(.*?)(?=^## |\Z)", CONFIG, re.M | re.S))
    assert sections.keys() == Config.model_fields.keys()
    for name, field in Config.model_fields.items():
        inner = [each for each in get_args(field.annotation) if each is not type(None)]
        table = (inner or [field.annotation])[-1]
        keys = table.model_fields if isinstance(table, type) and issubclass(table, Table) else {}
        documented = {key.strip("`"): usual for key, usual, _ in rows_under("Key", sections[name])}
        assert documented.keys() == keys.keys()
        for key, usual in documented.items():
            assert (usual == "required") == keys[key].is_required(), key
            if usual != "required":
                literal = re.fullmatch("`([^`]+)`", usual)
                value = literal and tomllib.loads(f"value = {literal[1]}")["value"]
                assert value == keys[key].get_default(call_default_factory=True), key


def test_the_config_pages_example_is_valid(tmp_path):
    os.environ["ALERT_URL"] = "json://127.0.0.1:9/alerts"
    (tmp_path / "config.toml").write_text(toml_examples("reference/config.md")[0])
    assert load_config(tmp_path / "config.toml").site("blog").day_usd == 5


@pytest.mark.parametrize(
    "page",
    [
        "reference/models.md",
        "reference/budget.md",
        "how-to/queue-jobs.md",
        "how-to/get-alerts.md",
    ],
)
def test_a_pages_config_and_golden_cases_are_valid(tmp_path, page):
    os.environ.update(ALERT_URL="json://127.0.0.1:9/alerts", PING_URL="http://127.0.0.1:9/ping")
    examples = toml_examples(page)
    assert examples
    for example in examples:
        name = "judge" if "verdict =" in example else "writer"
        (file := tmp_path / f"{name}.toml").write_text(example)
        assert read_cases(file, lambda: None) if "[[case]]" in example else load_config(file)


def test_the_studios_page_has_every_key_with_its_default():
    rows = rows_under("key", (ROOT / "docs/studio/README.md").read_text())
    documented = {key: usual for keys, usual, _ in rows for key in names_in(keys)}
    assert documented.keys() == StudioTable.model_fields.keys()
    for key, field in StudioTable.model_fields.items():
        if isinstance(field.default, int):
            assert str(field.default).lower() in re.findall(r"\w+", documented[key]), key


def test_the_publishing_page_has_every_destinations_keys():
    rows = rows_under("`to`", (ROOT / "docs/studio/publishing.md").read_text())
    documented = [tuple(tuple(names_in(cell)) for cell in keys) for _, *keys in rows]
    assert documented == [*BUILT_IN.values(), OWN]


def test_the_studios_examples_are_valid(tmp_path):
    os.environ["WORDPRESS_PASSWORD"] = "an application password"
    bare = '[sites.blog.studio]\nurl = "https://blog.example"\n'
    examples = [
        *toml_examples("studio/README.md"),
        *(bare + t for t in toml_examples("studio/publishing.md")),
    ]
    kinds = []
    for example in examples:
        (tmp_path / "config.toml").write_text(example)
        kinds.append(Site(load_config(tmp_path / "config.toml"), "blog").publish.to)
    assert kinds == ["folder", "folder", "git", "wordpress", "outbox.py:Outbox"]
