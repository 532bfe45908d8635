"""The engine as the child of a console, supervised from a thread."""

import threading
from pathlib import Path

from csconsole.config.reading import environment_without_dotenv
from csconsole.engine.supervision.link import Exit
from csconsole.engine.supervision.supervisor import Supervisor
from csconsole.errors import BadInput, Refused
from csconsole.store.sql import Gone

_ERRORS: dict[int, type[BadInput | Refused]] = {2: BadInput, 3: Gone}  # by exit code


class SupervisedEngine(threading.Thread):
    def __init__(self, config: Path) -> None:
        super().__init__(name="supervisor", daemon=True)
        self.error: BadInput | Refused | None = None  # why it has ended by itself
        self.has_ended = False
        self._settled = threading.Event()
        self._supervisor = Supervisor(
            ["-c", str(config), "--daemon"],
            environment_without_dotenv(),
            on_ready=lambda _: self._settled.set(),
            under_console=True,
        )

    def run(self) -> None:
        try:
            ending = self._supervisor.run()
        except OSError as error:
            ending = Exit(1, f"Cannot start the engine: {error.strerror}.")
        if ending.error:
            self.error = _ERRORS.get(ending.code, Refused)(ending.error)
        self.has_ended = True
        self._settled.set()

    def start_and_wait(self) -> bool:
        """False if another engine came first."""
        self.start()
        self._settled.wait()
        if error := self.error:
            self.error = None
            raise error
        return not self.has_ended

    def stop(self) -> None:
        self._supervisor.stop()
        self.join()

    def kill(self) -> None:
        self._supervisor.kill()
        self.join(1)
