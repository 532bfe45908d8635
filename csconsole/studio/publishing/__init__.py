"""Puts an article on a site, once: in a folder, a git remote, WordPress or a user's own place."""

from csconsole.studio.publishing.destinations import Destination, open_destination, publish
from csconsole.studio.publishing.settings import PublishTable
from csconsole.studio.publishing.values import Article, Post, Published

__all__ = [
    "Article",
    "Destination",
    "Post",
    "PublishTable",
    "Published",
    "open_destination",
    "publish",
]
