"""The operator's marks on outputs that had passed: spot checks, and rejections in review."""

import random

from peewee import Case, Select, fn

from csconsole.records import LeasedJob
from csconsole.store.schema.jobs import Attempts
from csconsole.store.schema.watch import Marks
from csconsole.store.sql import Row, Sql


def add_to_sample(sql: Sql, now: float, job: LeasedJob, attempt_id: int) -> None:
    whose = {"job_id": job.id, "site": job.site, "pipeline": job.pipeline}
    sql.run(Marks.insert(attempt_id=attempt_id, at=now, lot=random.random(), **whose))


def put(sql: Sql, now: float, mark_id: int, verdict: str) -> None:
    sql.run(Marks.update(verdict=verdict, marked_at=now).where(Marks.id == mark_id))


def get(sql: Sql, mark_id: int) -> Row | None:
    return sql.row(_with_step().where(Marks.id == mark_id))


def waiting(sql: Sql, limit: int) -> list[Row]:
    """In random order, so that whoever stops early has still marked a fair sample."""
    return sql.rows(_with_step().where(Marks.verdict.is_null()).order_by(Marks.lot).limit(limit))


def latest(sql: Sql, limit: int) -> list[Row]:
    marked = _with_step().where(Marks.marked_at.is_null(False))
    return sql.rows(marked.order_by(Marks.marked_at.desc()).limit(limit))


def output_of(sql: Sql, attempt_id: int) -> Row | None:
    wanted = Attempts.select(Attempts.output, Attempts.request)
    return sql.row(wanted.where(Attempts.id == attempt_id))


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
