"""Creates the tables of `store/schema` in a schema of their own, and upgrades older ones.

Both begin with SQLite's statements. `_Definitions` respells the forms that it knows.
"""

import re
from collections.abc import Iterable, Iterator

from csconsole.errors import BadInput, Refused
from csconsole.store import migrations, schema
from csconsole.store.postgres.connecting import WRITE_LOCK, Connection, last_row
from csconsole.store.postgres.statements import PostgresSql
from csconsole.store.postgres.translation import (
    LONG_COLUMNS,
    Untranslatable,
    condition,
    index_term,
    translate,
)
from csconsole.store.sql import Corrupt, Unavailable

OLDEST_POSTGRES = 14
_TYPES = {
    "INTEGER": "bigint",
    "REAL": "float8",
    "BLOB": "bytea",
    "TEXT": 'text COLLATE "C"',  # SQLite's order
}
_COLUMN = re.compile(
    r"(\w+) (INTEGER|REAL|BLOB|TEXT)( NOT NULL)?( PRIMARY KEY)?"
    r"( DEFAULT (?:[-.\d]+|'[^']*'))?( CHECK \(.*\))?"
)

# `json_of` escapes NUL inside JSON as connections.py does outside it. The operators let an id be
# compared with an item of a JSON array, which is text.
_GROUNDWORK = r"""
CREATE TABLE store_state (format int NOT NULL, identity uuid NOT NULL, version bigint NOT NULL,
    lineage text);
CREATE TABLE last_commits (writer text PRIMARY KEY, number bigint, at timestamptz);
CREATE TABLE engine_lease (token text, machine text, holder text, seconds float8, at timestamptz);
ALTER TABLE store_state REPLICA IDENTITY FULL;
ALTER TABLE engine_lease REPLICA IDENTITY FULL;
INSERT INTO engine_lease DEFAULT VALUES;
CREATE FUNCTION digest_of(text) RETURNS bytea LANGUAGE sql IMMUTABLE
    RETURN sha256(decode(replace($1, '\', '\\'), 'escape'));
CREATE FUNCTION json_of(text) RETURNS json LANGUAGE sql IMMUTABLE
    RETURN replace(replace(replace($1, '\\', '\' || 'u005c'), '\u0001', '\u0001\u0002'),
        '\u0000', '\u0001\u0001')::json;
CREATE FUNCTION json_text(text, VARIADIC text[]) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN json_of($1) #>> $2;
CREATE FUNCTION json_items(text) RETURNS TABLE (value text) LANGUAGE sql IMMUTABLE
    AS 'SELECT * FROM json_array_elements_text(csconsole.json_of($1))';
CREATE FUNCTION is_item(bigint, text) RETURNS bool LANGUAGE sql IMMUTABLE RETURN $1 = $2::bigint;
CREATE FUNCTION is_item(text, bigint) RETURNS bool LANGUAGE sql IMMUTABLE RETURN $1::bigint = $2;
CREATE OPERATOR = (FUNCTION = is_item, LEFTARG = bigint, RIGHTARG = text);
CREATE OPERATOR = (FUNCTION = is_item, LEFTARG = text, RIGHTARG = bigint);
"""
ENGINE_IS_RUNNING = """SELECT 1 FROM engine_lease
    WHERE token IS NOT NULL AND at > now() - seconds * interval '1 second'
    UNION SELECT 1 FROM processes WHERE member IS NOT NULL AND state IN ('running', 'stopping')
        AND renewed_at > extract(epoch FROM now()) - 30"""


