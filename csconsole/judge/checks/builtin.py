"""What the built-in checks share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from csconsole.judge.outputs import select, text_of

Check = Callable[[Any], str | None]


@dataclass(frozen=True)
class BuiltIn:
    test: Callable[[str], str | None]
    field: str | None

    def __call__(self, output: object) -> str | None:
        return self.test(text_of(select(output, self.field)))
