"""The lines above and below every screen."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.strip import Strip

from csconsole.console.widgets.cells import QUIET, STRONG, Cell, spread, strip_of, width_of
from csconsole.console.widgets.page import Para, wrap
from csconsole.console.widgets.pane import Drawn

NOTICE_LINES = 4


@dataclass(frozen=True)
class Hint:
    key: str  # as Textual names it
    shown: str
    label: str


class KeyBar(Drawn):
    """Its last line holds hints, and a click on one presses its key."""

    class Pressed(Message):
        def __init__(self, key: str) -> None:
            super().__init__()
            self.key = key

    _places: Sequence[tuple[int, str]] = ()  # where each hint ends

    def line_of(self, hints: Sequence[tuple[str, Sequence[Cell]]], width: int) -> Strip:
        places, end = [], 0
        for key, cells in hints:
            end += width_of(*cells)
            places.append((end, key))
        self._places = places
        return strip_of((cell for _, cells in hints for cell in cells), width)

    def on_click(self, event: events.Click) -> None:
        key = next((key for end, key in self._places if event.x < end), None)
        if key and event.y == self.size.height - 1:
            self.post_message(self.Pressed(key))


@dataclass(frozen=True)
class Headline:
    state: Cell = ""
    why: str = ""
    needs: Cell = ""
    facts: Sequence[tuple[str, str]] = ()  # each in full, and short


class Header(KeyBar):
    def __init__(self, tabs: Sequence[Hint]) -> None:
        super().__init__()
        self.headline = Headline()
        self.tab = tabs[0].key
        self._tabs = tabs

    def draw(self, width: int, height: int) -> list[Strip]:
        said = self.headline
        full, short = (" · ".join(filter(None, (fact[at] for fact in said.facts))) for at in (0, 1))
        roomy = sum(len(tab.label) + 3 for tab in self._tabs) <= width
        tabs: list[tuple[str, Sequence[Cell]]] = [
            (tab.key, [" ", (f"{tab.shown} {tab.label}", "bold underline")])
            if tab.key == self.tab
            else (tab.key, [(f" {tab.shown}", STRONG), (f" {tab.label}" * roomy, QUIET)])
            for tab in self._tabs
        ]
        return [
            spread([said.state, " ", said.why], [" ", said.needs], width),
            strip_of([" ", full if width_of(full) < width else short], width),
            self.line_of(tabs, width),
        ]


class Footer(KeyBar):
    """The keys that apply, under the answer to the last action."""

    def __init__(self) -> None:
        super().__init__()
        self._hints: Sequence[Hint] = ()
        self._always: Sequence[Hint] = ()
        self._notice: list[Para] = []
        self.is_typing = False

    @contextmanager
    def typing(self, hints: Sequence[Hint]) -> Iterator[None]:
        """While a line is typed, letters are no commands, and only these hints hold."""
        self.is_typing = True
        self.offer(hints)
        try:
            yield
        finally:
            self.is_typing = False

    def offer(self, hints: Sequence[Hint], always: Sequence[Hint] = ()) -> None:
        """As many `hints` as fit before `always`."""
        self._hints, self._always = hints, always
        self.paint()

    def announce(self, notice: Para | None) -> None:
        if notice or self._notice:
            self._notice = [notice] if notice else []
            self.styles.height = 1 + len(self._notice_lines(self.size.width or 80))
            self.paint()

    def draw(self, width: int, height: int) -> list[Strip]:
        def cells(hint: Hint) -> list[Cell]:
            return [(f" {hint.shown}", "bold cyan"), f" {hint.label} "]

        hints = list(self._hints)
        while hints and sum(width_of(*cells(hint)) for hint in (*hints, *self._always)) > width:
            hints.pop()
        line = self.line_of([(hint.key, cells(hint)) for hint in (*hints, *self._always)], width)
        above = [*self._notice_lines(width), *[strip_of((), width)] * height]
        return [*above[: height - 1], line]

    def _notice_lines(self, width: int) -> list[Strip]:
        return list(wrap(self._notice, width))[:NOTICE_LINES]
