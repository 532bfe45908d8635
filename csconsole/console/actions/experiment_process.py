"""Runs an experiment's jobs in a new process, which loads the code as it is on disk now."""

import pickle
import threading
from pathlib import Path
from typing import TypeVar, cast

from csconsole.config.reading import environment_without_dotenv
from csconsole.demo import start_simulator
from csconsole.experiments.running import OnProgress, Plan
from csconsole.system.child_process import Parent, call_in_child
from csconsole.workspace import Workspace

R = TypeVar("R")


def run_apart(config: Path, plan: Plan[R], on_progress: OnProgress, stop: threading.Event) -> R:
    """`Workspace.run`, for a process that outlives an edit, and must outlive a crash."""
    result = call_in_child(
        _run,
        str(config),
        pickle.dumps(plan).hex(),
        environment=environment_without_dotenv(),
        on_news=lambda counts: on_progress(*counts),
        stop=stop,
    )
    return cast(R, pickle.loads(bytes.fromhex(result)))


def _run(parent: Parent, config: str, pickled: str) -> str:
    with Workspace(config, start_simulator=start_simulator) as workspace:
        plan = pickle.loads(bytes.fromhex(pickled))
        result = workspace.run(plan, lambda *counts: parent.tell(counts), parent.stop)
    return pickle.dumps(result).hex()
