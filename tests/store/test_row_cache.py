"""No statement and no other connection can tell that the writer keeps some rows in memory."""

import random
import re
from contextlib import closing, suppress
from functools import partial
from typing import get_args

import pytest

from csconsole.errors import Refused
from csconsole.store import notes, row_cache
from csconsole.store.database import Store
from csconsole.store.group_commit import Write
from csconsole.store.schema.operation_tables import Notes
from csconsole.store.sql import Sql, Unavailable
from tests.support.servers import postgres

NAMES = [f"note {letter}" for letter in "abcdef"]


@pytest.fixture
def stores(tmp_path):
    path, url = tmp_path / "test.sqlite3", postgres.default and postgres.default.new_database()
    with closing(Store(path, url=url)) as one, closing(Store(path, url=url)) as other:
        yield one, other


def stored(sql):
    return dict(map(tuple, sql.rows("SELECT name, value FROM notes WHERE name LIKE 'note %'")))


def play(sql, draw, expected, wrong, depth=0):
    """Random reads and changes, through the cache and past it. `expected` follows the changes."""
    for _ in range(draw.randrange(8)):
        name, value = draw.choice(NAMES), str(draw.random())
        match draw.randrange(10):
            case 0 | 1 | 2:
                notes.put(sql, name, value)
                expected[name] = value
            case 3:
                sql.run(Notes.upsert(name=name, value=value))
                expected[name] = value
            case 4:
                sql.run_many("DELETE FROM notes WHERE name = ?", [(name,)])
                expected.pop(name, None)
            case 5 if stored(sql) != expected:
                wrong.append("a SELECT")
            case 6 if depth < 2:
                with suppress(Refused), sql.undone_if_refused():
                    play(sql, draw, after := dict(expected), wrong, depth + 1)
                    if draw.random() < 0.5:
                        raise Refused("No.")
                    expected.clear()
                    expected.update(after)
            case _ if notes.get(sql, name) != expected.get(name):
                wrong.append(name)


@pytest.mark.parametrize("most_rows", [2, row_cache.MOST_ROWS])
def test_random_changes_leave_what_plain_statements_would(stores, monkeypatch, most_rows):
    monkeypatch.setattr(row_cache, "MOST_ROWS", most_rows)
    draw, expected, wrong = random.Random(most_rows), {}, []

    def change(sql, fails):
        play(sql, draw, after := dict(expected), wrong)
        if fails:
            raise Refused("No.")
        expected.clear()
        expected.update(after)

    def commit(store, writes, is_lost):
        def take_waiting():
            if is_lost and not writes:
                raise Unavailable("The disk is full.")
            return [writes.pop()] if writes else []

        store.database.commit(take_waiting)

    for _ in range(300):
        store, before = stores[draw.random() < 0.2], dict(expected)
        writes = [Write(partial(change, fails=draw.random() < 0.2)) for _ in range(3)]
        try:
            commit(store, list(writes), is_lost=draw.random() < 0.1)
        except Unavailable:
            expected.clear()
            expected.update(before)
        assert all(isinstance(write.error, Refused | None) for write in writes)
        assert (wrong, store.read(stored)) == ([], expected)


def test_routine_changes_that_are_made_again_count_once(stores):
    def count(sql, fails=False):
        notes.put(sql, "note a", str(int(notes.get(sql, "note a") or 0) + 1))
        if fails:
            raise Refused("No.")

    store, other = stores
    for earlier in ([], [Write(count)]):
        routine = [Write(partial(count, fails=n == 2), is_routine=True) for n in range(5)]
        store.database.commit(iter([earlier + routine, []]).__next__)
    assert other.read(stored) == {"note a": "9"}


@pytest.mark.sqlite_only
def test_rows_are_read_once_and_saved_once_a_commit(stores):
    store, statements = stores[0], []
    store.write(notes.get, "note a")
    store.write(lambda sql: sql.connection.set_trace_callback(statements.append))
    store.write(
        lambda sql: [notes.put(sql, "note a", f"{notes.get(sql, 'note a')}!") for _ in "123"]
    )
    assert [each for each in statements if "notes" in each] == [
        "REPLACE INTO notes (name, value) VALUES ('note a', 'None!!!')"
    ]


@pytest.mark.sqlite_only
def test_no_trigger_view_or_foreign_key_reaches_a_cached_table(stores):
    query = "SELECT type, sql FROM sqlite_schema WHERE sql IS NOT NULL"
    table = rf"\b({'|'.join(get_args(row_cache.Table))})\b"
    schema = stores[0].read(Sql.rows, query)
    assert any(kind == "trigger" for kind, _ in schema)
    for kind, text in schema:
        if kind in ("trigger", "view") or "REFERENCES" in text:
            assert not re.search(table, text)
