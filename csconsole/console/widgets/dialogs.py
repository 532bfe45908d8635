"""Questions, in a box over the screen. Each takes the keyboard until it is answered."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from itertools import islice
from typing import TypeVar

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.screen import ModalScreen

from csconsole.console.keyboard import FAR, Keyboard, edited, lines_moved
from csconsole.console.widgets.bars import Footer, Hint
from csconsole.console.widgets.page import PagePane, wrap
from csconsole.console.widgets.pane import Pane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.blocks import BLANK, BOLD, Block, Cell, Column, Para

T = TypeVar("T")

MAX_WIDTH = 110
FRAME = 5  # the border, the padding and the margin of a page
ANSWER_LINES, LONGEST_ANSWER = 4, 2000
CANCEL_KEYS = ("escape", "ctrl+c")
BACK = Hint("escape", "back")


class Dialogs(ModalScreen[None], inherit_bindings=False):
    """One installed screen serves every dialog, since mounting a new one is slow."""

    def __init__(self, keyboard: Keyboard) -> None:
        super().__init__()
        self._keyboard, self._footer = keyboard, Footer()
        self._page = PagePane("")
        self._choices = TablePane("", [Column("", 34), Column("")], "Nothing matches.")
        self._box = Vertical(self._page, self._choices, id="box")
        self._page.is_current = self._choices.is_current = True

    def compose(self) -> ComposeResult:
        yield from (Container(self._box), self._footer)

    async def confirm(self, question: str, *more: Block, verb: str = "yes") -> bool:
        """Only `y` confirms. Enter does nothing, so that a double press cannot."""
        return await self.choose(question, more, Hint("y", verb)) is not None

    async def choose(self, question: str, more: Sequence[Block], *answers: Hint) -> str | None:
        """The key of one of these answers. Any other key but Enter means no."""
        blocks = [Para(question, BOLD), *more]
        async with self._showing_text("Confirm", blocks, *answers, Hint("n", "no")):
            key = await self._answer(ignored="enter")
        return key if any(key == answer.key for answer in answers) else None

    async def tell(self, title: str, blocks: Sequence[Block]) -> None:
        async with self._showing_text(title, blocks, BACK, Hint("j", "scroll")):
            await self._answer()

    async def pick(
        self,
        title: str,
        choices: Sequence[tuple[str, Cell]],
        or_typed: str = "",
        first: str | None = None,
    ) -> str | None:
        """The name of a choice. Typing narrows them, and with `or_typed` is a choice itself.

        The cursor starts on `first`.
        """
        table, typed = self._choices, ""
        hints = [Hint("enter", "choose"), Hint("down", "move"), Hint("", "to narrow"), BACK]
        self._narrow(choices, typed, or_typed)
        table.select(first)
        async with self._showing(table, title, len(choices) + bool(or_typed), hints):
            while True:
                while lines := _arrows(press := await self._keyboard.next(), table):
                    table.move(lines)
                if press.key in CANCEL_KEYS:
                    return None
                if press.key == "enter" and table.selected:
                    return str(table.selected.key)
                typed = edited(typed, press)
                self._narrow(choices, typed, or_typed)

    async def type_in(self, title: str, about: Block, verb: str, typed: str = "") -> str | None:
        """A line of text, which starts as `typed`. None if the operator goes back."""
        room = [about, *[BLANK] * ANSWER_LINES]
        async with self._showing_text(title, room, Hint("enter", verb), BACK):
            while True:
                self._page.show([about, Para(f"{typed}▏", BOLD, "› ")], title)
                self._page.move(FAR if typed else 0)
                press = await self._keyboard.next()
                if press.key in CANCEL_KEYS:
                    return None
                if press.key == "enter" and typed.strip():
                    return typed.strip()
                typed = edited(typed, press, LONGEST_ANSWER)

    async def wait(
        self,
        title: str,
        work: "asyncio.Future[T]",
        progress: Callable[[], Sequence[Block]],
        stop: Callable[[], None],
    ) -> T:
        """Show `progress` until the work is done. Esc calls `stop`."""
        async with self._showing_text(title, progress(), Hint("escape", "stop")):
            try:
                while not work.done():
                    with suppress(TimeoutError):
                        press = await asyncio.wait_for(self._keyboard.next(), 0.1)
                        if press.key in (*CANCEL_KEYS, "q"):
                            stop()
                    self._page.show(progress(), title)
            finally:
                stop()
        return work.result()

    def _narrow(self, choices: Sequence[tuple[str, Cell]], typed: str, or_typed: str) -> None:
        wanted = typed.strip().casefold()
        rows = [Row(name, (name, about)) for name, about in choices]
        rows = [row for row in rows if wanted in row.text.casefold()]
        rows.sort(key=lambda row: (str(row.key).casefold() != wanted, wanted not in str(row.key)))
        if or_typed and wanted and all(row.key != typed.strip() for row in rows):
            rows.append(Row(typed.strip(), (typed.strip(), or_typed)))
        self._choices.note = f"{typed}▏"
        self._choices.reset()
        self._choices.show(rows)

    async def _answer(self, ignored: str = "") -> str:
        while True:
            key = (await self._keyboard.next()).key
            if lines := lines_moved(key, self._page.size.height):
                self._page.move(lines)
            elif key != ignored:
                return key

    def _showing_text(
        self, title: str, blocks: Sequence[Block], *hints: Hint
    ) -> AbstractAsyncContextManager[None]:
        self._page.show(blocks, object())
        lines = islice(wrap(blocks, self._width - FRAME), self.app.size.height)
        return self._showing(self._page, title, len(list(lines)), hints)

    @asynccontextmanager
    async def _showing(
        self, pane: Pane, title: str, lines: int, hints: Sequence[Hint]
    ) -> AsyncIterator[None]:
        pane.title = title
        self._page.display, self._choices.display = pane is self._page, pane is self._choices
        self._box.styles.width, self._box.styles.height = self._width, max(1, lines) + 3
        self._footer.show_hints(hints, ())
        pane.paint()
        await self.app.push_screen(self)
        yield
        await self.app.pop_screen()

    @property
    def _width(self) -> int:
        return min(MAX_WIDTH, self.app.size.width)


def _arrows(press: tuple[str, str], table: TablePane) -> int:
    key, typed = press
    return 0 if typed or key == "ctrl+u" else lines_moved(key, table.size.height)
