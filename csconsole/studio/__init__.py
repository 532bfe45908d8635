"""The content studio: research, write, optimise, publish, and learn from search."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from csconsole.config import Config
    from csconsole.studio.checkup import SiteCheck


def check_sites(config: "Config") -> "list[SiteCheck]":
    """Test each site's roles, sources and publishing login. A wrong table raises BadInput."""
    from csconsole.studio.checkup import check_site
    from csconsole.studio.site import Site, studio_sites

    return [found for name in studio_sites(config) for found in check_site(Site(config, name))]
