"""The ways to read a source, or the site itself. Only `read_file` can reach a file."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from csconsole.llm.files import is_pdf
from csconsole.studio.fetching.readings import Entry, NotASource, Page, too_big
from csconsole.values.records import PDF

if TYPE_CHECKING:
    from csconsole.studio.fetching.web import Web

HTML_TYPES = ("text/html", "application/xhtml+xml", "")
TEXT_TYPES = ("text/plain", "text/markdown", "text/csv")


class Fetcher:
    """Threads may share one. It keeps each robots.txt while it lives, so make one for each job.

    `allow_private` is True, or the host names that may have a private address.
    Reading raises NotASource, or TransientError when trying later may work.
    """

    def __init__(
        self,
        allow_private: bool | Collection[str],
        folder: Path,
        *,
        seconds: float = 30,
        most_bytes: int = 5 * 2**20,
    ) -> None:
        self._allow_private = allow_private
        self._folder = folder
        self._seconds = seconds
        self._most_bytes = most_bytes

    def read(self, url: str) -> Page:
        """A web page or a PDF. The URL may come from anyone: a page, a feed or a model."""
        from csconsole.studio.fetching.extract import html_page, pdf_page, text_page

        reply = self._web.get(url)
        url, response = str(reply.url), reply.response
        kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        if kind == PDF or is_pdf(reply.body):  # Many servers send one as a plain download.
            return pdf_page(url, reply.body)
        if kind not in HTML_TYPES + TEXT_TYPES:
            raise NotASource(url, f"it is {kind}, not a web page, a PDF or text")
        return html_page(url, reply.text) if kind in HTML_TYPES else text_page(url, reply.text)

    def read_feed(self, url: str) -> list[Entry]:
        """A feed's entries, in its own order. Pass their URLs to `read`."""
        from csconsole.studio.fetching.feeds import feed_entries

        reply = self._web.get(url)
        return feed_entries(str(reply.url), reply.text)

    def read_sitemap(self, site_url: str) -> list[str] | None:
        """The paths of the site's pages, or None if it has no sitemap."""
        from csconsole.studio.fetching.web import listed_paths

        return listed_paths(self._web, site_url)

    def is_served(self, url: str) -> bool:
        try:
            self._web.get(url)
        except NotASource:
            return False
        return True

    def read_file(self, path: str) -> Page:
        """Text, Markdown, HTML or PDF. The path must come from the config, and nowhere else."""
        from w3lib.encoding import html_to_unicode

        from csconsole.studio.fetching.extract import html_page, pdf_page, text_page

        file = self._folder / Path(path).expanduser()
        try:
            if not file.is_file():
                raise NotASource(path, f"there is no file at {file}")
            if file.stat().st_size > self._most_bytes:
                raise too_big(path, self._most_bytes)
            if file.suffix.lower() == ".pdf":
                return pdf_page(f"file:{path}", file.read_bytes())
            if file.suffix.lower() in (".html", ".htm"):
                return html_page(f"file:{path}", html_to_unicode(None, file.read_bytes())[1])
            return text_page(f"file:{path}", file.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise NotASource(path, "it is not UTF-8 text. Save it as UTF-8") from None
        except OSError as error:
            raise NotASource(path, f"it cannot be read ({error.strerror})") from None

    @cached_property
    def _web(self) -> "Web":
        from csconsole.studio.fetching.web import Web

        return Web(self._allow_private, self._seconds, self._most_bytes)
