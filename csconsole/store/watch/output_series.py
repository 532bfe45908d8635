"""The signals of model outputs, in one series for each site, pipeline and step."""

from collections.abc import Iterable, Mapping
from functools import cache
from operator import itemgetter
from typing import Any

from csconsole.store.schema.watch_tables import Outputs, Series
from csconsole.store.sql import Row, Sql

OneSeries = Row | Mapping[str, Any]

KEPT_OUTPUTS = 1000  # of each series, at least
DROPPED_AT_ONCE = 50


def named(sql: Sql, site: str, pipeline: str, step: str) -> dict[str, Any]:
    """It is made if there is none."""
    (series,) = sql.rows(
        "SELECT * FROM series WHERE site = ? AND pipeline = ? AND step = ?", (site, pipeline, step)
    ) or sql.rows(
        """INSERT INTO series (site, pipeline, step, updated_at, baseline)
        VALUES (?, ?, ?, 0, '[]') RETURNING *""",
        (site, pipeline, step),
    )
    return dict(zip(series.keys(), series, strict=True))


def save_counts(sql: Sql, all_series: Iterable[OneSeries]) -> None:
    sql.run_many(
        "UPDATE series SET outputs = ?, updated_at = ? WHERE id = ?",
        map(itemgetter("outputs", "updated_at", "id"), all_series),
    )


def add_output(sql: Sql, series: OneSeries, output: Mapping[str, Any]) -> None:
    key = (series["id"], series["outputs"])
    sql.run(_insert_of(*output), (*key, *output.values()))
    if series["outputs"] > KEPT_OUTPUTS and series["outputs"] % DROPPED_AT_ONCE == 0:
        sql.run(f"DELETE FROM outputs WHERE series_id = ? AND number <= ? - {KEPT_OUTPUTS}", key)


@cache
def _insert_of(*columns: str) -> str:
    return f"""INSERT INTO outputs (series_id, number, {", ".join(columns)})
        VALUES (?, ?{", ?" * len(columns)})"""


def accepted(sql: Sql, series: OneSeries, limit: int, but_of_job: int = 0) -> list[Row]:
    """The last outputs that passed their checks, oldest first."""
    return sql.rows(
        """SELECT * FROM outputs WHERE series_id = ? AND passed AND job_id != ?
        ORDER BY number DESC LIMIT ?""",
        (series["id"], but_of_job, limit),
    )[::-1]


def latest(sql: Sql, series: OneSeries, limit: int) -> list[Row]:
    """Oldest first."""
    return sql.rows(
        "SELECT * FROM outputs WHERE series_id = ? ORDER BY number DESC LIMIT ?",
        (series["id"], limit),
    )[::-1]


def save_baseline(sql: Sql, series: dict[str, Any], baseline: str) -> None:
    series["baseline"] = baseline
    sql.run("UPDATE series SET baseline = ? WHERE id = ?", (baseline, series["id"]))


def busiest(sql: Sql, site: str | None, limit: int) -> list[Row]:
    """The series that were added to last, by name."""
    return sql.rows(
        """SELECT * FROM (SELECT * FROM series WHERE site = coalesce(?, site)
            ORDER BY updated_at DESC LIMIT ?) ORDER BY site, pipeline, step""",
        (site, limit),
    )


def names(sql: Sql) -> list[Row]:
    return sql.rows(Series.select(Series.site, Series.pipeline, Series.step))


def reset(sql: Sql, site: str | None) -> None:
    sql.run(Series.update(counts_after=Series.outputs).where(Series.matching(site=site)))


def forget_baselines(sql: Sql, site: str, pipeline: str | None, step: str | None) -> int:
    """Returns for how many steps."""
    wanted = Series.matching(site=site, pipeline=pipeline, step=step)
    return sql.run(Series.update(baseline="[]", counts_after=Series.outputs).where(wanted))


def prune(sql: Sql, before: float, fewest_outputs: int) -> None:
    """Drop idle series that never came to be watched, such as steps named after their input."""
    idle = (Series.updated_at < before) & (Series.outputs < fewest_outputs)
    sql.run(Outputs.delete().where(Outputs.series_id.in_(Series.select(Series.id).where(idle))))
    sql.run(Series.delete().where(idle))
