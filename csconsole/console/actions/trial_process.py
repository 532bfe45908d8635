"""Runs a trial in a new process, which loads the code as it is on disk now."""

import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from csconsole.config.reading import environment_without_dotenv
from csconsole.demo import start_simulator
from csconsole.system.child_process import Parent, call_in_child
from csconsole.workspace import Workspace
from csconsole.workspace.quality.trials import OnTried, TrialPlan


def run_apart(config: Path, plan: TrialPlan, on_tried: OnTried, stop: threading.Event) -> None:
    """`Trials.run`, for a process that outlives an edit, or must outlive a crash."""
    call_in_child(
        _run,
        str(config),
        asdict(plan),
        environment=environment_without_dotenv(),
        on_news=lambda ids: on_tried(*ids),
        stop=stop,
    )


def _run(parent: Parent, config: str, plan: dict[str, Any]) -> None:
    with Workspace(config, start_simulator=start_simulator) as workspace:
        workspace.trials.run(TrialPlan(**plan), lambda *ids: parent.tell(ids), parent.stop)
