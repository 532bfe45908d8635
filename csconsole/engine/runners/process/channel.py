"""Messages between the engine and a process that it has started: pickles over a socket pair."""

import io
import pickle
import socket
import threading
from contextlib import suppress
from typing import Any

from csconsole.text import describe


class Channel:
    """Any thread may send, and one receives."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._incoming = connection.makefile("rb")
        self._sending = threading.Lock()

    def send(self, message: object) -> None:
        """A message to a process that has gone is dropped. Its end is noticed elsewhere."""
        _Pickler(data := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(message)
        with self._sending, suppress(OSError):
            self._connection.sendall(data.getvalue())

    def receive(self) -> Any:
        """None when the other side has gone, even in the middle of a message."""
        try:
            return pickle.load(self._incoming)
        except (EOFError, OSError, pickle.UnpicklingError):
            return None

    def shut_down(self) -> None:
        """Wake every thread that waits here. What has arrived can still be received."""
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._incoming.close()
        self._connection.close()


class _Pickler(pickle.Pickler):
    """Names no class that would make the other side import a library or the store."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, BaseException):
            return _reduce_error(value)
        if isinstance(value, str) and not _is_shared(type(value)):
            return str, (str.__str__(value),)
        return NotImplemented


def _reduce_error(error: BaseException) -> tuple[Any, ...]:
    kind = next(each for each in type(error).__mro__ if _is_shared(each))
    if kind.__module__ == "builtins" and kind is not type(error):
        return RuntimeError, (describe(error),)
    return _rebuild_error, (kind, error.args), vars(error)


def _rebuild_error(kind: type[BaseException], args: tuple[object, ...]) -> BaseException:
    """Without `__init__`, whose parameters need not be the error's `args`."""
    error = kind.__new__(kind)
    error.args = args
    return error


def _is_shared(kind: type) -> bool:
    module = kind.__module__
    is_ours = module.startswith("csconsole.") and not module.startswith("csconsole.store.")
    return is_ours or module == "builtins"
