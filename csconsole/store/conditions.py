"""What is wrong right now. Each condition is logged once as it begins, and once as it ends."""

from csconsole.store import events
from csconsole.store.schema.operation_tables import Conditions
from csconsole.store.sql import Row, Sql
from csconsole.text import redact

OUTAGE = "outage"
GONE = "model:"  # and the model's id
ACCOUNT = "account:"  # and the provider's table. With only one provider, a pause takes its place.


def report(sql: Sql, now: float, name: str, message: str, *, alarm: bool) -> None:
    """Begin a condition, or reword it. One that has become an alarm stays one until it ends."""
    was_alarm = sql.value(Conditions.select(Conditions.alarm).where(Conditions.name == name))
    sql.run(
        """INSERT INTO conditions (name, message, alarm, since) VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET message = excluded.message, alarm = alarm OR excluded.alarm
        WHERE message != excluded.message OR excluded.alarm > alarm""",
        (name, redact(message), alarm, now),
    )
    if was_alarm is None or alarm > was_alarm:
        events.add(sql, now, "alarm" if alarm else "notice", message, data={"condition": name})


def clear(sql: Sql, now: float, name: str, message: str) -> None:
    if sql.run(Conditions.delete().where(Conditions.name == name)):
        events.add(sql, now, "cleared", message, data={"condition": name})


def of_process(process_id: int) -> str:
    """How the name of a condition ends, if it is about one machine of a cluster."""
    return f":process {process_id}"


def drop_those_of(sql: Sql, process_id: int) -> None:
    sql.run("DELETE FROM conditions WHERE name LIKE ?", (f"%{of_process(process_id)}",))


def current(sql: Sql) -> list[Row]:
    return sql.rows("SELECT * FROM conditions ORDER BY alarm DESC, since")