def format_of(connection: Connection, name: str) -> int:
    """0 if it has no tables yet. Raises for a database that this release must not touch."""
    if (major := connection.info.server_version // 10_000) < OLDEST_POSTGRES:
        raise BadInput(
            f"{name} is on PostgreSQL {major}, and csconsole needs {OLDEST_POSTGRES} or later. "
            "Upgrade the server, or stay on SQLite."
        )
    encoding, has_any, is_ours = last_row(
        connection,
        """SELECT current_setting('server_encoding'), count(*) > 0, bool_or(relname = 'store_state')
        FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid
        WHERE nspname = 'csconsole'""",
    )
    if encoding != "UTF8":
        raise BadInput(f"{name} has the encoding {encoding}. Create one with `createdb -E UTF8`.")
    if not has_any:
        return 0
    if not is_ours:
        raise Corrupt(f'The schema "csconsole" of {name} is not ours. Name another database.')
    (version,) = last_row(connection, "SELECT format FROM store_state")
    migrations.refuse_newer(version, name)
    return int(version)


def require_current(connection: Connection, name: str) -> None:
    if not (version := format_of(connection, name)):
        raise Refused(f"{name} has no tables yet. Start csconsole once first.")
    if version < migrations.current_version():
        raise Refused(f"{name} needs an upgrade. Run `csconsole status` once first.")


def create_or_upgrade(connection: Connection, name: str, machine: str) -> None:
    if format_of(connection, name) == migrations.current_version():
        return
    connection.execute(f"{WRITE_LOCK}; SET LOCAL idle_in_transaction_session_timeout = '10min'")
    version = format_of(connection, name)  # Another process may have come first.
    if not version:
        # A role that was given this schema may have no right to create one, even if it exists.
        if not last_row(connection, "SELECT to_regnamespace('csconsole')")[0]:
            connection.execute("CREATE SCHEMA csconsole")
        connection.execute(
            f"{_GROUNDWORK} INSERT INTO store_state VALUES (0, gen_random_uuid(), 0)"
        )
        _apply(connection, machine, schema.definitions())
    elif version < migrations.current_version():
        if last_row(connection, ENGINE_IS_RUNNING):
            raise Unavailable(migrations.OLDER_ENGINE.format(name))
        _apply(connection, machine, migrations.steps_from(version))
    connection.execute(f"UPDATE store_state SET format = {migrations.current_version()}; COMMIT")


def _apply(connection: Connection, machine: str, steps: Iterable[migrations.Step]) -> None:
    sql, definitions = PostgresSql(connection, machine), _Definitions(connection)
    for step in steps:
        if isinstance(step, migrations.OnPostgres):
            connection.execute(step.statement)
        elif callable(step):
            step(sql)
        elif step.startswith(("CREATE", "ALTER", "DROP")):
            connection.execute(";\n".join(definitions.respelled(step)))
        else:
            sql.run(step)


class _Definitions:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def respelled(self, statement: str) -> Iterator[str]:
        text = " ".join(statement.replace('"', "").split())
        for form, respell in (
            (r"CREATE TABLE (\w+) \((.*)\)(?: WITHOUT ROWID)?", _create_table),
            (
                r"CREATE (UNIQUE )?INDEX (\w+) ON (\w+) \((.*?)\)(?: WHERE (.*))?",
                self._create_index,
            ),
            (r"CREATE TRIGGER (\w+) (.*? ON \w+)(?: WHEN (.*?))? BEGIN(.*)END", _create_trigger),
            (r"ALTER TABLE (\w+) ADD COLUMN (.*)", _add_column),
        ):
            if parts := re.fullmatch(form, text):
                return respell(*parts.groups())
        for form, spelling in (
            (r"ALTER TABLE (\w+) DROP COLUMN (\w+)", r'ALTER TABLE \1 DROP COLUMN "\2"'),
            (r"DROP INDEX \w+", r"\g<0>"),
            (r"DROP TABLE (\w+)", r"DROP TABLE \1; DROP FUNCTION IF EXISTS next_of_\1"),
            (r"DROP TRIGGER (\w+)", r"DROP FUNCTION \1 CASCADE"),
        ):
            if parts := re.fullmatch(form, text):
                return iter([parts.expand(spelling)])
        raise Untranslatable("this definition", statement)

    def _create_index(
        self, unique: str | None, name: str, table: str, columns: str, where: str | None
    ) -> Iterator[str]:
        terms = []
        for term in columns.split(", "):
            if not (parts := re.fullmatch(r"(\w+)( DESC)?", term)):
                raise Untranslatable("an index on an expression", columns)
            terms.append(f'"{parts[1]}" DESC' if parts[2] else index_term(term))
        has_ids = f"SELECT to_regproc('next_of_{table}')"
        if not unique and last_row(self._connection, has_ids)[0]:
            terms.append("id")  # Every index of SQLite's ends with it.
        partial = f" WHERE {condition(where)}" if where else ""
        yield f"CREATE {unique or ''}INDEX {name} ON {table} ({', '.join(terms)}){partial}"


def _create_table(table: str, body: str) -> Iterator[str]:
    columns, _, listed = body.partition(", PRIMARY KEY (")
    definitions = re.split(r", (?=\w+ (?:INTEGER|REAL|BLOB|TEXT)\b)", columns.strip())
    key = re.findall(r"\w+", listed) or [d.split()[0] for d in definitions if "PRIMARY KEY" in d]
    terms = ", ".join(map(index_term, key))
    yield f"CREATE TABLE {table} ()"
    for definition in definitions:
        yield from _add_column(table, definition)
    if LONG_COLUMNS.isdisjoint(key):
        yield f"ALTER TABLE {table} ADD PRIMARY KEY ({terms})"
    else:
        yield f"CREATE UNIQUE INDEX {table}_pkey ON {table} ({terms})"
        yield f"ALTER TABLE {table} REPLICA IDENTITY FULL"  # Logical replication needs one.
    if "id INTEGER NOT NULL PRIMARY KEY" in definitions:
        # As in SQLite, and unlike a sequence, ids are in the order of their commits and need no
        # moving. This counts on there being one writer at a time.
        yield f"""CREATE FUNCTION next_of_{table}() RETURNS bigint LANGUAGE plpgsql
            SET enable_seqscan = off SET search_path = csconsole
            AS 'BEGIN RETURN (SELECT coalesce(max(id), 0) + 1 FROM {table}); END'"""
        yield f"ALTER TABLE {table} ALTER id SET DEFAULT next_of_{table}()"


def _add_column(table: str, definition: str) -> Iterator[str]:
    if not (parts := _COLUMN.fullmatch(definition)):
        raise Untranslatable("this column", definition)
    name, kind, required, _, default, check = parts.groups("")
    yield f'ALTER TABLE {table} ADD COLUMN "{name}" {_TYPES[kind]}{required}{default}{check}'
    if name == "key":  # A lookup cannot use the digest, and a hash index takes any length.
        yield f"CREATE INDEX {table}_by_key ON {table} USING hash (key)"


def _create_trigger(name: str, event: str, when: str | None, body: str) -> Iterator[str]:
    actions = "".join(f"{translate(action)};" for action in body.split(";") if action.strip())
    yield f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SET search_path = csconsole
        AS $$ BEGIN {actions.replace("%%", "%")} RETURN NULL; END $$"""
    yield f"""CREATE TRIGGER {name} {event} FOR EACH ROW WHEN ({condition(when or "TRUE")})
        EXECUTE FUNCTION {name}()"""
