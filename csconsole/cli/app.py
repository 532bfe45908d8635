"""The table of commands, and the one place where an error becomes a message and an exit code.

A command is a function of a `typer.Context` and its options, in the module of its subject. It gets
its Workspace from `opening.open_workspace`, prints through `printing`, and raises BadInput or
Refused. It imports what is heavy inside its body, because every run imports every command.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import cast

import typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_command

from csconsole.cli.advice import START, SYSTEMD_RESTART
from csconsole.cli.commands import (
    actions,
    bulk,
    costs,
    experiments,
    lists,
    memory,
    models,
    publishing,
    queueing,
    search,
    setting_up,
    showing,
    spot_checks,
    starting,
    status,
    watching,
)
from csconsole.cli.printing import say
from csconsole.errors import BadInput, Refused
from csconsole.text import one_line

PROGRAM = "csconsole"
# By a pattern of the parser's complaint: what to type instead.
INSTEAD = {
    "No such command '(daemon|start)'": f"`{START}` runs the engine with no screen.",
    "No such command 'stop'": (
        "Use `sudo systemctl stop csconsole`, or kill the pid that `csconsole status` gives. "
        "`csconsole pause` only holds the jobs."
    ),
    "No such command 'restart'": (
        "`csconsole reload` restarts the engine on the code on disk. For a full restart, use "
        f"`{SYSTEMD_RESTART}`, or kill the pid that `csconsole status` gives and run `{START}`."
    ),
    r"No such option: (-c|--config)\b": "It goes before the command: csconsole -c FILE COMMAND",
    "No such option: --read-only$": "It goes before the command: csconsole --read-only COMMAND",
}


def examples(*calls: str) -> str:
    heading = "Example:" if len(calls) == 1 else "Examples:"
    # \b keeps the lines from being folded into one paragraph.
    return "\n".join(["\b", heading, *(f"  {PROGRAM} {call}".rstrip() for call in calls)])


app = typer.Typer(
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
    subcommand_metavar="[COMMAND]",
)
app.callback(invoke_without_command=True, epilog=examples("", "--demo", "--daemon --drain"))(
    starting.start
)


def add(
    command: Callable[..., None],
    *calls: str,
    to: typer.Typer = app,
    cls: type[TyperCommand] | None = None,
) -> None:
    """Add a command with the examples for its --help. The first example gives it its name."""
    name = calls[0].split()[0 if to is app else 1]
    to.command(name, cls=cls, epilog=examples(*calls))(command)


def group(summary: str, *calls: str) -> typer.Typer:
    """A command that has commands: `add(targets, "search targets blog", to=group(...))`."""
    inner = typer.Typer(rich_markup_mode=None, help=summary, epilog=examples(*calls))
    app.add_typer(inner, name=calls[0].split()[0])
    return inner


add(status.status, "status", "status --json")
add(lists.jobs, "jobs --status failed --since 12h", "jobs --pipeline digest --csv > jobs.csv")
add(showing.show, "show 42", "show 42 --json")
add(
    queueing.enqueue,
    """enqueue digest --input '{"source": "notes.txt"}'""",
    "enqueue describe --from products.csv --key 'v1-{sku}' --site shop",
    "enqueue describe --from shop.csv --column 'title=Name' --estimate",
    cls=queueing.EnqueueCommand,
)
add(queueing.run, """run digest --input '{"source": "notes.txt"}' --dry-run""")
add(queueing.send, """send reply:ann@example.org --data '{"text": "Yes"}' --site shop""")
add(
    experiments.try_pipeline,
    "try describe",
    "try describe --last 50 --site shop",
    "try describe --model writer=NEW-MODEL",
)
add(bulk.wait, "wait --label spring")
add(bulk.export, "export results.csv --label spring --status done")
add(actions.pause, "pause", "pause --site blog")
add(actions.resume, "resume", "resume --site blog")
add(actions.retry, "retry 42 43", "retry 42 --from summarise", "retry --reason error --since 12h")
add(actions.cancel, "cancel 42 43", "cancel --label spring --yes")
add(actions.quarantine, "quarantine 42")
add(actions.wake, "wake 42 43")
add(
    actions.release,
    "release 42 43",
    "release 42 --edit --at 07:00",
    "release --reason drift --site blog",
)
add(actions.reject, "reject 42 --note 'Leave out the prices.' --from write")
add(
    actions.resolve,
    """resolve 42 --happened --result '{"post": 7}'""",
    "resolve 42 43 --did-not-happen",
)
add(publishing.published, "published --since 12h", "published --code 1a2b3c4d --json")
add(publishing.retract, "retract 42 43", "retract --code 1a2b3c4d --site blog")
add(starting.reload, "reload")
add(watching.report, "report", "report --since 7d --site blog --json")
add(costs.costs, "costs", "costs --by week --since 90d --site blog --csv")
add(watching.signals, "signals", "signals --site blog --new-normal")
add(watching.link, "link", "link --site blog --reviewer --days 30", "link --revoke")
add(spot_checks.spot_check, "spot-check", "spot-check 7 --bad --golden")
add(lists.schedules, "schedules", "schedules --run nightly")
add(lists.sites, "sites", "sites --json")
add(memory.memory, "memory --site blog", "memory https://news.example/7 --forget")
add(lists.log, "log --site blog --limit 200", "log --operator", "log rejected --follow")
add(models.models, "models", "models --json")
golden = group("Keep the cases that a model must pass.", "golden add 42 summarise")
add(
    experiments.golden_add,
    "golden add 42 summarise",
    "golden add 42 write --verdict fail",
    to=golden,
)
add(experiments.golden_run, "golden run writer NEW-MODEL", to=golden)
add(experiments.canary, "golden canary", "golden canary writer --run", to=golden)
add(experiments.swap, "swap writer NEW-MODEL", "swap --undo")
searching = group("Bring in search data, and see what to write.", "search targets blog")
add(search.import_export, "search import blog Performance-on-Search.zip", to=searching)
add(search.targets, "search targets blog", "search targets blog --json", to=searching)
add(search.pieces, "search pieces blog", "search pieces blog --json", to=searching)
add(setting_up.init, "init ~/newsroom", "init ~/rehearsal --demo")
add(setting_up.check, "check", "check --send-test")
add(setting_up.systemd, "systemd | sudo tee /etc/systemd/system/csconsole.service")
add(actions.backup, "backup ~/backups/csconsole.sqlite3")
add(
    setting_up.move,
    "move 'postgresql://me:${DB_PASSWORD}@db.example/desk'",
    "move db/back.sqlite3",
    "move --abort",
)


@cache
def root_command() -> TyperGroup:
    return cast(TyperGroup, get_command(app))


def execute(arguments: Sequence[str], is_main: bool = False) -> int:
    """Run one command line, and return its exit code."""
    try:
        _require_text(arguments)
        return int(root_command().main(arguments, PROGRAM, standalone_mode=False, obj=is_main) or 0)
    except BadInput as error:
        return _fail(str(error), 2)
    except Refused as error:
        return _fail(str(error), 1)
    except typer.TyperException as error:
        return _fail(_wrong_call(error), 2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}.", 1)


def _require_text(arguments: Sequence[str]) -> None:
    for argument in arguments:
        if argument.encode(errors="replace").decode() != argument:
            raise BadInput(
                f'"{one_line(argument, 60)}" is not UTF-8. Check the terminal\'s locale.'
            )


def _wrong_call(error: typer.TyperException) -> str:
    for pattern, instead in INSTEAD.items():
        if complaint := re.match(pattern, error.format_message()):
            return f"{complaint[0]}.\n{instead}"
    context = getattr(error, "ctx", None)
    command = context.command_path if context else PROGRAM
    return f"{one_line(error.format_message())}\n`{command} --help` shows how to call it."


def _fail(message: str, code: int) -> int:
    say(message)
    return code
