"""A file beside the config that remembers a database: that there is one, and how far it has got.

No database can tell of itself that it is missing, or that it is an earlier copy. The file holds the
time of the last heartbeat that this machine stored in it.
"""

import os
import shlex
import time
from contextlib import suppress
from zlib import crc32

from csconsole.config import Config
from csconsole.store import pauses
from csconsole.store.sql import Sql


class Witness:
    def __init__(self, config: Config) -> None:
        # The database's own folder would go missing with it. `init` keeps this name out of git.
        name = f".database-{crc32(os.fsencode(config.database_path)):08x}.last-good"
        self.path = config.folder / name

    def last_seen(self) -> float | None:
        """None if this workspace has never had that database."""
        try:
            return float(self.path.read_bytes())
        except ValueError:  # A power cut has left it empty.
            return 0.0
        except OSError:
            return None

    def note(self, heartbeat_at: float) -> None:
        """Call it after the commit, so that the file is never ahead of the database."""
        with suppress(OSError):
            descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                os.write(descriptor, f"{heartbeat_at!r:<24}\n".encode())
            finally:
                os.close(descriptor)

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)

    @property
    def advice_if_missing(self) -> str:
        return (
            "This workspace has had one, and a new one would not know what was published or spent. "
            "Mount its disk, put it back or restore a backup.\n"
            f"To start afresh on purpose: rm {shlex.quote(str(self.path))}"
        )


def last_heartbeat(sql: Sql) -> float:
    return float(sql.value("SELECT coalesce(max(renewed_at), 0) FROM processes"))


def pause_as_earlier_copy(sql: Sql) -> None:
    pauses.add_restored(
        sql, time.time(), "This database is an earlier copy of the one in use here."
    )
