"""What several commands say about why work waits, and what to type next."""

import shlex
from collections.abc import Collection
from typing import TYPE_CHECKING

from csconsole.cli.printing import say
from csconsole.text import one_line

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
