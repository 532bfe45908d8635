"""The words that say what a text is about, in a form that ignores endings and script."""

import re
from itertools import filterfalse

from csconsole.judge.words import fold

STEM_LETTERS = 5
# Shorter words are mostly grammar, in any language.
SHORTEST_WORD = 4

_WORD = re.compile(r"\w+")
# For UTF-8: ASCII letters become small, and ASCII punctuation becomes spaces.
_ASCII_LETTERS = bytes(
    byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)
).lower()
# A prompt may hold its material as JSON.
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
# Serbian is often typed without its marks.
_UNMARKED = (("č", "c"), ("ć", "c"), ("š", "s"), ("ž", "z"), ("đ", "dj"))
# The longer words of English and Serbian grammar. Other languages work too, a little less sharply.
_GRAMMAR = """
    about after again against also although among another because been before being between both
    could does during each either even every from have having here however into just like many more
    most much must only other over same several should since some still such than that their them
    then there these they this those though through under until very were what when where whether
    which while whose will with within without would your
    bila bile bili bilo biti dakle izmedju jedan jedna jedno jeste kada kako koja koje kojem kojih
    kojim koji kojoj koju kroz medjutim mnogo mogu moze nakon nego neka neke neki nema nije nisu
    njega njegov njegova njegove njih njihov onda ovaj ovde ovim ovog posle preko prema protiv samo
    sebe svaki svih svoj svoja svoje svoju tako takodje toga tokom tome treba uvek veoma vise zato
    zbog
"""
_GRAMMAR_WORDS = frozenset(_GRAMMAR.split())


def stems(text: str) -> set[str]:
    """The same for "Београда", "Beogradu" and "BEOGRAD"."""
    if "\\" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1] or "20", 16)), text)
    # Most words need no more than this table, which is several times quicker than a pattern.
    words = set(text.encode(errors="replace").translate(_ASCII_LETTERS).decode().split())
    if others := [*filterfalse(str.isascii, words)]:
        words.difference_update(others)
        folded = fold(" ".join(others))
        for marked, plain in _UNMARKED:
            folded = folded.replace(marked, plain)
        words.update(_WORD.findall(folded))
    starts = {word[:STEM_LETTERS] for word in words - _GRAMMAR_WORDS if len(word) >= SHORTEST_WORD}
    return {start[:-1] if start[-1] in "aeiou" else start for start in starts}
