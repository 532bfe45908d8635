"""The content studio: research, write, optimise, publish, and learn from search."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from csconsole.config import Config
    from csconsole.studio.site_check import SiteCheck


def check_sites(config: "Config") -> "list[SiteCheck]":
    """Test each site's roles, sources and publishing login. A wrong table raises BadInput."""
    from csconsole.studio.site import Site, studio_sites
    from csconsole.studio.site_check import check_site

    return [found for name in studio_sites(config) for found in check_site(Site(config, name))]
