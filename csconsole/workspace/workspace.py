"""One object for everything that the command line and the console do."""

import os
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from csconsole.config import Config
from csconsole.text.times import When, moment_of
from csconsole.workspace.resources import Resources, StartSimulator

if TYPE_CHECKING:
    from csconsole.experiments.canaries import Canaries
    from csconsole.experiments.swaps import Swaps
    from csconsole.workspace.actions import Actions
    from csconsole.workspace.costs import Spending
    from csconsole.workspace.engines.hosting import Hosting
    from csconsole.workspace.health import Health
    from csconsole.workspace.jobs import Jobs
    from csconsole.workspace.lists import Lists
    from csconsole.workspace.models import Models
    from csconsole.workspace.publishing.published import Published
    from csconsole.workspace.publishing.retracting import Retracting
    from csconsole.workspace.reviews import Reviews
    from csconsole.workspace.spot_checks import SpotChecks
    from csconsole.workspace.watch import Watch


class Workspace:
    """A config.toml and its database. Only `enqueue` and `send` are public; the rest may change."""

    def __init__(
        self,
        path_to_config: str | os.PathLike[str],
        *,
        read_only: bool = False,
        start_simulator: StartSimulator = None,
        borrow_config: bool = False,
        is_restart: bool = False,
    ) -> None:
        self.resources = Resources(
            Path(path_to_config), read_only, start_simulator, borrow_config, is_restart
        )

    def enqueue(
        self,
        pipeline: str | Callable[..., Any],
        input: Mapping[str, Any],
        *,
        site: str | None = None,
        key: str | None = None,
        priority: int = 0,
        at: When | None = None,
    ) -> int:
        """Store a job and return its id. A key seen before returns the job that has it.

        It starts no sooner than `at`: seconds from now, a timedelta or an aware datetime.
        Raises ValueError for an unknown pipeline, or an input that does not fit its function.
        """
        from csconsole.engine.pipelines.registry import name_of

        start = None if at is None else moment_of(at, time.time(), "The time to start")
        rows = [(input, key)]
        return self.actions.enqueue(name_of(pipeline), rows, site, priority, not_before=start).ids[
            0
        ]

    def send(
        self,
        event: str,
        data: Mapping[str, Any] | None = None,
        *,
        site: str | None = None,
        key: str | None = None,
    ) -> None:
        """Store an event for `job.wait_for`. One whose name and key were seen before is dropped."""
        self.actions.send(event, data, site, key)

    @property
    def config(self) -> Config:
        return self.resources.config

    # Each part is imported when first used, so that `status` and `jobs` start quickly.

    @cached_property
    def actions(self) -> "Actions":
        from csconsole.workspace.actions import Actions

        return Actions(self.resources)

    @cached_property
    def canaries(self) -> "Canaries":
        from csconsole.experiments.canaries import Canaries

        return Canaries(self.resources)

    @cached_property
    def health(self) -> "Health":
        from csconsole.workspace.health import Health

        return Health(self.resources)

    @cached_property
    def hosting(self) -> "Hosting":
        from csconsole.workspace.engines.hosting import Hosting

        # It holds the engine, so two threads that get here together must share one.
        return cast(Hosting, vars(self).setdefault("hosting", Hosting(self.resources)))

    @cached_property
    def jobs(self) -> "Jobs":
        from csconsole.workspace.jobs import Jobs

        return Jobs(self.resources)

    @cached_property
    def models(self) -> "Models":
        from csconsole.workspace.models import Models

        return Models(self.resources)

    @cached_property
    def lists(self) -> "Lists":
        from csconsole.workspace.lists import Lists

        return Lists(self.resources)

    @cached_property
    def spending(self) -> "Spending":
        from csconsole.workspace.costs import Spending

        return Spending(self.resources)

    @cached_property
    def spot_checks(self) -> "SpotChecks":
        from csconsole.workspace.spot_checks import SpotChecks

        return SpotChecks(self.resources)

    @cached_property
    def published(self) -> "Published":
        from csconsole.workspace.publishing.published import Published

        return Published(self.resources)

    @cached_property
    def retracting(self) -> "Retracting":
        from csconsole.workspace.publishing.retracting import Retracting

        return Retracting(self.resources, self.hosting)

    @cached_property
    def reviews(self) -> "Reviews":
        from csconsole.workspace.reviews import Reviews

        return Reviews(self.resources)

    @cached_property
    def swaps(self) -> "Swaps":
        from csconsole.experiments.swaps import Swaps

        return Swaps(self.resources)

    @cached_property
    def watch(self) -> "Watch":
        from csconsole.workspace.watch import Watch

        return Watch(self.resources)

    def close(self) -> None:
        if "hosting" in vars(self):
            self.hosting.stop()
        self.resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
