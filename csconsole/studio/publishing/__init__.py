"""Puts an article on a site, once: in a folder, a git remote, WordPress or a user's own place."""

from csconsole.studio.publishing.destinations import (
    Destination,
    open_destination,
    publish,
    republish,
)
from csconsole.studio.publishing.posts import Article, Place, Post, Published, Record
from csconsole.studio.publishing.publish_table import PublishTable

__all__ = [
    "Article",
    "Destination",
    "Place",
    "Post",
    "PublishTable",
    "Published",
    "Record",
    "open_destination",
    "publish",
    "republish",
]
