"""The lines above and below every screen."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from textual.keys import format_key
from textual.strip import Strip
from textual.timer import Timer

from csconsole.console.widgets.cells import Styled, spread, strip_of, width_of
from csconsole.console.widgets.page import wrap
from csconsole.console.widgets.pane import LineWidget
from csconsole.pages.blocks import BOLD, DIM, GOOD, PLAIN, Para, Tone

NOTICE_LINES, NOTICE_SECONDS = 4, 10
KEY_NAMES = {"enter": "Enter", "escape": "Esc", "space": "Space", "tab": "Tab"}
KEY_NAMES |= {"shift+tab": "S-Tab", "down": "↑↓", "j": "j/k", "": "type"}


class Hint(NamedTuple):
    key: str  # as Textual names it
    label: str

    @property
    def key_name(self) -> str:
        return KEY_NAMES.get(self.key) or format_key(self.key)


@dataclass(frozen=True)
class Headline:
    state: Styled = ""
    why: str = ""
    needs: Styled = ""
    facts: Sequence[tuple[str, str]] = ()  # each in full, and short


class Header(LineWidget):
    def __init__(self, tabs: Sequence[str]) -> None:
        super().__init__()
        self.headline, self.tab, self._tabs = Headline(), tabs[0], tabs

    def draw(self, width: int, height: int) -> list[Strip]:
        line = self.headline
        spare = width - sum(len(tab) + 2 for tab in self._tabs)
        gap = " " if spare >= len(self._tabs) else ""
        tabs = []
        for number, tab in enumerate(self._tabs, 1):
            label: list[Styled] = [(str(number), BOLD), (f"{gap}{tab}" if spare >= 0 else "", DIM)]
            if tab == self.tab:
                label = [(f"{number} {tab}", "bold underline")]
            tabs.append(_button(str(number), " " if number > 1 or spare else "", *label))
        return [
            spread([line.state, " ", line.why], [" ", line.needs], width),
            strip_of([" ", _fitting(line.facts, width - 1)], width),
            _joined(tabs, width),
        ]


class Footer(LineWidget):
    """The keys that apply, under a notice about the last action."""

    _hints: Sequence[Hint] = ()
    _always: Sequence[Hint] = ()
    _override: Sequence[Hint] = ()
    _notice: Sequence[Para] = ()
    _timer: Timer | None = None

    def show_hints(self, hints: Sequence[Hint], always: Sequence[Hint]) -> None:
        """As many `hints` as fit before `always`."""
        self._hints, self._always = hints, always
        self.paint()

    @contextmanager
    def overridden(self, *hints: Hint) -> Iterator[None]:
        """Show only these hints, while a filter has the keyboard."""
        self._override = hints
        self.paint()
        try:
            yield
        finally:
            self._override = ()
            self.paint()

    def show_notice(self, text: str, tone: Tone = PLAIN, label: str = " ") -> None:
        """It stays until it is replaced. Good news also goes by itself."""
        if self._timer:
            self._timer.stop()
        if text and tone == GOOD:
            self._timer = self.set_timer(NOTICE_SECONDS, lambda: self.show_notice(""))
        if text or self._notice:
            self._notice = [Para(text, tone, label)] if text else []
            self.styles.height = 1 + len(self._notice_lines(self.size.width or 80))
            self.paint()

    def draw(self, width: int, height: int) -> list[Strip]:
        always = () if self._override else self._always
        buttons = [
            _button(hint.key, (f" {hint.key_name}", "bold cyan"), f" {hint.label} ")
            for hint in (*(self._override or self._hints), *always)
        ]
        while len(buttons) > len(always) and sum(each.cell_length for each in buttons) > width:
            del buttons[-1 - len(always)]
        above = [*self._notice_lines(width), *[strip_of((), width)] * height]
        return [*above[: height - 1], _joined(buttons, width)]

    def _notice_lines(self, width: int) -> list[Strip]:
        return list(wrap(self._notice, width))[:NOTICE_LINES]


def _fitting(facts: Sequence[tuple[str, str]], width: int) -> str:
    """The facts take their short forms, from the last one on, until they fit."""
    for kept in range(len(facts), -1, -1):
        text = " · ".join(filter(None, (fact[at >= kept] for at, fact in enumerate(facts))))
        if width_of(text) <= width:
            break
    return text


@lru_cache(maxsize=256)
def _button(key: str, *cells: Styled) -> Strip:
    """A click on it presses the key."""
    strip = strip_of(cells, width_of(*cells))
    return strip.apply_meta({"@click": f"app.press({key!r})"}) if key else strip


def _joined(strips: Sequence[Strip], width: int) -> Strip:
    return Strip.join([*strips, strip_of((), width)]).crop(0, width)
