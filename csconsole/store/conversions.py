"""The steps of upgrades that rewrite stored values. `migrations.py` says what they may use."""

import json
import re
from collections import Counter, defaultdict
from contextlib import suppress
from hashlib import sha256
from itertools import groupby, product
from typing import Any
from zlib import crc32

from csconsole.store.sql import Sql
from csconsole.values.step_paths import action_key


def name_signals(sql: Sql) -> None:
    """Format 3 stores a baseline's signals by name, and the method that measured them."""
    names = ("words", "headings", "sources", "repeated", "likeness")
    names_since_2 = (*names, "relevance", "reworded", "input_words")
    for series in sql.rows("SELECT id, baseline FROM series WHERE baseline != '[]'"):
        # Format 2 kept up to twenty newer outputs beside those of format 1.
        members = [
            (job_id, lot, dict(zip(names_since_2, values, strict=False)), None, method)
            for job_id, lot, values in json.loads(series["baseline"])[-20:]
            for method in [1 if len(values) == len(names) else 2]
        ]
        stored = json.dumps([members, []])
        sql.run("UPDATE series SET baseline = ? WHERE id = ?", (stored, series["id"]))


def give_costs_a_size(sql: Sql) -> None:
    """Format 1 stored a job's cost without the size of its input, which 0 says is unknown."""
    for row in sql.rows("SELECT site, pipeline, recent, usual FROM tallies"):
        recent = [[*job, 0][:4] for job in json.loads(row["recent"])]
        usual = [job if isinstance(job, list) else [job, 0] for job in json.loads(row["usual"])]
        sql.run(
            "UPDATE tallies SET recent = ?, usual = ? WHERE site = ? AND pipeline = ?",
            (json.dumps(recent), json.dumps(usual), row["site"], row["pipeline"]),
        )


def convert_studio_steps(sql: Sql) -> None:
    """Give the results that the studio stored in formats 1 and 2 the shapes that it stores now."""
    rows = sql.rows(
        """SELECT steps.id, path, kind, result,
            (SELECT max(title) FROM pieces WHERE pieces.job_id = steps.job_id) AS title
        FROM steps WHERE path IN ('claim', 'record', 'create draft', 'search')
        AND state = 'done' AND result IS NOT NULL AND job_id IN (
            SELECT job_id FROM pieces UNION SELECT id FROM jobs WHERE pipeline = 'studio.article'
        )"""
    )
    for row in rows:
        step, old = (row["path"], row["kind"]), json.loads(row["result"])
        new = old
        if step == ("record", "step") and old is None:
            new = row["title"]
        elif step == ("claim", "step") and isinstance(old, list):
            new = {"related": old}
        elif step == ("create draft", "once") and isinstance(old, int):
            new = {"id": old, "digest": None}
        elif step == ("search", "agent") and isinstance(old, str):
            with suppress(ValueError, LookupError, TypeError):  # It is plain text already.
                new = "\n".join(json.loads(old[old.index("{") : old.rindex("}") + 1])["urls"])
        if new != old:
            result = json.dumps(new, ensure_ascii=False)
            sql.run("UPDATE steps SET result = ? WHERE id = ?", (result, row["id"]))


def take_filing_out_of_digests(sql: Sql) -> None:
    """Format 2's digest of a Markdown post covered its tags and image, which a person may now set.

    The post is written out again, and only a text that gives the old digest gets a new one.
    """
    filing = {"categories", "tags", "featured_image", "featuredimage", "image", "cover"}
    filing |= {"thumbnail", "banner", "images", "image_alt"}
    rows = sql.rows(
        """SELECT steps.id, steps.result, jobs.pipeline, jobs.site, jobs.key FROM (
            SELECT job_id, job_id AS first_id FROM pieces
            UNION SELECT refreshes.job_id, pieces.job_id FROM refreshes JOIN pieces
                ON pieces.site = refreshes.site AND pieces.subject = refreshes.subject
        ) AS work JOIN steps ON steps.job_id = work.job_id JOIN jobs ON jobs.id = first_id
        WHERE path = 'publish' AND kind = 'once' AND instr(steps.result, '"digest"') > 0"""
    )
    for row in rows:
        record = json.loads(row["result"])
        article = record.get("article") or {}
        own = article.get("front_matter", {})
        if filing.isdisjoint(map(str.lower, own)):
            continue
        from csconsole.text.markup import safe_markdown

        key = action_key(row["pipeline"], row["site"], row["key"], "publish")
        fields = {name: article[name] for name in ("title", "description", "language")}
        fields |= own | {"csconsole_key": key}
        # Format 2 wrote an image as "!" and a link.
        bodies = {article["body"], article["body"].replace("![", "\\![")}
        for body, more in product(map(safe_markdown, bodies), ({}, {"simulated": True})):
            old = fields | more
            if _digest_of_post(old, body) == record["digest"]:
                new = {name: value for name, value in old.items() if name.lower() not in filing}
                changed = record | {"digest": _digest_of_post(new, body)}
                result = json.dumps(changed, ensure_ascii=False)
                sql.run("UPDATE steps SET result = ? WHERE id = ?", (result, row["id"]))


def _digest_of_post(fields: dict[str, Any], body: str) -> str:
    lines = (f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items())
    return sha256(f"---\n{''.join(lines)}---\n\n{body}".encode()).hexdigest()[:32]


