"""As much Markdown as checks and signals need, read in linear time.

A full parser takes several times the budget of watching one output, and minutes on the largest.
"""

import html
import re
from typing import NamedTuple
from urllib.parse import unquote

_TARGET = r"(?:[^\s()<>\"]++|\([^\s()]*+\)){1,20}"
_FENCE = re.compile(r"^[ \t>]*+(?:[-*+] +|\d{1,3}[.)] +)?(`{3,}+|~{3,}+)(.*)", re.M)
_INLINE_CODE = re.compile(r"(?<![`\\])(`{1,2})(?!`)[^`\n]++\1(?!`)")
_FRONT_MATTER = re.compile(r"---\n\w+:.{0,4000}?\n---\n", re.S)
_HEADING = re.compile(
    r"^ {0,3}(?:#{1,6}[ \t]++(.+)|([\w\[].*+)\n {0,3}(?:={3,}+|-{3,}+) *+$)", re.M
)
_TABLE_RULE = re.compile(r"^(?=[^|\n]*+\|)(?=[^-\n]*+-)[ \t|:-]++$", re.M)
# Each branch opens with a plain letter, which makes the search several times faster.
_URL = re.compile(
    r"(?:h(?i:ttps?)://|H(?i:ttps?)://|www\.(?<![\w.@/]www\.))"
    r"(?:[^\s()<>\[\]\"`]++|\([^\s()]*+\)){1,20}"
)
_LINK = re.compile(
    rf"\]\(\s*+<?({_TARGET})(?: +\"[^\"\n]*+\")?"
    r"|^ {0,3}\[(?!\^)[^\]\n]++\]:[ \t]*+<?([^\s<>]++)>?(?=[ \t]*+(?:$|[\"'(]))"
    r"|\b(?i:href|src)=[\"']?([^\s\"'<>]++)",
    re.M,
)
_MARKUP = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*+(?:\s[^<>=]*+=[^<>]*+)?/?>|<!--[^<>]*+>|&#?\w++;")
_ADDRESS = re.compile(r"(?i:https?://)?(?i:www\.)?([^/?#]*)([^#]*)")

LIST_ITEM = re.compile(r"^[ \t>]*+(?:[-*+•]|\d{1,3}[.)])[ \t]", re.M)


class Blocks(NamedTuple):
    text: str  # with a blank line in place of each code block
    unclosed: bool
    ends_in_code: bool


def outside_code(text: str) -> Blocks:
    text = text.replace("\r\n", "\n")
    if front_matter := _FRONT_MATTER.match(text):
        text = text[front_matter.end() :]
    if "```" not in text and "~~~" not in text:
        return Blocks(text, unclosed=False, ends_in_code=False)
    kept, start, opening = [], 0, ""
    for fence in _FENCE.finditer(text):
        marks, rest = fence.groups()
        if not opening and "`" not in rest:
            kept.append(text[start : fence.start()])
            opening = marks
        elif opening and marks.startswith(opening) and not rest.strip():
            start, opening = fence.end(), ""
    kept.append("" if opening else text[start:])
    return Blocks("\n".join(kept), bool(opening), len(kept) > 1 and not kept[-1].strip())


def prose(text: str) -> str:
    """What a reader reads as sentences: no HTML tags, and an ellipsis for code or an address."""
    return _URL.sub("…", without_targets(_MARKUP.sub(" ", uncoded(text, "…"))))


def without_targets(text: str) -> str:
    return _LINK.sub(lambda link: "](" if link[1] else "", text)


def headings(text: str) -> list[str]:
    found = _HEADING.findall(outside_code(text).text)
    return [_without_closing_marks(marked or underlined) for marked, underlined in found]


def count_lists(text: str) -> int:
    lists, inside = 0, False
    for line in re.finditer(".+", outside_code(text).text):
        if LIST_ITEM.match(line[0]):
            lists += not inside
            inside = True
        elif not line[0][0].isspace():
            inside = False
    return lists


def count_tables(text: str) -> int:
    return len(_TABLE_RULE.findall(outside_code(text).text))


def links(text: str) -> list[str]:
    """Each distinct target of a link or image, and each bare address, outside code."""
    text = uncoded(text)
    targets = ["".join(groups) for groups in _LINK.findall(text)]
    return list(dict.fromkeys(targets + _urls(_LINK.sub(" ", text))))


def sources(text: str) -> set[str]:
    """The distinct web pages that the text points to, outside code."""
    if "://" not in text and "www." not in text:
        return set()
    return {address(url) for url in set(_urls(uncoded(text)))}


def address(url: str) -> str:
    """The same for every usual spelling of one page's address."""
    parts = _ADDRESS.match(html.unescape(url.strip()[:4000]))
    assert parts  # every part of the pattern is optional
    return parts[1].lower() + unquote(parts[2]).rstrip("/") or "/"


def _urls(text: str) -> list[str]:
    return [url.rstrip(".,;:!?*_'’”“»|") for url in _URL.findall(text)]


def uncoded(text: str, gap: str = " ") -> str:
    text = outside_code(text).text
    return _INLINE_CODE.sub(gap, text) if "`" in text else text


def _without_closing_marks(heading: str) -> str:
    bare = heading.rstrip().rstrip("#")
    return (bare if bare.endswith(" ") else heading).strip().strip("*")
