"""What a page is made of. `cli/printing.py` prints these, and `console/widgets/page.py` shows them.

A block says what its text is, and not how wide or in which colour. The text is raw: whoever draws
it takes out secrets and control characters.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from csconsole.watch.remedies import Remedy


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
    whole: bool = False  # of the last column: an address, which gets its own line before it is cut


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]

    def within(self, width: int) -> "Table":
        """Without the columns that need a wider screen."""
        return self._of([at for at, each in enumerate(self.columns) if each.from_width <= width])

    def only(self, *titles: str) -> "Table":
        """These columns in this order, on a screen of any width."""
        places = {column.title: at for at, column in enumerate(self.columns)}
        table = self._of([places[title] for title in titles])
        return Table([replace(column, from_width=0) for column in table.columns], table.rows)

    def _of(self, places: list[int]) -> "Table":
        rows = [[row[at] for at in places] for row in self.rows]
        return Table([self.columns[at] for at in places], rows)


class Series(NamedTuple):
    name: str
    readings: Sequence[tuple[float, int]]  # oldest first, each with 1 above its band or -1 below
    latest: Sequence[str]  # the last few of them, as text
    band: tuple[float, float, float | None] | None  # its low end, the usual value, its high end
    usual: str
    limits: str
    remark: str


@dataclass(frozen=True)
class Plots:
    """Values over time, beside their usual bands."""

    series: Sequence[Series]

    def in_words(self) -> "Page":
        """For a face that draws no pictures."""
        last = Column("last accepted, newest last")
        columns = [Column("signal"), *numbers("usual"), Column("band"), last]
        rows = []
        for each in self.series:
            marked = zip(each.latest, each.readings[-len(each.latest) :], strict=True)
            latest = ", ".join(text + "!" * abs(side) for text, (_, side) in marked)
            rows.append((each.name, each.usual or "-", each.limits or "-", latest))
        remarks = (Para(f"{each.name}: {each.remark}.") for each in self.series if each.remark)
        return [Table(columns, rows), *remarks]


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
    | Plots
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
