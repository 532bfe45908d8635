"""The studio's steps and the golden records of each frozen format, after the upgrade."""

import json
import re
import sqlite3
from contextlib import closing
from hashlib import sha256
from itertools import product

import pytest

from tests.formats.test_formats import FORMAT_2
from tests.formats.test_formats import frozen as frozen

RESULTS = "SELECT job_id, path, result FROM steps"
# What the release of format 2 made of the one case in golden/writer.toml.
BASELINE_KEY = "26b63966a1af1f5b"


def insert(frozen, table, **row):
    """Into the database as it was frozen, before anything has upgraded it."""
    values = ", ".join(f"'{value}'" for value in row.values())
    statement = f"INSERT INTO {'csconsole.' * bool(frozen.server)}{table} ({', '.join(row)})"
    if frozen.server:
        frozen.server.run(f"{statement} VALUES ({values})", frozen.url)
        return
    with closing(sqlite3.connect(frozen.sandbox.database_path)) as database, database:
        database.execute(f"{statement} VALUES ({values})")


def results(frozen):
    return {(job_id, path): result for job_id, path, result in frozen.select(RESULTS)}


def test_the_studios_older_results_are_converted_and_no_other(frozen):
    pieces = frozen.select("SELECT job_id FROM pieces ORDER BY subject")
    (live,), (in_review,) = pieces
    found = '```json\n{"urls": ["https:\\/\\/a.example/", "https://b.example/"]}\n```'
    older = [("search", "agent", json.dumps(found)), ("create draft", "once", "12")]
    a_users_own = 1
    for number, (job_id, (path, kind, result)) in enumerate(
        product((in_review, a_users_own), older)
    ):
        step = {"job_id": job_id, "path": path, "kind": kind, "state": "done", "result": result}
        insert(frozen, "steps", id=9000 + number, started_at=1, **step)
    before = results(frozen)
    frozen.run("status", code=1)
    assert results(frozen) == before | {
        **{
            (job_id, "claim"): json.dumps(
                {"related": json.loads(before[job_id, "claim"])}, ensure_ascii=False
            )
            for job_id in (live, in_review)
        },
        (live, "record"): '"Baking rye bread"',
        (in_review, "search"): json.dumps("https://a.example/\nhttps://b.example/"),
        (in_review, "create draft"): '{"id": 12, "digest": null}',
    }


def test_a_stored_comparison_opens_and_a_canary_keeps_its_baseline(frozen, simulator):
    score = {"passed": 5, "asked": 5, "good": "A kettle.", "bad": None, "why": ""}
    last = {"role": "writer", "model": "second", "at": 1.0, "spent": 0, "learned": 1}
    last |= {"baseline": {BASELINE_KEY: score}, "compared": [], "undecided": None}
    insert(frozen, "notes", name="canary_last:writer", value=json.dumps(last))
    frozen.edit("config.toml", "[prices]", '[roles.writer]\ncanary_cron = "0 6 * * 1"\n\n[prices]')
    simulator.respond = lambda asked: "Far too long. " * 10
    said = frozen.run("golden", "canary", "writer", "--run", code=1)
    assert "used to pass 100%" in " ".join(said.split())
    (comparison,) = frozen.sandbox.workspace.swaps.comparisons("writer")
    assert comparison.conclusion == "second passes 1 of 1 case, and first passes 1."


def test_an_article_in_review_names_its_body_as_the_draft_and_no_other_review_changes(frozen):
    query = "SELECT job_id, path, shown FROM steps WHERE shown IS NOT NULL"
    before = {(job_id, path): json.loads(shown) for job_id, path, shown in frozen.select(query)}
    _, (in_review,) = frozen.select("SELECT job_id FROM pieces ORDER BY subject")
    frozen.run("reject", in_review, "--note", "Too dry.")
    stored = {(job_id, path): json.loads(shown) for job_id, path, shown in frozen.select(query)}
    assert stored.pop((in_review, "write"))["notes"] == ["Too dry."]
    del before[in_review, "review"]
    assert stored == before


@pytest.mark.parametrize("frozen", FORMAT_2, indirect=True, ids=lambda dump: dump.stem)
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_post_with_the_sites_own_tags_is_still_known_as_unedited(frozen, is_edited):
    (live,), _ = frozen.select("SELECT job_id FROM pieces ORDER BY subject")
    (file,) = frozen.sandbox.folder.glob("articles/*/*.md")
    text = file.read_text().replace("csconsole_key", 'Tags: ["raž"]\nby: "Ana"\ncsconsole_key')
    text += "\n\\![A loaf](https://a.example/b.png) and _crumbs_\n"
    file.write_text(text + "A person's line.\n" * is_edited)
    record = json.loads(results(frozen)[live, "publish"])
    record["article"]["front_matter"] = {"Tags": ["raž"], "by": "Ana"}
    record["article"]["body"] += "\n\n![A loaf](https://a.example/b.png) and _crumbs_"
    record["digest"] = sha256(re.sub("(?m)^(slug|date): .*\n", "", text).encode()).hexdigest()[:32]
    frozen.change(
        f"UPDATE steps SET result = '{json.dumps(record)}' "
        f"WHERE job_id = {live} AND path = 'publish'"
    )
    frozen.run("retract", live, code=int(is_edited))
    assert file.exists() == is_edited
