"""The engine's end of a child's channel: it serves the Journal, and notes what the child does."""

import threading
from collections.abc import Callable
from typing import Any

from csconsole.engine.execution.journal import Entry, Journal
from csconsole.engine.execution.run import Environment
from csconsole.engine.runners.process import protocol
from csconsole.engine.runners.process.channel import Channel
from csconsole.errors import Refused
from csconsole.values.records import LeasedJob
from csconsole.values.states import StepState


class JournalServer:
    def __init__(
        self, channel: Channel, environment: Environment, job: LeasedJob, journal: Journal
    ) -> None:
        self.ended: protocol.Ended | None = None
        self.has_timed_out = False  # so a thread or a process of that step may still be running
        self.armed: dict[int, tuple[protocol.Armed, float]] = {}  # each with when it is due
        self.acts: set[str] = set()  # those that have begun, and not ended
        self._channel = channel
        self._environment = environment
        self._parts = {
            "Journal": journal,
            "ModelCalls": journal.models,
            "Acts": journal.acts,
            "Limits": journal.limits,
            "Worker": journal.worker,
        }
        self._clock = environment.watchdog.clock
        self._heard_at = self._clock.now()
        self._config = environment.config.latest  # as the child has it
        self._telling = threading.Lock()
        self._calls: set[threading.Thread] = set()
        self._listener = threading.Thread(target=self._listen, args=[job], name="link", daemon=True)
        self._listener.start()

    @property
    def silent_seconds(self) -> float:
        return self._clock.now() - self._heard_at

    def stop_listening(self) -> None:
        """After the child's end. All that it had sent is taken in first."""
        self._channel.shut_down()
        self._listener.join()

    def wait_for_calls(self) -> None:
        """A model's reply that is on its way is paid for, so it is still stored."""
        for call in self._calls.copy():
            call.join()

    def _listen(self, job: LeasedJob) -> None:
        """The first message is sent from here too, since a frozen child would block the sender."""
        own = ("config", "pipelines", "watchdog")
        plain = {name: value for name, value in vars(self._environment).items() if name not in own}
        try:
            self._channel.send(protocol.Start(job, protocol.Settings.here(self._config), plain))
            while (message := self._channel.receive()) is not None:
                self._heard_at = self._clock.now()
                self._note(message)
        finally:
            self._channel.shut_down()

    def _note(self, message: object) -> None:
        match message:
            case protocol.Call(number=None):
                self._method(message.method)(*message.args)
            case protocol.Call(number=int(number)):
                self._begin(number, message)
            case protocol.Armed():
                self.armed[message.number] = message, self._heard_at + message.seconds
            case protocol.Disarmed():
                self.armed.pop(message.number, None)
                self.has_timed_out |= message.timed_out
            case protocol.Ended():
                self.ended = message

    def _begin(self, number: int, call: protocol.Call) -> None:
        """Each call has a thread, since a map's children wait for their replies side by side."""
        thread = threading.Thread(
            target=self._answer, args=[number, call], name="call", daemon=True
        )
        self._calls.add(thread)
        try:
            thread.start()
        except RuntimeError as error:
            self._calls.discard(thread)
            self._channel.send(protocol.Answer(number, None, Refused(f"The engine {error}.")))

    def _answer(self, number: int, call: protocol.Call) -> None:
        try:
            value = self._method(call.method)(*call.args, **call.kwargs)
            self._follow_acts(call)
            self._tell_of_edits()
            self._channel.send(protocol.Answer(number, value, None))
        except BaseException as error:
            self._channel.send(protocol.Answer(number, None, error))
        finally:
            self._calls.discard(threading.current_thread())

    def _method(self, name: str) -> Callable[..., Any]:
        if name == protocol.REFRESH_CONFIG:
            return lambda: self._environment.config.current() and None
        part, _, name = name.partition(".")
        method: Callable[..., Any] = getattr(self._parts[part], name)
        return method

    def _follow_acts(self, call: protocol.Call) -> None:
        match call.method, call.args:
            case "Journal.save", [Entry(step=step, begins_work=True)] if (
                step.state == StepState.ACTING
            ):
                self.acts.add(step.path)
            case "Acts.ended", [path, *_]:
                self.acts.discard(path)

    def _tell_of_edits(self) -> None:
        with self._telling:
            if (config := self._environment.config.latest) is not self._config:
                self._config = config
                self._channel.send(protocol.Settings.here(config))
