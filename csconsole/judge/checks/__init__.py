"""Ready-made checks. A check is any callable that returns the reason to reject, or `None`."""

from csconsole.judge.checks.grounding import links_from, numbers_from, quotes_from, sources
from csconsole.judge.checks.kept_markup import same_markup
from csconsole.judge.checks.phrasing import (
    avoids,
    contains,
    language,
    matches,
    no_leftovers,
    no_repeats,
)
from csconsole.judge.checks.shape import characters, complete, structure, title, words
from csconsole.judge.rubric import rubric

__all__ = [
    "avoids",
    "characters",
    "complete",
    "contains",
    "language",
    "links_from",
    "matches",
    "no_leftovers",
    "no_repeats",
    "numbers_from",
    "quotes_from",
    "rubric",
    "same_markup",
    "sources",
    "structure",
    "title",
    "words",
]
