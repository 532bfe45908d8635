"""Publishes to WordPress in two steps: create a draft, then publish it by its id."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from csconsole.errors import PermanentError, TransientError
from csconsole.studio.publishing.posts import (
    Article,
    Image,
    Live,
    Place,
    Post,
    Published,
    Receipt,
    Terms,
    nothing_sent_yet,
)
from csconsole.studio.publishing.wordpress_api import NoSuchPost, RestApi
from csconsole.studio.slugs import free_slugs

# "any" leaves out the trash. Of several posts with one key, the first status here counts.
STATUSES = ("publish", "future", "private", "pending", "trash", "draft")
VETOES = {
    "trash": "moved it to the trash",
    "private": "made it private",
    "pending": "held it for review",
    "future": "scheduled it for later",
}
MOST_SLUGS = 20
DEFAULT_CATEGORY = 1  # A post that is given none gets it.
_MARKER = re.compile(r"<!-- csconsole \w+ -->")
_URL_AT_A_START = re.compile(r"((?:^|>)[^\S\n]*https?):", re.IGNORECASE | re.MULTILINE)


class WordPress:
    def __init__(self, api: RestApi) -> None:
        self._api = api

    def posts(self) -> list[Post]:
        """Posts in every status, trash too, and published pages."""
        self._require_login()
        fields = "title,link,status"
        found = [
            *self._api.read_all("posts", status=",".join(STATUSES), _fields=fields),
            *self._api.read_all("pages", _fields=fields),
        ]
        return [
            Post(
                title=html.unescape(re.sub("<[^<>]*>", "", post["title"]["rendered"])),
                url=post["link"],
                live=post["status"] == "publish",
            )
            for post in found
        ]

    def terms(self) -> Terms:
        return Terms(
            categories=tuple(self._term_ids("categories")), tags=tuple(self._term_ids("tags"))
        )

    def bodies(self) -> Iterable[tuple[str, str]]:
        """The address and the HTML of each live post and page."""
        for kind in ("posts", "pages"):
            for post in self._api.read_all(kind, _fields="link,content"):
                yield post["link"], post["content"]["rendered"]

    def check(self) -> str:
        said = f'WordPress at {self._api.url} lets "{self._api.user}" publish.'
        if self._require_login().get("edit_others_posts"):
            return said
        return (
            f"{said} It cannot see other people's drafts and scheduled posts, so the studio may "
            "write their subjects too. An Editor can see them."
        )

    def find_draft(self, key: str) -> int | None:
        """WordPress ignores Idempotency-Key and drops unknown meta, but keeps an HTML comment."""
        self._require_login()
        found = self._api.read_all(
            "posts",
            search=key,
            status=",".join(STATUSES),
            context="edit",
            _fields="id,status,content",
        )
        ours = [post for post in found if _marker(key) in post["content"]["raw"]]
        ours.sort(key=lambda post: STATUSES.index(post["status"]))
        return int(ours[0]["id"]) if ours else None

    def create_draft(self, article: Article, key: str) -> int:
        with nothing_sent_yet():
            slug = self._free_slug(article.slug)
            filing = {
                name: ids for name in ("categories", "tags") if (ids := self._ids(name, article))
            }
            data = article.image.read() if article.image else b""
        fields: dict[str, Any] = {
            "status": "draft",
            "slug": slug,
            **filing,
            **_fields(article, _marker(key)),
        }
        if article.image:
            fields["featured_media"] = self._upload(article.image, data)
        return int(self._api.write("posts", fields)["id"])

    def remove_spare_uploads(self, image: Image | None) -> None:
        """An upload can arrive after its sender has died, and after the next has looked for it.

        Every post uses the first, so the others can go. The post is out, so this fails no job.
        """
        with suppress(PermanentError, TransientError, ConnectionError):
            for spare in self._uploads(image)[1:]:
                self._api.delete(f"media/{spare}")

    def find_outcome(self, post_id: int) -> Receipt | None:
        """None while the post is still a draft."""
        self._require_login()
        return self._outcome(post_id)

    def go_live(self, post_id: int) -> Receipt:
        # Publishing by id would bring a post back from the trash, so look at the last moment.
        with nothing_sent_yet():
            if outcome := self._outcome(post_id):
                return outcome
        post = self._api.write(f"posts/{post_id}", {"status": "publish"})
        return _receipt(post) or _veto(post_id, "kept it a draft")

    def text_of(self, article: Article, key: str) -> str:
        return _text(_fields(article, ""))

    def read(self, place: Place) -> Live | None:
        if place.post_id is None:
            raise PermanentError("The post went to another destination than this WordPress.")
        self._require_login()
        try:
            post = self._api.read(f"posts/{place.post_id}", context="edit")
        except NoSuchPost:
            return None
        if post["status"] == "trash":
            return None
        fields = _raw(post)
        where = Published.model_validate(_receipt(post) or _veto(post["id"], "made it a draft"))
        return Live(
            _text(fields),
            where,
            post["status"] == "draft",
            stored=fields["content"].encode(),
            filing={name: post.get(name) for name in ("categories", "tags", "featured_media")},
        )

    def replace(self, place: Place, live: Live, article: Article, before: Article | None) -> None:
        """The slug and the status are not sent, so both stay."""
        marker = "".join(_MARKER.findall(live.stored.decode())[-1:])
        fields = _fields(article, marker)
        post = self._api.write(
            f"posts/{place.post_id}", fields | self._refiled(live, article, before)
        )
        # A plugin may rewrite the text as it is saved, but then it is not the old one.
        if _text(fields) != live.text == _text(_raw(post)):
            raise ConnectionError(f"WordPress kept the old text of post {place.post_id}.")
        self.remove_spare_uploads(article.image)

    def remove(self, place: Place, live: Live) -> None:
        """A draft is kept for good, whereas the trash is emptied."""
        if self._api.write(f"posts/{place.post_id}", {"status": "draft"}).get("status") != "draft":
            raise ConnectionError(f"WordPress did not make post {place.post_id} a draft.")

    def _refiled(self, live: Live, article: Article, before: Article | None) -> dict[str, Any]:
        """What the article files in another way than before, unless a person has set it since."""
        now, image, changes = live.filing or {}, before.image if before else None, dict[str, Any]()
        for name in ("categories", "tags"):
            if _names(name, article) != _names(name, before):
                was, has = set(self._ids(name, before)), set(now.get(name) or ())
                if has == was or (name == "categories" and not was and has == {DEFAULT_CATEGORY}):
                    changes[name] = self._ids(name, article)
        if article.image != image and (now.get("featured_media") or 0) in (
            self._uploads(image) or [0]
        ):
            new = article.image
            changes["featured_media"] = self._upload(new, new.read()) if new else 0
        return changes

    def _term_ids(self, kind: str) -> dict[str, int]:
        """By name, the most used first."""
        terms = self._api.read_all(kind, _fields="id,name,slug,count")
        ids: dict[str, int] = {}
        for term in sorted(terms, key=lambda term: -term["count"]):
            if term["slug"] != "uncategorized":
                ids.setdefault(html.unescape(term["name"]), term["id"])
        return ids

    def _ids(self, kind: str, article: Article | None) -> list[int]:
        """A term that the site has deleted since is left out, and never made anew."""
        ids = self._term_ids(kind) if _names(kind, article) else {}
        return [ids[name] for name in _names(kind, article) if name in ids]

    def _upload(self, image: Image, data: bytes) -> int:
        """Safe to repeat, and posts with the same image and alt text share one upload."""
        if found := self._uploads(image):
            return found[0]
        file = PurePosixPath(image.name)
        name = f"{file.stem.rpartition('-')[0]}-{_mark(image)}"
        made = self._api.upload(name + file.suffix, data, slug=name, title=name, alt_text=image.alt)
        return min([int(made["id"]), *self._uploads(image)])

    def _uploads(self, image: Image | None) -> list[int]:
        if image is None:
            return []
        found = self._api.read_first("media", search=_mark(image), _fields="id,slug")
        return sorted(each["id"] for each in found if _mark(image) in each.get("slug", ""))

    def _outcome(self, post_id: int) -> Receipt | None:
        try:
            post = self._api.read(f"posts/{post_id}", context="edit", _fields="id,status,link")
        except NoSuchPost:
            return _veto(post_id, "deleted it")
        return _receipt(post)

    def _free_slug(self, wanted: str) -> str:
        """WordPress lets a post share a page's slug, and then shows only the page."""
        for slug in islice(free_slugs(wanted), MOST_SLUGS):
            lists = (
                self._api.read_first(kind, slug=slug, _fields="slug") for kind in ("pages", "posts")
            )
            found = {unquote(each.get("slug", "")) for listed in lists for each in listed}
            if not found:
                return slug
            if slug not in found:
                raise PermanentError(
                    f'{self._api.url} was asked for the slug "{slug}", and listed other posts. '
                    "Have its cache or firewall pass on the whole query string."
                )
        raise PermanentError(f'{MOST_SLUGS} posts have a slug like "{wanted}". Change the title.')

    def _require_login(self) -> dict[str, bool]:
        """Check the login first, since with a wrong password a list of posts may be `200 []`."""
        user = self._api.read("users/me", context="edit", _fields="id,capabilities")
        if not (may := dict(user.get("capabilities") or {})).get("publish_posts"):
            raise PermanentError(
                f'"{self._api.user}" may not publish at {self._api.url}. '
                "Give that user the Author role or a higher one."
            )
        return may


