"""Rewrites a page so that its plain text has the numbers that a reader sees.

An extractor joins the text of neighbouring elements, which turns 10<sup>6</sup> into 106.
Tags and inline styles count here. Style sheets are never fetched.
"""

import re
import unicodedata

from lxml.etree import iterwalk
from lxml.html import HtmlElement

# Stands between two digits that a reader sees apart, until the text has been extracted.
_APART = "\u241e"
# The extractor parts the text at the first kind of tag, and not always at the second.
_LINE_TAGS = re.compile(r"h[1-6r]|p|pre|br|blockquote|li|d[dt]|t[dhr]")
_BLOCK_TAGS = re.compile(
    r"address|article|aside|button|caption|center|details|div|[dou]l|fieldset|figcaption|figure"
    r"|footer|header|img|input|main|option|section|summary|svg|table"
)
_UNREAD = ("del", "s", "strike", "template", "rt", "rp")
_UNREAD_STYLE = re.compile(
    r"(?:^|;)(?:display:none|visibility:(?:hidden|collapse)|opacity:0(?:[;!]|$)"
    r"|text-decoration(?:-line)?:[^;]*line-through)"
)
_NO_SIZE = re.compile(r"font-size:0[a-z%]*(?:[;!]|$)")
_BLOCK_STYLE = re.compile(r"display:(?:block|flex|grid|table|list-item)")
_NOTE_CLASS = re.compile(r"footnote|noteref|\b(?:reference|citation|cite|fn)\b")
_NOTE_MARK = re.compile(r"\[.*\]|[*†‡§]+")
_PRICE_START = re.compile(r"[€$£]\s?\d+(?:[.,]\d{3})*[.,]?$")
SCRIPTS = {
    "sup": str.maketrans("0123456789+-−–()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁽⁾"),
    "sub": str.maketrans("0123456789+-−–()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₍₎"),
}
_FRACTIONS = {unicodedata.normalize("NFKD", sign): sign for sign in "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"}
_MATH_SIGNS = {"mfrac": "⁄", "msup": "^", "msub": "_"}


def rewrite(tree: HtmlElement) -> None:
    """Changes the tree. Pass whatever is then extracted from it through `finish`."""
    for element in tree.xpath(".//body//*"):
        if _is_unread(element):
            element.clear(keep_tail=True)
            element.tag = "span"
        elif aligned := re.search(r"vertical-align:(sup|sub)", _style(element)):
            element.tag = aligned[1]
    # The extractor takes a short paragraph with an empty link for a menu.
    for link in tree.xpath(".//a[span][not(normalize-space())]"):
        link.tag = "span"
    for formula in tree.xpath(".//math"):
        _set_text(formula, f" {_formula(formula)} ")
    for date in tree.xpath(".//p//time | .//li//time | .//td//time"):
        date.tag = "span"  # the extractor drops <time>, even in the middle of a sentence
    _rewrite_in_reading_order(tree)


def finish(text: str) -> str:
    """Numbers that ended up on one line get a semicolon, since "12 345" is one number."""
    return re.sub(rf"(?<=\d)[^\S\n]*{_APART}", "; ", text).replace(_APART, "")


def _is_unread(element: HtmlElement) -> bool:
    """Hidden, struck out, or the mark of a footnote."""
    if element.tag == "sup" and _is_footnote(element):
        return True
    if element.tag == "a" and "noteref" in element.get("role", ""):
        return True
    if _NO_SIZE.search(_style(element)) and not len(element):  # children may have their own size
        return True
    hidden = element.get("hidden") not in (None, "until-found")
    if not (hidden or element.tag in _UNREAD or _UNREAD_STYLE.search(_style(element))):
        return False
    # Some sites hide the whole page until a script has run.
    return next(element.iter("main", "article", "h1"), None) is None


def _is_footnote(sup: HtmlElement) -> bool:
    text, parent = sup.text_content().strip(), sup.getparent()
    is_a_link = parent.tag == "a" and parent.text_content().strip() == text
    return bool(
        is_a_link
        or sup.find(".//a[@href]") is not None
        or _NOTE_CLASS.search(sup.get("class", ""))
        or _NOTE_MARK.fullmatch(text)
    )