def name_the_studios_drafts(sql: Sql) -> None:
    """An article that waits for review gets its body written again by `reject`."""
    rows = sql.rows(
        """SELECT id, shown FROM steps WHERE path = 'review' AND kind = 'review' AND state = 'held'
        AND job_id IN (SELECT job_id FROM pieces UNION SELECT job_id FROM refreshes)
        AND job_id IN (SELECT job_id FROM steps WHERE path = 'write' AND state = 'done')"""
    )
    for row in rows:
        shown = json.dumps(json.loads(row["shown"]) | {"redraft": "write"}, ensure_ascii=False)
        sql.run("UPDATE steps SET shown = ? WHERE id = ?", (shown, row["id"]))


def split_thinking(sql: Sql) -> None:
    """Format 2 stored a reply's thinking as the fields that it came in. Each is now a block."""
    for row in sql.rows("SELECT id, body FROM turns WHERE instr(body, 'chat_thinking') > 0"):
        reply = json.loads(row["body"])
        if isinstance(reply, dict) and "stop_reason" in reply:
            reply["content"] = [new for old in reply["content"] for new in _thinking_blocks(old)]
            body = json.dumps(reply, ensure_ascii=False)
            sql.run("UPDATE turns SET body = ? WHERE id = ?", (body, row["id"]))


def _thinking_blocks(block: dict[str, Any]) -> list[dict[str, Any]]:
    if block["type"] != "chat_thinking":
        return [block]
    fields = block.pop("fields")
    joined: dict[object, dict[str, Any]] = {}
    for detail in fields.get("reasoning_details", ()):  # OpenRouter's came in fragments.
        about = {key: detail.get(key) for key in ("type", "index", "format")}
        whole = joined.setdefault((about["type"], about["index"]), {"thinking": ""})
        whole["thinking"] += detail.get("text") or detail.get("summary") or ""
        whole["signature"] = detail.get("signature") or detail.get("data") or whole.get("signature")
        whole |= {"id": detail.get("id") or whole.get("id"), "provider_details": about}
    parts = [*joined.values()] or [{"id": name, "thinking": text} for name, text in fields.items()]
    # Hidden thinking has no field. Its block tells why an answer had no room.
    return [block | part for part in parts or [{"thinking": ""}]]


def split_spend_by_step(sql: Sql) -> None:
    """`costs` is made from the calls that are left. What `spend` has beyond them was pruned."""
    rows: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    booked = []
    calls = sql.each(
        """SELECT calls.*, pipeline, status, coalesce(steps.code, jobs.code, '') AS code, outcome
        FROM calls LEFT JOIN jobs ON jobs.id = calls.job_id
        LEFT JOIN steps ON steps.job_id = calls.job_id AND steps.path = calls.path
        LEFT JOIN attempts ON attempts.id = attempt_id
        WHERE calls.state != 'reserved' ORDER BY calls.job_id, calls.id"""
    )
    for job_id, of_job in groupby(calls, lambda call: call["job_id"]):
        first_attempts: dict[str, int | None] = {}
        marks, answered = "", set()
        for call in of_job:
            path, cost = call["path"], call["cost"]
            step = re.sub(r"\[[^\]]*\]/", "/", path) if job_id and path else call["purpose"]
            names = {"step": step, **{name: call[name] for name in ("code", "role", "model")}}
            sums = rows[call["day"], call["site"], call["pipeline"] or "", *names.values()]
            sums.update(calls=1, tokens=call["tokens"], cost=cost)
            sums.update(cache_saving=call["saving"], batch_saving=call["batch_saving"])
            is_first = first_attempts.setdefault(path, call["attempt_id"]) == call["attempt_id"]
            if is_first and call["stop_reason"]:
                cached = ("cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens")
                read = sum(call[name] for name in ("input_tokens", *cached))
                written = call["output_tokens"]
                output_cost = min(cost, round(written * json.loads(call["price"])["output"] * 1000))
                sums.update(input_tokens=read, output_tokens=written, output_cost=output_cost)
            else:
                sums.update(retry_cost=cost)
            if not job_id:
                continue
            if call["stop_reason"] and call["purpose"] != "judge" and path not in answered:
                answered.add(path)
                sums.update(first_tries=1, first_rejected=int(call["outcome"] == "rejected"))
            sums.update(jobs=int(not marks))
            for kind, name in names.items():
                if (mark := f"{crc32(f'{kind} {name}'.encode()):08x}") not in marks:
                    marks += mark
                    sums[f"{kind}_jobs"] += 1
        if job_id and call["status"] != "done":
            booked.append((marks, job_id))
    sql.run_many("UPDATE jobs SET booked = ? WHERE id = ?", booked)

    left: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for (day, site, *_, role, model), sums in rows.items():
        left[day, site, role, model].update(sums)
    for old in sql.rows("SELECT *, saving AS cache_saving FROM spend"):
        day, site, role, model = whose = old["day"], old["site"], old["role"], old["model"]
        kept = ("calls", "tokens", "cost", "cache_saving")
        pruned = Counter({name: old[name] - left[whose][name] for name in kept})
        if pruned["calls"] or pruned["cost"]:
            rows[day, site, *["\tpruned"] * 3, role, model] = pruned

    summed = (
        *("calls", "tokens", "cost", "cache_saving", "batch_saving", "retry_cost", "input_tokens"),
        *("output_tokens", "output_cost", "first_tries", "first_rejected", "jobs", "step_jobs"),
        *("code_jobs", "role_jobs", "model_jobs"),
    )
    columns = ["day", "site", "pipeline", "step", "code", "role", "model", *summed]
    sql.run_many(
        f"INSERT INTO costs ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})",
        [(*key, *(sums[name] for name in summed)) for key, sums in rows.items()],
    )
