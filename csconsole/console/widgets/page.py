"""A pane of text. It wraps only as far as someone has scrolled."""

import io
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from csconsole.console.widgets.cells import flat, strip_of, width_of
from csconsole.console.widgets.pane import Pane
from csconsole.pages.blocks import (
    ACTIVE,
    BAD,
    BLANK,
    BOLD,
    DIM,
    GOOD,
    Block,
    Cell,
    Commands,
    Exact,
    Fields,
    Line,
    Markdown,
    Para,
    Plots,
    Quote,
    Remedies,
    Section,
    Series,
    SideBySide,
    Table,
    Tone,
    parts,
    text_of,
)
from csconsole.pages.wording import spark
from csconsole.text import printable, visible
from csconsole.text.layout import GAP, aligned, side_by_side
from csconsole.watch.remedies import Verb

MARGIN = 1
MAX_TEXT_LENGTH = 200_000
MAX_LINE_LENGTH = 5_000
PLOT_LABEL, WIDEST_PLOT, PLOT_LEGEND = 10, 60, 34
KEYS = {
    Verb.OPEN: "Enter",
    Verb.HOST: "h",
    Verb.RELOAD: "L",
    Verb.RESUME: "p",
    Verb.SWAP: "m",
    Verb.NEW_NORMAL: "N",
    Verb.RETRY: "r",
    Verb.RETRY_FROM: "R",
    Verb.RELEASE: "a",
    Verb.APPROVE: "y",
    Verb.EDIT: "e",
    Verb.REJECT: "n",
    Verb.RESOLVE: "o",
    Verb.CANCEL: "c",
}
_RICH = Console(file=io.StringIO(), color_system="standard")


class PagePane(Pane):
    def __init__(self, title: str, id: str | None = None) -> None:
        super().__init__(title, id)
        self._blocks: Sequence[Block] = ()
        self._key: object = None
        self._wrapped: tuple[int, Sequence[Block]] = (0, ())
        self._lines: list[Strip] = []
        self._rest: Iterator[Strip] = iter(())
        self._top = 0
        self._more = False

    def show(self, blocks: Sequence[Block], key: object = None) -> None:
        """It keeps its scroll position until `key` changes."""
        self._blocks = blocks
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
        return "\n".join(map(_plain, self._blocks)).strip("\n")

    def draw_body(self, width: int, height: int) -> list[Strip]:
        width -= MARGIN
        blocks = self._blocks
        if (width, blocks) != self._wrapped:
            self._wrapped, self._lines, self._rest = (width, blocks), [], wrap(blocks, width)
        self._lines += islice(self._rest, max(0, self._top + height + 1 - len(self._lines)))
        self._top = max(0, min(self._top, len(self._lines) - height))
        self._more = len(self._lines) > self._top + height
        margin = strip_of((), MARGIN)
        return [Strip.join([margin, line]) for line in self._lines[self._top : self._top + height]]


def wrap(blocks: Sequence[Block], width: int) -> Iterator[Strip]:
    for at, block in enumerate(blocks):
        match block:
            case Section(title, inner):
                if at:  # A page does not start with a blank line.
                    yield strip_of((), width)
                if title:
                    yield from _wrapped_text(printable(title), width, style=f"{BOLD} underline")
                yield from wrap(inner, width)
            case Para(text, tone, label):
                yield from _wrapped_text(printable(text)[:MAX_TEXT_LENGTH], width, tone, label)
                if len(text) > MAX_TEXT_LENGTH:
                    rest = "The text goes on. `csconsole show ID --json` has all of it."
                    yield from wrap([Para(rest, DIM)], width)
            case Quote(text):
                yield from wrap([Para(text, DIM, "  ")], width)
            case Exact(text):
                yield from _wrapped_text(visible(text), width)
            case Markdown(text):
                yield from _rendered_or_exact(text, width)
            case SideBySide(left, right, tone):
                texts = side_by_side(left[:MAX_TEXT_LENGTH], right[:MAX_TEXT_LENGTH], width)
                yield from (strip_of([(text, tone)], width) for text in texts)
            case Commands(text):
                yield from wrap([Para(text, DIM, "    ")], width)
            case Remedies():
                yield from wrap([Para(_plain(block), ACTIVE)], width)
            case Fields():
                yield from wrap(block.paras(), width)
            case Table():
                yield from (strip_of(line, width) for line in _table_lines(block, width))
            case Plots(series):
                lines = (line for each in series for line in _plot(each, width))
                yield from (strip_of(line, width) for line in lines)
            case _ if block or at:
                yield strip_of(block, width)


