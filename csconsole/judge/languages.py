"""Tells a text's script by its letters, and its language by its commonest words."""

import re
import unicodedata
from collections import Counter
from functools import cache

from csconsole.judge.words import fold

# The first word of a letter's Unicode name, by ISO 15924 code.
SCRIPTS = {"Latn": "LATIN", "Cyrl": "CYRILLIC"}

# The word lists cannot tell these apart, so each passes for the others.
_FAMILIES = {"sr": "hr", "bs": "hr", "cnr": "hr", "nb": "no", "nn": "no", "ms": "id"}
# Their lists are of no use where words are not set apart by spaces, or carry vowel signs.
_BY_SCRIPT = {
    "zh": {"CJK"},
    "ja": {"CJK", "HIRAGANA", "KATAKANA"},
    "ko": {"HANGUL"},
    "th": {"THAI"},
    "hi": {"DEVANAGARI"},
    "mr": {"DEVANAGARI"},
    "bn": {"BENGALI"},
    "gu": {"GUJARATI"},
}
_SERBIAN_WORDS = "šta gde ko pre posle takođe uvek ovde može mogu treba između zbog kroz bez ovaj"
# The English list has every country's domain, and those are other languages' commonest words.
_SHORT_ENGLISH = "a i am an as at be by do go he if in is it me my no of on or so to up us we"
_WORD = re.compile(r"[^\W\d_]+")


def known_languages() -> set[str]:
    return {*_common_words(), *_FAMILIES, *_BY_SCRIPT}


def scripts_of(language: str) -> set[str] | None:
    """The scripts of a language that is recognised by script alone."""
    return _BY_SCRIPT.get(language)


def script_share(text: str, scripts: set[str]) -> float:
    """The share of the letters that belong to these scripts; 1 if there are no letters."""
    letters = {letter: times for letter, times in Counter(text).items() if letter.isalpha()}
    inside = sum(times for letter, times in letters.items() if _script(letter) in scripts)
    return inside / sum(letters.values()) if letters else 1.0


def likelier_language(text: str, language: str) -> str | None:
    """A language that fits the text clearly better than this one. In doubt there is none."""
    words = Counter(_WORD.findall(fold(text)))
    lists = _common_words()
    own = words.keys() & lists[_FAMILIES.get(language, language)]
    best, best_lead = None, 0
    for other, common in lists.items():
        theirs = words.keys() & common
        # One word, however often it comes, may be a name or a term.
        for_other = sum(min(words[word], 5) for word in theirs - own)
        for_own = sum(min(words[word], 5) for word in own - theirs)
        if len(theirs - own) >= 4 and for_other > 2 * for_own and for_other - for_own > best_lead:
            best, best_lead = other, for_other - for_own
    if best:
        return "sr/hr" if best == "hr" else best
    for other, scripts in _BY_SCRIPT.items():
        if not text.isascii() and script_share(text, scripts) > 0.6:
            return other
    return None


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


@cache
def _common_words() -> dict[str, frozenset[str]]:
    import stopwordsiso

    lists = {
        code: {fold(word) for word in stopwordsiso.stopwords(code)}
        for code in sorted(stopwordsiso.langs() - {*_BY_SCRIPT, *_FAMILIES})
    }
    lists["hr"] |= set(_SERBIAN_WORDS.split())
    lists["en"] = {word for word in lists["en"] if len(word) > 2} | set(_SHORT_ENGLISH.split())
    return {code: frozenset(words) for code, words in lists.items()}
