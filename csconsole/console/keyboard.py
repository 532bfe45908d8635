"""One queue for every key, so that keys typed ahead reach the dialog they were meant for."""

import asyncio
from typing import NamedTuple

FAR = 10**9
LONGEST_LINE = 200
VIM_KEYS = {"j": "down", "k": "up", "ctrl+d": "pagedown", "ctrl+u": "pageup"}
VIM_KEYS |= {"G": "end", "g": "home"}


class Press(NamedTuple):
    key: str
    typed: str = ""  # what it adds to a line of text


class Keyboard:
    def __init__(self) -> None:
        self._presses: asyncio.Queue[Press] = asyncio.Queue()
        self._listening = False

    def press(self, key: str, typed: str = "") -> None:
        self._presses.put_nowait(Press(key, typed))

    async def next(self) -> Press:
        self._listening = True
        try:
            return await self._presses.get()
        finally:
            self._listening = False

    @property
    def is_idle(self) -> bool:
        return self._listening and self._presses.empty()


def lines_moved(key: str, height: int) -> int:
    """How far this key moves through a pane of that height. 0 for any other key."""
    page = max(1, height - 3)
    moves = {"down": 1, "up": -1, "pagedown": page, "pageup": -page, "end": FAR, "home": -FAR}
    return moves.get(VIM_KEYS.get(key, key), 0)


def edited(line: str, press: Press, longest: int = LONGEST_LINE) -> str:
    if press.key in ("backspace", "ctrl+h"):
        return line[:-1]
    if press.key == "ctrl+w":
        return line[: line.rstrip().rfind(" ") + 1]
    return "" if press.key == "ctrl+u" else (line + press.typed)[:longest]
