"""Measures each model output, and compares it with those before it."""

from csconsole.config import Config
from csconsole.store.leases import Claim
from csconsole.store.sql import Sql


def observe(
    sql: Sql,
    now: float,
    config: Config,
    job: Claim,
    step: str,
    attempt_id: int,
    text: str,
    passed: bool,
) -> str | None:
    """Runs in the transaction that stores the verdict. Returns why the job is to be held."""
    return None
