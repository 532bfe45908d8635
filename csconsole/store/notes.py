"""Single facts about the database."""

from csconsole.errors import BadInput
from csconsole.store.schema.operations import Notes
from csconsole.store.sql import Sql


def get(sql: Sql, name: str) -> str | None:
    value: str | None = sql.value("SELECT value FROM notes WHERE name = ?", (name,))
    return value


def put(sql: Sql, name: str, value: str) -> None:
    sql.run(Notes.upsert(name=name, value=value))


def remove(sql: Sql, name: str) -> None:
    sql.run("DELETE FROM notes WHERE name = ?", (name,))


def require_provider(sql: Sql, simulated: bool) -> None:
    """Simulated and real work never share a database. One that is still unused takes either."""
    wanted, held = "simulated" if simulated else "real", get(sql, "provider")
    if held == wanted:
        return
    if held and sql.value(
        """SELECT EXISTS (SELECT 1 FROM jobs) OR EXISTS (SELECT 1 FROM calls)
        OR EXISTS (SELECT 1 FROM processes WHERE state = 'running')"""
    ):
        raise BadInput(
            f"This database holds {held} jobs, so it takes no {wanted} ones.\n"
            "Change provider.simulated back, or point engine.database at another file."
        )
    put(sql, "provider", wanted)
