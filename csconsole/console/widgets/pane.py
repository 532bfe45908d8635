"""The bases of every widget here. They repaint only the lines that changed."""

from collections.abc import Sequence

from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from csconsole.console.widgets.cells import Styled, spread, strip_of, width_of
from csconsole.pages.blocks import ACTIVE, BOLD, DIM


class LineWidget(Widget):
    ALLOW_SELECT = False
    _strips: Sequence[Strip] = ()
    _drawn_for = Size()

    def draw(self, width: int, height: int) -> Sequence[Strip]:
        raise NotImplementedError

    def paint(self) -> None:
        before = self._strips
        width, height = self._redraw()
        changed = [y for y in range(height) if before[y : y + 1] != self._strips[y : y + 1]]
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        """The lines are whole, so they skip Textual's borders, padding and tints."""
        if self.size != self._drawn_for:  # waiting for the Resize event would cost a frame
            self._redraw()
        lines = [*self._strips[crop.y : crop.bottom]]
        lines += [strip_of((), self._drawn_for.width)] * (crop.height - len(lines))
        for line_filter in self.get_line_filters():
            lines = [line.apply_filter(line_filter, self.styles.background) for line in lines]
        return [line.crop(crop.x, crop.right) for line in lines]

    def _redraw(self) -> Size:
        self._drawn_for = self.size
        self._strips = self.draw(*self._drawn_for) if self._drawn_for.area else ()
        return self._drawn_for


class Pane(LineWidget):
    """A titled part of a screen, through which the arrow keys move."""

    def __init__(self, title: str, id: str | None = None) -> None:
        super().__init__(id=id)
        self.title = title
        self.note = ""
        self.is_current = False

    def draw_body(self, width: int, height: int) -> list[Strip]:
        raise NotImplementedError

    def move(self, lines: int) -> None:
        raise NotImplementedError

    def position(self) -> str:
        raise NotImplementedError

    def text(self) -> str:
        """What the copy key puts on the clipboard."""
        raise NotImplementedError

    def draw(self, width: int, height: int) -> list[Strip]:
        body = self.draw_body(width, height - 1)
        line, style = ("━", ACTIVE) if self.is_current else ("─", DIM)
        left: list[Styled] = [
            (line, style),
            (f" {self.title} ", BOLD),
            self.note and f"{self.note} ",
        ]
        right: list[Styled] = [(f" {place} {line}", style)] if (place := self.position()) else []
        left.append((line * (width - width_of(*left, *right)), style))
        return [spread(left, right, width), *body]
