"""One object for everything that the command line and the console do."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from csconsole.config import Config
from csconsole.engine.pipelines import name_of
from csconsole.workspace.actions import Actions
from csconsole.workspace.health import Health
from csconsole.workspace.hosting import Hosting
from csconsole.workspace.jobs import Jobs
from csconsole.workspace.models import Models
from csconsole.workspace.overview import Overview
from csconsole.workspace.resources import Resources
from csconsole.workspace.watch import Watch


class Workspace:
    """A config.toml and its database. Only `enqueue` is public; the rest may change."""

    def __init__(
        self,
        path_to_config: str | os.PathLike[str],
        *,
        read_only: bool = False,
        start_simulator: Callable[[], str] | None = None,
    ) -> None:
        self.resources = Resources(Path(path_to_config), read_only, start_simulator)
        self.actions = Actions(self.resources)
        self.health = Health(self.resources)
        self.hosting = Hosting(self.resources)
        self.jobs = Jobs(self.resources)
        self.models = Models(self.resources)
        self.overview = Overview(self.resources)
        self.watch = Watch(self.resources)

    def enqueue(
        self,
        pipeline: str | Callable[..., Any],
        input: Mapping[str, Any],
        *,
        site: str | None = None,
        key: str | None = None,
        priority: int = 0,
    ) -> int:
        """Store a job and return its id. A key seen before returns the job that has it.

        Raises ValueError for an unknown pipeline, or an input that does not fit its function.
        """
        return self.actions.enqueue(name_of(pipeline), [(input, key)], site, priority)[0][0]

    @property
    def config(self) -> Config:
        return self.resources.config

    def close(self) -> None:
        self.hosting.stop()
        self.resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
