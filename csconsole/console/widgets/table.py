"""A pane of rows. Its cursor and marks hold on to a row's key, never to its place."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from rich.cells import cell_len
from textual.strip import Strip

from csconsole.console.subject import Subject
from csconsole.console.widgets.cells import ATTENTION, QUIET, Cell, fit, parts, strip_of
from csconsole.console.widgets.page import Para, wrap
from csconsole.console.widgets.pane import Pane
from csconsole.store.watch.overview import has_words

PAGE_ROWS = 50
MOST_ROWS = 5_000
ROOMY_LAST_COLUMN = 30


@dataclass(frozen=True)
class Column:
    """As wide as its cells, up to `most`. The last one takes the room that is left."""

    title: str
    most: int = 12
    right: bool = False
    from_width: int = 0  # a narrower pane leaves it out


@dataclass(frozen=True)
class Row:
    key: Hashable
    cells: Sequence[Cell]
    subject: Subject = field(default_factory=Subject)

    @property
    def text(self) -> str:
        return "  ".join(filter(None, (parts(cell)[0] for cell in self.cells)))


class Table(Pane):
    def __init__(
        self,
        title: str,
        columns: Sequence[Column],
        empty: str = "",
        id: str | None = None,
        filtered_by_owner: bool = False,
    ) -> None:
        super().__init__(title, id)
        self.columns = columns
        self.empty = empty
        self.rows: list[Row] = []
        self.can_mark = True
        self.is_compact = False  # its cells explain themselves, so a low pane needs no heading
        self.marks: set[Hashable] = set()
        self.filter = self.filter_mistake = ""
        self.limit = PAGE_ROWS  # how many rows its owner should load
        self.cursor: int | None = None
        self._may_move_on = False
        self._filtered_by_owner = filtered_by_owner
        self._widths = [len(column.title) for column in columns]
        self._top = self._height = 0

    @property
    def selected(self) -> Row | None:
        return None if self.cursor is None else self.rows[self.cursor]

    @property
    def marked(self) -> list[Row]:
        return [row for row in self.rows if row.key in self.marks]

    def show(self, rows: Sequence[Row]) -> None:
        if self.filter and not self._filtered_by_owner:
            rows = [row for row in rows if has_words(row.text, self.filter.split())]
        was, was_at, was_empty = self.selected, self.cursor or 0, not self.rows
        self.rows = list(rows)
        places = {row.key: at for at, row in enumerate(rows)}
        self.marks &= places.keys()
        self.cursor = places.get(was.key) if was else None
        if self.cursor is not None:
            self._keep_in_sight(self.cursor, was_at)
        elif rows and ((was_empty and self.is_current) or self._may_move_on):
            self.cursor = min(was_at, len(rows) - 1)
        for at, cells in enumerate(zip(*(row.cells for row in rows), strict=True)):
            if self._widths[at] < (most := self.columns[at].most):
                widest = max(cell_len(parts(cell)[0][:most]) for cell in cells)
                self._widths[at] = min(most, max(widest, self._widths[at]))
        self.paint()

    @contextmanager
    def acted_on(self) -> Iterator[None]:
        """When its row goes the cursor goes too, unless the operator's own action took the row."""
        self._may_move_on = True
        try:
            yield
        finally:
            self._may_move_on = False
        self.marks.clear()
        self.paint()

    def start_afresh(self) -> None:
        self.rows, self.limit = [], PAGE_ROWS
        self.deselect()

    def deselect(self) -> None:
        self.cursor, self._top = None, 0
        self.marks.clear()

    def select(self, key: Hashable) -> None:
        self.cursor = next((at for at, row in enumerate(self.rows) if row.key == key), self.cursor)
        self.paint()

    def select_line(self, y: int) -> bool:
        """Whether there is a row on that line of the widget."""
        at = self._top + y - 1 - self._has_heading
        if found := self._top <= at < len(self.rows):
            self.cursor = at
            self.paint()
        return found

    def move(self, lines: int) -> None:
        if self.rows:
            wanted = self._top if self.cursor is None else self.cursor + lines
            self.cursor = max(0, min(len(self.rows) - 1, wanted))
            needed = min(MOST_ROWS, PAGE_ROWS * ((self.cursor + self._room) // PAGE_ROWS + 1))
            self.limit = max(self.limit, needed) if self.marks else needed
            self.paint()

    def position(self) -> str:
        said = [f"/{self.filter}"] * bool(self.filter)
        said += [f"{len(self.marks):,} marked"] * bool(self.marks)
        if len(self.rows) > self._room:
            more = "+" * (len(self.rows) >= self.limit and self._filtered_by_owner)
            at = "" if self.cursor is None else f"{self.cursor + 1}/"
            said.append(f"{at}{len(self.rows)}{more}" if at else "more ↓")
        return " · ".join(said)

    def text(self) -> str:
        return "\n".join(row.text for row in self.marked or filter(None, [self.selected]))

    def draw_body(self, width: int, height: int) -> list[Strip]:
        self.limit = max(self.limit, height + 1)
        if not self.rows:
            unmatched = f"{self.filter_mistake or 'Nothing matches.'} Esc clears the filter."
            nothing = unmatched if self.filter else self.empty
            return list(wrap([Para(nothing, QUIET, " ")], width))
        if height > self._height:  # more room shows the rows above, where the news is
            self._top = 0
        self._height = height
        if self.cursor is not None:
            self._top = max(min(self._top, self.cursor), self.cursor - self._room + 1)
        self._top = max(0, min(self._top, len(self.rows) - self._room))
        titles = [(column.title, QUIET) for column in self.columns]
        lines = [strip_of([" ", *self._fitted(titles, width)], width)] * self._has_heading
        for at, row in enumerate(self.rows[self._top : self._top + self._room], self._top):
            here = self.is_current and at == self.cursor
            sign = "*" if row.key in self.marks else "›" if here else " "
            cells = [(sign, ATTENTION), *self._fitted(row.cells, width)]
            lines.append(strip_of(cells, width, "reverse" * here))
        return lines

    @property
    def _has_heading(self) -> bool:
        spare = self.size.height > (6 if self.is_compact else 4)
        return spare and any(column.title for column in self.columns)

    @property
    def _room(self) -> int:
        return max(1, self.size.height - 1 - self._has_heading)

    def _keep_in_sight(self, now_at: int, was_at: int) -> None:
        """At the top, new rows keep coming in, and the selected one stops on the last line."""
        if self._top:
            self._top = max(0, self._top + now_at - was_at)
        elif self.size.height and was_at < self._room <= now_at:
            self.cursor = self._room - 1
            self.rows.insert(self.cursor, self.rows.pop(now_at))

    def _fitted(self, cells: Sequence[Cell], width: int) -> list[Cell]:
        shown = [at for at, column in enumerate(self.columns) if column.from_width <= width]
        taken = sum(self._widths[at] + 2 for at in shown[:-1])
        gap = "  " if width - taken >= ROOMY_LAST_COLUMN else " "
        fitted: list[Cell] = []
        for at in shown:
            text, style = parts(cells[at])
            if at != shown[-1] or self.columns[at].right:
                text = fit(text, self._widths[at], self.columns[at].right)
            fitted += [(text, style), gap]
        return fitted[:-1]
