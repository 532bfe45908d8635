"""Tries the config and the code on disk in a new process, as the next engine would load them."""

import os
from collections.abc import Mapping
from pathlib import Path

from csconsole.config import Config
from csconsole.errors import BadInput, Refused
from csconsole.store import notes, reloads
from csconsole.system.child_process import NoAnswer, Parent, call_in_child
from csconsole.workspace.engines.hosting import Hosting
from csconsole.workspace.resources import Resources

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
                seconds=reloads.LOADING_SECONDS,
            )
        except NoAnswer as error:
            return f"The code did not load. {error}\n{_ADVICE}"
        except (BadInput, Refused) as error:
            return str(error)
        return None


def _load(parent: Parent, config: str, database: str) -> None:
    resources = Resources(Path(config))
    if resources.config.database_path != Path(database):
        raise BadInput("engine.database has changed. Stop csconsole and start it again.")
    Hosting(resources).prepare()
    resources.store.write(notes.require_config, resources.config)
