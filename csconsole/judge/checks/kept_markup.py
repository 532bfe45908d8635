"""Checks that a translation or a rewrite keeps what is not prose."""

import html
import re
from collections import Counter

from csconsole.judge import markdown
from csconsole.judge.checks.builtin import BuiltIn, Check, listed, wrong

# The values of these are read by people, and so are rightly translated.
_PROSE_ATTRIBUTES = ("alt", "title", "aria-label", "placeholder")
_VOID = ("area", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr")
_TAG = re.compile(r"""<(/?)([a-zA-Z][\w:-]*+)((?:[\s/](?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)?)>""")
_ATTRIBUTE = re.compile(r"""([^\s=/]++)(?:\s*=\s*(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
# Liquid and Jinja, Python's and the shell's, printf's, and WordPress's shortcodes.
_PLACEHOLDER = re.compile(
    r"\{\{[^{}]{1,200}\}\}|\{%[^{}]{1,200}%\}|[$%]?\{[\w.]*+\}"
    r"|(?<![\w%])%(?:\d+\$|\(\w+\))?(?:\.\d)?[sdf]\b"
    r"|\[(?:/[a-z][\w-]*+|[a-z]++_[\w-]*+|[a-z][\w-]*+ [\w-]++=[^\[\]]{1,300})\](?!\()"
)


def same_markup(source: str, *, field: str | None = None) -> Check:
    """The text has the source's HTML tags, links and placeholders, in any order that nests."""
    if not isinstance(source, str):
        raise wrong("same_markup", f"source must be a text, not {type(source).__name__}")

    def test(text: str) -> str | None:
        wanted, found = _markup(source), _markup(text)
        faults = [
            f"{what} {listed(parts.elements(), 10)}"
            for what, parts in (("lacks", wanted - found), ("adds", found - wanted))
            if parts
        ]
        if not faults and _nests(source) and not _nests(text):
            faults = ["closes its tags in the wrong order"]
        if not faults:
            return None
        return f"The text {', and '.join(faults)}. Keep the source's markup exactly as it is."

    return BuiltIn("same_markup", {"source": source}, field, test)


def _markup(text: str) -> Counter[str]:
    parts = Counter(_spelled(*tag) for tag in _TAG.findall(text))
    prose = _TAG.sub(" ", text)
    parts.update(map(html.unescape, markdown.links(prose)))
    for found in _PLACEHOLDER.findall(prose):
        parts[re.sub(r"(?<=\{[{%])\s+|\s+(?=[}%]\})", "", found)] += 1
    return parts


def _spelled(slash: str, name: str, attributes: str) -> str:
    """The same for any order, case and quotes."""
    pairs = {key.lower(): "".join(value) for key, *value in _ATTRIBUTE.findall(attributes)}
    kept = (
        f" {key}" if key in _PROSE_ATTRIBUTES else f" {key}='{html.unescape(value)}'"
        for key, value in sorted(pairs.items())
    )
    return f"<{slash}{name.lower()}{''.join(kept)}>"


def _nests(text: str) -> bool:
    opened: list[str] = []
    for slash, name, attributes in _TAG.findall(text):
        if name.lower() in _VOID or attributes.endswith("/"):
            continue
        if not slash:
            opened.append(name.lower())
        elif not opened or opened.pop() != name.lower():
            return False
    return True
