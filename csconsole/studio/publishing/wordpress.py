"""Publishes to WordPress in two steps: create a draft, then publish it by its id."""

import html
import re
from itertools import islice
from typing import Any
from urllib.parse import unquote

from csconsole.errors import PermanentError
from csconsole.studio.publishing.posts import (
    Article,
    Live,
    Place,
    Post,
    Published,
    Receipt,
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
        fields = {"status": "draft", "slug": slug, **_fields(article, _marker(key))}
        return int(self._api.write("posts", fields)["id"])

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
            _text(fields), where, post["status"] == "draft", stored=fields["content"].encode()
        )

    def replace(self, place: Place, live: Live, article: Article) -> None:
        """The slug and the status are not sent, so both stay."""
        marker = "".join(_MARKER.findall(live.stored.decode())[-1:])
        fields = _fields(article, marker)
        post = self._api.write(f"posts/{place.post_id}", fields)
        # A plugin may rewrite the text as it is saved, but then it is not the old one.
        if _text(fields) != live.text == _text(_raw(post)):
            raise ConnectionError(f"WordPress kept the old text of post {place.post_id}.")

    def remove(self, place: Place, live: Live) -> None:
        """A draft is kept for good, whereas the trash is emptied."""
        if self._api.write(f"posts/{place.post_id}", {"status": "draft"}).get("status") != "draft":
            raise ConnectionError(f"WordPress did not make post {place.post_id} a draft.")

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
