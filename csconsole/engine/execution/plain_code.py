"""Tells when a replay would only rebuild what a long run still has, so that it can be spared.

A replay gives a retry fresh values, and an `undo` the world as it was at its line. Where the code
between steps only computes, and only with plain data, that world is data which can be compared.
Such code may hand a client's method to a step, but never look into the client or call it.
Whatever is not known here to be plain gets its replay.
"""

import dis
import re
import sys
from collections import ChainMap
from collections.abc import Callable, Collection, Container, Iterable
from contextlib import suppress
from dataclasses import is_dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache, partial
from inspect import getattr_static
from itertools import chain
from operator import is_
from pathlib import PurePath
from types import BuiltinMethodType, CellType, CodeType, FrameType, FunctionType, MethodType
from types import ModuleType as Module
from typing import Any

from pydantic import BaseModel

# Past these, looking would cost more than the replay.
MOST_CAPTURED = 1000  # values, by one step
MOST_IN_MODULES = 20  # values, for each stored step
MOST_CALLS = 10_000  # between two steps

_FIXED = (
    *(str, bytes, int, float, type(None), range, date, timedelta, Decimal, Enum, PurePath),
    *(re.Pattern, re.Match),
)
_LIBRARIES = re.compile(
    r"(json|re|math|textwrap|string|enum|logging|pydantic|urllib\.parse|hashlib|_hashlib"
    r"|csconsole\.(checks|engine|errors|judge))(\.|$)"
)
_PATH_METHODS = {"__new__", "__init__", "__truediv__", "__str__", "name", "stem", "suffix"}
_FUNCTIONS = {
    *("abs", "all", "any", "chr", "divmod", "format", "getattr", "hasattr", "isinstance", "iter"),
    *("len", "max", "min", "ord", "print", "repr", "round", "sorted", "sum"),
}
_REACHES_OUT = {"STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "IMPORT_NAME"}
_REACHES_OUT.add("PUSH_EXC_INFO")  # A `with` or a `try` may clean up when the run ends.
_OF_THE_JOB = ("csconsole.engine.execution.", "csconsole.engine.steps.job_api")
_UNSET = object()

Name = tuple[str, ...]  # a global, and the attributes that follow it


class Snapshot:
    """The variables and containers that some values lead to, as they were."""

    def __init__(self, room: int, known: Container[int] = ()) -> None:
        """It does not look into the objects whose ids are `known`."""
        self.seen: dict[int, object] = {}
        self._room, self._known = room, known
        self._cells: list[tuple[CellType, object]] = []
        self._containers: list[Collection[object]] = []
        self._lengths: list[int] = []
        self._contents: list[object] = []

    def add(self, value: object) -> bool:
        """False if it leads to anything but plain data and functions, or to too much."""
        ahead, known = [value], self._known
        while ahead:
            value = ahead.pop()
            self._room -= 1
            if issubclass(type(value), _FIXED) or id(value) in self.seen or id(value) in known:
                continue
            self.seen[id(value)] = value
            if self._room < 0 or (parts := self._parts_of(value)) is None:
                return False
            ahead += parts
        return self._room >= 0

    def has_same_data(self) -> bool:
        return self._lengths == list(map(len, self._containers)) and all(
            map(is_, self._contents, list(chain.from_iterable(self._containers)))
        )

    def is_unchanged(self) -> bool:
        return self.has_same_data() and all(_inside(cell) is was for cell, was in self._cells)

    def restore_variables(self) -> None:
        """Such as a loop's, which its closures share."""
        for cell, was in self._cells:
            cell.cell_contents = was
            if was is _UNSET:
                del cell.cell_contents

    def _parts_of(self, value: Any) -> Iterable[object] | None:
        kind = type(value)
        if kind in (tuple, frozenset):
            return tuple(value)
        if kind in (list, set):
            return self._note(value)
        if kind is dict:
            return self._note(value.keys()) + self._note(value.values())
        if kind is CellType:
            self._cells.append((value, inside := _inside(value)))
            return () if inside is _UNSET else (inside,)
        if kind is FunctionType:
            self.seen[id(value.__code__)] = value.__code__
            attributes = self._note(vars(value).values())
            return value.__closure__, value.__defaults__, value.__kwdefaults__, *attributes
        if kind in (classmethod, staticmethod):
            return (value.__func__,)
        if kind is property:
            return (value.fget,)
        if kind is partial:
            return value.func, value.args, value.keywords
        if kind is MethodType:
            return value.__func__, value.__self__
        if kind is BuiltinMethodType:  # A profiler does not see it called by `map` or a `partial`.
            return (value.__self__,)
        if kind is Module:
            return () if _LIBRARIES.match(value.__name__) else None
        if issubclass(kind, type):
            return self._parts_of_class(value)
        if issubclass(kind, BaseModel):
            return None if value.__private_attributes__ else (vars(value), value.model_extra, kind)
        if is_dataclass(kind) and hasattr(value, "__dict__"):
            return vars(value), kind
        return () if str(kind.__module__).startswith(_OF_THE_JOB) else None

    def _parts_of_class(self, value: type) -> Iterable[object] | None:
        if value is partial or issubclass(value, _FIXED):
            return ()
        if not (issubclass(value, (BaseModel, BaseException)) or is_dataclass(value)):
            return None
        parts: list[object] = []
        for base in value.__mro__:
            if base.__module__ != "builtins" and not _LIBRARIES.match(base.__module__):
                self._note((own := vars(base)).values())
                parts += (own[name] for name in own if not name.startswith(("__", "_abc_")))
        return parts

    def _note(self, container: Collection[object]) -> list[object]:
        contents = list(container)
        self._containers.append(container)
        self._lengths.append(len(contents))
        self._contents += contents
        return contents


class PlainCode:
    """Watches the code between the steps of one run, until it first does more than compute."""

    def __init__(self, pipeline: Callable[..., Any] | None = None, steps: int = 0) -> None:
        """With no pipeline, or under a profiler, it watches nothing."""
        self._module = getattr(pipeline, "__globals__", None)
        self._in_modules = Snapshot(MOST_IN_MODULES * steps)  # what that code names
        self._is_plain = (
            self._module is not None and sys.getprofile() is None and self._in_modules.add(pipeline)
        )
        self._names: dict[tuple[int, Name], tuple[dict[str, Any], object, object]] = {}
        self._clients: dict[int, object] = {}  # and the code of the methods that it hands on
        self._frames: list[FrameType] = []
        self._calls = 0

    def watch(self) -> None:
        if self._is_plain:
            self._calls = 0
            sys.setprofile(self._on_event)

    def look_away(self) -> None:
        if self._is_plain:
            sys.setprofile(None)

    def give_up(self) -> None:
        self.look_away()
        self._is_plain = False
        self._frames.clear()

    def snapshot(self, function: object) -> Snapshot | None:
        """Of what a step's function has captured, if that and the code so far are plain."""
        if not self._is_plain:
            return None
        snapshot = Snapshot(MOST_CAPTURED, ChainMap(self._in_modules.seen, self._clients))
        return snapshot if snapshot.add(function) else None

    def would_repeat(self) -> bool:
        """Whether a replay would compute just what this run has."""
        return (
            self._is_plain
            and self._in_modules.is_unchanged()
            and all(
                all(map(is_, _look_up(module, name), was))
                for (_, name), (module, *was) in self._names.items()
            )
        )

    def _on_event(self, frame: FrameType, event: str, called: Any) -> None:
        own = self._frames[-1] if self._frames else None
        if event == "return" and frame is own:
            self._frames.pop()
            return
        if event == "c_call" and frame is own:
            is_plain = self._may_call(called)
        elif event == "call" and (
            frame.f_globals is self._module
            or (own and frame.f_back is own)
            or (own and not _is_known(frame))  # A library calls it, as with a validator.
        ):
            is_plain = self._may_enter(frame)
        else:
            return
        self._calls += 1
        if not is_plain or self._calls > MOST_CALLS:
            self.give_up()

    def _may_enter(self, frame: FrameType) -> bool:
        module, code = frame.f_globals, frame.f_code
        name = str(module.get("__name__"))
        if module is not self._module:
            if name.startswith("pathlib"):
                return code.co_name in _PATH_METHODS
            if _LIBRARIES.match(name):
                return True
        self._frames.append(frame)
        names, reaches_out = _read(code)
        if reaches_out or id(code) in self._clients:
            return False
        return all((id(module), each) in self._names or self._note(module, each) for each in names)

    def _note(self, module: dict[str, Any], name: Name) -> bool:
        value, method = _look_up(module, name)
        self._names[id(module), name] = module, value, method
        if method is None:
            return self._in_modules.add(value)
        self._clients |= {id(each): each for each in (value, method.__code__)}
        return True

    def _may_call(self, called: BuiltinMethodType) -> bool:
        owner, name = called.__self__, called.__name__
        if isinstance(owner, Module):
            is_builtin = owner.__name__ == "builtins" and name in _FUNCTIONS
            return is_builtin or bool(_LIBRARIES.match(owner.__name__))
        if type(owner) in (list, dict, set):
            return True
        if owner is None or isinstance(owner, type):
            return name in ("fromkeys", "fromisoformat", "maketrans")
        return isinstance(owner, (*_FIXED, tuple, frozenset)) or name == "hexdigest"


def _is_known(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package in sys.stdlib_module_names or package in ("csconsole", "pydantic")


@lru_cache(maxsize=256)
def _read(code: CodeType) -> tuple[set[Name], bool]:
    """The globals that it names, and whether it may change more than containers and variables."""
    instructions = list(dis.get_instructions(code))
    reaches_out = {each.opname for each in instructions} & _REACHES_OUT
    if code.co_name == "__init__":
        reaches_out.discard("STORE_ATTR")
    names: list[Name] = []
    goes_on = False
    for each in instructions:
        if each.opname == "LOAD_GLOBAL":
            names.append((each.argval,))
            goes_on = True
        elif goes_on := goes_on and each.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            names[-1] += (each.argval,)
    return set(names), bool(reaches_out)


def _look_up(module: dict[str, Any], name: Name) -> tuple[object, FunctionType | None]:
    """The first thing along a name that is no module, and its method if the name ends in one."""
    value, rest = module.get(name[0]), list(name[1:])
    while rest and type(value) is Module and not _LIBRARIES.match(value.__name__):
        value = vars(value).get(rest.pop(0))
    if len(rest) != 1 or isinstance(value, (type, Module, BaseModel)):
        return value, None
    method = getattr_static(value, rest[0], None)
    return value, method if type(method) is FunctionType else None


def _inside(cell: CellType) -> object:
    with suppress(ValueError):
        return cell.cell_contents
    return _UNSET
