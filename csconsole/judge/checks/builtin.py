"""What the built-in checks share: a record of how each was made, and tests of its arguments."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from csconsole.errors import BadInput
from csconsole.judge.output_text import select, text_of
from csconsole.text import excerpt, one_line

Check = Callable[[Any], str | None]


@dataclass(frozen=True, eq=False)
class BuiltIn:
    """A test of an output's text, with the name and arguments that would make it again."""

    name: str
    arguments: dict[str, Any]
    field: str | None
    test: Callable[[str], str | None]

    def __post_init__(self) -> None:
        if self.field is not None:
            phrase(self.name, "field", self.field)

    def __call__(self, output: object) -> str | None:
        reason = self.test(text_of(select(output, self.field)))
        return f'In "{self.field}": {reason}' if reason and self.field else reason


def wrong(check: str, problem: str) -> BadInput:
    return BadInput(f"checks.{check}: {problem}.")


def whole_number(check: str, name: str, value: object) -> None:
    if type(value) is not int or value < 0:
        raise wrong(check, f"{name} must be a whole number, 0 or more, not {one_line(repr(value))}")


def phrase(check: str, name: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise wrong(check, f"{name} must be some text, not {one_line(repr(value))}")
    return value


def phrases(check: str, name: str, values: object) -> list[str]:
    """One text, or any collection of texts, as a list."""
    given = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    texts = [phrase(check, f"each of {name}", value) for value in given]
    # A set's order changes between runs, and the reasons that quote it must not.
    return sorted(texts) if isinstance(values, set | frozenset) else texts


def listed(items: Iterable[str], most: int = 5) -> str:
    """The first few, quoted, for a reason; empty if there are none."""
    first = list(islice(items, most + 1))
    shown = ", ".join(f'"{excerpt(item[:1000], 160)}"' for item in first[:most])
    return shown + (" and more" if len(first) > most else "")
