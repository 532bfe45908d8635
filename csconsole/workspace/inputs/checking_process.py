"""Checks new jobs in a child process that runs in the workspace's folder.

A pipeline may read a relative path while it is imported, and the working directory of a program
that only enqueues is not ours to change.
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from csconsole.engine.pipelines.registry import python_path
from csconsole.errors import BadInput
from csconsole.text import one_line
from csconsole.values.records import NewJob


def check_in_folder(config: Path, arguments: Sequence[Any]) -> list[NewJob]:
    """`Actions.check`, with these arguments."""
    try:
        request = json.dumps([str(config), arguments], default=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInput(f"The input is not JSON: {one_line(str(error), 120)}.") from None
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=request,
        capture_output=True,
        text=True,
        errors="replace",
        cwd=config.parent,
        env={**os.environ, "PYTHONPATH": python_path()},
        check=False,
    )
    if not child.stdout:
        raise BadInput(
            f"The process that imported the pipelines ended with code {child.returncode}. "
            "Run `csconsole check`."
        )
    answer = json.loads(child.stdout)
    if "error" in answer:
        raise BadInput(answer["error"])
    return [NewJob(**job) for job in answer["jobs"]]


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else to_jsonable_python(value)


def _answer() -> None:
    from csconsole.workspace import Workspace

    config, arguments = json.load(sys.stdin)
    with os.fdopen(os.dup(1), "w") as out:
        os.dup2(2, 1)  # What a module prints is no part of the answer.
        try:
            workspace = Workspace(config)
            workspace.resources.may_change_directory = True
            json.dump({"jobs": [asdict(job) for job in workspace.actions.check(*arguments)]}, out)
        except BadInput as error:
            json.dump({"error": str(error)}, out)
    os._exit(0)  # A module may have started a thread that never ends.


if __name__ == "__main__":
    _answer()
