"""Claims are kept by their step's name, so a renamed step would take every key again."""

import json
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from csconsole.errors import MaybeRenamed
from csconsole.store import notes
from csconsole.store.sql import Row, Sql
from csconsole.store.steps.claims import Claimant
from csconsole.values.step_paths import last_name

_STANDING = "claims WHERE site = ?1 AND name = ?2 AND NOT given_back"
# Pruning drops the steps of a poll that did nothing, and leaves its job's version.
_CODE = """coalesce(
    (SELECT code FROM steps WHERE steps.job_id = claims.job_id AND steps.path = claims.path),
    (SELECT code FROM jobs WHERE jobs.id = claims.job_id))"""


def require_none(
    sql: Sql, claimant: Claimant, keys: Sequence[str], code: str, afresh: bool
) -> None:
    """Raise MaybeRenamed if a step that this code seems to lack has one of these keys.

    `afresh` is a person's word that it is no rename. That holds until the old name is used again.
    """
    site, new, shared = claimant.site, claimant.name, {}
    for old in _names(sql, site):
        if old != new and (count := _shared_with_older_code(sql, claimant, old, keys, code)):
            last = _last_claim(sql, site, old)
            waivers = (_waiver(site, old, new), _waiver(site, old, code))
            is_waived = any(notes.get(sql, each) == str(last["id"]) for each in waivers)
            if is_waived or last["code"] == code or _are_two_steps(sql, claimant, old, last, code):
                continue
            shared[old] = count
            for each in waivers if afresh else ():
                notes.put(sql, each, str(last["id"]))
    if shared and not afresh:
        old = max(shared, key=lambda name: (SequenceMatcher(None, name, new).ratio(), shared[name]))
        raise MaybeRenamed(old, shared[old])


def carry_over(sql: Sql, site: str | None, old: str, new: str) -> int:
    """Give the new name a copy of each claim, since another pipeline may still use the old one."""
    rows = sql.rows(
        """SELECT site, key, job_id, path FROM claims WHERE name = ?1 AND NOT given_back
        AND site = coalesce(?2, site) AND NOT EXISTS (
            SELECT 1 FROM claims AS other WHERE other.site = claims.site AND other.name = ?3
            AND other.key = claims.key AND NOT other.given_back) ORDER BY id""",
        (old, site, new),
    )
    sql.run_many(
        "INSERT INTO claims (site, name, key, job_id, path) VALUES (?, ?, ?, ?, ?)",
        [(at, new, key, job_id, path.removesuffix(old) + new) for at, key, job_id, path in rows],
    )
    for each in {row["site"] for row in rows}:  # It is known now that no other name was this one.
        for name in _names(sql, each):
            notes.put(sql, _waiver(each, name, new), str(_last_claim(sql, each, name)["id"]))
    return len(rows)


def _names(sql: Sql, site: str) -> Iterator[str]:
    """Hops from one to the next in the index."""
    query = """SELECT name FROM claims WHERE site = ? AND name > ? AND NOT given_back
        ORDER BY name LIMIT 1"""
    name = ""
    while name := sql.value(query, (site, name)):
        yield name


def _shared_with_older_code(
    sql: Sql, claimant: Claimant, old: str, keys: Sequence[str], code: str
) -> int:
    """How many of the free keys another version of this pipeline took under that name."""
    count: int = sql.value(
        f"""SELECT count(*) FROM {_STANDING} AND key IN (SELECT value FROM json_each(?3))
        AND NOT EXISTS (SELECT 1 FROM claims AS ours WHERE ours.site = ?1 AND ours.name = ?6
            AND ours.key = claims.key AND NOT ours.given_back)
        AND {_CODE} IS NOT ?4 AND (SELECT pipeline FROM jobs WHERE jobs.id = claims.job_id)
            = (SELECT pipeline FROM jobs WHERE jobs.id = ?5)""",
        (claimant.site, old, json.dumps(keys), code, claimant.job_id, claimant.name),
    )
    return count


def _last_claim(sql: Sql, site: str, name: str) -> Row:
    query = f"SELECT id, {_CODE} AS code FROM claims WHERE id = (SELECT max(id) FROM {_STANDING})"
    return sql.rows(query, (site, name))[0]


def _are_two_steps(sql: Sql, claimant: Claimant, old: str, last: Row, code: str) -> bool:
    """Whether one version of the code is seen to have both names."""
    query = "SELECT path FROM steps WHERE job_id = ? AND kind = 'claim' AND code = ?"
    if any(last_name(path) == old for (path,) in sql.rows(query, (claimant.job_id, code))):
        return True
    query = f"SELECT 1 FROM {_STANDING} AND {_CODE} = ?3 LIMIT 1"
    return bool(sql.value(query, (claimant.site, claimant.name, last["code"])))


def _waiver(site: str, old: str, name_or_code: str) -> str:
    return f"not renamed:{json.dumps([site, old, name_or_code])}"
