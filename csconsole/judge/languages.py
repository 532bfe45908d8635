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
_NOT_LATIN = {
    **{code: {"LATIN", "CYRILLIC"} for code in ("sr", "bs", "cnr")},
    **{code: {"CYRILLIC"} for code in ("bg", "ru", "uk")},
    **{code: {"ARABIC"} for code in ("ar", "fa", "ur")},
    "el": {"GREEK"},
    "he": {"HEBREW"},
    "hy": {"ARMENIAN"},
}
# Common words that the lists lack, and a neighbouring language's list has.
_MISSING = {
    "hr": "šta gde ko pre posle takođe uvek ovde može mogu treba između zbog kroz bez ovaj ili "
    "ova ovo ove kada samo svi sve više biti nema ima prema nakon preko tako",
    "uk": "а в у і на не за по при або якщо буде може можна після через лише щоб які яка яке "
    "його ще вже ні цього того тому між над перед бо там тут ж же то о ця ці один два",
}
# The English list has every country's domain, and those are other languages' commonest words.
_SHORT_ENGLISH = "a i am an as at be by do go he if in is it me my no of on or so to up us we"
_WORD = re.compile(r"[^\W\d_]+")


def known_languages() -> set[str]:
    return {*_common_words(), *_FAMILIES, *_BY_SCRIPT}


def scripts_of(language: str) -> set[str]:
    return _BY_SCRIPT.get(language) or _NOT_LATIN.get(language, {"LATIN"})


def script_share(text: str, scripts: set[str]) -> float:
    """The share of the letters that belong to these scripts; 1 if there are no letters."""
    letters = {letter: times for letter, times in Counter(text).items() if letter.isalpha()}
    inside = sum(times for letter, times in letters.items() if _script(letter) in scripts)
    return inside / sum(letters.values()) if letters else 1.0


def likelier_language(text: str, language: str) -> str | None:
    """A language that fits the text clearly better than this one. In doubt there is none."""
    if language in _BY_SCRIPT:
        return None
    words = Counter(_WORD.findall(fold(text)))
    lists = _common_words()
    own = words.keys() & lists[_FAMILIES.get(language, language)]
    best, best_lead = None, 0
    for other, common in lists.items():
        # A single letter may be a variable or an initial.
        theirs = {word for word in words.keys() & common if len(word) > 1 or word in own}
        # One word, however often it comes, may be a name or a term.
        for_other = sum(min(words[word], 5) for word in theirs - own)
        for_own = sum(min(words[word], 5) for word in own - theirs)
        if len(theirs - own) >= 4 and for_other > 2 * for_own and for_other - for_own > best_lead:
            best, best_lead = other, for_other - for_own
    return "sr or hr" if best == "hr" else best


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


@cache
def _common_words() -> dict[str, frozenset[str]]:
    import stopwordsiso

    lists = {
        code: {fold(word) for word in stopwordsiso.stopwords(code)}
        for code in sorted(stopwordsiso.langs() - {*_BY_SCRIPT, *_FAMILIES})
    }
    # A shorter list loses to its neighbours on its own language.
    lists = {code: words for code, words in lists.items() if len(words) > 100 or code in _MISSING}
    for code, words in _MISSING.items():
        lists[code] |= set(fold(words).split())
    lists["en"] = {word for word in lists["en"] if len(word) > 2} | set(_SHORT_ENGLISH.split())
    return {code: frozenset(words) for code, words in lists.items()}
