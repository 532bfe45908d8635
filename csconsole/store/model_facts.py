"""What the Models API last said: which models there are, and when each retires."""

import json

from csconsole.store import notes
from csconsole.store.schema.golden_tables import ModelFacts
from csconsole.store.sql import Row, Sql

LISTED = "listed_models"


def facts(sql: Sql) -> dict[str, Row]:
    return {row["model"]: row for row in sql.rows(ModelFacts.select())}


def put_facts(sql: Sql, now: float, model: str, lifecycle: str, retires_at: float | None) -> None:
    facts = {"lifecycle": lifecycle, "retires_at": retires_at, "checked_at": now}
    sql.run(ModelFacts.upsert(model=model, **facts))


def listed(sql: Sql) -> list[str]:
    """The models that the provider last offered."""
    return list(json.loads(notes.get(sql, LISTED) or "[]"))


def put_listed(sql: Sql, models: list[str]) -> None:
    notes.put(sql, LISTED, json.dumps(models))
