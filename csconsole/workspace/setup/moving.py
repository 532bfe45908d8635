"""`move`: takes a stopped workspace from one database to another.

Each step is one commit, and their order never leaves both databases open to writers:

1. The source is marked as moving, and then the target as arriving. Both now refuse writers.
2. The rows are copied, read back and compared.
3. The source is marked as moved, and then the target as arrived, which opens it.
4. The config is edited.

The marks say where a move that was cut short goes on.
"""

import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from csconsole.config import Config, editing
from csconsole.config.database_url import is_mistyped_url, passwords_in
from csconsole.config.reading import parse_config
from csconsole.config.secrets import VARIABLE
from csconsole.errors import BadInput, Refused
from csconsole.store import events, processes
from csconsole.store.database import Store
from csconsole.store.jobs import listing
from csconsole.store.moving import copying, move_marks
from csconsole.store.moving.move_marks import ARRIVED, ARRIVING, MOVED, MOVING, Mark
from csconsole.store.sql import Sql
from csconsole.store.witness import Witness
from csconsole.system.process_tree import is_alive
from csconsole.text import count
from csconsole.workspace.resources import Resources

CUT_SHORT = "The move is unfinished. Run the same command again, or `csconsole move --abort`."
EXAMPLE = "csconsole move 'postgresql://USER:${DB_PASSWORD}@HOST/NAME'"


def move(resources: Resources, typed: str, on_step: Callable[[str], None] = lambda _: None) -> str:
    """`typed` becomes the config's `engine.database`. Returns what has happened, in a sentence."""
    config = resources.config
    destination = _with_database(config, typed)
    if destination.database_path.resolve() == config.database_path.resolve():
        with _opened(config) as store:
            if (mark := store.peek(move_marks.get)) and (refusal := mark.refusal(store.name)):
                raise refusal
            return f"The config already names {store.name}."
    if not os.access(config.path, os.W_OK):
        raise Refused(f"{config.path} is read-only, so nothing was moved. Make it writable.")
    with _stopped(resources) as source, _opened(destination, is_target=True) as target:
        mark = _close_source(source, target, config, typed)
        try:
            if mark.state == MOVING:
                _fill(source, target, mark, on_step)
                source.write(move_marks.put, replace(mark, state=MOVED))
            target.write(_activate, mark, source.name, source.database.machine)
            editing.replace_file(config.path, editing.with_database(config.path, typed))
        except (BadInput, Refused) as error:
            raise Refused(f"{error}\n{CUT_SHORT}") from None
        jobs = count(sum(target.peek(listing.counts).values()), "job")
        return (
            f"Moved {jobs} to {target.name}, which the config now names.\n"
            f"{source.name} is kept as it was, and takes no more changes."
        )


def abort(resources: Resources) -> str:
    with _stopped(resources) as source:
        mark = source.peek(move_marks.get)
        if not mark or mark.state not in (MOVING, MOVED):
            raise Refused(f"No move from {source.name} is under way.")
        left = ""
        try:
            with _opened(_with_database(resources.config, mark.target), is_target=True) as target:
                if mark.state == MOVED:
                    if target.peek(move_marks.get) != replace(mark, state=ARRIVING):
                        raise Refused(
                            f"It is too late to abort: {target.name} has been opened to writers.\n"
                            f"Finish with `csconsole move '{mark.target}'`."
                        )
                    source.write(move_marks.put, mark := replace(mark, state=MOVING))
                target.write(_give_up, mark)
        except (BadInput, Refused) as error:
            if mark.state == MOVED:  # Only the target knows whether it has been opened.
                raise
            left = f"\nAny copy in the target stays there, closed to writers. {error}"
        source.write(move_marks.remove)
        return f"Aborted the move. {source.name} takes changes again.{left}"


