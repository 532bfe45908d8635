"""Tells a site's reviewers of its drafts: soon, in one message for many, and again each day."""

import json
from collections.abc import Iterator

from csconsole.config import Config
from csconsole.store import events, notes
from csconsole.store.sql import Sql
from csconsole.store.watch import drafts, outbox
from csconsole.text.phrases import Phrases
from csconsole.watch.alert_text import Message, quoted
from csconsole.watch.report import DAY_SECONDS

# A message waits until no draft has come for a moment and the site is idle, but only so long.
QUIET_SECONDS = 3
LONGEST_WAIT_SECONDS = 300
# With a site's name, this is both the incident of a message and the note on the last one.
_DRAFTS = "drafts of "


def urls_of(config: Config) -> dict[str, list[str]]:
    """By site. A message is of no use without a link."""
    found = {name: table.reviewers for name, table in config.sites.items() if table.reviewers}
    return found if config.public_url else {}


def site_of(incident: str) -> str | None:
    """The site to whose reviewers this alert goes. None for the operator's."""
    return incident.removeprefix(_DRAFTS) if incident.startswith(_DRAFTS) else None


def language_of(config: Config, site: str) -> str:
    """Empty if the site names none."""
    table = config.site(site)
    return str((table.studio or table.settings).get("language", ""))


def phrases_for(config: Config, site: str | None) -> Phrases:
    return Phrases.of(language_of(config, site) if site else "en")


def is_waiting(sql: Sql, now: float, config: Config) -> bool:
    return any(_due(sql, now, config, leaving=False))


def post(sql: Sql, now: float, config: Config, leaving: bool = False) -> None:
    for site, message in list(_due(sql, now, config, leaving)):
        outbox.add(sql, now, _DRAFTS + site, *message)
        notes.put(sql, _DRAFTS + site, json.dumps([now, events.last_id(sql)]))


def _due(sql: Sql, now: float, config: Config, leaving: bool) -> Iterator[tuple[str, Message]]:
    for site in urls_of(config):
        told_at, event_id = json.loads(notes.get(sql, _DRAFTS + site) or "[0, 0]")
        if new := drafts.held_since(sql, site, event_id):
            # These are distances, so that a clock that was set back delays nothing.
            longest, shortest = (abs(now - new[at]["updated_at"]) for at in (0, -1))
            is_complete = shortest > QUIET_SECONDS and not drafts.is_busy(sql, site)
            is_due = leaving or is_complete or longest > LONGEST_WAIT_SECONDS
        else:
            is_due = abs(now - told_at) > DAY_SECONDS
        if is_due and (waiting := drafts.waiting(sql, site)):
            say = phrases_for(config, site)
            news = say("new_drafts" if len(new) > 1 else "new_draft" if new else "reminder")
            body = f"{say('waiting', len(waiting))} {say('open_link')}"
            yield site, Message(f"{quoted(site, 60)}: {news}", body)
