"""What several commands say about why work waits, and what to type next."""

import shlex
import time
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from csconsole.cli.printing import say, write, write_wrapped
from csconsole.text import duration, one_line

if TYPE_CHECKING:
    from csconsole.watch.needs import Need
    from csconsole.workspace import Workspace

START = "csconsole --daemon"
SYSTEMD_RESTART = "sudo systemctl restart csconsole"
NO_ENGINE = f"No engine is running. Start `csconsole` or `{START}` to run queued jobs."


def resume_command(site: str | None) -> str:
    return "csconsole resume" + (f" --site {shlex.quote(site)}" if site else "")


def site_or_everything(site: str | None) -> str:
    return "Everything" if site is None else f"Site {one_line(site, 60)}"


def write_need(need: "Need") -> None:
    age = (
        f" That was {duration(time.time() - need.since)} ago."
        if need.since and need.kind in ("trip", "pause")
        else ""
    )
    write_wrapped(one_line(need.sentence, 1000) + age, "* ")
    if need.command != "csconsole status":  # which would only say this again
        write(*(f"    {line}" for line in need.command.splitlines()))


def need_record(need: "Need") -> dict[str, Any]:
    fields = ("kind", "site", "summary", "detail", "command", "job_id", "jobs")
    return {name: getattr(need, name) for name in fields}


def warn_of_older_code(workspace: "Workspace") -> None:
    """For a command that is about to queue jobs."""
    for condition in workspace.health.live_state().conditions:
        if condition.name == "code":
            say(f"{one_line(condition.message, 500)}\n    csconsole reload")


def say_what_holds_work(workspace: "Workspace", sites: Collection[str]) -> None:
    """For a command that has queued jobs: why they will not start."""
    from csconsole.watch.needs import restart_commands

    status = workspace.health.status()
    if status.pid is None:
        say(NO_ENGINE)
    for pause in status.pauses:
        if pause.site is None or pause.site in sites:
            what = site_or_everything(pause.site)
            say(f"{what} is paused, so its jobs wait for `{resume_command(pause.site)}`.")
    if any(need.kind == "queued" and need.site in sites for need in status.needs):
        say("A cap is spent, so jobs that call a model may wait. `csconsole status` names it.")
    for condition in status.conditions:
        if status.pid is not None and (condition.alarm or condition.name == "restart"):
            say(one_line(condition.message, 500))
            if condition.name == "restart" and not status.host:
                say("\n".join(f"    {command}" for command in restart_commands(status.pid)))
