"""Which job a free worker gets. This runs once for every job, inside the write lock."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field

from csconsole.store.jobs import leases
from csconsole.store.schema.job_tables import READY
from csconsole.store.sql import Row, Sql
from csconsole.values.records import LeasedJob

# The best job of the first site and pipeline that match, with how many jobs that site has running.
# It also says whether the site has another pipeline with jobs, so one with none takes no more.
_FIRST = f"""SELECT id, site, pipeline, priority, crashes, EXISTS (
        SELECT 1 FROM jobs INDEXED BY jobs_ready
        WHERE {READY} AND site = first.site AND pipeline > first.pipeline) AS has_more,
        coalesce((SELECT jobs FROM job_counts WHERE site = first.site AND status = 'running'), 0)
        AS running
    FROM jobs AS first INDEXED BY jobs_ready
    WHERE {READY} AND {{}} ORDER BY site, pipeline, priority DESC, id LIMIT 1"""
_ANY_OF_OWNER = "SELECT pipeline, crashes FROM jobs WHERE owner = ? LIMIT 1"
_OF_NEXT_SITE = _FIRST.format("site > ?")
_OF_NEXT_PIPELINE = _FIRST.format("site = ? AND pipeline > ?")


@dataclass
class RoundRobin:
    """The site that was served last."""

    site: str = ""


@dataclass(frozen=True)
class Rules:
    sites: Mapping[str, int] = field(default_factory=dict)  # how many jobs each may run at a time
    pipelines: Mapping[str, int] = field(default_factory=dict)  # the same
    isolated: Collection[str] = ()  # pipelines
    never_isolated: Collection[str] = ()  # A job of these that keeps crashing runs alone instead.

    def runs_alone(self, pipeline: str, crashes: int) -> bool:
        return pipeline in self.never_isolated and crashes >= leases.CRASHES_TO_SUSPECT


def lease_next(
    sql: Sql,
    now: float,
    owner: int,
    round_robin: RoundRobin,
    rules: Rules,
    can_run: Callable[[str], bool] | None = None,
) -> LeasedJob | None:
    """The site with the fewest jobs running goes first, and within a site higher priority.

    Sites with equally many take turns. `can_run` says which pipelines a cluster's machine takes.
    """
    closed = {site for (site,) in sql.rows("SELECT site FROM pauses")}
    # A job that must run alone is the only one that runs, so a look at any one of them tells.
    busy_with = sql.row(_ANY_OF_OWNER, (owner,)) if rules.never_isolated else None
    if "" in closed or (busy_with and rules.runs_alone(*busy_with)):
        return None
    if rules.sites:
        by_site = _running(sql, "site")
        closed.update(site for site, most in rules.sites.items() if by_site[site] >= most)
    full: set[str] = set()
    if rules.pipelines:
        by_pipeline = _running(sql, "pipeline")
        full = {name for name, most in rules.pipelines.items() if by_pipeline[name] >= most}
    if can_run:
        full.update(name for _, name in ready(sql) if not can_run(name))
    chosen, fewest = None, math.inf
    for first in _sites_in_turn(sql, round_robin.site):
        is_better = first["running"] < fewest and first["site"] not in closed
        if is_better and (job := _best_of_site(sql, first, full)):
            chosen, fewest = job, first["running"]
        if fewest == 0:
            break
    # A job that must run alone keeps its turn while the others finish.
    if chosen is None or (busy_with and rules.runs_alone(chosen["pipeline"], chosen["crashes"])):
        return None
    round_robin.site = chosen["site"]
    return leases.take(sql, now, chosen["id"], owner, rules.isolated)


def ready(sql: Sql) -> list[tuple[str, str]]:
    """Each site and pipeline that has a job ready."""
    firsts = (job for first in _sites_in_turn(sql, "") for job in _first_of_each(sql, first))
    return [(job["site"], job["pipeline"]) for job in firsts]


def _sites_in_turn(sql: Sql, last: str) -> Iterator[Row]:
    """Hops from site to site in the index, so a closed site's backlog costs nothing."""
    site = last
    while first := sql.row(_OF_NEXT_SITE, (site,)):
        yield first
        site = first["site"]
    site = ""
    while site < last and (first := sql.row(_OF_NEXT_SITE, (site,))) and first["site"] <= last:
        yield first
        site = first["site"]


def _best_of_site(sql: Sql, first: Row, full: set[str]) -> Row | None:
    if not (first["has_more"] or full):
        return first
    open_ones = (job for job in _first_of_each(sql, first) if job["pipeline"] not in full)
    return min(open_ones, key=lambda job: (-job["priority"], job["id"]), default=None)


def _first_of_each(sql: Sql, first: Row) -> list[Row]:
    """Hops from pipeline to pipeline in the same way."""
    found = [first]
    while found[-1]["has_more"]:
        found += sql.rows(_OF_NEXT_PIPELINE, (first["site"], found[-1]["pipeline"]))
    return found


def _running(sql: Sql, column: str) -> Counter[str]:
    """On any engine. A `run` command is outside these limits."""
    rows = sql.rows(
        f"""SELECT {column}, count(*) FROM jobs INDEXED BY jobs_owner WHERE owner IS NOT NULL
        AND (SELECT kind FROM processes WHERE id = owner) = 'engine' GROUP BY 1"""
    )
    return Counter({row[0]: row[1] for row in rows})


def count_like(sql: Sql, job: LeasedJob, most: int) -> int:
    """The jobs of its site and pipeline that run, and up to `most` that are ready to."""
    like = "site = ?1 AND pipeline = ?2"
    jobs: int = sql.value(
        f"""SELECT (SELECT count(*) FROM jobs WHERE owner IS NOT NULL AND {like}) + (
            SELECT count(*) FROM (
                SELECT 1 FROM jobs INDEXED BY jobs_ready WHERE {READY} AND {like} LIMIT {most:d}
            ) AS ready)""",
        (job.site, job.pipeline),
    )
    return jobs
