"""Follows edits to config.toml and .env while a process runs."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from csconsole.config.reading import alerts_despite_errors, config_text, parse_config
from csconsole.config.settings import Config, expand_home
from csconsole.errors import BadInput
from csconsole.system.file_stamps import Stamp, stamp_of

STAYS_IN_FORCE = "The last good config stays in force."
SHARED_LOOK_SECONDS = 0.002


class LiveConfig:
    """`current()` is the last good config. `error` says what is wrong with the file now."""

    def __init__(
        self,
        config: Config,
        check: Callable[[Config], None] = lambda _: None,
        follows_edits: bool = True,
    ) -> None:
        self.error: str | None = None
        self.needs_restart: list[str] = []
        self._config = config
        self._check = check
        self._files = (config.path, config.folder / ".env") if follows_edits else ()
        self._stamps: list[Stamp] = []
        self._looked_at = 0.0
        self._reloading = threading.Lock()
        self._text_to_copy: str | None = None

    @property
    def latest(self) -> Config:
        """`current()` without the look at the disk, for paths that run thousands of times."""
        return self._config

    def recent(self) -> Config:
        """`current()`, where the calls of a burst share one look at the disk."""
        is_fresh = time.perf_counter() - self._looked_at < SHARED_LOOK_SECONDS
        return self._config if is_fresh else self.current()

    def current(self) -> Config:
        looked_at = time.perf_counter()
        stamps = [stamp_of(file) for file in self._files]
        with self._reloading:
            if stamps != self._stamps:
                self._stamps = stamps
                self._reload()
            self._looked_at = looked_at
            return self._config

    def keep_copy(self) -> None:
        """For the engine: leave the text in force, with no `${NAME}` filled in, for `last_good`."""
        with self._reloading, suppress(OSError):  # Jobs run just as well without the copy.
            if self._text_to_copy is not None:
                copy = _copy_of(self._config.path)
                partial = copy.with_name(f"{copy.name}.partial")
                partial.touch(0o600)
                partial.write_text(self._text_to_copy, encoding="utf-8")
                partial.replace(copy)
                self._text_to_copy = None

    def _reload(self) -> None:
        path = self._config.path
        try:
            text = config_text(path)
            edited = parse_config(path, text)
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
        if not self.needs_restart:  # Otherwise the copy could name a database that is not in use.
            self._text_to_copy = text


def last_good(path: Path, lenient: bool = False) -> Config | None:
    """The config that this workspace's latest engine ran on."""
    file = expand_home(path).absolute()
    with suppress(BadInput, OSError, UnicodeError):
        return parse_config(file, _copy_of(file).read_text(encoding="utf-8"), lenient)
    return None


def for_last_alert(path: Path) -> Config:
    """Whatever still says where alerts go, when the config or .env may be broken."""
    file = expand_home(path).absolute()
    for read in (parse_config, alerts_despite_errors):
        for source in (file, _copy_of(file)):
            with suppress(BadInput, OSError, UnicodeError):
                return read(file, source.read_text(encoding="utf-8-sig"))
    return alerts_despite_errors(file, "")


def _copy_of(file: Path) -> Path:
    # Beside the config, since a broken one cannot say where the database is.
    return file.with_name(f".{file.name}.last-good")


def _keep_what_needs_a_restart(old: Config, new: Config) -> tuple[Config, list[str]]:
    kept = []
    for table, key in (("engine", "database"), ("engine", "modules"), ("provider", "simulated")):
        value = getattr(getattr(old, table), key)
        if value != getattr(getattr(new, table), key):
            kept.append(f"{table}.{key}")
            # Whether the provider is simulated decides what its address means.
            update = vars(old.provider) if table == "provider" else {key: value}
            new = new.model_copy(update={table: getattr(new, table).model_copy(update=update)})
    if new.cluster != old.cluster:
        kept.append("[cluster]")
        new = new.model_copy(update={"cluster": old.cluster})
    return new, kept
