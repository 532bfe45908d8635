"""What reading a source gives."""

from dataclasses import dataclass

from csconsole.text import one_line

CHALLENGE = "it is a challenge page, which asks for a browser"


@dataclass(frozen=True)
class Page:
    """`url` is where the redirects ended, or "file:" and a name for a local file."""

    url: str
    title: str
    text: str


@dataclass(frozen=True)
class Entry:
    """An item of a feed. `url` is always http or https."""

    url: str
    title: str
    summary: str


class NotASource(Exception):
    """Leave this source out: trying again would give the same."""

    def __init__(self, source: str, reason: str) -> None:
        super().__init__(source, reason)
        self.source = one_line(source, 200)
        self.reason = one_line(reason)

    def __str__(self) -> str:
        return f"{self.source} is not a source: {self.reason}."


def too_big(source: str, most_bytes: int) -> NotASource:
    return NotASource(source, f"it is too big, over {most_bytes / 2**20:.2g} MB")
