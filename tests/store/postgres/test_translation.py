"""The store's SQL means on PostgreSQL what it means on SQLite."""

import ast
import json
import re
from collections import defaultdict
from contextlib import closing, suppress
from importlib import import_module

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from csconsole.store import notes
from csconsole.store.database import Store
from csconsole.store.jobs import queue
from csconsole.store.sql import Sql
from csconsole.store.steps import site_memory
from csconsole.values.records import NewJob
from tests.support.checkout import ROOT

STATEMENT = re.compile(r"(SELECT|WITH|INSERT|REPLACE|UPDATE|DELETE)\s")
ONLY_SQLITE = ("sqlite", "postgres", "migrations.py", "conversions.py")


def written_statements():
    """Every statement of the store that is passed to `sql` whole, with no local name in it."""
    folder = ROOT / "csconsole/store"
    for file in sorted(folder.rglob("[!_]*.py")):
        if file.relative_to(folder).parts[0] in ONLY_SQLITE:
            continue
        names = vars(import_module(".".join(file.relative_to(ROOT).with_suffix("").parts)))
        for node in ast.walk(ast.parse(file.read_text())):
            if (
                isinstance(node, ast.Call)
                and ast.unparse(node.func).startswith("sql.")
                and node.args
            ):
                with suppress(NameError):
                    text = eval(ast.unparse(node.args[0]), names.copy())
                    if isinstance(text, str) and STATEMENT.match(text):
                        yield f"{file.name}:{node.lineno}", text


def test_postgres_can_plan_every_statement(store):
    """The values are unknown here, so what the server says of their types is passed over."""
    from psycopg import errors

    from csconsole.store.postgres.translation import translate

    def plan(sql, text):
        sql._send(f"EXPLAIN {translate(text)}", defaultdict(type(None)))

    statements, refused = list(written_statements()), []
    for place, text in statements:
        try:
            store.peek(plan, text)
        except errors.AmbiguousFunction:
            pass
        except Exception as error:
            if "but expression is of type text" not in str(error):
                refused.append(f"{place}: {error}")
    assert len(statements) > 150
    assert not refused, "\n".join(refused)


@pytest.mark.parametrize(
    ("query", "values"),
    [
        ("SELECT sum(NOT dry_run), sum(priority > 1), sum(priority), avg(id) FROM jobs", ()),
        ("SELECT iif(?1, 'a', 'b'), ?1, max(?2, 3), min(?2, 3), ?2 IS NOT NULL", (True, 2.5)),
        ("SELECT key FROM jobs WHERE priority AND (label IS NOT ? OR dry_run)", (None,)),
        ("SELECT key FROM jobs WHERE coalesce(label = ?1, ?1 IS NULL) ORDER BY key", (None,)),
        ("SELECT label FROM jobs ORDER BY label, id", ()),
        ("SELECT label, count(*) FROM jobs GROUP BY label", ()),
        ("SELECT key FROM jobs WHERE key GLOB 'a_%*'", ()),
        ("SELECT key FROM jobs WHERE key LIKE ? || '%' AND key NOT LIKE '%?'", ("A",)),
        ("SELECT key FROM jobs WHERE id IN (SELECT value FROM json_each(?))", ("[3, 1]",)),
        ("SELECT id FROM jobs WHERE key IN (SELECT value FROM json_each(?))", ('["ab?"]',)),
        ("SELECT json_extract(?, '$.a.b')", (json.dumps({"z": "\0", "a": {"b": "\\u0000"}}),)),
        ("SELECT CASE priority WHEN 1 THEN dry_run ELSE id > 2 END FROM jobs", ()),
        ("SELECT printf('%d %s', id, label), CAST(? AS INTEGER) FROM jobs", (2**40,)),
        ("SELECT count(*) FROM jobs WHERE created_at = ? AND created_at < ?", (0.1 + 0.2, 1e999)),
        ("SELECT CAST(? AS INTEGER), CAST(-2.7 AS INTEGER), CAST(? AS REAL) / 3", (2.7, 1)),
        ("SELECT 7 / 2, -7 / 2, 7 % 3, id / 0, abs(-id) * 2, CAST(id AS TEXT) FROM jobs", ()),
        ("SELECT instr(key, '%'), replace(key, 'a', 'é'), substr(key, 1, 1) FROM jobs", ()),
        ("SELECT row_number() OVER (ORDER BY label DESC) FROM jobs ORDER BY id", ()),
        ("SELECT id FROM jobs EXCEPT SELECT 1 ORDER BY 1 LIMIT 1 OFFSET 1", ()),
    ],
)
def test_a_query_gives_the_same_on_both(store, tmp_path, query, values):
    def answer(sql):
        for priority, (key, label) in enumerate([("a_%1", "x"), ("ab?", None), ("b\0", "X")]):
            queue.add(sql, 0.1 + 0.2, NewJob("p", "s", key, "{}", priority, label=label))
        sql.run("UPDATE jobs SET dry_run = id = 1 WHERE id < 3")
        return [tuple(row) for row in sql.rows(query, values)]

    with closing(Store(tmp_path / "file.sqlite3")) as file:
        expected = file.write(answer)
    assert expected
    assert store.write(answer) == expected


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT 1 FROM jobs WHERE key GLOB ?",
        "SELECT 1 FROM jobs WHERE key GLOB '[ab]*'",
        "SELECT 1 FROM jobs WHERE key LIKE 'a!%' ESCAPE '!'",
        "SELECT json_extract(input, ?) FROM job_data",
        "SELECT json_extract(input, '$.a[#-1]') FROM job_data",
        "SELECT value FROM json_each('[]', '$.a')",
        "SELECT printf('%05d', id) FROM jobs",
        "SELECT substr(key, -3) FROM jobs",
        "SELECT sum(cost) / 2 FROM jobs",
        "SELECT round(2.5)",
        "SELECT total(cost) FROM jobs",
        "SELECT CAST(key AS BLOB) FROM jobs",
        "SELECT key FROM jobs ORDER BY key COLLATE NOCASE",
        "INSERT OR ROLLBACK INTO notes VALUES ('a', 'b')",
        "PRAGMA user_version",
    ],
)
def test_a_form_that_could_mean_something_else_is_refused(store, statement):
    with pytest.raises(NotImplementedError, match="no translation"):
        store.write(Sql.run, statement)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("\0\1\2\\'%é😀") | st.text())
@example("".join(chr(0x100 + number * 7919 % 40_000) for number in range(20_000)))
@example("'; DROP TABLE jobs; --")
def test_any_text_survives_as_a_value_and_as_a_key(store, text):
    job = NewJob("p", "s", text, text)
    job_id, _ = store.write(queue.add, 1.0, job)
    assert store.write(queue.add, 2.0, job) == (job_id, False)
    assert store.peek(Sql.value, "SELECT key FROM jobs WHERE id = ?", (job_id,)) == text
    for value in ("old", text):
        store.write(site_memory.remember, "s", {text: value})
        store.write(notes.put, text, value)
    assert store.read(site_memory.recall, "s", [text, f"{text}\3"]) == {text: text}
    assert store.peek(notes.get, text) == text
