"""What several commands say about why work waits, and what to type next."""

import shlex
from collections.abc import Collection
from typing import TYPE_CHECKING

from csconsole.cli.output import say
from csconsole.text import one_line

if TYPE_CHECKING:
    from csconsole.workspace import Workspace

START = "csconsole --daemon"
SYSTEMD_RESTART = "sudo systemctl restart csconsole"
NO_ENGINE = f"No engine is running. Start `csconsole` or `{START}` to run queued jobs."
# The notices that an edit, of a pipeline or of the config, is not in force yet.
RESTART_NOTICES = ("code", "restart")


def resume_command(site: str | None) -> str:
    return "csconsole resume" + (f" --site {shlex.quote(site)}" if site else "")


def restart_commands(pid: int) -> list[str]:
    """`check` goes first, since a broken edit would keep the next engine from starting."""
    return [
        "csconsole check   # first; if it passes, one of these:",
        SYSTEMD_RESTART,
        f"kill {pid} && {START}",
    ]


def site_or_everything(site: str | None) -> str:
    return "Everything" if site is None else f"Site {one_line(site, 60)}"


def say_what_holds_work(workspace: "Workspace", sites: Collection[str]) -> None:
    """For a command that has queued jobs: why they will not start, or will run old code."""
    status = workspace.health.status()
    if status.pid is None:
        say(NO_ENGINE)
    for pause in status.pauses:
        if pause.site is None or pause.site in sites:
            what = site_or_everything(pause.site)
            say(f"{what} is paused, so its jobs wait for `{resume_command(pause.site)}`.")
    for condition in status.conditions:
        if status.pid is not None and (condition.alarm or condition.name in RESTART_NOTICES):
            say(one_line(condition.message, 500))
            if condition.name in RESTART_NOTICES:
                say("\n".join(f"    {command}" for command in restart_commands(status.pid)))
