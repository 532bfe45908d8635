"""Puts an article on a site, once: in a folder, a git remote, WordPress or a user's own place."""

from csconsole.studio.publishing.destinations import (
    Destination,
    open_destination,
    publish,
    republish,
)
from csconsole.studio.publishing.posts import Article, Image, Place, Post, Published, Record, Terms
from csconsole.studio.publishing.publish_table import PublishTable

__all__ = [
    "Article",
    "Destination",
    "Image",
    "Place",
    "Post",
    "PublishTable",
    "Published",
    "Record",
    "Terms",
    "open_destination",
    "publish",
    "republish",
]
