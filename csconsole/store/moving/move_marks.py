"""The mark that `move` leaves in a database, and which refuses every other writer."""

import json
from dataclasses import asdict, dataclass

from csconsole.config.database_url import is_url
from csconsole.store import notes
from csconsole.store.sql import Gone, Sql, Unavailable

NOTE = "move"
MOVING, MOVED = "moving", "moved"  # of the source
ARRIVING, ARRIVED = "arriving", "arrived"  # of the target


@dataclass(frozen=True)
class Mark:
    state: str
    id: str  # the same in the source and the target
    target: str  # as it was typed, so with no password

    def refusal(self, database: str) -> Unavailable | None:
        command = f"`csconsole move '{self.target}'`"
        if self.state == ARRIVED:
            return None
        if self.state == MOVED:
            where = "" if is_url(self.target) else " on the machine that has that file"
            return Gone(
                f"{database} has moved to {self.target}, and takes no more changes.\n"
                f"If the config still names it, run {command}{where}. Then start this again."
            )
        doing = "being moved" if self.state == MOVING else "the target of a move"
        return Unavailable(
            f"{database} is {doing}, and takes no changes.\n"
            f"If that was cut short, finish it with {command}, or run `csconsole move --abort`."
        )


def refuse_writers(note: str | None, database: str) -> None:
    if note and (refusal := Mark(**json.loads(note)).refusal(database)):
        raise refusal


def get(sql: Sql) -> Mark | None:
    note = notes.get(sql, NOTE)
    return Mark(**json.loads(note)) if note else None


def put(sql: Sql, mark: Mark) -> None:
    notes.put(sql, NOTE, json.dumps(asdict(mark)))


def remove(sql: Sql) -> None:
    notes.remove(sql, NOTE)
