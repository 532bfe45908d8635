"""An upgrade is written once, and does the same on both databases."""

from contextlib import closing

import pytest

from csconsole.errors import Refused
from csconsole.store import migrations, notes
from csconsole.store.database import Store
from csconsole.store.sql import Sql


def shout(sql):
    for row in sql.rows("SELECT name, value FROM notes WHERE name = 'kept'"):
        sql.run("INSERT INTO extras (key, text) VALUES (?, ?)", (row["name"], row["value"].upper()))


EVERY_FORM = [
    """CREATE TABLE extras (id INTEGER NOT NULL PRIMARY KEY, key TEXT NOT NULL,
        text TEXT, spare REAL)""",
    "CREATE UNIQUE INDEX extras_key ON extras (key) WHERE text IS NOT NULL",
    "CREATE INDEX extras_spare ON extras (spare DESC)",
    "CREATE TABLE pairs (a TEXT NOT NULL, b BLOB NOT NULL, PRIMARY KEY (a, b)) WITHOUT ROWID",
    "CREATE TRIGGER tidy AFTER INSERT ON extras BEGIN DELETE FROM extras; END",
    "DROP TRIGGER tidy",
    shout,
    "ALTER TABLE extras ADD COLUMN size INTEGER NOT NULL DEFAULT 1",
    "UPDATE extras SET size = size + length(text)",
    "DROP INDEX extras_spare",
    "ALTER TABLE extras DROP COLUMN spare",
    "DROP TABLE pairs",
]


def add_upgrade(monkeypatch, steps):
    monkeypatch.setattr(migrations, "UPGRADES", [*migrations.UPGRADES, steps])


@pytest.mark.parametrize("on_postgres", [False, True])
def test_an_upgrade_holds_every_form_and_functions(url, tmp_path, monkeypatch, on_postgres):
    def opened():
        return closing(Store(tmp_path / "here", url=url if on_postgres else None))

    with opened() as store:
        store.write(notes.put, "kept", "yes")
    add_upgrade(monkeypatch, EVERY_FORM)
    with opened() as store:
        assert tuple(store.read(Sql.row, "SELECT * FROM extras")) == (1, "kept", "YES", 4)


def test_a_failed_upgrade_changes_nothing(store, url, tmp_path, monkeypatch):
    store.write(notes.put, "kept", "yes")
    add_upgrade(monkeypatch, ["DELETE FROM notes", "ALTER TABLE notes RENAME TO remarks"])
    with pytest.raises(NotImplementedError, match="RENAME TO remarks"):
        Store(tmp_path, url=url)
    with pytest.raises(Refused, match="needs an upgrade"):
        Store(tmp_path, url=url, read_only=True)
    assert store.read(notes.get, "kept") == "yes"


@pytest.mark.parametrize("on_postgres", [False, True])
def test_nothing_is_upgraded_under_a_running_engine(sandbox, url, monkeypatch, on_postgres):
    sandbox.write(engine={"database": url if on_postgres else "db/file.sqlite3"})
    daemon, config = sandbox.daemon(), sandbox.workspace.config
    add_upgrade(monkeypatch, EVERY_FORM)
    with pytest.raises(Refused, match="an engine of an older release is running"):
        Store.of(config)
    daemon.terminate()
    daemon.wait()
    Store.of(config).close()
