"""`init`, `check`, `systemd` and `move`: from an empty folder to a service."""

import faulthandler
import pwd
import shlex
import sys
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from csconsole.cli.arguments import AsJson, is_main
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import say, write, write_json, write_wrapped
from csconsole.demo import write_demo
from csconsole.errors import READ_ONLY, BadInput, Refused
from csconsole.text import count, redact

if TYPE_CHECKING:
    from collections.abc import Iterator

    from csconsole.config import Config
    from csconsole.workspace.setup.checkup import Finding, Said

SERVICE_USER = "csconsole"
MARKS = {"ok": "ok", "warning": "WARN", "failed": "FAIL", "wrong": "FAIL"}


def init(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="By default, this folder.")
    ] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="The simulated workspace, with jobs queued.")
    ] = False,
) -> None:
    """Write a starter workspace. No file is overwritten."""
    from csconsole.workspace.setup.starter import require_no_workspace, write_starter

    if context.find_root().params["read_only"]:
        raise Refused(READ_ONLY)
    folder = folder or Path()
    steps = [] if folder.resolve() == Path.cwd() else [f"cd {shlex.quote(str(folder))}"]
    if demo:
        require_no_workspace(folder)
        write_demo(folder.absolute())
        say(f"Wrote the demo in {folder.resolve()}. It is simulated, and needs no key.")
        steps += ["csconsole   # or, with no screen: csconsole --daemon --drain"]
    else:
        written = write_starter(folder)
        say(f"Wrote {', '.join(sorted(filter(written.get, written)))} in {folder.resolve()}.")
        for name in (name for name, is_new in written.items() if not is_new):
            advice = " It should list .env and db/." if name == ".gitignore" else ""
            say(f"Kept your {name}.{advice}")
        steps += ["$EDITOR .env   # put your key in", "csconsole check"]
        if written["pipelines.py"]:
            steps.append("""csconsole run digest --input '{"source": "pipelines.py"}'""")
    say("\n  ".join(["Next:", *steps]))


def check(
    context: typer.Context,
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Also send a test alert to each URL.")
    ] = False,
    in_json: AsJson = False,
) -> None:
    """Test the config, key, models, sites and alerts.

    It spends nothing. Exit 2 if a file is wrong, and 1 if something outside fails.
    """
    from csconsole.workspace.setup.checkup import check_up

    if is_main(context):  # If an import crashes the process, this names the line.
        faulthandler.enable(all_threads=False)
    workspace, found = open_workspace(context, strict=True), []
    findings = check_up(workspace, _check_sites, send_test)
    while True:
        with redirect_stdout(sys.stderr):  # what a module prints when imported is no finding
            if (finding := next(findings, None)) is None:
                break
        finding = replace(finding, message=redact(finding.message))
        found.append(finding)
        if not in_json:
            _write_finding(finding)
    levels = [finding.level for finding in found]
    problems, warnings = levels.count("failed") + levels.count("wrong"), levels.count("warning")
    if in_json:
        write_json([asdict(finding) for finding in found])
    verdict = f"Not ready: {count(problems, 'problem')}" if problems else "Ready"
    say(verdict + (f", with {count(warnings, 'warning')}." if warnings else "."))
    raise typer.Exit(2 if "wrong" in levels else 1 if problems else 0)


def systemd(
    context: typer.Context,
    user: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whom it runs as. By default, the config's owner."),
    ] = None,
    queue: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="In a cluster, a queue to serve. It may be repeated."),
    ] = None,
) -> None:
    """Print a systemd unit for this workspace."""
    from csconsole.config.reading import API_KEY_VARIABLE, key_in_dotenv
    from csconsole.workspace.setup.systemd import unit_for

    config, python = open_workspace(context, strict=True).config, Path(sys.executable)
    owner = _owner(config.path)
    if user is None:
        user = SERVICE_USER if owner in (None, "root") else owner
    write(*unit_for(config, python, user or "", queue or ()).splitlines())
    if user != owner:
        say(f"The service runs as {user}, who must exist and own the workspace:")
        say(f"  sudo useradd --system --create-home {user}")
        say(f"  sudo chown -R {user}: {shlex.quote(str(config.folder))}")
    for path in dict.fromkeys((config.folder, python, python.resolve())):
        if path.is_relative_to("/root"):
            say(f"The service needs {path}, and /root is closed to it. Move that first.")
    if config.needs_api_key and not key_in_dotenv(config):
        say(f"A service does not get your shell's variables. Put {API_KEY_VARIABLE} in .env.")


def move(
    context: typer.Context,
    url: Annotated[
        str | None,
        typer.Argument(metavar="[URL]", help="A postgresql:// URL, or a new file's path."),
    ] = None,
    abort: Annotated[
        bool, typer.Option("--abort", help="Give up a move that was cut short.")
    ] = False,
) -> None:
    """Move a stopped workspace to PostgreSQL, or back to a file.

    It copies everything, verifies the copy, and changes engine.database in the config.
    """
    from csconsole.workspace.setup import moving

    if bool(url) == abort:
        raise BadInput("Give either a URL or --abort. `csconsole move --help` has examples.")
    resources = open_workspace(context, strict=True).resources
    say(moving.move(resources, url, say) if url else moving.abort(resources))


def _check_sites(config: "Config") -> "Iterator[Said]":
    if any(site.studio is not None for site in config.sites.values()):
        from csconsole.studio import check_sites

        for each in check_sites(config):
            yield "ok" if each.ok else "failed", f"{each.site}, {each.what}: {each.detail}"


def _write_finding(finding: "Finding") -> None:
    with redirect_stdout(sys.stdout if finding.level == "ok" else sys.stderr):
        write_wrapped(finding.message, f"{MARKS[finding.level]:<5} {finding.about:<10} ")
        sys.stdout.flush()


def _owner(file: Path) -> str | None:
    try:
        return pwd.getpwuid(file.stat().st_uid).pw_name
    except KeyError:
        return None
