"""What a page is made of. `cli/printing.py` prints these, and `console/widgets/page.py` shows them.

A block says what its text is, and not how wide or in which colour. The text is raw: whoever draws
it takes out secrets and control characters.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from csconsole.watch.needs import Remedy


class Tone(StrEnum):
    PLAIN = ""
    GOOD = "good"
    BAD = "bad"
    ATTENTION = "attention"  # waits for a person
    ACTIVE = "active"  # is under way
    REMOVED = "removed"  # by a change
    DIM = "dim"
    BOLD = "bold"


PLAIN, GOOD, BAD, ATTENTION, ACTIVE, REMOVED, DIM, BOLD = Tone

Cell = str | tuple[str, Tone]
Line = tuple[Cell, ...]  # short pieces that follow each other


@dataclass(frozen=True)
class Para:
    """Wrapped text, hanging behind its label."""

    text: str
    tone: Tone = PLAIN
    label: Cell = ""


@dataclass(frozen=True)
class Quote:
    """A model's words, set apart from ours. A face that cannot scroll may cut a `brief` one."""

    text: str
    brief: bool = False


@dataclass(frozen=True)
class Exact:
    """Text to be approved: all of it, with its own line breaks and nothing invisible."""

    text: str


@dataclass(frozen=True)
class Markdown:
    """Rendered, unless that would hide any of it. Then it is shown as `Exact`."""

    text: str


@dataclass(frozen=True)
class SideBySide:
    left: str
    right: str
    tone: Tone = PLAIN


@dataclass(frozen=True)
class Commands:
    """Lines to type. They are never wrapped, so that they can be pasted."""

    text: str


@dataclass(frozen=True)
class Remedies:
    """What settles a need. A face shows its own keys or commands for them."""

    remedies: "Sequence[Remedy]"


@dataclass(frozen=True)
class Fields:
    """Named values, one under the other. Empty ones are left out."""

    values: dict[str, Cell | None]

    def paras(self) -> list[Para]:
        shown = {name: parts(cell) for name, cell in self.values.items() if cell and parts(cell)[0]}
        width = max(map(len, shown), default=0) + 2
        return [Para(*cell, (name.ljust(width), DIM)) for name, cell in shown.items()]


@dataclass(frozen=True)
class Column:
    title: str
    max_width: int = 12  # in a list that scrolls, where the last column takes the room that is left
    right: bool = False  # a number, which is never cut
    from_width: int = 0  # a narrower screen leaves it out


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]

    def within(self, width: int) -> "Table":
        """Without the columns that need a wider screen."""
        kept = [at for at, column in enumerate(self.columns) if column.from_width <= width]
        rows = [[row[at] for at in kept] for row in self.rows]
        return Table([self.columns[at] for at in kept], rows)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: "Sequence[Block]"


Block = (
    Para
    | Quote
    | Exact
    | Markdown
    | SideBySide
    | Commands
    | Remedies
    | Fields
    | Table
    | Section
    | Line
)
Page = list[Block]
BLANK: Line = ()


def section(title: str, *blocks: Block) -> Page:
    """Nothing, if there are no blocks. With no title it only sets them apart."""
    return [Section(title, blocks)] if blocks else []


def numbers(*titles: str) -> list[Column]:
    return [Column(title, right=True) for title in titles]


def parts(cell: Cell) -> tuple[str, Tone]:
    return (cell, PLAIN) if isinstance(cell, str) else cell


def text_of(line: Sequence[Cell]) -> str:
    return "".join(parts(cell)[0] for cell in line)
