"""Checks that links, numbers and quotations come from somewhere."""

from collections.abc import Iterable
from functools import cache

from csconsole.judge import figures, markdown
from csconsole.judge.checks.builtin import BuiltIn, Check, listed, phrases, whole_number, wrong
from csconsole.judge.output_text import select, text_of
from csconsole.judge.quotations import is_in_wording, quotations_in, wording_of
from csconsole.text import count

# Each quotation costs one pass over the source.
MOST_QUOTATIONS = 500


def sources(min: int = 1, *, field: str | None = None) -> Check:
    """The text points to at least `min` different web pages."""
    whole_number("sources", "min", min)

    def test(text: str) -> str | None:
        if (found := len(markdown.sources(text))) >= min:
            return None
        return (
            f"The text links to {count(found, 'source')}; it needs at least {min}. "
            "Cite each with its full address."
        )

    return BuiltIn("sources", {"min": min}, field, test)


def links_from(allowed: Iterable[str], *, field: str | None = None) -> Check:
    """Every link is one of these. An address that ends in `/*` allows all that is below it."""
    urls = phrases("links_from", "allowed", allowed)
    pages = {markdown.address(url.removesuffix("/*")) for url in urls}
    folders = tuple(markdown.address(url)[:-1] for url in urls if url.endswith("/*"))

    def is_allowed(link: str) -> bool:
        page = markdown.address(link)
        is_below = page.startswith(folders) and "/.." not in page
        return link.startswith("#") or page in pages or is_below

    def test(text: str) -> str | None:
        if strays := listed(link for link in markdown.links(text) if not is_allowed(link)):
            mend = f"Remove them, or use only: {listed(urls, 10)}" if urls else "Remove them"
            return f"These links are not allowed: {strays}. {mend}."
        return None

    return BuiltIn("links_from", {"allowed": urls}, field, test)


def numbers_from(source: object, *, field: str | None = None) -> Check:
    """Every number in the prose is in the source: a text, or any JSON or pydantic value."""
    material = _material("numbers_from", source)
    known = cache(lambda: figures.numbers_in(material))

    def test(text: str) -> str | None:
        if strays := listed(figures.unsupported(text, known()), 10):
            return (
                f"These numbers are not in the source: {strays}. "
                "Use the source's own numbers, unrounded, or leave them out."
            )
        return None

    return BuiltIn("numbers_from", {"source": material}, field, test)


def quotes_from(source: object, *, field: str | None = None) -> Check:
    """Every quotation is in the source word for word, in either Serbian script."""
    material = _material("quotes_from", source)
    known = cache(lambda: wording_of(material))

    def test(text: str) -> str | None:
        quotations = quotations_in(text)
        if len(quotations) > MOST_QUOTATIONS:
            return f"The text has {len(quotations):,} quotations; use at most {MOST_QUOTATIONS}."
        if strays := listed(quoted for quoted in quotations if not is_in_wording(quoted, known())):
            return (
                f"These quotations are not in the source: {strays}. "
                "Quote word for word, or say it in your own words without quoting."
            )
        return None

    return BuiltIn("quotes_from", {"source": material}, field, test)


def _material(check: str, source: object) -> str:
    value = select(source, None)
    if not isinstance(value, str | list | tuple | dict):
        kind = type(source).__name__
        raise wrong(check, f"source must be a text, a list, a dict or a pydantic model, not {kind}")
    return text_of(value)
