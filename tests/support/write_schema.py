"""Writes db/schema.sql from the models. `make schema` runs it."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from csconsole.store import migrations
from csconsole.store.database import Store
from tests.support.checkout import ROOT

if __name__ == "__main__":
    with TemporaryDirectory() as folder, closing(Store(Path(folder, "new.sqlite3"))) as store:
        schema = store.read(migrations.describe_schema)
    (ROOT / "db" / "schema.sql").write_text(schema)
