"""Lays out the demo's three sites, with a past for one of them and jobs for all."""

import time
from pathlib import Path

from csconsole.errors import BadInput
from csconsole.studio import planning
from csconsole.studio.search import SiteSearch
from csconsole.studio.search.search_data import DAY
from csconsole.studio.site import Site
from csconsole.workspace import Workspace

FILES = Path(__file__).parent / "files"
# Each one's subject, by its title.
EARLIER_PIECES = {
    "Making a sourdough starter from scratch": "making a sourdough starter",
    "Baking in a lidded iron pot": "baking in an iron pot",
    "Seeded rye crackers": "seeded rye crackers",
}
# Queued beside each site's first cycle, so that there is something to watch at once.
FIRST_ARTICLES = {
    "bakery": ["how to feed a sourdough starter"],
    "basta": ["Kako posaditi paradajz", "Kompost u dvorištu"],
    "bikes": [],
}
BREADS = ("rye loaf", "baguette", "focaccia", "brioche", "bagel", "ciabatta", "flatbread")
COMMENTS = ("Can I freeze the {}?", "Your {} came out lovely.", "Cheap {} pills at my website.")
COMMENT_ROUNDS = 6  # About half of them are needed to learn, and the rest show the saving.


def write_sites(folder: Path) -> Path:
    folder = folder.absolute()
    copies = {
        folder / str(file.relative_to(FILES)).replace("earlier/", "articles/bakery/"): file
        for file in FILES.rglob("*.*")
        if file.suffix != ".pyc"
    }
    copies[folder / "golden" / "intern.toml"] = FILES / "golden" / "writer.toml"
    for path in (folder / "config.toml", folder / "db" / "csconsole.sqlite3", *copies):
        if path.exists():
            raise BadInput(f"{path} exists already. Give the demo an empty folder.")
    for copy, file in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes())

    with Workspace(folder / "config.toml") as workspace:
        _give_the_bakery_a_past(workspace, folder / "search")
        for site, subjects in FIRST_ARTICLES.items():
            jobs = {
                each: workspace.enqueue("studio.article", {"subject": each}, site=site, key=each)
                for each in subjects
            }
            planning.assign(Site(workspace.config, site), jobs)
            workspace.actions.run_schedule(site)
        comments = [form.format(bread) for bread in BREADS for form in COMMENTS] * COMMENT_ROUNDS
        numbered = [f"{comment} (#{number})" for number, comment in enumerate(comments, 1)]
        workspace.enqueue("sort_comments", {"comments": numbered}, site="bakery", key="comments")
    return folder / "config.toml"


def _give_the_bakery_a_past(workspace: Workspace, exports: Path) -> None:
    """An import, three pieces and a later import, from which the real loop learns."""

    def days_ago(days: int) -> SiteSearch:
        return SiteSearch(
            workspace.resources.store, "bakery", clock=lambda: time.time() - days * DAY
        )

    days_ago(120).import_file(exports / "before.csv")
    urls = {post.title: post.url for post in Site(workspace.config, "bakery").destination().posts()}
    for title, subject in EARLIER_PIECES.items():
        days_ago(110).record(subject, title=title, url=urls[title], published=True)
    days_ago(0).import_file(exports / "latest.csv")
