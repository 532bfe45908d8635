"""What every part of a Workspace works with. Each is opened when it is first needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from csconsole.config import Config, load_config
from csconsole.config.live import LiveConfig, last_good
from csconsole.errors import READ_ONLY, BadInput, Refused
from csconsole.store import notes
from csconsole.store.database import Store, engine_lock
from csconsole.store.sql import Locked, Sql

if TYPE_CHECKING:
    from csconsole.engine.pipelines.registry import Pipelines
    from csconsole.llm.providers.connections import Providers

P = ParamSpec("P")
T = TypeVar("T")

# It returns the URL of a simulated provider. The demo is a layer above, so a face passes it down.
StartSimulator = Callable[[], str] | None


class Resources:
    def __init__(
        self,
        path: Path,
        read_only: bool = False,
        start_simulator: StartSimulator = None,
        borrow: bool = False,
        is_restart: bool = False,
    ) -> None:
        """With `borrow`, a live engine's config stands in for a broken file.

        The engine of a restart goes on with that config too, as the one before it would have.
        """
        self._is_restart = is_restart
        self.read_only = read_only
        # True in a command or an engine, and never in a program that only enqueues.
        self.may_change_directory = False
        try:
            config, self._borrowed = load_config(path), False
        except BadInput:
            # A new engine must not run jobs with part of its .env, but `pause` needs none of it.
            kept = last_good(path, lenient=not is_restart) if borrow or is_restart else None
            if not (kept and (is_restart or engine_lock(kept).holder())):
                raise
            config, self._borrowed = kept, not is_restart
        self.live_config = LiveConfig(config, self._check_edit)
        self.lock = engine_lock(self.live_config.latest)
        self.start_simulator = start_simulator

    @property
    def config(self) -> Config:
        return self.live_config.current()

    @property
    def borrowed_for(self) -> str | None:
        """What is wrong with the file, while the engine's config stands in for it."""
        if not self._borrowed:
            return None
        self.live_config.current()
        return self.live_config.error

    @cached_property
    def store(self) -> Store:
        return Store.of(self.config, read_only=self.read_only)

    @cached_property
    def pipelines(self) -> "Pipelines":
        """Imports the user's code."""
        from csconsole.engine.pipelines.registry import Pipelines

        config = self.config
        pipelines = Pipelines.load(config, self.may_change_directory)
        try:
            pipelines.check_config(config)
        except BadInput:
            kept = last_good(config.path) if self._is_restart else None
            if not (kept and kept.engine.database == config.engine.database):
                raise
            pipelines.check_config(kept)
            self.live_config = LiveConfig(kept, self._check_edit)
        return pipelines

    @contextmanager
    def pipelines_for_now(self) -> Iterator["Pipelines"]:
        """A console outlives reloads, so it must not go on judging the config by old code."""
        was_loaded = "pipelines" in vars(self)
        try:
            yield self.pipelines
        finally:
            if not was_loaded:
                vars(self).pop("pipelines", None)

    @cached_property
    def providers(self) -> "Providers":
        from csconsole.llm.providers.connections import Providers

        return Providers(self.start_simulator)

    def write(
        self, change: Callable[Concatenate[Sql, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`Store.write`, which names the engine if that is what blocks it."""
        try:
            return self.store.write(change, *args, **kwargs)
        except Locked as locked:
            holder = self.lock.holder()
            if holder and holder.frozen:
                raise Locked(
                    f"The engine ({holder.where}) is frozen and has the database locked, "
                    f"so nothing was changed.\n{holder.how_to_wake}"
                ) from None
            raise Locked(f"{locked} Nothing was changed. Try again when it lets go.") from None

    def write_as_owner(
        self, change: Callable[Concatenate[Sql, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Any config may stop a job. Only the database's own may let one start or go on."""
        config = self.config

        def checked(sql: Sql) -> T:
            notes.require_config(sql, config)
            return change(sql, *args, **kwargs)

        return self.write(checked)

    def require_writable(self) -> None:
        """For a change outside the database. The store refuses its own."""
        if self.read_only:
            raise Refused(READ_ONLY)

    def close(self) -> None:
        vars(self).pop("providers", None)
        if store := vars(self).pop("store", None):
            store.close()

    def _check_edit(self, config: Config) -> None:
        if "pipelines" in vars(self):
            self.pipelines.check_config(config)