def _table_lines(table: Table, width: int) -> Iterator[list[Cell]]:
    table = table.within(width)
    rows = [[(column.title, DIM) for column in table.columns], *map(_with_tones, table.rows)]
    texts = [[text for text, _ in row] for row in rows]
    right = [column.right for column in table.columns]
    for row, cells in zip(rows, aligned(texts, right, width), strict=True):
        line: list[Cell] = []
        for text, (_, tone) in zip(cells, row, strict=True):
            line += [(text, tone), GAP]
        yield line[:-1]


def _plot(series: Series, width: int) -> Iterator[Line]:
    """The values over time, then the newest as a dot on the line of its band."""
    room = max(8, min(WIDEST_PLOT, width - PLOT_LABEL - PLOT_LEGEND))
    readings, (newest, is_out) = series.readings[-room:], series.readings[-1]
    top = max(value for value, _ in readings)
    marks: list[Cell] = [
        ("▲" if side > 0 else "▼", BAD) if side else (spark(value, top), ACTIVE)
        for value, side in readings
    ]
    now = f"  now {series.latest[-1]}"
    label, padding = (f"{series.name:<{PLOT_LABEL}}", BOLD), " " * (room - len(readings))
    remark = (f" ({series.remark})" if series.remark else "", DIM)
    yield (label, padding, *marks, (f"{now}, outside", BAD) if is_out else now, remark)
    if series.band:
        low, usual, high = series.band
        end = max(top, high or 0, usual) * 1.1 or 1
        first, last, dot = (
            min(room - 1, int(value / end * room))
            for value in (low, end if high is None else high, newest)
        )
        line: list[Cell] = [
            ("━", GOOD) if first <= at <= last else ("·", DIM) for at in range(room)
        ]
        line[dot] = ("●", BAD if is_out else BOLD)
        yield (" " * PLOT_LABEL, *line, (f"  usual {series.usual}, band {series.limits}", DIM))


def _with_tones(row: Sequence[Cell]) -> list[tuple[str, Tone]]:
    return [parts(cell) for cell in row]


def _wrapped_text(text: str, width: int, style: str = "", label: Cell = "") -> Iterator[Strip]:
    indent = min(width_of(label), width // 2)
    for line in text.split("\n"):
        for start in range(0, len(line) or 1, MAX_LINE_LENGTH):
            piece = Text(line[start : start + MAX_LINE_LENGTH])
            for folded in piece.wrap(_RICH, max(2, width - indent), tab_size=4):
                yield strip_of([label, (folded.plain.rstrip(), style)], width)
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
    match block:
        case Section(title, inner):
            return "\n".join(["", *filter(None, [title]), *map(_plain, inner)])
        case Para(text, _, label):
            return parts(label)[0] + text
        case Quote(text) | Exact(text) | Markdown(text) | Commands(text):
            return text
        case Remedies(remedies):
            return " · ".join(f"{KEYS[each.verb]} {each.effect}" for each in remedies)
        case SideBySide(left, right):
            return f"{left}\n\n{right}"
        case Fields():
            return "\n".join(map(_plain, block.paras()))
        case Table():
            return "\n".join(map(text_of, _table_lines(block, MAX_LINE_LENGTH)))
        case Plots():
            return "\n".join(map(_plain, block.in_words()))
        case _:
            return text_of(block)
