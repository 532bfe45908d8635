"""`--daemon`: the supervisor of an engine with no screen."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import typer

from csconsole.cli.arguments import is_main
from csconsole.cli.sd_notify import Systemd
from csconsole.engine.stop_signals import handle_stop_signals
from csconsole.engine.supervision.child import fork_engine
from csconsole.engine.supervision.link import Launch
from csconsole.engine.supervision.supervisor import Supervisor
from csconsole.errors import BadInput


@dataclass(frozen=True)
class DaemonFlags:
    drain: bool
    json_log: bool
    queues: Sequence[str]

    def as_arguments(self) -> list[str]:
        flags = {"--daemon": True, "--drain": self.drain, "--log-json": self.json_log}
        return [*filter(flags.get, flags), *(f"--queue={name}" for name in self.queues)]


def run_daemon(context: typer.Context, config: Path | None, flags: DaemonFlags) -> None:
    """Returns when it has drained or was told to stop. `config` stands in for that of -c."""
    systemd = Systemd()
    # A fork returns through its callers, which is safe only if those are the command's own.
    started = Launch.inherited() or (fork_engine() if is_main(context) else None)
    if isinstance(started, Launch):
        from csconsole.cli.engine_process import run_engine

        run_engine(context, config, started, flags.drain, flags.json_log, flags.queues)

    named = config or context.params["config"]
    arguments = ["-c", str(named), *flags.as_arguments()]
    supervisor = Supervisor(arguments, os.environ, on_ready=systemd.ready)
    systemd.is_well = supervisor.is_in_control

    def on_signal() -> None:
        """The first asks for a graceful stop, and the second exits at once."""
        if supervisor.is_stopping:
            supervisor.kill()
        else:
            supervisor.stop()
            systemd.stopping()

    handle_stop_signals(on_signal)
    ending = supervisor.run(started)
    if not supervisor.is_stopping:
        systemd.stopping()
    if ending.error and not ending.is_reported:
        raise BadInput(ending.error)
    if ending.code:
        raise typer.Exit(ending.code)
