"""A pane of rows. Its cursor and marks follow a row's key, not its position."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from rich.cells import cell_len
from textual.strip import Strip

from csconsole.console.selection import Selection
from csconsole.console.widgets.cells import fit, strip_of
from csconsole.console.widgets.page import wrap
from csconsole.console.widgets.pane import Pane
from csconsole.pages.blocks import ATTENTION, DIM, Block, Cell, Column, Para, parts
from csconsole.store.list_queries import has_words
from csconsole.text.times import UNIT_SECONDS

PAGE_ROWS = 50
MAX_ROWS = 5_000
WIDE_LAST_COLUMN = 30
# A cell that is a number, an amount of money, a share or a span, as in 1,200, $0.04, 7% or 3h.
_QUANTITY = re.compile(r"([-+]?)[$#]?(\d[\d,]*(?:\.\d+)?)([smhd%]?)")
_UNITS = {name[0]: seconds for name, seconds in UNIT_SECONDS.items()}


@dataclass(frozen=True)
class Row:
    key: Hashable
    cells: Sequence[Cell]
    selection: Selection = field(default_factory=Selection)
    detail: Callable[[], Sequence[Block]] = (
        list  # what the page beside the table shows for this row
    )

    @property
    def text(self) -> str:
        return "  ".join(filter(None, (parts(cell)[0] for cell in self.cells)))


class TablePane(Pane):
    def __init__(
        self,
        title: str,
        columns: Sequence[Column],
        empty: str = "",
        id: str | None = None,
        filtered_by_query: bool = False,
    ) -> None:
        super().__init__(title, id)
        self.columns = columns
        self.empty = empty
        self.rows: list[Row] = []
        self.can_mark = True
        self.is_compact = False  # its cells explain themselves, so a low pane needs no heading
        self.marks: set[Hashable] = set()
        self.filter = self.filter_error = ""
        self.sorted_by: int | None = None  # the place of a column
        self.is_descending = False
        self._limit = PAGE_ROWS
        self.cursor: int | None = None
        self._is_acting = False
        self._filtered_by_query = filtered_by_query
        self._widths = [len(column.title) for column in columns]
        self._top = self._height = 0

    @property
    def limit(self) -> int:
        """How many rows its view should load."""
        return self._limit if self.sorted_by is None else MAX_ROWS

    @limit.setter
    def limit(self, rows: int) -> None:
        self._limit = rows

    @property
    def selected(self) -> Row | None:
        return None if self.cursor is None else self.rows[self.cursor]

    @property
    def marked(self) -> list[Row]:
        return [row for row in self.rows if row.key in self.marks]

    def show(self, rows: Sequence[Row]) -> None:
        if self.filter and not self._filtered_by_query:
            rows = [row for row in rows if has_words(row.text, self.filter.split())]
        if (by := self.sorted_by) is not None:
            rows = sorted(rows, key=lambda row: _order(row.cells[by]), reverse=self.is_descending)
        was, was_at, was_empty = self.selected, self.cursor or 0, not self.rows
        self.rows = list(rows)
        places = {row.key: at for at, row in enumerate(rows)}
        self.marks &= places.keys()
        self.cursor = places.get(was.key) if was else None
        if self.cursor is not None:
            self._keep_visible(self.cursor, was_at)
        elif rows and ((was_empty and self.is_current) or self._is_acting):
            self.cursor = min(was_at, len(rows) - 1)
        for at, cells in enumerate(zip(*(row.cells for row in rows), strict=True)):
            if self._widths[at] < (max_width := self.columns[at].max_width):
                widest = max(cell_len(parts(cell)[0][:max_width]) for cell in cells)
                self._widths[at] = min(max_width, max(widest, self._widths[at]))
        self.paint()

    @contextmanager
    def acted_on(self) -> Iterator[None]:
        """Only when an action removes the selected row does the cursor move to the next one."""
        self._is_acting = True
        try:
            yield
        finally:
            self._is_acting = False
        self.marks.clear()
        self.paint()

    def key_after_selection(self) -> Hashable:
        """That of the row below the cursor and the marks, or else of the nearest one above."""
        chosen = self.marks or {self.selected and self.selected.key}
        last = max((at for at, row in enumerate(self.rows) if row.key in chosen), default=None)
        others = [] if last is None else [*self.rows[last + 1 : last + 2], *self.rows[last::-1]]
        return next((row.key for row in others if row.key not in chosen), None)

    def sort(self, by: int | None, descending: bool = False) -> None:
        """The rows come in that order with the next load."""
        self.sorted_by, self.is_descending = by, descending
        marks = set(self.marks)
        self.reset()
        self.marks = marks

    def reset(self) -> None:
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
            needed = min(
                MAX_ROWS, PAGE_ROWS * ((self.cursor + self._visible_rows) // PAGE_ROWS + 1)
            )
            self.limit = max(self.limit, needed) if self.marks else needed
            self.paint()

    def position(self) -> str:
        facts = [
            self.filter and f"/{self.filter}",
            f"{len(self.marks):,} marked" if self.marks else "",
        ]
        if self.sorted_by is not None:
            of = f" of the newest {MAX_ROWS:,}" if len(self.rows) >= MAX_ROWS else ""
            way = "↓" if self.is_descending else "↑"
            facts.append(f"by {self.columns[self.sorted_by].title} {way}{of}")
        if len(self.rows) > self._visible_rows:
            more = "+" if len(self.rows) >= self.limit and self._filtered_by_query else ""
            facts.append(
                "more ↓" if self.cursor is None else f"{self.cursor + 1}/{len(self.rows)}{more}"
            )
        return " · ".join(filter(None, facts))

    def text(self) -> str:
        return "\n".join(row.text for row in self.marked or filter(None, [self.selected]))

    def draw_body(self, width: int, height: int) -> list[Strip]:
        self.limit = max(self.limit, height + 1)
        if not self.rows:
            unmatched = f"{self.filter_error or 'Nothing matches.'} Esc clears the filter."
            nothing = unmatched if self.filter else self.empty
            return list(wrap([Para(nothing, DIM, " ")], width))
        if height > self._height:  # A taller pane shows the newest rows again.
            self._top = 0
        self._height = height
        if self.cursor is not None:
            self._top = max(min(self._top, self.cursor), self.cursor - self._visible_rows + 1)
        self._top = max(0, min(self._top, len(self.rows) - self._visible_rows))
        titles = [(column.title, DIM) for column in self.columns]
        lines = [strip_of([" ", *self._fitted(titles, width)], width)] if self._has_heading else []
        for at, row in enumerate(self.rows[self._top : self._top + self._visible_rows], self._top):
            here = self.is_current and at == self.cursor
            sign = "*" if row.key in self.marks else "›" if here else " "
            cells = [(sign, ATTENTION), *self._fitted(row.cells, width)]
            lines.append(strip_of(cells, width, "reverse" if here else ""))
        return lines

    @property
    def _has_heading(self) -> bool:
        spare = self.size.height > (6 if self.is_compact else 4)
        return spare and any(column.title for column in self.columns)

    @property
    def _visible_rows(self) -> int:
        return max(1, self.size.height - 1 - self._has_heading)

    def _keep_visible(self, now_at: int, was_at: int) -> None:
        """As new rows push the selected one down, it is kept on the last visible line."""
        if self._top:
            self._top = max(0, self._top + now_at - was_at)
        elif self.sorted_by is None and self.size.height and was_at < self._visible_rows <= now_at:
            self.cursor = self._visible_rows - 1
            self.rows.insert(self.cursor, self.rows.pop(now_at))

    def _fitted(self, cells: Sequence[Cell], width: int) -> list[Cell]:
        shown = [
            at
            for at, column in enumerate(self.columns)
            if column.from_width <= width or at == self.sorted_by
        ]
        taken = sum(self._widths[at] + 2 for at in shown[:-1])
        gap = "  " if width - taken >= WIDE_LAST_COLUMN else " "
        fitted: list[Cell] = []
        for at in shown:
            text, style = parts(cells[at])
            if at != shown[-1] or self.columns[at].right:
                text = fit(text, self._widths[at], self.columns[at].right)
            fitted += [(text, style), gap]
        return fitted[:-1]


def _order(cell: Cell) -> tuple[int, float, str]:
    """Empty cells, then quantities by size, then text in which item-9 comes before item-10."""
    text = parts(cell)[0].strip()
    if found := _QUANTITY.fullmatch(text):
        return 1, float(found[1] + found[2].replace(",", "")) * _UNITS.get(found[3], 1), ""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), text[:100].casefold())
    return 2 if text else 0, 0, padded
