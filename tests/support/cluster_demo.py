"""`make cluster`: the demo on a local PostgreSQL, Temporal and three daemons. It leaves nothing."""

import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from csconsole import Workspace
from csconsole.demo import write_demo
from tests.support.servers import postgres, temporal
from tests.support.waiting import wait_for
from tests.support.workspaces import clear_environment

MACHINES = 3


def command(folder, *arguments):
    return [sys.executable, "-m", "csconsole", "-c", str(folder), *arguments]


def stop(daemon):
    daemon.terminate()
    daemon.wait()


def run(stack):
    folder = Path(tempfile.mkdtemp(prefix="csconsole-cluster-"))
    stack.callback(shutil.rmtree, folder)
    database = stack.enter_context(closing(postgres.Server("fsync=on")))
    server = stack.enter_context(closing(temporal.Server(with_ui=True)))
    config = write_demo(folder)
    with (folder / ".env").open("a") as secrets:
        secrets.write(f"DB_PASSWORD={postgres.PASSWORD}\n")
    url = database.new_database(with_tables=False).replace(postgres.PASSWORD, "${DB_PASSWORD}")
    subprocess.run(command(folder, "move", url), check=True)
    with config.open("a") as file:
        file.write(f'\n[cluster]\ntemporal = "{server.address}"\n')
    for number in range(MACHINES):
        log = stack.enter_context((folder / f"daemon-{number}.log").open("w"))
        options = {"stdout": log, "stderr": log, "start_new_session": True}
        stack.callback(stop, subprocess.Popen(command(folder, "--daemon"), **options))
    with closing(Workspace(config)) as workspace:
        status = workspace.health.status
        wait_for(lambda: [each.state for each in status().machines] == ["running"] * MACHINES)
        print(
            f"Temporal's UI: http://127.0.0.1:{server.ui_port}\nThe workspace: {folder}", flush=True
        )
        if sys.stdin.isatty():
            subprocess.run(command(folder), check=False)
        else:
            wait_for(workspace.hosting.drained_by_another, timeout=600)
            subprocess.run(command(folder, "status"), check=False)


def main():
    for server, is_there in ((postgres, postgres.programs()), (temporal, temporal.program())):
        if not is_there:
            sys.exit(f"The cluster cannot start: {server.MISSING}.")
    clear_environment()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    with ExitStack() as stack:
        run(stack)


if __name__ == "__main__":
    main()
