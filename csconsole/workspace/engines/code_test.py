"""Tries the config and the code on disk in a new process, as the next engine would load them."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from csconsole.config import Config
from csconsole.engine.supervision.child import python_command
from csconsole.engine.supervision.process_tree import die_with_parent
from csconsole.errors import BadInput, Refused

TIME_LIMIT_SECONDS = 120
PASSED = "passed"
_ADVICE = "Look at what the pipelines do when they are imported: `csconsole check`."


class CodeTest:
    """Make it before a .env or a pipeline has changed the environment or the working directory."""

    def __init__(self) -> None:
        self._command = python_command(__name__)
        self._environment: Mapping[str, str] = dict(os.environ)
        self._folder = os.path.realpath(".")

    def error(self, config: Config) -> str | None:
        """What would keep a new engine from starting. `config` is the one in force."""
        try:
            child = subprocess.run(
                [*self._command, config.path, config.database_path, str(os.getpid())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=self._folder if Path(self._folder).is_dir() else None,
                env=self._environment,
                timeout=TIME_LIMIT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return f"The code took over {TIME_LIMIT_SECONDS} s to load.\n{_ADVICE}"
        except OSError as error:
            return f"Cannot start {self._command[0]}: {error.strerror}."
        said = child.stdout.decode(errors="replace")
        if said == PASSED:
            return None
        return said or f"Loading the code ended its process (code {child.returncode}).\n{_ADVICE}"


def _load(config: str, database: str) -> None:
    from csconsole.store import notes
    from csconsole.workspace import Workspace

    workspace = Workspace(config)
    if workspace.config.database_path != Path(database):
        raise BadInput("engine.database has changed. Stop csconsole and start it again.")
    workspace.hosting.prepare()
    workspace.resources.store.write(notes.require_provider, workspace.config.provider.simulated)


def _answer(config: str, database: str, parent: str) -> None:
    die_with_parent(int(parent))
    with os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace") as out:
        os.dup2(2, 1)  # What a module prints is no part of the answer.
        os.register_at_fork(after_in_child=out.close)
        try:
            _load(config, database)
            out.write(PASSED)
        except (BadInput, Refused) as error:
            out.write(str(error))
    os._exit(0)  # A module may have started a thread that never ends.


if __name__ == "__main__":
    _answer(*sys.argv[1:])
