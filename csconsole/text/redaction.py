"""Finds known values in a text, also where a URL, JSON, repr, HTML or base64 has encoded them."""

import base64
import binascii
import html
import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

HIDDEN = "[secret]"
# A shorter value turns up inside other words and numbers by chance.
SHORTEST_INSIDE_A_WORD = 8

_RUN = re.compile("[A-Za-z0-9]+")
_PIECE = re.compile("([A-Za-z0-9]+)|(.)", re.DOTALL)
_BASIC_LOGIN = re.compile("(?<=Basic )[A-Za-z0-9+/]{4,}={0,2}")


class HiddenValues:
    """A text that holds none of them costs a few substring searches a value, and no regex."""

    def __init__(self) -> None:
        self._values: dict[str, _Value] = {}
        self._clues: tuple[tuple[str, _Value], ...] = ()
        self._lock = threading.Lock()

    def __contains__(self, value: str) -> bool:
        return value in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values.copy())

    def add(self, values: Iterable[str]) -> None:
        new = [value for value in values if value.strip() and value not in self._values]
        if not new:
            return
        with self._lock:
            self._values.update({value: _Value(value) for value in new})
            # The longest goes first, since it may contain another.
            ordered = sorted(self._values.values(), key=lambda each: -len(each.text))
            self._clues = tuple((clue, each) for each in ordered for clue in each.clues)

    def hide(self, text: str, stand_in: Callable[[str], str] = lambda found: HIDDEN) -> str:
        if "Basic " in text:
            text = _BASIC_LOGIN.sub(lambda found: self._hide_login(found, stand_in), text)
        for clue, value in self._clues:
            if clue in text:
                text = value.pattern.sub(lambda found: stand_in(found[0]), text)
        return text

    def _hide_login(self, found: re.Match[str], stand_in: Callable[[str], str]) -> str:
        try:
            login = base64.b64decode(found[0]).decode(errors="replace")
        except binascii.Error:
            return found[0]
        return found[0] if self.hide(login) == login else stand_in(found[0])


class _Value:
    def __init__(self, text: str) -> None:
        self.text = text
        self._is_short = len(text) < SHORTEST_INSIDE_A_WORD
        self._in_base64 = [] if self._is_short else _base64_spellings(text)
        # Every encoding but base64 leaves ASCII letters and digits as they are.
        self.clues = [max(_RUN.findall(text), key=len, default=""), *self._in_base64]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        spelt = "".join(run or _spellings(other) for run, other in _PIECE.findall(self.text))
        if self._is_short:
            if before := _class_of(self.text[0]):
                # An escape such as %20 or \n ends in a digit or letter, and is no part of a word.
                spelt = rf"(?:(?<!{before})|(?<=%[0-9A-Fa-f]{{2}})|(?<=\\[nrt])){spelt}"
            if after := _class_of(self.text[-1]):
                spelt += f"(?!{after})"
        return re.compile("|".join([spelt, *map(re.escape, self._in_base64)]))


def _class_of(character: str) -> str | None:
    if character.isdigit():
        return r"\d"
    return r"[^\W\d_]" if character.isalpha() else None


def _spellings(character: str) -> str:
    """A pattern for one character. Encoders differ in which characters they leave alone."""
    raw, number = character.encode(errors="replace"), ord(character)
    exact = {character, repr(character)[1:-1], repr(raw)[2:-1], html.escape(character)}
    in_any_case = {
        "".join(f"%{byte:02x}" for byte in raw),
        "".join(f"%25{byte:02x}" for byte in raw),  # a URL inside a URL
        json.dumps(character)[1:-1],
        f"\\u{number:04x}",
        f"&#{number};",
        f"&#x{number:x};",
    }
    if character == " ":
        exact.add("+")
    if character in "'/":
        exact.add(f"\\{character}")
    if character in "\"'\\":
        exact.add(f"\\\\{character}")  # the repr of JSON
    options = sorted(exact | in_any_case, key=len, reverse=True)
    patterns = (re.escape(each) if each in exact else f"(?i:{re.escape(each)})" for each in options)
    return f"(?:{'|'.join(patterns)})"


def _base64_spellings(text: str) -> list[str]:
    """The characters that depend on the text alone, for each place it can have in three bytes."""
    raw = text.encode(errors="replace")
    return [
        base64.b64encode(bytes(offset) + raw).decode()[start : (offset + len(raw)) * 4 // 3]
        for offset, start in enumerate((0, 2, 3))
    ]
