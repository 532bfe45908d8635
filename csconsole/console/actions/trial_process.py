"""Runs a trial in a new process, which loads the code as it is on disk now.

The child writes a line of JSON for each job that it has tried, or its error as a JSON string.
"""

import json
import os
import select
import subprocess
import sys
import threading
from dataclasses import asdict
from pathlib import Path

from csconsole.config.reading import environment_without_dotenv
from csconsole.engine.supervision.child import python_command
from csconsole.engine.supervision.process_tree import die_with_parent
from csconsole.errors import BadInput, Refused
from csconsole.workspace import Workspace
from csconsole.workspace.quality.trials import OnTried, TrialPlan

LOOK_SECONDS = 0.1


def run_apart(config: Path, plan: TrialPlan, on_tried: OnTried, stop: threading.Event) -> None:
    """`Trials.run`, for a process that outlives an edit, or must outlive a crash."""
    command = python_command(__name__, str(config), json.dumps(asdict(plan)), str(os.getpid()))
    pipe, environment, error = subprocess.PIPE, environment_without_dotenv(), None
    with subprocess.Popen(
        command, bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment
    ) as child:
        assert child.stdin
        assert child.stdout
        while True:
            if stop.is_set():
                child.stdin.close()
            if not select.select([child.stdout], [], [], LOOK_SECONDS)[0]:
                continue
            if not (line := child.stdout.readline()):
                break
            if isinstance(said := json.loads(line), str):
                error = said
            else:
                on_tried(*said)
    if error or child.returncode:
        raise Refused(error or f"The trial's process ended with code {child.returncode}.")


def _serve(config: str, plan: str, parent: str) -> None:
    from csconsole.demo import start_simulator

    die_with_parent(int(parent))
    out, stop_pipe, stop = os.dup(1), os.dup(0), threading.Event()
    os.dup2(2, 1)  # What a pipeline prints is no part of the answer.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.register_at_fork(after_in_child=lambda: os.dup2(2, out))  # A fork must not keep it open.

    def wait_for_stop() -> None:
        os.read(stop_pipe, 1)
        stop.set()

    def tell(said: object) -> None:
        os.write(out, f"{json.dumps(said)}\n".encode())

    threading.Thread(target=wait_for_stop, daemon=True).start()
    try:
        with Workspace(config, start_simulator=start_simulator) as workspace:
            workspace.trials.run(TrialPlan(**json.loads(plan)), lambda *ids: tell(ids), stop)
    except (BadInput, Refused) as error:
        tell(str(error))
    os._exit(0)  # A pipeline may have started a thread that never ends.


if __name__ == "__main__":
    _serve(*sys.argv[1:])
