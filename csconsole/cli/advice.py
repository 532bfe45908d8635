"""What several commands say about why work waits, and what to type next."""

import shlex
import sys
from collections.abc import Collection
from typing import TYPE_CHECKING

from csconsole.cli.printing import say
from csconsole.errors import BadInput, Refused
from csconsole.text import count, one_line

if TYPE_CHECKING:
    from csconsole.workspace import Workspace

START = "csconsole --daemon"
SYSTEMD_RESTART = "sudo systemctl restart csconsole"
NO_ENGINE = f"No engine is running. Start `csconsole` or `{START}` to run queued jobs."


def resume_command(site: str | None) -> str:
    return "csconsole resume" + (f" --site {shlex.quote(site)}" if site else "")


def site_or_everything(site: str | None) -> str:
    return "Everything" if site is None else f"Site {one_line(site, 60)}"


def warn_of_older_code(workspace: "Workspace") -> None:
    """For a command that is about to queue jobs."""
    for condition in workspace.health.live_state().conditions:
        if condition.name == "code":
            say(f"{one_line(condition.message, 500)}\n    csconsole reload")


def offer_to_reload(workspace: "Workspace", or_refuse: bool = False) -> None:
    """For a command that sends jobs on, most often because their code has just been mended."""
    older = [each for each in workspace.health.live_state().conditions if each.name == "code"]
    if not older:
        return
    workspace.resources.require_writable()
    said = one_line(older[0].message, 500)
    if sys.stdin and sys.stdin.isatty():
        say(said)
        print("Reload first? [Y/n] ", end="", file=sys.stderr, flush=True)
        if not (answer := sys.stdin.readline()):
            raise Refused("Nothing was changed.")
        if answer.strip().lower() not in ("n", "no"):
            reload_engine(workspace)
    elif or_refuse:
        raise BadInput(f"{said}\nNothing was changed. Run `csconsole reload` first.")
    else:
        warn_of_older_code(workspace)


def reload_engine(workspace: "Workspace") -> None:
    from csconsole.workspace.engines.reloading import reload

    def say_waiting(jobs: int) -> None:
        say(f"The code passed its test. Waiting for the steps of {count(jobs, 'job')} to finish.")

    say(f"Reloaded. The engine runs code version {reload(workspace.resources, say_waiting)}.")


def say_what_holds_work(workspace: "Workspace", sites: Collection[str]) -> None:
    """For a command that has queued jobs: why they will not start."""
    status = workspace.health.status()
    if status.pid is None:
        say(NO_ENGINE)
    here = [need for need in status.needs if need.site is None or need.site in sites]
    for need in here:
        if need.is_pause:
            say(
                f"{site_or_everything(need.site)} is paused, so its jobs wait for `{need.command}`."
            )
        elif need.kind == "alarm" and status.pid:
            say(need.detail)
    if any(need.kind == "queued" for need in here):
        say("A cap is spent, so jobs that call a model may wait. `csconsole status` names it.")
    if status.pid and (restart := status.need_of("restart")):
        say("\n    ".join([restart.detail, *restart.command.splitlines()]))
