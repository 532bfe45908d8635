"""Turns what was fetched into a page's text, or says why it is no source."""

import re
import warnings

from csconsole.llm.files import Unusable, open_pdf
from csconsole.studio.fetching import printed, visible
from csconsole.studio.fetching.readings import CHALLENGE, NotASource, Page
from csconsole.text import excerpt, one_line, printable

with warnings.catch_warnings():
    # trafilatura's own downloader, which is never used, looks for SOCKS support.
    warnings.filterwarnings("ignore", "SOCKS support")
    import trafilatura
    from trafilatura.metadata import extract_title

FEWEST_CHARACTERS = 200
# A longer text is an article, even when it is about captchas or 404s.
LONGEST_NOTICE = 1200
MOST_ELEMENTS = 50_000
MOST_PDF_PAGES = 200

_CHALLENGE = re.compile(
    r"just a moment|attention required|checking (if the site|your browser)|security check"
    r"|(verify|verifying|confirm|prove) (that )?you( are|'re|’re) (a )?(human|not a (ro)?bot)"
    r"|are you a (ro)?bot|enable javascript|javascript is (disabled|required)|unusual traffic"
    r"|complete the captcha|pardon our interruption",
    re.IGNORECASE,
)
_ERROR_TITLE = re.compile(
    r"^(40[134]|410|50[0234])\s*($|[-–—|:])|error (40|50)\d|(40|50)\d error|not found|^error$"
    r"|forbidden$|access denied|server error|service unavailable|bad gateway|database error"
    r"|under maintenance|account suspended|domain is for sale|nije pronađena|није пронађена",
    re.IGNORECASE,
)
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \r]*\n(\w[\w-]* *[:=].*?\n)\1[ \r]*\n", re.DOTALL)
_TITLE_FIELD = re.compile(r"^title *[:=](.*)", re.IGNORECASE | re.MULTILINE)


def html_page(url: str, markup: str) -> Page:
    tree = trafilatura.load_html(markup)
    if tree is None:
        return _judged(url, "", "")
    if tree.xpath("count(//*)") > MOST_ELEMENTS:
        raise NotASource(url, f"it is too big, over {MOST_ELEMENTS:,} HTML elements")
    tab = tree.findtext(".//title") or ""
    visible.rewrite(tree)
    title = visible.finish(extract_title(tree) or "")
    text = visible.finish(trafilatura.extract(tree, include_comments=False) or "")
    if len(text) <= LONGEST_NOTICE:
        if _CHALLENGE.search(f"{tab} {title} {text}"):
            raise NotASource(url, CHALLENGE)
        if any(_ERROR_TITLE.search(excerpt(heading)) for heading in (tab, title)):
            raise NotASource(url, f'it is an error page, "{one_line(title or tab, 60)}"')
    return _judged(url, title, text)


def pdf_page(url: str, data: bytes) -> Page:
    """Only its text is read, so a scan is empty."""
    try:
        with open_pdf(data) as pdf:
            if len(pdf.pages) > MOST_PDF_PAGES:
                raise Unusable(f"it is too big, over {MOST_PDF_PAGES} pages")
            text = printed.text_of(pdf.pages)
            title = str((pdf.metadata and pdf.metadata.title) or "")
    except Unusable as problem:
        raise NotASource(url, str(problem)) from None
    return _judged(url, title.strip() or text.lstrip().partition("\n")[0], text)


def text_page(url: str, text: str) -> Page:
    if "\0" in text:
        raise NotASource(url, "it is not text")
    # Notes and posts often open with front matter, whose dates and tags are no facts.
    title = ""
    if head := _FRONT_MATTER.match(text):
        named = _TITLE_FIELD.search(head[2])
        title, text = named[1].strip("\"' \r") if named else "", text[head.end() :]
    return _judged(url, title or text.lstrip().partition("\n")[0].lstrip("# "), text)


def _judged(url: str, title: str, text: str) -> Page:
    text = printable(text).strip()
    if len(text) < FEWEST_CHARACTERS:
        raise NotASource(url, f"it is empty, with under {FEWEST_CHARACTERS} characters of text")
    return Page(url, excerpt(title, 200), text)
