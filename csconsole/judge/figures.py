"""Finds the numbers of a text in a source, however either groups digits and marks decimals."""

import re
from collections.abc import Iterator

from csconsole.judge import compound_figures, spelled_figures
from csconsole.judge.markdown import LIST_ITEM, prose
from csconsole.judge.words import fold

# A bare whole number up to this is the writer's own counting: "3 ways", "step 2".
COUNTING = 10

_SCALES = {
    **dict.fromkeys(("thousand", "hiljad", "tisuć"), 3),
    **dict.fromkeys(("million", "milion", "milijun"), 6),
    **dict.fromkeys(("billion", "milijard"), 9),
}
_DIGITS = r"[0-9]++(?:[.,][0-9]++|[ \u00a0\u202f\u2009'][0-9]{3}(?![0-9])){0,12}"
_UNIT = "|".join(("[%€$£]", "percent", "per cent", "odsto", "posto", "procen", *_SCALES))
_ANY_NUMBER = re.compile(rf"({_DIGITS})(?:\s?({_UNIT}))?")
# Digits that follow letters belong to a name: MP3, v2.1, COVID-19.
_CLAIM = re.compile(rf"[^\W\d_]-?[0-9][\w.]*+|([€$£]?)({_DIGITS})(?:\s?({_UNIT}))?")
_HEADING = re.compile(r"^ {0,3}#{1,6} .*", re.M)
_HEADING_NUMBER = re.compile(
    r"(?<=# )\d{1,2}(?:(?:\.\d{1,2}){1,3}\.?|[.)]) |\b(?:19|20)\d\d(?:[-–/]\d\d(?!%))?\b"
)
_FOOTNOTE = re.compile(r"\[\^?\d{1,3}(?:[,–-] ?\d{1,3}){0,9}\](?!\()|\*\*\d{1,3}[.)] ")
_SPACE = re.compile(r"[\s']")
_SEPARATOR = re.compile(r"[^0-9]")
_NOTATIONS = [
    re.compile(rf"([1-9]\d{{0,2}}(?:[{group}\s']\d{{3}})+|\d+)(?:[{point}](\d+))?")
    for group, point in (",.", ".,")
]


def numbers_in(source: str) -> set[str]:
    """Every value that a number of the source may stand for."""
    source, known = compound_figures.take_from_source(fold(compound_figures.untagged(source)))
    known |= spelled_figures.known_in(source)
    for digits, unit in {found.groups() for found in _ANY_NUMBER.finditer(source)}:
        known |= _values(digits, unit)
        for part in _parts(digits):
            known |= _values(part, unit)
    return known


def unsupported(text: str, known: set[str]) -> Iterator[str]:
    """The numbers of the text, as written, that are not among the known ones."""
    text = prose(compound_figures.untagged(text))
    text = _HEADING.sub(lambda heading: _HEADING_NUMBER.sub("", heading[0]), text)
    text = fold(_FOOTNOTE.sub(" ", LIST_ITEM.sub(" ", text)))
    text = spelled_figures.without_known_times(text, known)
    text, strays = compound_figures.take_from_text(text, known)
    yield from strays
    seen = set()
    for claim in _CLAIM.finditer(text):
        currency, digits, unit = claim.groups()
        if not digits or claim[0] in seen:
            continue
        seen.add(claim[0])
        if not (currency or unit) and _is_counting(digits):
            continue
        if _values(digits, unit) & known:
            continue
        parts = _parts(digits)
        if not parts or not all(_is_counting(part) or _values(part) & known for part in parts):
            yield digits


def _values(digits: str, unit: str | None = None) -> set[str]:
    """Every value that the digits may mean: 1.234 is a decimal in English, and 1234 in Serbian."""
    values = {digits}
    for notation in _NOTATIONS:
        if number := notation.fullmatch(digits):
            whole, fraction = _SEPARATOR.sub("", number[1]), number[2] or ""
            for shift in {0, _SCALES.get(unit or "", 0)}:
                before = (whole + fraction[:shift].ljust(shift, "0")).lstrip("0")
                values.add(f"{before or 0}.{fraction[shift:]}".rstrip("0").rstrip("."))
    return values


def _parts(digits: str) -> list[str]:
    """The numbers that this may be a row of: a date, a list, or neighbours in a sentence."""
    if _SPACE.search(digits):
        return _SPACE.split(digits)
    is_one_number = any(notation.fullmatch(digits) for notation in _NOTATIONS)
    return [] if is_one_number else _SEPARATOR.split(digits)


def _is_counting(digits: str) -> bool:
    return len(digits) <= 2 and int(digits) <= COUNTING
