"""The learning loop: search data in, the next subjects out, and what each piece gained."""

from csconsole.studio.search.search_data import Imported, Piece, Refresh, Target
from csconsole.studio.search.site_search import SiteSearch

__all__ = ["Imported", "Piece", "Refresh", "SiteSearch", "Target"]
