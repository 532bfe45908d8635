"""A hosting console whose terminal fails it."""

import os
import re
import signal
from pathlib import Path

import pytest

from tests.console.test_in_tmux import FETCH
from tests.support.terminal import OnTerminal
from tests.support.waiting import needs, wait_for

pytestmark = needs("setsid")


@pytest.mark.parametrize("prefix", [[], ["sh", "-c", 'trap "" HUP; exec "$@"', "sh"]])
def test_a_dropped_connection_lets_the_step_finish_and_hands_the_job_back(sandbox, prefix):
    sandbox.write(FETCH)
    job_id = sandbox.enqueue("slow")
    with OnTerminal([*prefix, *sandbox.command()]) as terminal:
        terminal.read_until(b"hosting")
        sandbox.wait_at("first")
        terminal.hang_up()
        wait_for(lambda: sandbox.status().engine == "stopping")
        sandbox.open("first")
        assert terminal.process.wait(60) == 0
    detail = sandbox.detail(job_id)
    assert (detail.job.status, [step.path for step in detail.steps]) == ("queued", ["first"])


def test_jobs_keep_running_while_the_terminal_does_not_read(sandbox):
    sandbox.write(FETCH)
    (sandbox.folder / "mended").touch()
    with OnTerminal(sandbox.command()) as terminal:
        drawn = terminal.read_until(b"quit")
        assert not re.search(rb"[34]8;[25];", drawn), "only the terminal's own 16 colours"
        terminal.stop_reading()
        for key in b"12" * 40:  # far more paints than Textual's output queue holds
            terminal.type(bytes([key]))
        for item in range(40):
            sandbox.wait_until(sandbox.enqueue("fetch", {"item": item}), "done")
        terminal.process.send_signal(signal.SIGTERM)
        assert terminal.process.wait(60) == 0
    assert sandbox.status().engine == "stopped"


def press_ctrl_c(terminal):
    terminal.type(b"\x03")


def interrupt_another_thread(terminal):
    """Linux offers a signal first to the thread whose id it was sent to."""
    threads = {int(each.name) for each in Path(f"/proc/{terminal.process.pid}/task").iterdir()}
    os.kill(min(threads - {terminal.process.pid}), signal.SIGINT)


@pytest.mark.parametrize("interrupt", [press_ctrl_c, interrupt_another_thread])
def test_a_second_ctrl_c_exits_at_once(sandbox, interrupt):
    sandbox.write(FETCH, engine={"grace_seconds": 600})
    sandbox.enqueue("slow")
    with OnTerminal(sandbox.command()) as terminal:
        terminal.read_until(b"quit")
        sandbox.wait_at("first")
        terminal.type(b"\x03")
        terminal.read_until(b"Ctrl+C exits at once")
        interrupt(terminal)
        assert terminal.process.wait(60) == 0
