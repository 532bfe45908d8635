"""One site of the studio: its settings, and the places that they name."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from csconsole import Job, TransientError
from csconsole.config import Config, config_error, load_config, validate_table
from csconsole.config.live import LiveConfig
from csconsole.errors import BadInput, nearest
from csconsole.judge.specs import from_spec
from csconsole.judge.verdicts import Check
from csconsole.store.database import Store
from csconsole.store.sql import Unavailable
from csconsole.studio.fetching import Fetcher
from csconsole.studio.prompts import read_prompts
from csconsole.studio.publishing import Destination, PublishTable, open_destination
from csconsole.studio.search import SiteSearch
from csconsole.studio.search.subjects import subject
from csconsole.studio.site_settings import StudioTable
from csconsole.studio.slugs import slugify

USUAL_WRITERS = {
    "writer": "An everyday subject, whose facts are plain and agree.",
    "expert": "A hard subject: technical or delicate, or with facts that conflict.",
}
PLACEHOLDERS = {"url", "language", "audience", "voice", "min_words", "max_words"}
# Parts of a host's name that many sites share: a language, a section, or "co" as in co.uk.
_NO_BRAND = re.compile(r"(|[a-z]{2}|www|blog|news|shop|store|docs|help|support|wiki)\d*")

_followed: dict[Path, LiveConfig] = {}


class Site:
    """Creating one makes no request. A wrong table raises BadInput with its file and line."""

    def __init__(self, config: Config, name: str) -> None:
        table = config.site(name).studio
        if table is None:
            known = studio_sites(config)
            raise BadInput(
                f'The site "{name}" has no [sites.NAME.studio] table in {config.path.name}. '
                + (f"Name a site that has one. {nearest(name, known)}" if known else "Add one.")
            )
        self.name, self.config = name, config
        self.settings = validate_table(StudioTable, table, config.path, ("sites", name, "studio"))
        with self._reading("prompts"):
            own = self.settings.prompts
            values = self.settings.model_dump(include=PLACEHOLDERS)
            self.prompts = read_prompts(self.path(own) if own else None, values)
        with self._reading("writers"):
            for role in self.settings.writers.keys() - config.models.keys():
                config.model_for(role)
        self.fetcher = Fetcher(self.settings.allow_private, config.folder)

    @classmethod
    def of(cls, job: Job) -> "Site":
        """The job's site from the current config, or from the last good one if that is broken."""
        if job.config_path not in _followed:
            check_config(load_config(job.config_path))
        return cls(_followed[job.config_path].current(), job.site)

    def path(self, written: str) -> Path:
        return self.config.folder / Path(written).expanduser()

    @property
    def writers(self) -> dict[str, str]:
        """The roles that may write, each with when to use it."""
        usual = {role: when for role, when in USUAL_WRITERS.items() if role in self.config.models}
        return self.settings.writers or usual

    @property
    def researcher(self) -> str:
        return "researcher" if "researcher" in self.config.models else "writer"

    def require_roles(self) -> None:
        needed = ["writer", "judge", "router"] if len(self.writers) > 1 else ["writer", "judge"]
        if missing := [role for role in needed if role not in self.config.models]:
            raise BadInput(f"The studio needs a model for {' and '.join(missing)} under [models].")

    def own_checks(self) -> list[tuple[str, Check]]:
        """The site's `checks`, each with its name. One of the user's own is imported."""
        with self._reading("checks"):
            return [(spec.get("check", ""), from_spec(spec)) for spec in self.settings.checks]

    @property
    def publish(self) -> PublishTable:
        """Simulated articles never leave this machine."""
        named = self.settings.publish
        if named and (named.local or not self.config.provider.simulated):
            return named
        folder = f"articles/{slugify(self.name)}"
        return PublishTable.model_validate({"to": "folder", "folder": folder})

    def destination(self) -> Destination:
        clones = self.config.database_path.parent / "clones"
        simulated = self.config.provider.simulated
        with self._reading("publish"):
            if (
                self.config.cluster
                and self.publish.local
                and not (self.publish.shared or simulated)
            ):
                raise BadInput(
                    "in a cluster, each article would stay on the machine that wrote it. Publish "
                    "to git or WordPress. If every machine mounts the folder, say so: publish = "
                    f'{{ to = "folder", folder = "{self.publish.folder}", shared = true }}'
                )
            return open_destination(
                self.publish,
                self.config.folder,
                self.settings.url,
                clones,
                simulated,
                self.config.zone,
            )

    def search_in(self, store: Store, titles: Iterable[str] = ()) -> SiteSearch:
        """The brand is by default the domain's name, unless that is what the site writes about."""
        titles, topics = list(titles), self.settings.topics
        if self.settings.brand is not None:
            return SiteSearch(store, self.name, self.settings.brand, titles)
        labels = (urlsplit(self.settings.url).hostname or "").split(".")[:-1]
        domain = next((label for label in labels if not _NO_BRAND.fullmatch(label)), "")
        brand = [] if subject(domain) <= subject(" ".join([*topics, *titles])) else [domain]
        return SiteSearch(store, self.name, brand, titles, domain=domain, topics=topics)

    @contextmanager
    def search(self, titles: Iterable[str] = ()) -> Iterator[SiteSearch]:
        """The studio's own tables, for the length of a step."""
        try:
            with closing(Store.of(self.config)) as store:
                yield self.search_in(store, titles)
        except Unavailable as trouble:
            raise TransientError(str(trouble)) from None

    @contextmanager
    def _reading(self, key: str) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            keys = ("sites", self.name, "studio", key)
            raise config_error(self.config.path, keys, str(error)) from None


def studio_sites(config: Config) -> list[str]:
    return [name for name, site in config.sites.items() if site.studio is not None]


def check_config(config: Config) -> None:
    """The engine calls this at its start and on each edit. Jobs follow the file from then on."""
    _check(config)
    _followed.setdefault(config.path, LiveConfig(config, _check))


def check_site(config: Config, name: str) -> None:
    """The engine calls this before it queues a job, so that a mistyped site is refused at once."""
    Site(config, name)


def _check(config: Config) -> None:
    sites = studio_sites(config)
    for name in sites:
        site = Site(config, name)
        site.own_checks()
        site.destination()
    for name, schedule in config.schedules.items():
        if schedule.pipeline.startswith("studio.") and schedule.site not in sites:
            problem = f'the site "{schedule.site}" has no studio table. '
            keys = ("schedules", name, "site")
            raise config_error(config.path, keys, problem + nearest(schedule.site, sites))
