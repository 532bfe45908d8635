"""Follows docs/tutorial.md as a reader would, and holds the page to what is really printed.

After a change to a command's output, `python -m tests.test_tutorial` renews the page.
"""

import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from tests.support.checkout import ROOT
from tests.support.servers.warm import Forked, warm_server
from tests.support.servers.website import website
from tests.support.workspaces import clear_environment

PAGE = ROOT / "docs/tutorial.md"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)
EDIT = re.compile(r"(?:Replace `(\S+)` with this|[Aa]dd this to `(\S+)`):\s*\Z")
READERS_HOME = "/home/learner"
READERS_URL = "ntfys://ntfy.sh/YOUR-TOPIC"
# Dates, times, durations, process ids and keys differ by run, and prices and versions by release.
VARYING = re.compile(
    r"\d{4}-\d\d-\d\d|[A-Z][a-z]{2} +\d+(?= \d\d:)|\d\d:\d\d(:\d\d)?|\b[\d.]+[sm]\b|pid \d+"
    r"|\b[0-9a-f]{16}\b|\b[0-9a-f]{8}\b|\$[\d.]+|genai-prices [\d.]+|zone\s+\S+"
)


class Reader:
    """Types each command and makes each edit. Alerts go to a server on loopback."""

    def __init__(self, home, server):
        self.home = home
        os.environ.update(HOME=str(home), COLUMNS="80")
        os.chdir(home)
        self.server = server
        server.otherwise = lambda request: request.reply("{}")

    def follow(self, block):
        """The block, with what really happened in place of what the page says."""
        kind, text = block.groups()
        if kind == "console":
            text = "".join(self.type(line) for line in re.findall(r"^\$ (.*)", text, re.M))
        elif kind == "text":
            _the_test_message, alert = (json.loads(each.body) for each in self.server.requests)
            text = f"{alert['title']}\n{alert['message']}\n"
        elif kind != "sh":
            self.edit(*EDIT.search(block.string[: block.start()]).groups(), text)
        text = text.replace(str(self.home), READERS_HOME).replace("(ntfy://)", "(ntfys://)")
        return f"```{kind}\n{text}```"

    def edit(self, replaced, extended, text):
        text = text.replace(READERS_URL, f"ntfy://127.0.0.1:{self.server.port}/topic?mode=private")
        assert all(host == "127.0.0.1" for host in re.findall(r"://([\w.]+)", text))
        with Path(replaced or extended).open("w" if replaced else "a") as file:
            file.write(f"\n{text}")

    def type(self, command):
        words = [os.path.expanduser(word) for word in shlex.split(command)]  # noqa: PTH111
        script = command
        if words[0] == "cd":
            os.chdir(words[1])
        elif words[0] == "csconsole":
            # A fork saves the imports. The shell then does the rest of the line with its output.
            end = next((at for at, word in enumerate(words) if word in (">", "2>&1")), len(words))
            output = self.home / "output"
            output.write_text("")
            assert Forked(words[1:end], output, output).wait(120) == 0, output.read_text()
            script = " ".join(["cat ~/output", *words[end:]])
        printed = subprocess.check_output(["bash", "-c", script], text=True)
        return f"$ {command}\n{printed}".rstrip() + "\n"


def followed():
    # With no prefix the folder's name is as long as the reader's, so lines wrap alike.
    with tempfile.TemporaryDirectory(prefix="") as home, website() as server:
        return BLOCK.sub(Reader(Path(home).resolve(), server).follow, PAGE.read_text())


def steady_parts(page):
    return [" ".join(VARYING.sub("…", text).split()) for _, text in BLOCK.findall(page)]


def test_the_tutorial_shows_what_really_happens():
    assert steady_parts(PAGE.read_text()) == steady_parts(followed())


if __name__ == "__main__":
    clear_environment()
    with warm_server():
        PAGE.write_text(followed())
