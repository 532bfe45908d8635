"""What goes to a destination, and what comes back."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from csconsole.errors import PermanentError, TransientError
from csconsole.studio.slugs import slugify
from csconsole.text import printable

# A result of `job.once`: a `Published` or a `Record` as JSON.
Receipt = dict[str, Any]


def _storable(text: object) -> object:
    """Without secrets, or the characters that YAML and XML forbid."""
    return re.sub("[\ufeff\ufffe\uffff]", "", printable(text)) if isinstance(text, str) else text


Text = Annotated[str, BeforeValidator(_storable)]
Line = Annotated[Text, AfterValidator(lambda text: " ".join(text.split()))]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Terms(Value):
    """What a site files its posts under, the most used first."""

    categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    image_field: str = "featured_image"  # where its theme looks in the front matter


class Image(Value):
    """A picture in the site's own folder of them."""

    path: str
    name: str  # at the destination: the same for the same picture, and for no other
    alt: Line
    field: str = "featured_image"

    def read(self) -> bytes:
        try:
            return Path(self.path).read_bytes()
        except OSError as error:
            raise PermanentError(
                f"Cannot read the image {self.path}: {error.strerror}. Put it back, and retry."
            ) from None


class Article(Value):
    """The body is Markdown."""

    title: Line
    description: Line
    slug: Annotated[Text, AfterValidator(slugify)]
    body: Text
    language: Line
    front_matter: dict[str, Any] = Field(default_factory=dict)  # the site's own fields
    with_images: bool = False  # A person has edited the body, so its images are shown.
    category: str | None = None
    tags: tuple[str, ...] = ()
    image: Image | None = None

    def filed_as(self, other: "Article") -> "Article":
        """With the other's category, tags and image."""
        filing = {name: getattr(other, name) for name in ("category", "tags", "image")}
        return self.model_copy(update=filing)

    @property
    def html(self) -> str:
        """The body with no script, raw HTML or unsafe link, and no image from a model."""
        from csconsole.text.markup import safe_html

        return safe_html(self.body, self.with_images)


class Post(Value):
    """Something that the site already has. Only a live one may be linked to."""

    title: Line
    url: str
    live: bool = True


class Published(Value):
    """Where the article is, or else how a person stopped it."""

    url: str | None = None
    veto: str | None = None


class Record(Published):
    """With what was published. Where that is not known, the post may have been edited."""

    article: Article | None = None
    digest: str | None = None  # of the text that the destination got


class Place(Value):
    """How to find a post again."""

    key: str  # of the `once` that published it
    url: str | None = None
    post_id: int | None = None  # in WordPress


@dataclass(frozen=True)
class Live:
    """A post as it is now."""

    text: str | None  # None if the destination cannot tell
    where: Published
    is_draft: bool = False
    name: str = ""  # of its file, below the folder
    stored: bytes = b""  # exactly as the destination has it
    filing: Mapping[str, Any] | None = None  # in WordPress, the ids of its terms and image


@contextmanager
def nothing_sent_yet() -> Iterator[None]:
    """For the part of an `act` before its write. Only a TransientError says nothing happened."""
    try:
        yield
    except (PermanentError, OSError) as error:
        raise TransientError(str(error)) from None
