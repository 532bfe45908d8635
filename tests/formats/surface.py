"""Prints the public surface, one promise a line. A release adds its lines to surface.txt:

CHECKOUT/.venv/bin/python tests/formats/surface.py | sort -u - tests/formats/surface.txt
"""

import inspect
import re
from importlib import import_module
from pathlib import Path
from typing import get_args

import csconsole
from csconsole.cli.app import root_command
from csconsole.config import Config, Table
from csconsole.studio.publishing.publish_table import PublishTable
from csconsole.studio.site_settings import StudioTable
from csconsole.testing import Rehearsal, Request, rehearsal

# The rest of Workspace is private, and users make no Job, Rehearsal or Request themselves.
WORKSPACE = ("enqueue", "close", "__enter__", "__exit__")
NEVER_CALLED = (csconsole.Job, Rehearsal, Request)


def parameters(name, function):
    """A line with "needs" is the one kind that binds the caller, and not the product."""
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name == "self":
            continue
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name} takes {each.kind.description} arguments"
            continue
        yield f"{name} takes {each.name}"
        if each.kind != each.KEYWORD_ONLY:
            yield f"{name} takes {each.name} at {place}"
        if each.default is each.empty:
            yield f"{name} needs {each.name}"
        else:
            yield f"{name} defaults {each.name} to {each.default!r}"


def members(name, kind):
    if kind is csconsole.Workspace:
        yield f"{name} takes {next(iter(inspect.signature(kind).parameters))} at 0"
        public = WORKSPACE
    else:
        public = [each for each in (*vars(kind), *kind.__annotations__) if each[0] != "_"]
    for member in public:
        if inspect.isfunction(function := getattr(kind, member, None)):
            yield from parameters(f"{name}.{member}", function)
        if hasattr(kind, member) or member in kind.__annotations__:
            yield f"{name}.{member}"


def python_names():
    for module in map(import_module, ("csconsole", "csconsole.checks", "csconsole.testing")):
        for word in module.__all__:
            name, thing = f"{module.__name__}.{word}", getattr(module, word)
            yield name
            if thing is csconsole.Workspace or thing in NEVER_CALLED:
                yield from members(name, thing)
            elif inspect.isfunction(getattr(thing, "__init__", None)) or inspect.isfunction(thing):
                yield from parameters(name, thing)
    for option in rehearsal.Options.__annotations__:
        yield f"csconsole.testing.rehearse takes {option}"


def commands(command, name):
    yield name
    for each in command.params:
        yield from (f"{name} {flag}" for flag in each.opts if flag.startswith("-"))
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def config_keys(table, name):
    for key, field in table.model_fields.items():
        yield f"{name}{key}"
        for kind in (field.annotation, *get_args(field.annotation)):
            if inspect.isclass(kind) and issubclass(kind, Table):
                yield from config_keys(kind, f"{name}{key}.")


def json_fields():
    """From the manual, which another test holds to the real output."""
    page = (Path(csconsole.__file__).parents[1] / "docs/reference/commands.md").read_text(
        encoding="utf-8"
    )
    for of, fields in re.findall(r"^\| `(.+?)` \|(.*)", page.partition("## JSON")[2], re.M):
        yield from (f"json {of}: {field}" for field in re.findall("`(.+?)`", fields))


def surface():
    return {
        *python_names(),
        *commands(root_command(), "command csconsole"),
        *config_keys(Config, "config "),
        *config_keys(StudioTable, "config sites.studio."),
        *config_keys(PublishTable, "config sites.studio.publish."),
        *json_fields(),
    }


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
