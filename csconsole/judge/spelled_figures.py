"""Figures that a text may spell otherwise than its source: fifteen and 15, 23:00 and 11 PM.

Both read folded text.
"""

import re
from collections.abc import Iterator

_ENGLISH = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
)
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth"
)
_SERBIAN = (
    "jedan dva tri četiri pet šest sedam osam devet deset jedanaest dvanaest trinaest četrnaest "
    "petnaest šesnaest sedamnaest osamnaest devetnaest dvadeset trideset četrdeset pedeset "
    "šezdeset sedamdeset osamdeset devedeset sto dvesta trista četiristo petsto šeststo sedamsto "
    "osamsto devetsto"
)
_COUNTS = (*range(1, 20), *range(20, 100, 10), *range(100, 1000, 100))
_ADDS = {"jedna": 1, "dve": 2} | {
    word: value
    for words in (_ENGLISH, _ORDINALS, _SERBIAN)
    for word, value in zip(words.split(), _COUNTS, strict=False)
}
_MULTIPLIES = {
    "dozen": 12,
    **dict.fromkeys(("hundred", "stotinu", "stotine", "stotina"), 100),
    **dict.fromkeys(("thousand", "hiljadu", "hiljade", "hiljada"), 10**3),
    **dict.fromkeys(("million", "milion", "miliona"), 10**6),
    **dict.fromkeys(("billion", "milijardu", "milijarde", "milijardi"), 10**9),
}
_WORD = "|".join(sorted([*_ADDS, *_MULTIPLIES], key=len, reverse=True))
# After digits, "million" is their unit and no number of its own.
_SPELLED = re.compile(rf"\b(?<![0-9]\s)(?:{_WORD})(?:(?:[\s-]|\sand\s)(?:{_WORD})){{0,12}}\b")

_TIME = re.compile(
    r"(?<![0-9:.,])(?:(1[0-2]|0?[1-9])(?:[:.]([0-5][0-9]))?\s?([ap])\.?m\b"
    r"|([01]?[0-9]|2[0-4]):([0-5]?[0-9])(?![0-9]))"
)
_NAMED_TIMES = {"noon": "12:0", "midnight": "0:0"}


def known_in(source: str) -> set[str]:
    """The numbers that the source has in words, and its times of day."""
    known = {str(value) for run in set(_SPELLED.findall(source)) for value in _numbers(run)}
    known.update(map(_time, _TIME.finditer(source)))
    return known | {time for name, time in _NAMED_TIMES.items() if re.search(rf"\b{name}", source)}


def without_known_times(text: str, known: set[str]) -> str:
    return _TIME.sub(lambda found: " ; " if _time(found) in known else found[0], text)


def _time(found: re.Match[str]) -> str:
    if found[3]:
        return f"{int(found[1]) % 12 + 12 * (found[3] == 'p')}:{int(found[2] or 0)}"
    return f"{int(found[4]) % 24}:{int(found[5])}"


def _numbers(run: str) -> Iterator[int]:
    """The numbers in a run of words. "Twenty-five" is one, and "twenty and thirty" are two."""
    total = group = 0
    room = 1000  # A word joins the number before it only if it is smaller than this.
    for word in re.split(r"[\s-]", run):
        if factor := _MULTIPLIES.get(word):
            group, room = (group or 1) * factor, factor
            if factor >= 1000:
                total, group = total + group, 0
        elif word == "and":
            room = room if room >= 100 else 0
        else:
            if (value := _ADDS[word]) >= room:
                yield total + group
                total = group = 0
            group += value
            room = 100 if value >= 100 else 10 if value >= 20 else 0
    yield total + group