def _marker(key: str) -> str:
    return f"<!-- csconsole {key} -->"


def _fields(article: Article, marker: str) -> dict[str, str]:
    return {
        "title": _inert(html.escape(article.title, quote=False)),
        "excerpt": _inert(html.escape(article.description, quote=False)),
        "content": _inert(article.html) + marker,
    }


def _names(kind: str, article: Article | None) -> tuple[str, ...]:
    if article is None:
        return ()
    return article.tags if kind == "tags" else (article.category,) if article.category else ()


def _mark(image: Image) -> str:
    """WordPress keeps the alt text with the upload, so another text needs another upload."""
    return sha256(f"{image.name} {image.alt}".encode()).hexdigest()[:12]


def _raw(post: dict[str, Any]) -> dict[str, str]:
    return {name: post.get(name, {}).get("raw", "") for name in ("title", "excerpt", "content")}


def _text(fields: dict[str, str]) -> str:
    """WordPress spells entities in its own way, depending on the user's role."""
    return html.unescape(_MARKER.sub("", "\n\n".join(fields.values()))).strip()


def _inert(markup: str) -> str:
    """WordPress runs [shortcodes], even in code, and embeds a URL that stands alone."""
    return _URL_AT_A_START.sub(r"\1&#58;", markup).replace("[", "&#91;")


def _receipt(post: dict[str, Any]) -> Receipt | None:
    if post["status"] == "draft":
        return None
    if post["status"] == "publish":
        return Published(url=post["link"]).model_dump()
    return _veto(post["id"], VETOES.get(post["status"], "changed its status"))


def _veto(post_id: int, what: str) -> Receipt:
    return Published(veto=f"WordPress post {post_id} is not live: someone {what}.").model_dump()
