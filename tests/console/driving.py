"""Drives a console with no terminal, through Textual's own event loop."""

import asyncio

from textual import events

from csconsole.console.actions.keys import ACTIONS, TABS
from csconsole.console.app import Console
from csconsole.console.widgets.pane import LineWidget

NAMES = {"/": "slash", "?": "question_mark", ":": "colon", " ": "space", "+": "plus"}


class Driver:
    def __init__(self, pilot):
        self.pilot, self.console = pilot, pilot.app

    async def press(self, *keys):
        """Each is a key's name, or a character."""
        for key in keys:
            character = key if len(key) == 1 else None
            await self.console.on_event(events.Key(NAMES.get(key, key), character))
        await self.settle()

    async def settle(self):
        """A key may have ended the console, which then has nothing left to do."""
        console = self.console
        await self._until(lambda: console.is_idle or console._exit, "the console to settle")
        await self.pilot.pause(0)
        await self.pilot.pause(0)

    async def see(self, *texts):
        def shown():
            assert self.console.failure is None, self.console.failure
            assert not self.console._exit, f"the console exited before it showed {texts}"
            prose = " ".join(self.screen.replace("│", " ").split())
            return all(text in prose for text in texts)

        await self._until(shown, texts)

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.console.screen._compositor.render_strips())

    @property
    def raw_text(self):
        return "".join(
            strip.text for each in self.console.query(LineWidget) for strip in each._strips
        )

    async def _until(self, condition, what):
        give_up_at = asyncio.get_running_loop().time() + 60
        while not condition():
            assert asyncio.get_running_loop().time() < give_up_at, f"{what}:\n{self.screen}"
            await asyncio.sleep(0.005)
        assert self.console.failure is None, self.console.failure


def console_for(workspace):
    console = Console(workspace, ACTIONS, [*TABS])
    console.prepare()
    return console


def drive(workspace, play, size=(80, 24)):
    """`play` is an async function of a Driver."""

    async def run():
        console = console_for(workspace)
        async with console.run_test(size=size) as pilot:
            driver = Driver(pilot)
            await driver.settle()
            await play(driver)
        assert not console.return_code, console.failure

    asyncio.run(run())
