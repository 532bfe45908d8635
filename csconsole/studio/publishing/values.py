"""What goes to a destination, and what comes back."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from csconsole.errors import PermanentError, TransientError
from csconsole.studio.slugs import slugify
from csconsole.text import printable

# A result of `job.once`: a `Published` as JSON.
Receipt = dict[str, str | None]


def _storable(text: object) -> object:
    """Without secrets, or the characters that YAML and XML forbid."""
    return re.sub("[\ufeff\ufffe\uffff]", "", printable(text)) if isinstance(text, str) else text


Text = Annotated[str, BeforeValidator(_storable)]
Line = Annotated[Text, AfterValidator(lambda text: " ".join(text.split()))]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Article(Value):
    """The body is Markdown."""

    title: Line
    description: Line
    slug: Annotated[Text, AfterValidator(slugify)]
    body: Text
    language: Line

    @property
    def html(self) -> str:
        """The body with no script, raw HTML, image or unsafe link."""
        from csconsole.studio.publishing.markup import safe_html

        return safe_html(self.body)


class Post(Value):
    """Something that the site already has. Only a live one may be linked to."""

    title: Line
    url: str
    live: bool = True


class Published(Value):
    """Where the article is, or else how a person stopped it."""

    url: str | None = None
    veto: str | None = None


@contextmanager
def nothing_sent_yet() -> Iterator[None]:
    """For the part of an `act` before its write. Only a TransientError says nothing happened."""
    try:
        yield
    except (PermanentError, OSError) as error:
        raise TransientError(str(error)) from None
