"""The steps of upgrades that rewrite stored values. `migrations.py` says what they may use."""

import json
from contextlib import suppress
from typing import Any

from csconsole.store.sql import Sql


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
