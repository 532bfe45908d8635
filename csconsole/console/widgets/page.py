"""A pane of text. It wraps only as far as someone has scrolled."""

import io
import string
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from csconsole.console.widgets.cells import BOLD, DIM, Cell, flat, parts, strip_of, width_of
from csconsole.console.widgets.pane import Pane
from csconsole.text import printable, visible

MARGIN = 1
MAX_TEXT_LENGTH = 200_000
MAX_LINE_LENGTH = 5_000
_RICH = Console(file=io.StringIO(), color_system="standard")


@dataclass(frozen=True)
class Para:
    """Wrapped text, hanging behind its label."""

    text: str
    style: str = ""
    label: Cell = ""


@dataclass(frozen=True)
class Exact:
    """Text to be approved: all of it, with its own line breaks and nothing invisible."""

    text: str


@dataclass(frozen=True)
class Markdown:
    """Rendered, unless that would hide any of it. Then it is shown as `Exact`."""

    text: str


Line = tuple[Cell, ...]  # cut, not wrapped
Block = Para | Exact | Markdown | Line
Content = Sequence[Block] | Callable[[int], Sequence[Block]]  # the function is given the width
BLANK: Line = ()


def section(title: str, *blocks: Block) -> list[Block]:
    return [BLANK, ((title, f"{BOLD} underline"),), *blocks] if blocks else []


class Page(Pane):
    def __init__(self, title: str, id: str | None = None) -> None:
        super().__init__(title, id)
        self._content: Callable[[int], Sequence[Block]] = lambda width: ()
        self._key: object = None
        self._wrapped: tuple[int, Sequence[Block]] = (0, ())
        self._lines: list[Strip] = []
        self._rest: Iterator[Strip] = iter(())
        self._top = 0
        self._more = False

    def show(self, content: Content, key: object = None) -> None:
        """It keeps its scroll position until `key` changes."""
        self._content = content if callable(content) else lambda width: content
        if key != self._key:
            self._key, self._top = key, 0
        self.paint()

    def move(self, lines: int) -> None:
        self._top = max(0, self._top + lines)
        self.paint()

    def position(self) -> str:
        arrows = ("↑" if self._top else "") + ("↓" if self._more else "")
        return arrows and f"more {arrows}"

    def text(self) -> str:
        return "\n".join(map(_plain, self._content(self.size.width))).strip("\n")

    def draw_body(self, width: int, height: int) -> list[Strip]:
        width -= MARGIN
        blocks = self._content(width)
        if (width, blocks) != self._wrapped:
            self._wrapped, self._lines, self._rest = (width, blocks), [], wrap(blocks, width)
        self._lines += islice(self._rest, max(0, self._top + height + 1 - len(self._lines)))
        self._top = max(0, min(self._top, len(self._lines) - height))
        self._more = len(self._lines) > self._top + height
        margin = strip_of((), MARGIN)
        return [Strip.join([margin, line]) for line in self._lines[self._top : self._top + height]]


def wrap(blocks: Sequence[Block], width: int) -> Iterator[Strip]:
    for at, block in enumerate(blocks):
        if isinstance(block, tuple):
            if block or at:  # A page does not start with a blank line.
                yield strip_of(block, width)
        elif isinstance(block, Exact):
            yield from _wrapped_text(visible(block.text), Para(""), width)
        elif isinstance(block, Markdown):
            yield from _rendered_or_exact(block.text, width)
        else:
            yield from _wrapped_text(printable(block.text)[:MAX_TEXT_LENGTH], block, width)
            if len(block.text) > MAX_TEXT_LENGTH:
                rest = "The text goes on. `csconsole show ID --json` has all of it."
                yield from wrap([Para(rest, DIM)], width)


def _wrapped_text(text: str, para: Para, width: int) -> Iterator[Strip]:
    label = para.label
    indent = min(width_of(label), width // 2)
    for line in text.split("\n"):
        for start in range(0, len(line) or 1, MAX_LINE_LENGTH):
            piece = Text(line[start : start + MAX_LINE_LENGTH])
            for folded in piece.wrap(_RICH, max(2, width - indent), tab_size=4):
                yield strip_of([label, (folded.plain.rstrip(), para.style)], width)
                label = " " * indent


def _rendered_or_exact(text: str, width: int) -> Iterator[Strip]:
    """Rich drops link titles, spare table cells and more, so what it drew is counted."""
    if len(text) <= MAX_TEXT_LENGTH:
        source = visible(text)
        lines = list(_rendered(source, width))
        lost = Counter(source) - Counter("".join(line.text for line in lines))
        if all(each.isspace() or each in string.punctuation for each in lost):
            yield from lines
            return
    note = Para("Shown as it is written, since rendering would hide some of it.", DIM)
    yield from wrap([note, BLANK, Exact(text)], width)


def _rendered(text: str, width: int) -> Iterator[Strip]:
    from markdown_it import MarkdownIt
    from rich.markdown import Markdown as RichMarkdown
    from rich.theme import Theme

    document = RichMarkdown("", hyperlinks=False, code_theme="ansi_dark")
    # A reviewer has to see everything, so HTML, images, definitions and entities stay text.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.disable(["autolink", "entity", "image", "reference"])
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    document.parsed = parser.parse(text)
    plain = {f"markdown.{name}": "cyan" for name in ("code", "code_block", "link_url")}
    with _RICH.use_theme(Theme(plain | {"markdown.link": "underline"})):
        lines = _RICH.render_lines(document, _RICH.options.update_width(width))
    for line in lines:
        # Once more, since an entity in a link's address has become a character by now.
        safe = [Segment(flat(piece.text), piece.style or Style()) for piece in line]
        yield Strip(safe).adjust_cell_length(width, Style())


def _plain(block: Block) -> str:
    if isinstance(block, tuple):
        return "".join(parts(cell)[0] for cell in block)
    return (parts(block.label)[0] if isinstance(block, Para) else "") + block.text
