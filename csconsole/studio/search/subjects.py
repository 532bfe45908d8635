"""What a query or a title is about, whatever its word order, endings, script or accents."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from typing import TypeVar

from csconsole.studio.slugs import slugify

Subject = frozenset[str]
Key = TypeVar("Key")

# From this many words on, one word more is the same subject put more narrowly.
SPECIFIC_WORDS = 3

_NO_WORDS: Subject = frozenset()
_WORD = re.compile(r"[^\s!-\"$-&(-*,-/:-@\[-`{-~]+")
_YEAR = re.compile(r"20[2-4]\d")
_FILLER_WORDS = """
a an and are at best can do does for from guide how i in is it my of on or the to top what with
you your da ili iz je kako koja koje koji li na najbolja najbolje najbolji o od po s sa se sta
su u vodic za
"""
FILLER = frozenset(_FILLER_WORDS.split())
_NEGATIONS = frozenset({"no", "not", "non", "without", "ne", "bez"})
_SERBIAN_ENDING = re.compile(r"(?<=...)(?:ama|ima|om|og|ih|oj|[aeiouy])$")


def subject(text: str) -> Subject:
    """The stems of the words that carry the meaning."""
    words = text.lower().split()
    return _NO_WORDS.union(*map(_stems, words)) or frozenset(words)


def nearest_to(topic: str, texts: Mapping[Key, str], most: int | None = None) -> list[Key]:
    """The keys of the texts with most of the topic's words. Equals keep their order."""
    wanted = subject(topic)
    return sorted(texts, key=lambda key: -len(wanted & subject(texts[key])))[:most]


def _broader(words: Subject) -> Iterator[Subject]:
    return map(frozenset, one_word_fewer(sorted(words)))


def one_word_fewer(words: list[str]) -> list[list[str]]:
    """The subjects that this one only narrows. A number or a negation makes another subject."""
    if len(words) <= SPECIFIC_WORDS:
        return []
    return [
        words[:place] + words[place + 1 :]
        for place, word in enumerate(words)
        if word.isalpha() and word not in _NEGATIONS
    ]


def plain(text: str) -> list[str]:
    """The words in lower-case Latin letters, without accents."""
    return list(chain.from_iterable(map(_plain, text.lower().split())))


class Titles:
    """Finds the title that covers a subject, without looking at each one."""

    def __init__(self, titles: Iterable[str] = ()) -> None:
        self._titles: dict[Subject, str] = {}
        self._with_word: dict[str, set[Subject]] = {}
        for title in titles:
            self.add(title)

    def add(self, title: str) -> None:
        words = subject(title)
        self._titles.setdefault(words, title)
        for word in words:
            self._with_word.setdefault(word, set()).add(words)

    def covering(self, words: Subject) -> str | None:
        unknown = len(words.difference(self._with_word))
        if not words or unknown > 1:
            return None
        for same in (words, *_broader(words)) if len(words) > SPECIFIC_WORDS else (words,):
            if same in self._titles:
                return self._titles[same]
        if unknown:
            return None
        rarest, *others = sorted(map(self._with_word.__getitem__, words), key=len)
        # One word out of a long title is not what that title is about.
        fitting = [
            (len(title), self._titles[title])
            for title in rarest.intersection(*others)
            if (len(words) > 1 or len(title) <= 2) and not (title - words) & _NEGATIONS
        ]
        return min(fitting)[1] if fitting else None


@lru_cache(maxsize=2**16)
def _plain(token: str) -> list[str]:
    parts = []
    for word in _WORD.findall(token):
        if word.isascii() and "'" not in word:
            parts.append(word)
        elif any(map(str.isalnum, word)):
            parts += slugify(word).split("-")
    return parts


@lru_cache(maxsize=2**16)
def _stems(word: str) -> tuple[str, ...]:
    return tuple(
        _stem(part) for part in _plain(word) if part not in FILLER and not _YEAR.fullmatch(part)
    )


def _stem(word: str) -> str:
    """One light stemmer for both languages, since Serbian queries are full of English words."""
    if word in _NEGATIONS or not word.isalpha():
        return word
    word = word.replace("dj", "d")  # đ is typed as dj or as d
    if len(word) > 4 and word.endswith("ies"):
        word = word[:-2]
    elif len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    if len(word) > 5 and word.endswith("ing"):
        return re.sub(r"([^ls])\1$", r"\1", word[:-3])
    return _SERBIAN_ENDING.sub("", word)
