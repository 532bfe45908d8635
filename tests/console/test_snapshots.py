"""Every screen at both sizes. After `--snapshot-update`, look at each picture that changed."""

import os
import shutil
import time
from unittest import mock

import pytest

from csconsole import Workspace
from csconsole.demo.simulator import Simulator
from csconsole.store.sqlite.engine_lock import EngineLock, LockHolder
from tests.console import night
from tests.console.driving import Driver, console_for
from tests.support.servers import postgres

pytestmark = pytest.mark.xdist_group("snapshots")
both_sizes = pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["small", "large"])

SCREENS = {
    "overview": "",
    "needs": "2",
    "job": "2 enter enter",
    "review": "2 G enter",
    "schedules": "3",
    "sites": "4",
    "models": "5",
    "signals": "6",
    "report": "7",
    "log": "8",
    "help": "?",
    "confirm": "2 p",
}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder, here = tmp_path_factory.mktemp("night"), os.getcwd()  # noqa: PTH109
    with mock.patch.dict(os.environ, clear=True), Simulator() as simulator:
        night.play_the_night(night.write_workspace(folder, simulator))
    os.chdir(here)
    return folder


@pytest.fixture
def morning(played, tmp_path, monkeypatch):
    shutil.copytree(played, tmp_path, dirs_exist_ok=True)
    if postgres.default:
        postgres.default.give_own_copy(tmp_path / "config.toml")
    monkeypatch.setattr(time, "time", lambda: night.MORNING)
    monkeypatch.setattr(EngineLock, "holder", lambda lock: LockHolder(4242))
    with Workspace(tmp_path / "config.toml") as workspace:
        yield workspace


@pytest.fixture
def looks_right(snap_compare):
    def compare(workspace, size, keys=""):
        async def press(pilot):
            driver = Driver(pilot)
            for key in keys.split():
                await driver.press(key)
            await driver.settle()

        return snap_compare(console_for(workspace), terminal_size=size, run_before=press)

    return compare


@both_sizes
@pytest.mark.parametrize("screen", SCREENS)
def test_screen(morning, looks_right, screen, size):
    assert looks_right(morning, size, SCREENS[screen])


@both_sizes
def test_busy(morning, looks_right, size):
    morning.actions.resume("bikes")
    assert looks_right(morning, size)


@both_sizes
def test_paused(morning, looks_right, size):
    morning.actions.pause()
    assert looks_right(morning, size)


@both_sizes
def test_empty(tmp_path, looks_right, monkeypatch, size):
    monkeypatch.setattr(time, "time", lambda: night.MORNING)
    (tmp_path / "config.toml").write_text("[engine]\ntimezone = 'UTC'")
    with Workspace(tmp_path / "config.toml") as workspace:
        assert looks_right(workspace, size)


def test_smallest(morning, looks_right):
    assert looks_right(morning, (40, 12))
