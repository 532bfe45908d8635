"""Keeps the server in step with `[http]`. Without that table no server library is imported."""

import os
import socket
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from csconsole.engine.own_conditions import OwnConditions
from csconsole.store import events
from csconsole.store.sql import Corrupt, Sql, Unavailable
from csconsole.watch.alarm_kinds import HTTP
from csconsole.workspace import Workspace

if TYPE_CHECKING:
    from csconsole.web.web_server import Server


class Listener:
    def __init__(self, workspace: Workspace, conditions: OwnConditions | None = None) -> None:
        self._conditions = conditions or OwnConditions()
        self._workspace = workspace
        self._server: Server | None = None
        self._listen: str | None = None
        self._reported: tuple[str | None, str | None] | None = None

    def follow_config(self) -> None:
        """A port that is taken raises an alarm and stops no job. The next call tries it again."""
        table = self._workspace.resources.live_config.latest.http
        listen, problem = table.listen if table else None, None
        if listen != self._listen:
            self.stop()
        if table and not self._server:
            from csconsole.web.web_server import Server

            try:
                self._server, self._listen = Server(self._workspace, *table.address), listen
            except OSError as error:
                is_lookup = isinstance(error, socket.gaierror)
                why = error.strerror if is_lookup else os.strerror(error.errno or 0)
                problem = f"Cannot listen on {listen}: {why}."
        if (listen, problem) != self._reported:
            with suppress(Unavailable, Corrupt):
                self._workspace.resources.store.write(self._report, time.time(), listen, problem)
                self._reported = (listen, problem)

    def stop(self) -> None:
        if self._server:
            self._server.stop()
        self._server = self._listen = None

    def _report(self, sql: Sql, now: float, listen: str | None, problem: str | None) -> None:
        if problem:
            self._conditions.report(sql, now, HTTP, problem, alarm=True)
            return
        self._conditions.clear(
            sql, now, HTTP, "The HTTP port is open." if listen else "[http] is off."
        )
        if listen:
            events.add(sql, now, "http", f"Listening on http://{listen}")
