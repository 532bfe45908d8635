"""A PDF's text as its reader sees it: raised digits stay raised, and broken words are whole."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from math import hypot
from typing import TYPE_CHECKING, Any, NamedTuple

from csconsole.studio.fetching.visible import SCRIPTS

if TYPE_CHECKING:
    from pypdf import PageObject

_LIGATURE = re.compile("[\\ufb00-\\ufb06]")
_BROKEN_WORD = re.compile(r"\b([^\W\d_]{2,40})[-\u00ad\u2010] ?\n ?([^\W\d_]{2,40})")
_SCRIPT = re.compile(r"[0-9+\-−–(),]{1,12}")
_SHOWS_TEXT = (b"Tj", b"TJ", b"'", b'"')


class _Run(NamedTuple):
    """Text in one font on one line."""

    text: str
    size: float
    height: float


def text_of(pages: Iterable["PageObject"]) -> str:
    text = "\n\n".join(_joined(_runs(page)) for page in pages)
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    compounds = set(re.findall(r"\b\w+-\w+", text.lower()))

    def whole(broken: re.Match[str]) -> str:
        """The hyphen is the word's own if the text has it so elsewhere, or before a capital."""
        compound = f"{broken[1]}-{broken[2]}"
        is_own = compound.lower() in compounds or broken[2].istitle()
        return compound if is_own else broken[1] + broken[2]

    return _BROKEN_WORD.sub(whole, text)


def _runs(page: "PageObject") -> list[_Run]:
    runs: list[_Run] = []
    rise = 0.0
    start: tuple[float, float] | None = None  # the scale and height at which a run's text began

    def note_place(operator: bytes, operands: Any, ctm: Any, matrix: Any) -> None:
        nonlocal rise, start
        if operator == b"Ts" and operands:
            rise = float(operands[0])
        elif operator in _SHOWS_TEXT and start is None:
            scale = hypot(matrix[2], matrix[3]) * hypot(ctm[2], ctm[3])
            start = scale, matrix[4] * ctm[1] + matrix[5] * ctm[3] + ctm[5] + rise * scale

    def note_text(text: str, ctm: Any, matrix: Any, font: Any, size: float) -> None:
        nonlocal start
        scale, height = start or (0.0, 0.0)
        runs.append(_Run(text, size * scale, height))
        start = None

    whole = page.extract_text(visitor_operand_after=note_place, visitor_text=note_text)
    # pypdf reports the text of an embedded form twice: in its parts, and whole.
    return runs if "".join(run.text for run in runs) == whole else [_Run(whole, 0, 0)]


def _joined(runs: Sequence[_Run]) -> str:
    parts: list[str] = []
    line, is_after_a_script = _Run("", 0, 0), False
    for run in runs:
        text, shift = run.text, (run.height - line.height) / (line.size or 1)
        if not text.strip():
            parts.append(text)
        elif (
            run.size < 0.9 * line.size
            and 0.08 < abs(shift) < 0.7
            and _SCRIPT.fullmatch(text.strip())
        ):
            # pypdf takes a large shift for a new line.
            while parts and not parts[-1].strip():
                parts.pop()
            parts[-1] = parts[-1].rstrip("\n")
            parts.append(text.lstrip().translate(SCRIPTS["sup" if shift > 0 else "sub"]))
            is_after_a_script = True
        else:
            if is_after_a_script and abs(shift) < 0.08:
                parts[-1], text = parts[-1].rstrip("\n"), text.lstrip("\n")
            parts.append(text)
            line, is_after_a_script = run, False
    return "".join(parts)
