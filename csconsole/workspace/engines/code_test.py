"""Tries the config and the code on disk in a new process, as the next engine would load them."""

import os
from collections.abc import Mapping
from pathlib import Path

from csconsole.config import Config
from csconsole.errors import BadInput, Refused
from csconsole.store import notes
from csconsole.system.child_process import NoAnswer, Parent, call_in_child

TIME_LIMIT_SECONDS = 120
_ADVICE = "Look at what the pipelines do when they are imported: `csconsole check`."


class CodeTest:
    """Make it before a .env or a pipeline has changed the environment or the working directory."""

    def __init__(self) -> None:
        self._environment: Mapping[str, str] = dict(os.environ)
        self._folder = Path(os.path.realpath("."))

    def error(self, config: Config) -> str | None:
        """What would keep a new engine from starting. `config` is the one in force."""
        try:
            call_in_child(
                _load,
                str(config.path),
                str(config.database_path),
                environment=self._environment,
                folder=self._folder if self._folder.is_dir() else None,
                seconds=TIME_LIMIT_SECONDS,
            )
        except NoAnswer as error:
            return f"The code did not load. {error}\n{_ADVICE}"
        except (BadInput, Refused) as error:
            return str(error)
        return None


def _load(parent: Parent, config: str, database: str) -> None:
    from csconsole.workspace import Workspace

    workspace = Workspace(config)
    if workspace.config.database_path != Path(database):
        raise BadInput("engine.database has changed. Stop csconsole and start it again.")
    workspace.hosting.prepare()
    workspace.resources.store.write(notes.require_provider, workspace.config.provider.simulated)
