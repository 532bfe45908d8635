"""Takes the manual's pictures from the real console, as it runs the demo.

python -m tests.console.pictures
"""

import re
import tempfile
from pathlib import Path

from csconsole import Workspace
from csconsole.demo import start_simulator, write_demo
from tests.console.driving import drive
from tests.support.checkout import ROOT
from tests.support.workspaces import clear_environment

PICTURES = ROOT / "docs/pictures"


def save(console, name):
    picture = console.console.export_screenshot(simplify=True)
    # The reader's own monospace font will do, and no picture should call another site.
    (PICTURES / name).write_text(re.sub(r"@font-face \{.*?\}\s*", "", picture, flags=re.S))


async def play(console):
    await console.see("rejected", "passed", "running", "waits for review")
    save(console, "overview.svg")
    await console.see("SITE PAUSED")
    await console.press("2", "g")
    save(console, "needs.svg")


if __name__ == "__main__":
    clear_environment()
    with (
        tempfile.TemporaryDirectory() as folder,
        Workspace(write_demo(Path(folder)), start_simulator=start_simulator) as workspace,
    ):
        workspace.hosting.start()
        drive(workspace, play)
