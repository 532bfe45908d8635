"""Reads users' functions, whose annotations may name what only a type checker imports."""

import inspect
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, get_type_hints


def signature_of(fn: Callable[..., Any]) -> inspect.Signature:
    """An annotation with an unknown name is left as it was written."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(fn, annotation_format=Format.FORWARDREF)
    return inspect.signature(fn)


def type_of(fn: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    """Evaluates this one annotation, and raises NameError for an unknown name in it."""
    if parameter.annotation is parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
    function = inspect.unwrap(getattr(fn, "func", fn))
    if not inspect.isroutine(function):
        function = function.__init__ if inspect.isclass(function) else type(function).__call__
    scope = getattr(function, "__globals__", {})
    return get_type_hints(holder, scope, {}, include_extras=True)["it"]