def _with_database(config: Config, typed: str) -> Config:
    if not all(map(VARIABLE.fullmatch, passwords_in(typed))):
        raise BadInput(
            "The URL goes into the config as it is typed, so it may not hold a password.\n"
            f"Put DB_PASSWORD=… in .env, and keep the single quotes: {EXAMPLE}"
        )
    if is_mistyped_url(typed):  # It is not repeated, since a password could be anywhere in it.
        raise BadInput(f"That is neither a postgresql:// URL nor a path. Write it so: {EXAMPLE}")
    for variable in VARIABLE.finditer(typed):
        if variable[1] not in os.environ:
            raise BadInput(f"{variable[0]} is not set. Set it in .env beside the config.")
    return parse_config(config.path, editing.with_database(config.path, typed).lstrip("\ufeff"))


@contextmanager
def _opened(config: Config, is_target: bool = False) -> Iterator[Store]:
    if is_target:  # It is meant to be new, even if an earlier database had this name.
        Witness(config).forget()
    with closing(Store.of(config)) as store:
        store.database.obeys_moves = False
        yield store


@contextmanager
def _stopped(resources: Resources) -> Iterator[Store]:
    """The source, under the engine's lock, which also keeps a second `move` out."""
    resources.require_writable()
    config, lock = resources.config, resources.lock
    if not (config.database_url or config.database_path.exists()):
        raise Refused(
            f"There is no database at {config.database_path}, so there is nothing to move. "
            "Set engine.database in the config."
        )
    if (holder := lock.holder()) or not lock.acquire():
        where = f" ({holder.where})" if holder and holder.pid else ""
        raise Refused(f"The engine or another move is running{where}. Stop it first.")
    try:
        with _opened(config) as source:
            yield source
    finally:
        lock.release()


def _close_source(source: Store, target: Store, config: Config, typed: str) -> Mark:
    """Returns the mark of this move, which may have been begun before."""
    mark = source.peek(move_marks.get)
    if mark and (refusal := mark.refusal(source.name)):
        if mark.state == ARRIVING or mark.target != typed:
            raise refusal
        return mark
    mark = Mark(MOVING, uuid.uuid4().hex, typed)
    target.read(_require_room, mark, target.name)

    def close(sql: Sql) -> None:
        for process in processes.living(sql, processes.DIRECT):
            is_fresh = process["renewed_at"] > time.time() - config.engine.lease_seconds
            is_local = processes.is_local(sql.machine, process)
            if is_alive(process["pid"]) if is_local else is_fresh:
                raise Refused(
                    f"A `run` or a comparison is at work (pid {process['pid']}). Let it end first."
                )
        move_marks.put(sql, mark)

    source.write(close)
    return mark


def _require_room(sql: Sql, mark: Mark, name: str) -> None:
    found = move_marks.get(sql)
    if found != replace(mark, state=ARRIVING) and (found or not copying.is_empty(sql)):
        raise Refused(f"{name} is not empty, and is never overwritten. Name a new database.")


def _fill(source: Store, target: Store, mark: Mark, on_step: Callable[[str], None]) -> None:
    def claim(sql: Sql) -> None:
        _require_room(sql, mark, target.name)
        move_marks.put(sql, replace(mark, state=ARRIVING))

    target.write(claim)
    on_step(f"Copying {source.name} to {target.name}.")
    source.read(lambda sql: target.write(copying.copy, sql))
    expected = source.read(copying.summary)
    on_step(f"Verifying {count(sum(rows for rows, _ in expected.values()), 'row')}.")
    found = target.read(copying.summary)
    if differing := [table for table in expected if found[table] != expected[table]]:
        raise Refused(f"The copy differs from the original in: {', '.join(differing)}.")


def _activate(sql: Sql, mark: Mark, source: str, machine: str | None) -> None:
    found = move_marks.get(sql)
    if found == replace(mark, state=ARRIVING):
        move_marks.put(sql, replace(mark, state=ARRIVED))
        copying.adopt(sql, machine)
        events.add(sql, time.time(), "moved", f"Moved here from {source}.", by_operator=True)
    elif found != replace(mark, state=ARRIVED):
        raise Refused(f"{mark.target} is no longer the database that {source} was copied to.")


def _give_up(sql: Sql, mark: Mark) -> None:
    if move_marks.get(sql) == replace(mark, state=ARRIVING):
        copying.clear(sql)
        move_marks.remove(sql)
