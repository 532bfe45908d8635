"""Follows edits to config.toml and .env while a process runs."""

import threading
from collections.abc import Callable
from pathlib import Path

from csconsole.config.reading import load_config
from csconsole.config.schema import Config
from csconsole.errors import BadInput

Stamp = tuple[int, int, int] | None


class LiveConfig:
    """`current()` is the last good config. `error` says what is wrong with the file now."""

    def __init__(self, config: Config, check: Callable[[Config], None] = lambda _: None) -> None:
        self.error: str | None = None
        self.needs_restart: list[str] = []
        self._config = config
        self._check = check
        self._files = (config.path, config.folder / ".env")
        self._stamps: list[Stamp] = []
        self._reloading = threading.Lock()

    @property
    def latest(self) -> Config:
        """`current()` without the look at the disk, for paths that run thousands of times."""
        return self._config

    def current(self) -> Config:
        stamps = [_stamp(file) for file in self._files]
        with self._reloading:
            if stamps != self._stamps:
                self._stamps = stamps
                self._reload()
            return self._config

    def _reload(self) -> None:
        path = self._config.path
        try:
            edited = load_config(path)
            # An editor may empty the file before it writes, and empty means default caps.
            if self._config.model_fields_set and not edited.model_fields_set:
                raise BadInput(f"{path} is empty.")
            self._check(edited)
        except BadInput as error:
            self.error = str(error)
            return
        self.error = None
        edited, self.needs_restart = _keep_what_needs_a_restart(self._config, edited)
        if edited != self._config:
            self._config = edited


def _keep_what_needs_a_restart(old: Config, new: Config) -> tuple[Config, list[str]]:
    kept = []
    for table, key in (("engine", "database"), ("engine", "modules"), ("provider", "simulated")):
        value = getattr(getattr(old, table), key)
        if value != getattr(getattr(new, table), key):
            kept.append(f"{table}.{key}")
            # Whether the provider is simulated decides what its address means.
            update = vars(old.provider) if table == "provider" else {key: value}
            new = new.model_copy(update={table: getattr(new, table).model_copy(update=update)})
    return new, kept


def _stamp(file: Path) -> Stamp:
    try:
        stat = file.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns
