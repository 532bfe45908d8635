"""Tells when a replay would only rebuild what a long run still has, so that it can be spared.

A replay gives a retry fresh values, and an `undo` the world as it was at its line. Where the code
between steps does nothing but compute, that world is the plain data which the step has captured.
Whatever is not known here to be plain gets its replay.
"""

import dis
import re
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import is_dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache, partial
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
_READING_METHODS = {"get", "items", "keys", "values", "copy", "count", "index"}
_WRITES = {"STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR"}
_REACHES_OUT = {"STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "IMPORT_NAME"}
_REACHES_OUT.add("PUSH_EXC_INFO")  # A `with` or a `try` may clean up when the run ends.
_OF_THE_JOB = "csconsole.engine.execution."
_UNSET = object()


class Snapshot:
    """The variables and containers that some values lead to, as they were."""

    def __init__(self, room: int, known: Collection[int] = ()) -> None:
        """It does not look into the objects whose ids are `known`."""
        self.seen: dict[int, object] = {}
        self._room, self._known = room, known
        self._cells: list[tuple[CellType, object]] = []
        self._containers: list[Collection[object]] = []
        self._lengths: list[int] = []
        self._contents: list[object] = []

    def add(self, value: object) -> bool:
        """False if it leads to anything but plain data and functions, or to too much."""
        ahead, known, is_plain = [value], self._known, True
        while ahead and self._room > 0:
            value = ahead.pop()
            self._room -= 1
            if issubclass(type(value), _FIXED) or id(value) in self.seen or id(value) in known:
                continue
            self.seen[id(value)] = value
            if (parts := self._parts_of(value)) is not None:
                ahead += parts
            else:  # Such as a client, of which only its own attributes can be compared.
                is_plain = False
                with suppress(Exception):
                    attributes = self._note(object.__getattribute__(value, "__dict__").values())
                    self.seen.update(zip(map(id, attributes), attributes, strict=True))
        return is_plain and not self.is_full

    @property
    def is_full(self) -> bool:
        return self._room <= 0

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
            return value.__closure__, value.__defaults__, value.__kwdefaults__
        if kind is partial:
            return value.func, value.args, value.keywords
        if kind is MethodType:
            return value.__func__, value.__self__
        if kind is BuiltinMethodType:
            return () if isinstance(value.__self__, Module) else (value.__self__,)
        if kind is Module:
            return () if _LIBRARIES.match(value.__name__) else None
        if issubclass(kind, type):
            is_known = issubclass(value, (*_FIXED, BaseModel, BaseException)) or is_dataclass(value)
            return () if is_known else None
        if issubclass(kind, BaseModel):
            return None if value.__private_attributes__ else (vars(value), value.model_extra)
        if is_dataclass(kind) and hasattr(value, "__dict__"):
            return (vars(value),)
        return () if str(kind.__module__).startswith(_OF_THE_JOB) else None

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
        self._is_plain = self._module is not None and sys.getprofile() is None
        self._in_modules = Snapshot(MOST_IN_MODULES * steps)  # what that code names
        self._names: dict[tuple[int, str], tuple[dict[str, Any], object]] = {}
        # Either is harmless alone. Together they could change a client, unseen.
        self._writes, self._names_an_object = False, not self._in_modules.add(pipeline)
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
        snapshot = Snapshot(MOST_CAPTURED, self._in_modules.seen)
        return snapshot if snapshot.add(function) else None

    def would_repeat(self) -> bool:
        """Whether a replay would compute just what this run has."""
        return (
            self._is_plain
            and self._in_modules.is_unchanged()
            and all(module.get(name) is was for (_, name), (module, was) in self._names.items())
        )

    def _on_event(self, frame: FrameType, event: str, called: Any) -> None:
        own = self._frames[-1] if self._frames else None
        if event == "return" and frame is own:
            self._frames.pop()
            return
        if event == "c_call" and frame is own:
            is_plain = self._may_call(called)
        elif event == "call" and (frame.f_globals is self._module or (own and frame.f_back is own)):
            is_plain = self._may_enter(frame)
        else:
            return
        self._calls += 1
        if not is_plain or self._calls > MOST_CALLS or (self._writes and self._names_an_object):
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
        names, writes, reaches_out = _read(code)
        if reaches_out:
            return False
        self._writes |= writes
        for each in names:
            if (id(module), each) not in self._names:
                self._names[id(module), each] = module, module.get(each)
                self._names_an_object |= not self._in_modules.add(module.get(each))
        return not self._in_modules.is_full

    def _may_call(self, called: BuiltinMethodType) -> bool:
        owner, name = called.__self__, called.__name__
        if isinstance(owner, Module):
            is_builtin = owner.__name__ == "builtins" and name in _FUNCTIONS
            return is_builtin or bool(_LIBRARIES.match(owner.__name__))
        if type(owner) in (list, dict, set):
            self._writes |= name not in _READING_METHODS
            return True
        if owner is None or isinstance(owner, type):
            return name in ("fromkeys", "fromisoformat", "maketrans")
        return isinstance(owner, (*_FIXED, tuple, frozenset)) or name == "hexdigest"


@lru_cache(maxsize=256)
def _read(code: CodeType) -> tuple[set[str], bool, bool]:
    """The globals that it names, whether it may change a container, and whether anything else."""
    instructions = list(dis.get_instructions(code))
    used = {each.opname for each in instructions}
    in_place = any(each.opname == "BINARY_OP" and "=" in each.argrepr for each in instructions)
    reaches_out = used & _REACHES_OUT
    writes = bool(in_place or used & _WRITES or reaches_out)
    if code.co_name == "__init__":
        reaches_out.discard("STORE_ATTR")
    names = {each.argval for each in instructions if each.opname == "LOAD_GLOBAL"}
    return names, writes, bool(reaches_out)


def _inside(cell: CellType) -> object:
    with suppress(ValueError):
        return cell.cell_contents
    return _UNSET
