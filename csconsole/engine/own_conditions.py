"""The conditions that are about one engine. In a cluster each says which, and ends with it."""

from csconsole.store import conditions
from csconsole.store.sql import Sql


class OwnConditions:
    def __init__(self, process_id: int = 0, machine: str | None = None) -> None:
        """`machine` is how the operator knows this one, and None outside a cluster."""
        self._suffix = conditions.of_process(process_id) if machine else ""
        self._prefix = f"In {machine}: " if machine else ""

    def name(self, name: str) -> str:
        return name + self._suffix

    def report(self, sql: Sql, now: float, name: str, message: str, *, alarm: bool) -> None:
        conditions.report(sql, now, self.name(name), self._prefix + message, alarm=alarm)

    def clear(self, sql: Sql, now: float, name: str, message: str) -> None:
        conditions.clear(sql, now, self.name(name), self._prefix + message)
