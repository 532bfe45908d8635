"""csconsole with no command, which is the console or the daemon, and `reload`."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from csconsole.cli.advice import reload_engine
from csconsole.cli.arguments import is_main, not_both
from csconsole.cli.opening import DEFAULT_CONFIG, has_terminal, open_workspace
from csconsole.cli.printing import say, write
from csconsole.demo import write_demo
from csconsole.errors import BadInput


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        write(f"csconsole {version('csconsole')}")
        raise typer.Exit


def start(
    context: typer.Context,
    config: Annotated[
        Path,
        typer.Option(
            "-c", "--config", envvar="CSCONSOLE_CONFIG", metavar="FILE", help="The config to use."
        ),
    ] = DEFAULT_CONFIG,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Look, and change nothing.")
    ] = False,
    daemon: Annotated[
        bool, typer.Option("--daemon", help="Run the engine with no screen.")
    ] = False,
    drain: Annotated[
        bool,
        typer.Option(
            "--drain", help="With --daemon: fire no schedules, and exit when no job can go on."
        ),
    ] = False,
    log_json: Annotated[
        bool, typer.Option("--log-json", help="With --daemon: log one JSON object a line.")
    ] = False,
    queue: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="With --daemon, in a cluster: serve only these queues."),
    ] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Use a throwaway simulated workspace. It needs no key.")
    ] = False,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Run LLM pipelines unattended. With no command, open the console."""
    for_a_daemon = {"--drain": drain, "--log-json": log_json, "--queue": bool(queue)}
    if command := context.invoked_subcommand:
        flags = {"--daemon": daemon, **for_a_daemon, "--demo": demo}
        for flag in filter(flags.get, flags):
            raise BadInput(f"{flag} takes no command. Leave out {flag} or {command}.")
        return
    not_both(daemon=daemon, read_only=read_only)
    not_both(demo=demo, read_only=read_only)
    if not daemon and (flag := next(filter(for_a_daemon.get, for_a_daemon), "")):
        raise BadInput(f"{flag} goes with --daemon: csconsole --daemon {flag}")
    not_both(demo=demo, queue=bool(queue))
    if demo:
        _serve_the_demo(context, daemon, drain, log_json)
    else:
        _serve(context, None, daemon, drain, log_json, queue or ())


def reload(context: typer.Context) -> None:
    """Test the code on disk, then move the running engine to it.

    Steps in flight finish first, and no attempt is used. Broken code changes nothing.
    """
    reload_engine(open_workspace(context, strict=True))


def _serve_the_demo(context: typer.Context, daemon: bool, drain: bool, log_json: bool) -> None:
    """Its folder is left in the temporary directory, for whoever wants to read the articles."""
    from tempfile import mkdtemp

    if (source := context.get_parameter_source("config")) and source.name == "COMMANDLINE":
        raise BadInput("--demo brings its own config. Leave out -c or --demo.")
    if not (daemon or has_terminal()):
        say("There is no terminal, so the demo runs headless to its end.")
        daemon = drain = True
    folder = Path(mkdtemp(prefix="csconsole-demo-"))
    _serve(context, write_demo(folder), daemon, drain, log_json)
    sys.stdout.flush()
    say(f"The demo's articles are in {folder / 'articles'}")
    say(f"To open it again: csconsole -c {shlex.quote(str(folder))}")


def _serve(
    context: typer.Context,
    config: Path | None,
    daemon: bool,
    drain: bool,
    log_json: bool,
    queues: Sequence[str] = (),
) -> None:
    if daemon:
        _run_daemon(context, config, drain, log_json, queues)
        return
    workspace = open_workspace(context, config)
    if not has_terminal():
        raise BadInput(
            "The console needs a terminal (over SSH, use ssh -t).\n"
            "Use `csconsole --daemon` to run jobs with no screen, or `csconsole status` to look."
        )
    from csconsole.console import run_console

    run_console(workspace)


def _run_daemon(
    context: typer.Context, config: Path | None, drain: bool, log_json: bool, queues: Sequence[str]
) -> None:
    """An engine has its supervisor by now, unless it is the demo's or a program has called this."""
    from csconsole.cli.daemon import Systemd, supervise
    from csconsole.engine.supervision.child import fork_engine
    from csconsole.engine.supervision.link import Launch

    flags = {"--daemon": True, "--drain": drain, "--log-json": log_json}
    arguments = ["-c", str(config or context.params["config"]), *filter(flags.get, flags)]
    arguments += [f"--queue={name}" for name in queues]
    systemd = Systemd()
    # A fork returns through its callers, which is safe only if those are the command's own.
    started = Launch.inherited() or (fork_engine() if is_main(context) else None)
    if isinstance(started, Launch):
        from csconsole.cli.engine_process import run_engine

        run_engine(context, config, started, arguments, drain, log_json, queues)
    if code := supervise(arguments, systemd, started):
        raise typer.Exit(code)