def _rewrite_in_reading_order(tree: HtmlElement) -> None:
    before = ""  # the end of the text so far
    gap: str | None = None  # what parts the next text from it, once a block has begun or ended
    for event, element in list(iterwalk(tree, events=("start", "end"))):
        if event == "start" and element.tag in SCRIPTS:
            _rewrite_script(element, before if gap is None else "")
        if _LINE_TAGS.fullmatch(tag := str(element.tag)):
            gap = ""
        elif gap is None and (_BLOCK_TAGS.fullmatch(tag) or _BLOCK_STYLE.search(_style(element))):
            gap = " "
        part = "text" if event == "start" else "tail"
        text = getattr(element, part) or ""
        if gap is None:
            before = (before + text)[-40:]
        elif words := text.lstrip():
            if before.rstrip()[-1:].isdecimal() and words[0].isdecimal():
                setattr(element, part, _APART + words)
            elif gap and words == text:
                setattr(element, part, gap + words)
            before, gap = text[-40:], None


def _rewrite_script(element: HtmlElement, before: str) -> None:
    text, after = element.text_content().strip(), element.tail or ""
    follows_digit = before[-1:].isdecimal()
    if fraction := _take_fraction(element):
        spaced = f" {fraction}" if follows_digit else fraction
        _set_text(element, _FRACTIONS.get(fraction, spaced))
    elif re.fullmatch(r"[.,]?\d\d", text) and (
        _PRICE_START.search(before) or (follows_digit and re.match(r"\s?[€$£]", after))
    ):
        _set_text(element, f".{text}" if follows_digit and text.isdecimal() else text)
    elif re.fullmatch(r"[0-9+\-−–(), ]+", text):
        padded = element.text_content()
        _set_text(element, padded.translate(SCRIPTS[element.tag]))
    elif follows_digit and text and not re.fullmatch(r"[^\W\d]{2,}|\W.*|[eoaº]", text):
        # An exponent with no raised letters to write it in. "1st" and "5%" stay as they are.
        _set_text(element, f"{'^' if element.tag == 'sup' else '_'}({text})")


def _take_fraction(top: HtmlElement) -> str | None:
    """The fraction that starts with this element. Its other parts are emptied."""
    text, bottom = top.text_content().strip(), top.getnext()
    if re.fullmatch(r"\d{1,2}[/⁄]\d{1,3}", text):
        return str(text.replace("/", "⁄"))
    if top.tag != "sup" or bottom is None or bottom.tag != "sub":
        return None
    whole = "".join(f"{text}{top.tail or ''}{bottom.text_content()}".split()).replace("/", "⁄")
    if not re.fullmatch(r"\d+⁄\d+", whole):
        return None
    top.tail = None
    _set_text(bottom, "")
    return whole


def _formula(element: HtmlElement) -> str:
    """MathML on one line. The extractor would leave it out, and say nothing."""
    if element.tag in ("mn", "mi", "mo", "mtext"):
        return str(element.text_content().strip())
    parts = [_formula(part) for part in element if not str(part.tag).startswith("annotation")]
    if element.tag in ("math", "mrow", "mstyle", "semantics", "mspace", "span"):
        return " ".join(parts)
    if element.tag in _MATH_SIGNS:
        grouped = (part if re.fullmatch(r"[\w.]+", part) else f"({part})" for part in parts)
        return _MATH_SIGNS[element.tag].join(grouped)
    return f"√({' '.join(parts)})" if element.tag == "msqrt" else "[formula]"


def _set_text(element: HtmlElement, text: str) -> None:
    for inner in element.iterdescendants():  # a walk that has begun still comes to these
        inner.text = inner.tail = None
    element.clear(keep_tail=True)
    element.tag, element.text = "span", text


def _style(element: HtmlElement) -> str:
    return "".join(element.get("style", "").lower().split())
