"""What pipelines keep between jobs: each site's memory and claims."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from csconsole.errors import BadInput
from csconsole.store import events
from csconsole.store.sql import Sql
from csconsole.store.steps import claims, renamed_claims, site_memory
from csconsole.text import count, one_line
from csconsole.workspace.resources import Resources

PAGE = 1000


@dataclass(frozen=True)
class Kept:
    site: str
    kind: str  # memory or claim
    name: str | None  # a claim's step
    key: str
    value: Any = None
    job: int | None = None  # the job that has the claim


def kept(resources: Resources, site: str | None, keys: Sequence[str]) -> Iterator[Kept]:
    """The memory by key, and then the claims, newest first. It holds no snapshot between pages."""
    store, last, before = resources.store, None, None
    while rows := store.peek(site_memory.page, site, keys, last, PAGE):
        yield from (Kept(r["site"], "memory", None, r["key"], json.loads(r["value"])) for r in rows)
        last = (rows[-1]["site"], rows[-1]["key"])
    while rows := store.peek(claims.page, site, keys, before, PAGE):
        yield from (Kept(r["site"], "claim", r["name"], r["key"], job=r["job_id"]) for r in rows)
        before = rows[-1]["id"]


def forget(resources: Resources, site: str | None, keys: Sequence[str]) -> str:
    """All of these keys, or none. With no key, all that the site has. Returns what it did."""
    found = {(each.site, each.key) for each in kept(resources, site, keys)} if keys else set()
    if missing := set(keys) - {key for _, key in found}:
        raise BadInput(f'Nothing is kept under "{one_line(min(missing), 80)}", so all stays.')
    sites = sorted({site} if site else {name for name, _ in found})
    if len(sites) != 1:
        raise BadInput(f"Say which site, with --site: {one_line(', '.join(sites))}.")

    def change(sql: Sql) -> str:
        values, taken = site_memory.forget(sql, sites[0], keys), claims.forget(sql, sites[0], keys)
        said = f"Forgot {count(values, 'value')} and {count(taken, 'claim')} of {sites[0]}"
        said += f": {one_line(', '.join(keys))}." if keys else "."
        events.add(sql, time.time(), "forget", said, site=sites[0], by_operator=True)
        return said

    return resources.write(change)


def carry_over(resources: Resources, site: str | None, old: str, new: str) -> str:
    """From a `claim` step's old name to its new one. Returns what it did."""

    def change(sql: Sql) -> str:
        if not (carried := renamed_claims.carry_over(sql, site, old, new)):
            raise BadInput(
                f'"{one_line(old, 80)}" has no claim that "{one_line(new, 80)}" lacks. '
                "`csconsole memory` lists the claims with their steps' names."
            )
        said = one_line(f'Carried {count(carried, "claim")} over from "{old}" to "{new}".', 1100)
        events.add(sql, time.time(), "carry_over", said, site=site, by_operator=True)
        return said

    return resources.write(change)
