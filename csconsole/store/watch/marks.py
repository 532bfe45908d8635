"""The operator's marks on outputs that had passed: spot checks, and rejections in review."""

import random
from typing import Any

from csconsole.store.orm import Case, Select, fn
from csconsole.store.schema.job_tables import Attempts
from csconsole.store.schema.watch_tables import Marks
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import texts
from csconsole.values.records import LeasedJob
from csconsole.values.states import StepState


def add_to_sample(sql: Sql, now: float, job: LeasedJob, attempt_id: int) -> None:
    whose = {"job_id": job.id, "site": job.site, "pipeline": job.pipeline}
    sql.run(Marks.insert(attempt_id=attempt_id, at=now, lot=random.random(), **whose))


def add_rejection(sql: Sql, now: float, job: Row) -> None:
    """The operator has turned down the job's review, and so an output that the judge passed.

    That is the one which is to be redrafted, or else the longest. Only a rubric makes it a case.
    """
    scope, bracket, _ = (job["step"] or "").rpartition("]/")  # the review's item of a map
    passed = sql.rows(
        """SELECT attempts.id, attempts.path, state, length(output) AS size, findings
        FROM attempts JOIN steps ON steps.job_id = attempts.job_id AND steps.path = attempts.path
        WHERE attempts.job_id = ? AND outcome = 'passed' AND request IS NOT NULL
        ORDER BY attempts.id""",
        (job["id"],),
    )
    latest = {row["path"]: row for row in passed}.values()
    redrafted = [row for row in latest if row["state"] != StepState.DONE]
    in_scope = [row for row in latest if row["path"].startswith(scope + bracket)]
    if judged := [row for row in redrafted or in_scope if row["findings"]]:
        whose = {"job_id": job["id"], "site": job["site"], "pipeline": job["pipeline"]}
        attempt_id = max(judged, key=lambda row: row["size"])["id"]
        sql.run(Marks.insert(attempt_id=attempt_id, at=now, verdict="fail", marked_at=now, **whose))


def put(sql: Sql, now: float, mark_id: int, verdict: str) -> None:
    sql.run(Marks.update(verdict=verdict, marked_at=now).where(Marks.id == mark_id))


def get(sql: Sql, mark_id: int) -> Row | None:
    return sql.row(_with_step().where(Marks.id == mark_id))


def waiting(sql: Sql, limit: int) -> list[Row]:
    """In random order, so that whoever stops early has still marked a fair sample."""
    return sql.rows(_with_step().where(Marks.verdict.is_null()).order_by(Marks.lot).limit(limit))


def latest(sql: Sql, limit: int) -> list[Row]:
    return sql.rows(
        """SELECT marks.*, path FROM marks JOIN attempts ON attempts.id = attempt_id
        WHERE marked_at IS NOT NULL ORDER BY marked_at DESC LIMIT ?""",
        (limit,),
    )


def output_of(sql: Sql, attempt_id: int) -> tuple[str | None, dict[str, Any], str | None]:
    """With its request, and the model that gave it."""
    wanted = Attempts.select(Attempts.output, Attempts.request, Attempts.model)
    output, request, model = sql.row(wanted.where(Attempts.id == attempt_id)) or (None,) * 3
    return output, texts.Reader(sql).loads(request) or {}, model


def count_waiting(sql: Sql, site: str | None = None) -> int:
    query = "SELECT count(*) FROM marks WHERE verdict IS NULL"
    return int(sql.value(f"{query} AND site = ?", (site,)) if site else sql.value(query))


def sample_counts(sql: Sql, since: float, site: str | None) -> list[Row]:
    """By pipeline, since each has a share of its own. Rejections in review are no part of it."""
    counts = Marks.select(
        Marks.pipeline,
        fn.count(Marks.verdict).alias("marked"),
        fn.sum(Case(Marks.verdict, [("fail", 1)], 0)).alias("bad"),
        fn.sum(Case(None, [(Marks.verdict.is_null(), 1)], 0)).alias("waiting"),
    )
    sampled = counts.where(Marks.at >= since, Marks.lot.is_null(False), Marks.matching(site=site))
    return sql.rows(sampled.group_by(Marks.pipeline).order_by(Marks.pipeline))


def _with_step() -> Select:
    return Marks.select(Marks, Attempts.path).join(Attempts, on=Attempts.id == Marks.attempt_id)
