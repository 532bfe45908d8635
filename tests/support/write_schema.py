"""Writes db/schema.sql from the models. `make schema` runs it."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from csconsole.store.database import Store
from tests.support.checkout import ROOT


def describe_schema(sql):
    rows = sql.rows("SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY tbl_name, rowid")
    statements = [one_column_a_line(row["sql"].replace('"', "")) for row in rows]
    version = sql.value("PRAGMA user_version")
    header = f"-- Format {version}. Written by `make schema` from the models in csconsole/store.\n"
    return header + "".join(f"{statement};\n" for statement in statements)


def one_column_a_line(statement):
    if not statement.startswith("CREATE TABLE"):
        return statement
    depth, laid_out = 0, "\n"
    for character in statement:
        depth += (character == "(") - (character == ")")
        if (character, depth) == (")", 0):
            laid_out += "\n"
        laid_out += character
        if depth == 1 and character in "(,":
            laid_out += "\n  " if character == "(" else "\n "
    return laid_out


if __name__ == "__main__":
    with TemporaryDirectory() as folder, closing(Store(Path(folder, "new.sqlite3"))) as store:
        schema = store.read(describe_schema)
    (ROOT / "db" / "schema.sql").write_text(schema)
