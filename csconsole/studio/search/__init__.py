"""The learning loop: search data in, the next subjects out, and what each piece gained."""

from csconsole.studio.search.site_search import SiteSearch
from csconsole.studio.search.values import Imported, Piece, Refresh, Target

__all__ = ["Imported", "Piece", "Refresh", "SiteSearch", "Target"]
