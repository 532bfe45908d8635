"""A draft's Markdown as HTML that hides nothing, runs nothing and loads nothing."""

import re
from collections.abc import Sequence
from html import unescape
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

from csconsole.text import visible

LONGEST_RENDERED = 200_000
_WORD = re.compile(r"[^\W_]+")
_LIST_NUMBER = re.compile(r"(?m)^[ \t>]*\d+[.)] ")
_ADDRESS = Markup(' <span class="address">({})</span>')


def rendered(text: str) -> Markup | None:
    """None if that would hide any word of it, as in a table's spare cell."""
    if len(text) > LONGEST_RENDERED:
        return None
    source = visible(text)
    html = _READER.render(source)
    seen = unescape(re.sub("<[^>]*>", " ", html))
    wanted = _WORD.findall(unquote(_LIST_NUMBER.sub("", source)))
    return Markup(html) if set(wanted) <= set(_WORD.findall(unquote(seen))) else None


def _link(address: str, label: str = "") -> Markup:
    """Only another site's page is linked, since a relative address would lead to one of ours."""
    is_absolute = re.match("https?://|mailto:", address, re.IGNORECASE)
    start = '<a href="{}" rel="noreferrer noopener">' if is_absolute else "<a>"
    return Markup(start).format(address) + label


def _target(token: Token, attribute: str) -> str:
    return visible(f"{unquote(str(token.attrs[attribute]))} {token.attrs.get('title', '')}".strip())


class _Renderer(RendererHTML):
    """Each link shows where it leads, and an image is a link."""

    def link_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return str(_link(str(tokens[idx].attrs["href"])))

    def link_close(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        start = next(tokens[at] for at in range(idx, -1, -1) if tokens[at].type == "link_open")
        is_bare = start.markup == "autolink"
        return "</a>" + ("" if is_bare else str(_ADDRESS.format(_target(start, "href"))))

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        image = tokens[idx]
        link = _link(str(image.attrs["src"]), f"▣ {image.content}") + Markup("</a>")
        return str(link + _ADDRESS.format(_target(image, "src")))

    def renderAttrs(self, token: Token) -> str:  # type: ignore[override]
        token.attrs.pop("style", None)  # A column's alignment, which the page's policy forbids.
        return super().renderAttrs(token)


_READER = MarkdownIt("commonmark", {"html": False}, renderer_cls=_Renderer)
_READER.enable(["table", "strikethrough"]).disable("entity")
