"""The `@pipeline` decorator, and the loading of the modules that use it."""

import importlib
import os
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import chdir, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, overload

from csconsole.config import Config, config_error
from csconsole.config.settings import expand_home
from csconsole.engine.pipelines.code_files import digest_of, prompts_read, source_of
from csconsole.engine.pipelines.code_version import CodeVersion
from csconsole.engine.pipelines.signature import Signature
from csconsole.errors import BadInput, nearest
from csconsole.text import one_line

F = TypeVar("F", bound=Callable[..., Any])

NAME_ATTRIBUTE = "_csconsole_pipeline"
# Pipelines under this prefix come from a module that is imported when one is first asked for.
BUILT_IN_PREFIX, BUILT_IN_MODULE = "studio.", "csconsole.studio.pipelines"

_decorated: list[Callable[..., Any]] = []
_loaded_files: dict[Path, tuple[str, list[Callable[..., Any]]]] = {}
_read_at_import: set[str] = set()  # It outlasts a load, as the imported modules do.
_users_folders: set[str] = set()  # those that a load has put on `sys.path`
_loading = threading.RLock()


@overload
def pipeline(fn: F, /) -> F: ...
@overload
def pipeline(*, name: str | None = None) -> Callable[[F], F]: ...
def pipeline(fn: F | None = None, /, *, name: str | None = None) -> F | Callable[[F], F]:
    """Make `fn(job, ...)` a pipeline. Its name defaults to the function's."""

    def mark(fn: F) -> F:
        if not callable(fn):
            raise BadInput(f"@pipeline takes its name by keyword: @pipeline(name={fn!r}).")
        setattr(fn, NAME_ATTRIBUTE, name or fn.__name__)
        _decorated.append(fn)
        return fn

    return mark if fn is None else mark(fn)


def name_of(fn: Callable[..., Any] | str) -> str:
    name = fn if isinstance(fn, str) else getattr(fn, NAME_ATTRIBUTE, None)
    if not isinstance(name, str):
        raise BadInput(f"{getattr(fn, '__name__', fn)} is not a pipeline. Add @pipeline to it.")
    return name


@dataclass(frozen=True)
class Pipeline:
    name: str
    fn: Callable[..., Any]
    signature: Signature


class Pipelines:
    def __init__(self, find: Callable[[str], Callable[..., Any] | None] = lambda _: None) -> None:
        """`find` is asked for a pipeline that has not been added."""
        self._find = find
        self.code: dict[str, str] = {}  # the digest of each file, as it was loaded
        self.sources: dict[str, bytes] = {}  # the text of each Python file among them
        self.versions = CodeVersion(self.code)
        self._by_name: dict[str, Pipeline] = {}

    @classmethod
    def load(cls, config: Config, in_its_folder: bool = True) -> "Pipelines":
        """Import the config's modules.

        `in_its_folder` changes the working directory meanwhile, which affects the whole process.
        """
        loaded = cls()
        with _loading, chdir(config.folder) if in_its_folder else nullcontext():
            _search_first(config.folder)
            with prompts_read() as read:
                for module in config.engine.modules:
                    loaded._load(config, module)
            _read_at_import.update(read)
        loaded._note_files(config.folder)
        return loaded

    def version(self, config: Config) -> str:
        """The version of the code and prompts that a job would run now."""
        return self.versions.current(config)

    def _note_files(self, folder: Path) -> None:
        modules = [each for each in list(sys.modules.values()) if isinstance(each, ModuleType)]
        is_users_own = _users_files(folder)
        for file in (*(vars(each).get("__file__") for each in modules), *_read_at_import):
            is_new = isinstance(file, str) and is_users_own(file) and file not in self.code
            if is_new and (digest := digest_of(Path(str(file)))):
                self.code[str(file)] = digest
        for file in self.code.keys() - self.sources.keys():
            with suppress(OSError):
                if file.endswith(".py"):
                    self.sources[file] = source_of(file)
                else:
                    self.versions.note_loaded_prompt(file)

    def add(self, fn: Callable[..., Any]) -> None:
        name = name_of(fn)
        if (known := self._by_name.get(name)) and known.fn is not fn:
            raise BadInput(
                f'Two pipelines are named "{name}", in {known.fn.__module__} and '
                f"{fn.__module__}. Rename one, or use @pipeline(name=…)."
            )
        self._by_name[name] = Pipeline(name, fn, Signature(fn))

    def get(self, name: str) -> Pipeline:
        if name not in self._by_name and (found := self._find(name)):
            self.add(found)
        if name.startswith(BUILT_IN_PREFIX) and name not in self._by_name:
            with _loading:
                for fn in _defined_by(lambda: importlib.import_module(BUILT_IN_MODULE)):
                    if name_of(fn) not in self._by_name:
                        self.add(fn)
        if name not in self._by_name:
            raise BadInput(f'There is no pipeline "{one_line(name)}". {nearest(name, self.names)}')
        return self._by_name[name]

    @property
    def names(self) -> list[str]:
        return sorted(self._by_name)

    def check_site(self, config: Config, name: str, site: str) -> None:
        """A built-in pipeline may need something of its site, and its module says what."""
        if self.get(name).fn.__module__ == BUILT_IN_MODULE:
            importlib.import_module(BUILT_IN_MODULE).check_site(config, site)

    def check_config(self, config: Config) -> None:
        """Whether all that the config says of pipelines fits this code."""
        for name in config.pipelines:
            try:
                self.get(name)
            except BadInput as error:
                raise config_error(config.path, ("pipelines", name), str(error)) from None
        for name, hook in config.hooks.items():
            try:
                if hook.pipeline:
                    self.get(hook.pipeline)
            except BadInput as error:
                raise config_error(config.path, ("hooks", name, "pipeline"), str(error)) from None
        for name, schedule in config.schedules.items():
            key = "pipeline"
            try:
                signature = self.get(schedule.pipeline).signature
                key = "input"
                signature.check(schedule.input)
            except BadInput as error:
                raise config_error(config.path, ("schedules", name, key), str(error)) from None
        if any(site.studio is not None for site in config.sites.values()) or any(
            each.pipeline.startswith(BUILT_IN_PREFIX) for each in config.schedules.values()
        ):
            importlib.import_module(BUILT_IN_MODULE).check_config(config)
            self._note_files(config.folder)  # That has imported the sites' own destinations.

    def _load(self, config: Config, module: str) -> None:
        is_file = module.endswith(".py") or "/" in module
        file = (config.folder / expand_home(module)).resolve()
        if is_file and not file.is_file():
            if "modules" not in config.engine.model_fields_set:
                return  # a workspace that only runs the studio needs no pipelines.py
            raise config_error(config.path, ("engine", "modules"), f"there is no file {file}.")
        try:
            found = (
                _load_file(file)
                if is_file
                else _defined_by(lambda: importlib.import_module(module))
            )
        except (Exception, SystemExit) as error:
            raise BadInput(_import_failure(module, error, config.folder)) from None
        for fn in found:
            self.add(fn)
            if source := getattr(sys.modules.get(fn.__module__), "__file__", None):
                self.code[source] = digest_of(Path(source))


