"""What an article is asked to be: its subject, and what the operator has said about it."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from csconsole.studio.site_settings import Text

Notes = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]
# A spreadsheet has a list as the text of one cell.
Items = (
    Notes
    | Annotated[list[Annotated[Text, StringConstraints(max_length=2000)]], Field(max_length=50)]
)


def _within_reach(moment: datetime) -> datetime:
    """A mistyped year is refused before the article is paid for."""
    if not 1970 < moment.year < datetime.now(UTC).year + 10:
        raise ValueError("it should be within the next nine years")
    return moment


def _moment(given: object) -> object:
    """A date alone is its midnight, which a strict `datetime` does not take."""
    if not isinstance(given, str):
        return given
    try:
        return datetime.fromisoformat(given)
    except ValueError:
        raise ValueError("it should be like 2027-01-31 or 2027-01-31 09:00") from None


Moment = Annotated[datetime, BeforeValidator(_moment), AfterValidator(_within_reach)]


@dataclass(frozen=True)
class Brief:
    subject: str
    notes: str = ""
    keywords: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    queries: tuple[str, ...] = ()  # related searches
    date: str = ""  # on which it is published, or else written
    target: str = ""  # the query that a refresh is for

    @classmethod
    def given(
        cls, subject: str, notes: str | None, keywords: Items | None, sources: Items | None
    ) -> "Brief":
        # An address may hold a comma, and a file's name a space.
        between_sources = r"\n|[,;]\s+|[,;\s](?=https?://)|;(?=[^=;]*(?:;|$))"
        return cls(
            subject, notes or "", _items(keywords, "[,;\n]"), _items(sources, between_sources)
        )

    @property
    def asked(self) -> dict[str, object]:
        """What a person has asked for, beside the subject."""
        parts = {"notes": self.notes, "keywords": self.keywords}
        return {name: value for name, value in parts.items() if value}

    @property
    def for_writer(self) -> dict[str, object]:
        parts = {"brief": self.asked, "related_queries": self.queries, "date": self.date}
        return {name: value for name, value in parts.items() if value}

    @property
    def own_words(self) -> list[str]:
        """The article may use the numbers in these, though no source has them."""
        return [
            each
            for each in (self.subject, self.notes, *self.keywords, self.target, self.date[:4])
            if each
        ]


def _items(given: Items | None, between: str) -> tuple[str, ...]:
    if isinstance(given, str) and given.startswith("["):
        with suppress(ValueError):
            given = [str(each) for each in json.loads(given)]
    parts = re.split(between, given) if isinstance(given, str) else given or ()
    return tuple(dict.fromkeys(filter(None, map(str.strip, parts))))
