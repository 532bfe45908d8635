"""Quick frozen dataclasses, for the values that are made for every job, step or call."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """mypy refuses an assignment. To refuse it at run time makes each one five times as dear."""
    return dataclass(unsafe_hash=True)(cls)


if TYPE_CHECKING:
    from dataclasses import replace as changed
else:

    def changed(value, /, **changes):
        """`dataclasses.replace` in half the time, for a class with no cached property."""
        return type(value)(**vars(value) | changes)


__all__ = ["changed", "frozen"]