def python_path() -> str:
    """PYTHONPATH for a process that is to load the pipelines too.

    That load adds the user's folders. Any earlier, a `queue.py` there would replace Python's own.
    """
    own = (each for each in sys.path if each not in _users_folders)
    return os.pathsep.join(str(Path(each).absolute()) for each in own)


def _search_first(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
        _users_folders.add(str(folder))


def imported_as(name: str) -> list[Callable[..., Any]]:
    """Every function of this process that was made a pipeline of that name, the latest first."""
    return [fn for fn in reversed(_decorated) if name_of(fn) == name]


def _load_file(file: Path) -> list[Callable[..., Any]]:
    digest = digest_of(file)
    if file not in _loaded_files or _loaded_files[file][0] != digest:
        _loaded_files[file] = digest, _defined_by(lambda: _execute(file))
    return _loaded_files[file][1]


def _execute(file: Path) -> ModuleType:
    """Run the file under its own name, so that `import pipelines` gets the same module."""
    name = file.stem
    namesake = sys.modules.get(name)
    other = Path(getattr(namesake, "__file__", None) or "").resolve()
    if namesake and other == file and file not in _loaded_files:
        return namesake
    if name in sys.stdlib_module_names or (namesake and other not in _loaded_files):
        name = f"{name}_pipelines"
    _search_first(file.parent)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    try:
        # Compiled afresh: a cached .pyc can miss an edit made within the same second.
        exec(compile(source_of(str(file)), file, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _defined_by(load: Callable[[], ModuleType]) -> list[Callable[..., Any]]:
    """The pipelines that a module holds or that were defined while it was imported."""
    before = len(_decorated)
    module = load()
    own = [fn for fn in _decorated if fn.__module__.startswith(f"{module.__name__}.")]
    held = [value for value in vars(module).values() if _is_pipeline(value)]
    # By name the module's own attribute wins, since another decorator may have wrapped it.
    wrapped = {id(getattr(fn, "__wrapped__", None)) for fn in held}
    return [*(fn for fn in (*own, *_decorated[before:]) if id(fn) not in wrapped), *held]


def _is_pipeline(value: object) -> bool:
    return callable(value) and NAME_ATTRIBUTE in getattr(value, "__dict__", ())


def _users_files(folder: Path) -> Callable[[str], bool]:
    """A test for the user's own files. It compares text, as `Path` takes 0.2 s over all modules."""
    inside = tuple(f"{each}/".replace("//", "/") for each in (folder, folder.resolve()))
    # sys.prefix would be too wide, since it may hold the workspace too: /usr and /usr/src/app.
    libraries = (f"{Path(os.__file__).parent}/", f"{Path(__file__).parents[2]}/")
    return lambda file: (
        file.startswith(inside)
        and (file.endswith(".py") or file in _read_at_import)
        and not (file.startswith(libraries) or "/site-packages/" in file)
    )


def _import_failure(module: str, error: BaseException, folder: Path) -> str:
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "", error.lineno))
    is_users_own = _users_files(folder)
    own = [frame for frame in frames if is_users_own(frame[0])]
    where = f" ({Path(own[-1][0]).name}, line {own[-1][1]})" if own else ""
    said = error.msg if isinstance(error, SyntaxError) else error
    return (
        f"Cannot import {module}{where}: {one_line(f'{type(error).__name__}: {said}')}\n"
        "Mend it, or take it out of engine.modules."
    )
