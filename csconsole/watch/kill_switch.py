"""Pauses a site whose jobs have gone bad."""

from csconsole.config import Config
from csconsole.store.leases import Claim, Ending
from csconsole.store.sql import Sql


def after_job(sql: Sql, now: float, config: Config, job: Claim, ending: Ending) -> None:
    """Runs in the transaction that ends an engine's job, so that no other starts in between."""


def after_resume(sql: Sql, site: str | None) -> None:
    """Runs in the transaction that lifts a pause, so that old evidence cannot trip it again."""
