"""Reads sources for research: web pages, feeds and configured files, within limits."""

from csconsole.studio.fetching.fetcher import Fetcher
from csconsole.studio.fetching.readings import Entry, NotASource, Page

__all__ = ["Entry", "Fetcher", "NotASource", "Page"]
