"""What the console and the command line show of the studio, and the import of search data."""

import json
from datetime import tzinfo
from pathlib import Path

from csconsole.errors import BadInput, nearest
from csconsole.store.steps import site_memory
from csconsole.studio import planning
from csconsole.studio.search import Imported, Piece, SiteSearch, Target
from csconsole.studio.site import Site, studio_sites
from csconsole.workspace import Workspace


class SiteReports:
    """Only `look_at_destination` contacts anything, and only `import_export` writes."""

    def __init__(self, workspace: Workspace) -> None:
        self._resources = workspace.resources
        self._titles: dict[str, list[str]] = {}

    @property
    def zone(self) -> tzinfo:
        return self._resources.config.zone

    def sites(self) -> list[str]:
        return studio_sites(self._resources.config)

    def targets(self, site: str) -> list[Target]:
        """The best first."""
        return self._search(site, with_titles=True).targets()

    def pieces(self, site: str) -> list[Piece]:
        """The newest first, each with its result once it has one."""
        return self._search(site).pieces()

    def topics_left(self, site: str) -> list[str]:
        """What a cycle writes when no target calls for a new page."""
        search = self._search(site, with_titles=True)
        return search.unwritten(self._site(site).settings.topics) if site in self.sites() else []

    def import_export(self, site: str, file: Path) -> Imported:
        return self._search(site).import_file(file)

    def look_at_destination(self, site: str) -> None:
        """Go by the titles that the site has now, and not by those that its last cycle saw."""
        self._titles[site] = planning.titles(self._site(site))

    def _site(self, name: str) -> Site:
        return Site(self._resources.config, name)

    def _search(self, name: str, with_titles: bool = False) -> SiteSearch:
        sites = self.sites()
        if name in sites:
            site = self._site(name)
            titles = self._known_titles(site) if with_titles else []
            return site.search_in(self._resources.store, titles)
        if sites and name not in self._resources.config.sites:
            raise BadInput(f'There is no site "{name}". {nearest(name, sites)}')
        return SiteSearch(self._resources.store, name)

    def _known_titles(self, site: Site) -> list[str]:
        if site.name in self._titles:
            return self._titles[site.name]
        if site.publish.local:
            return planning.titles(site)
        found = self._resources.store.read(site_memory.recall, site.name, [planning.TITLES_KEY])
        return list(json.loads(found.get(planning.TITLES_KEY, "[]")))
