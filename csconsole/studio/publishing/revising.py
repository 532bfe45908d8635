"""Corrects or takes down a post that is out, and never destroys what a person has written in it.

Each result of a `once` records the article, and a digest of the text that the destination got.
"""

import difflib
import re
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Protocol
from urllib.parse import unquote

from csconsole.errors import Edited
from csconsole.studio.publishing.posts import Article, Live, Place, Published, Receipt, Record

GONE = "Someone has removed the post, so it was not changed."


class Revisable(Protocol):
    def text_of(self, article: Article, key: str) -> str:
        """What `read` gives for this article while nobody has edited it."""

    def read(self, place: Place) -> Live | None:
        """None if the post is gone."""

    def replace(self, place: Place, live: Live, article: Article, before: Article | None) -> None:
        """A category, tags or an image that differ from `before` are a person's, and stay.

        Raises TransientError if it notices that the post has changed since it was read.
        """

    def remove(self, place: Place, live: Live) -> None: ...


def recorded(destination: Revisable, article: Article, key: str, where: Published) -> Receipt:
    digest = _digest(destination.text_of(article, key))
    return Record(url=where.url, veto=where.veto, article=article, digest=digest).model_dump()


def correct(
    destination: Revisable,
    place: Place,
    article: Article,
    known: Sequence[Record],
    undoing: bool = False,
) -> Receipt:
    """Replace the post's text. `known` is what the studio has written there, the newest first."""
    latest = known[0] if known else Record(url=place.url)
    if (live := destination.read(place)) is None:
        return latest.model_copy(update={"veto": GONE}).model_dump()
    slug = latest.article.slug if latest.article else PurePosixPath(unquote(place.url or "")).stem
    article = article.model_copy(update={"slug": slug or article.slug})

    def overwrite() -> Receipt:
        destination.replace(place, live, article, latest.article)
        return recorded(destination, article, place.key, live.where)

    wanted = destination.text_of(article, place.key)
    # To retract is a person's word on the whole post. To correct is not a word on their edits.
    if live.text is None and not undoing:
        ours = destination.text_of(latest.article, place.key) if latest.article else ""
        raise Edited(
            f"The post {place.url or ''}".strip()
            + " may have been edited, which a destination with no read_post cannot show.",
            difference(ours, wanted, ("as the studio published it", "as the job would write it")),
            overwrite,
        )
    if live.text != wanted:
        _require_unedited(destination, place, live, known, wanted, overwrite)
    return overwrite()


def already_correct(destination: Revisable, place: Place, article: Article) -> Receipt | None:
    live = destination.read(place)
    if live and live.text == destination.text_of(article, place.key):
        return recorded(destination, article, place.key, live.where)
    return None


def take_down(destination: Revisable, place: Place, known: Sequence[Record]) -> None:
    if (live := destination.read(place)) and not live.is_draft:
        _require_unedited(destination, place, live, known, "", lambda: None)
        destination.remove(place, live)


def written_as(live: Live, known: Sequence[Record]) -> Record | None:
    """The record of the text that is live. A destination that cannot be read is trusted."""
    digest = None if live.text is None else _digest(live.text)
    return next((each for each in known if each.digest and digest in (None, each.digest)), None)


def difference(before: str, after: str, labels: tuple[str, str]) -> str:
    """By sentence, since a paragraph is one line."""
    old, new = (re.sub(r"(?<=[^\W\d][.!?]) ", "\n", text).splitlines() for text in (before, after))
    lines = difflib.unified_diff(old, new, *labels, n=1, lineterm="")
    return "\n".join("…" if line.startswith("@@") else line for line in lines)


def _require_unedited(
    destination: Revisable,
    place: Place,
    live: Live,
    known: Sequence[Record],
    wanted: str,
    overwrite: Callable[[], object],
) -> None:
    if written_as(live, known):
        return
    post, text = f"The post {live.where.url or place.url or ''}".strip(), live.text or ""
    if ours := next((each.article for each in known if each.article), None):
        published = destination.text_of(ours, place.key)
        shown = difference(published, text, ("as the studio published it", "as it is now"))
    else:
        shown = difference(text, wanted, ("as it is now", "as the job would write it"))
    if any(each.digest for each in known):
        raise Edited(f"{post} has been edited since it was published.", shown, overwrite)
    doubt = "may have been edited: its published text is not on record."
    raise Edited(f"{post} {doubt}", shown, overwrite)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]
