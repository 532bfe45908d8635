"""Creates the tables of `store/schema`, in a schema of their own, and checks their format."""

import re
from collections.abc import Iterator
from typing import Any

from peewee import Field

from csconsole.errors import BadInput
from csconsole.store.migrations import current_version
from csconsole.store.postgres.connections import WRITE_LOCK, Connection, last_row
from csconsole.store.postgres.translation import LONG_COLUMNS, condition, index_term, translate
from csconsole.store.schema import TABLES, TRIGGERS
from csconsole.store.sql import Corrupt

_TYPES = {
    **dict.fromkeys(("AUTO", "INT", "BIGINT", "BOOL"), "bigint"),
    "FLOAT": "float8",
    "BLOB": "bytea",
    "TEXT": 'text COLLATE "C"',  # SQLite's order
}
_TRIGGER = re.compile(r"CREATE TRIGGER (\w+) (.*? ON \w+)(?:\s+WHEN (.*?))?\s+BEGIN(.*)END", re.S)

# `json_of` escapes NUL inside JSON as connections.py does outside it. The operators let an id be
# compared with an item of a JSON array, which is text.
_GROUNDWORK = r"""
CREATE SCHEMA IF NOT EXISTS csconsole;
CREATE TABLE store_state (format int NOT NULL, identity uuid NOT NULL, version bigint NOT NULL);
CREATE TABLE last_commits (writer text PRIMARY KEY, number bigint, at timestamptz);
CREATE TABLE engine_lease (token text, machine text, holder text, seconds float8, at timestamptz);
INSERT INTO engine_lease DEFAULT VALUES;
CREATE FUNCTION digest_of(text) RETURNS bytea LANGUAGE sql IMMUTABLE
    RETURN sha256(decode(replace($1, '\', '\\'), 'escape'));
CREATE FUNCTION json_of(text) RETURNS json LANGUAGE sql IMMUTABLE
    RETURN replace(replace(replace($1, '\\', '\' || 'u005c'), '\u0001', '\u0001\u0002'),
        '\u0000', '\u0001\u0001')::json;
CREATE FUNCTION json_text(text, VARIADIC text[]) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN json_of($1) #>> $2;
CREATE FUNCTION json_items(text) RETURNS TABLE (value text) LANGUAGE sql IMMUTABLE
    BEGIN ATOMIC SELECT * FROM json_array_elements_text(json_of($1)); END;
CREATE FUNCTION is_item(bigint, text) RETURNS bool LANGUAGE sql IMMUTABLE RETURN $1 = $2::bigint;
CREATE FUNCTION is_item(text, bigint) RETURNS bool LANGUAGE sql IMMUTABLE RETURN $1::bigint = $2;
CREATE OPERATOR = (FUNCTION = is_item, LEFTARG = bigint, RIGHTARG = text);
CREATE OPERATOR = (FUNCTION = is_item, LEFTARG = text, RIGHTARG = bigint);
"""


def identity(connection: Connection, name: str) -> str | None:
    """What tells this database from one that replaces it. None if it has no tables yet."""
    encoding, has_any, is_ours = last_row(
        connection,
        """SELECT current_setting('server_encoding'), count(*) > 0, bool_or(relname = 'store_state')
        FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid
        WHERE nspname = 'csconsole'""",
    )
    if encoding != "UTF8":
        raise BadInput(f"{name} has the encoding {encoding}. Create one with `createdb -E UTF8`.")
    if not has_any:
        return None
    if not is_ours:
        raise Corrupt(f'The schema "csconsole" of {name} is not ours. Name another database.')
    version, found = last_row(connection, "SELECT format, identity::text FROM store_state")
    if version != current_version():
        raise BadInput(
            f"{name} is from another release (format {version}; this one reads "
            f"{current_version()}).\nRun the same release on every machine."
        )
    return str(found)


def create_if_missing(connection: Connection, name: str) -> str:
    """Returns the database's identity."""
    if found := identity(connection, name):
        return found
    connection.execute(WRITE_LOCK)
    if not identity(connection, name):  # Another process may have come first.
        state = f"INSERT INTO store_state VALUES ({current_version()}, gen_random_uuid(), 0)"
        tables = [statement for table in TABLES for statement in _create_table(table._meta)]
        connection.execute(";\n".join([_GROUNDWORK, state, *tables, *map(_trigger, TRIGGERS)]))
    connection.execute("COMMIT")
    return str(identity(connection, name))


def _create_table(model: Any) -> Iterator[str]:
    table, key = model.table_name, [field.name for field in model.get_primary_keys()]
    yield f"CREATE TABLE {table} ({', '.join(map(_column, model.sorted_fields))})"
    if LONG_COLUMNS.isdisjoint(key):
        yield f"ALTER TABLE {table} ADD PRIMARY KEY ({', '.join(map(index_term, key))})"
    else:
        yield f"CREATE UNIQUE INDEX {table}_pkey ON {table} ({', '.join(map(index_term, key))})"
    if model.auto_increment:
        # As in SQLite, and unlike a sequence, ids are in the order of their commits and need no
        # moving. This counts on there being one writer at a time.
        yield f"""CREATE FUNCTION next_of_{table}() RETURNS bigint LANGUAGE plpgsql
            SET enable_seqscan = off SET search_path = csconsole
            AS 'BEGIN RETURN (SELECT coalesce(max(id), 0) + 1 FROM {table}); END'"""
        yield f"ALTER TABLE {table} ALTER id SET DEFAULT next_of_{table}()"
    if "key" in model.fields:  # A lookup cannot use the digest, and a hash index takes any length.
        yield f"CREATE INDEX {table}_by_key ON {table} USING hash (key)"
    for index in model.fields_to_index():
        terms = [
            index_term(term.name)
            if isinstance(term, Field)
            else f'"{term.node.name}" {term.direction}'
            for term in index._expressions
        ]
        if model.auto_increment and not index._unique:
            terms.append("id")  # Every index of SQLite's ends with it.
        kind = "UNIQUE INDEX" if index._unique else "INDEX"
        where = "" if index._where is None else f" WHERE {condition(index._where.sql)}"
        yield f"CREATE {kind} {index._name} ON {table} ({', '.join(terms)}){where}"


def _column(field: Any) -> str:
    parts = [f'"{field.name}"', _TYPES[field.field_type], "" if field.null else "NOT NULL"]
    return " ".join([*parts, *(constraint.sql for constraint in field.constraints or ())])


def _trigger(statement: str) -> str:
    parts = _TRIGGER.fullmatch(statement)
    assert parts, statement
    name, event, when, body = parts.groups()
    actions = "".join(f"{translate(action)};" for action in body.split(";") if action.strip())
    return f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SET search_path = csconsole
        AS $$ BEGIN {actions.replace("%%", "%")} RETURN NULL; END $$;
        CREATE TRIGGER {name} {event} FOR EACH ROW WHEN ({condition(when or "TRUE")})
        EXECUTE FUNCTION {name}()"""
