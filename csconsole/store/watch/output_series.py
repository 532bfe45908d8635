"""The signals of model outputs, in one series for each site, pipeline and step."""

from collections.abc import Mapping
from typing import Any

from csconsole.store.schema.watch_tables import Outputs, Series
from csconsole.store.sql import Row, Sql

KEPT_OUTPUTS = 1000  # of each series


def extend(sql: Sql, now: float, site: str, pipeline: str, step: str) -> Row:
    """The series, with `outputs` as the number of the output that is to be added."""
    (series,) = sql.rows(
        """INSERT INTO series (site, pipeline, step, outputs, updated_at, baseline)
        VALUES (?, ?, ?, 1, ?, '[]')
        ON CONFLICT DO UPDATE SET outputs = outputs + 1, updated_at = ?4 RETURNING *""",
        (site, pipeline, step, now),
    )
    return series


def add_output(sql: Sql, series: Row, output: Mapping[str, Any]) -> None:
    key = (series["id"], series["outputs"])
    sql.run(
        f"""INSERT INTO outputs (series_id, number, {", ".join(output)})
        VALUES (?, ?{", ?" * len(output)})""",
        (*key, *output.values()),
    )
    if series["outputs"] > KEPT_OUTPUTS:
        sql.run(f"DELETE FROM outputs WHERE series_id = ? AND number <= ? - {KEPT_OUTPUTS}", key)


def sketches_of_other_jobs(sql: Sql, series: Row, job_id: int, limit: int) -> list[Row]:
    """Of their last accepted outputs, oldest first."""
    return sql.rows(
        """SELECT sketch, stems FROM outputs WHERE series_id = ? AND passed AND job_id != ?
        ORDER BY number DESC LIMIT ?""",
        (series["id"], job_id, limit),
    )[::-1]


def still_counted(sql: Sql, series: Row, limit: int) -> list[Row]:
    """The last accepted outputs since the last resume or new normal, oldest first."""
    return sql.rows(
        """SELECT * FROM outputs WHERE series_id = ? AND number > ? AND passed
        ORDER BY number DESC LIMIT ?""",
        (series["id"], series["counts_after"], limit),
    )[::-1]


def latest(sql: Sql, series: Row, limit: int) -> list[Row]:
    """Oldest first."""
    return sql.rows(
        "SELECT * FROM outputs WHERE series_id = ? ORDER BY number DESC LIMIT ?",
        (series["id"], limit),
    )[::-1]


def save_baseline(sql: Sql, series: Row, baseline: str) -> None:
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
