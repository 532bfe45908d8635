"""The Textual app: a header, a stack of views, a footer, and one loop that takes the keys."""

import asyncio
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any, ClassVar, TypeVar, cast

from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.timer import Timer

from csconsole.console.actions import registry
from csconsole.console.headline import State, headline, read_state
from csconsole.console.keyboard import Keyboard, lines_moved
from csconsole.console.loading import Loaded, Loader, off_thread
from csconsole.console.views.overview import Overview
from csconsole.console.views.view import View
from csconsole.console.widgets.bars import Footer, Header, Hint, KeyBar
from csconsole.console.widgets.cells import BAD, GOOD
from csconsole.console.widgets.dialogs import Dialogs
from csconsole.console.widgets.page import Para
from csconsole.console.widgets.pane import Pane
from csconsole.console.widgets.table import Table
from csconsole.errors import BadInput, Refused
from csconsole.text import excerpt, printable, redact
from csconsole.workspace import Workspace

T = TypeVar("T")
V = TypeVar("V", bound=View[Any])

NOTICE_SECONDS = 10
# A screen that takes longer to load is shown without its data, and keys are taken meanwhile.
PATIENT_SECONDS = 0.3


class _Screen(Screen[None], inherit_bindings=False):
    BLANK = True
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (130, "wide")]  # noqa: RUF012


class Console(App[None], inherit_bindings=False):
    TITLE = "csconsole"
    CSS_PATH = "console.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT: ClassVar[bool] = False
    state: State
    workspace: Workspace

    def __init__(
        self,
        workspace: Workspace,
        share_terminal: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"  # which leaves the background and the text to the terminal
        self.workspace = workspace
        self.keyboard = Keyboard()
        self.footer = Footer()
        self.dialogs = Dialogs(self.keyboard, self.footer)
        self.drafts: dict[Any, str] = {}  # edited reviews, by the job as it was seen
        self.failure: str | None = None
        self.is_given_away = False
        self._share_terminal = share_terminal
        screens = enumerate(registry.SCREENS, 1)
        self._header = Header([Hint(str(at), str(at), screen.LABEL) for at, screen in screens])
        self._views: list[View[Any]] = [Overview(workspace)]
        self._kept: dict[type, View[Any]] = {Overview: self.view}
        self._body = Container(self.view, self.dialogs, id="body")
        self._loader = Loader(workspace, lambda: self.view, self._show)
        self._first: Loaded | None = None
        self._notice_timer: Timer | None = None
        self._event_loop: asyncio.AbstractEventLoop | None = None

    @property
    def view(self) -> View[Any]:
        return self._views[-1]

    @property
    def can_go_back(self) -> bool:
        return len(self._views) > 1

    @property
    def is_settled(self) -> bool:
        """Whether every key so far has had its whole effect."""
        return self.keyboard.is_idle and not self._loader.is_behind

    def prepare(self) -> None:
        """Read before the first paint. A database that cannot be read raises here."""
        self.state = read_state(self.workspace)
        self._first = Loaded(self.view, self.state, self.view.load(self.state))

    def get_default_screen(self) -> Screen[None]:
        return _Screen()

    def compose(self) -> ComposeResult:
        yield from (self._header, self._body, self.footer)

    def on_mount(self) -> None:
        self._event_loop = asyncio.get_running_loop()
        self.view.lay_out()
        if self._first:
            self._show(self._first)
        self.run_worker(self._take_keys())
        self.run_worker(self._loader.keep_fresh())

    def on_key(self, event: events.Key) -> None:
        self.keyboard.press(event.key, event.character or "" if event.is_printable else "")

    def on_paste(self, event: events.Paste) -> None:
        """Pasted text can be typed into a filter, but presses no key."""
        self.keyboard.press("paste", excerpt(event.text, 200))

    def on_key_bar_pressed(self, event: KeyBar.Pressed) -> None:
        self.keyboard.press(event.key)

    def on_pane_touched(self, event: Pane.Touched) -> None:
        pane = event.pane
        if pane not in ([self.dialogs.open] if self.dialogs.open else self.view.panes):
            return
        if not self.dialogs.open:
            self.view.go_to(pane)
        if isinstance(pane, Table) and event.clicks and pane.select_line(event.y):
            if event.clicks == 2:
                self.keyboard.press("enter")
        elif event.wheel:
            pane.move(event.wheel)
        if not self.dialogs.open:
            self.move(0)

    def move(self, lines: int) -> None:
        if lines:
            self.view.current.move(lines)
        if self.view.follow_cursor():
            self._loader.hurry()
        self._offer_keys()

    def say(self, message: str, style: str = GOOD) -> None:
        """It stays until the next key. Good news also goes by itself."""
        self._hush()
        self.footer.announce(Para(message.strip(), style, " "))
        if style == GOOD:
            self._notice_timer = self.set_timer(NOTICE_SECONDS, self._hush)

    async def change(self, action: Callable[..., T], *args: Any) -> T:
        """Carry out an action of the Workspace, and show what it led to."""
        first = self.view.panes[0]
        with first.acted_on() if isinstance(first, Table) else nullcontext():
            try:
                return await off_thread(action, *args)
            finally:
                await self._loader.now()

    async def reload(self, patient: bool = False) -> None:
        self._loader.hurry()
        give_up_at = time.monotonic() + PATIENT_SECONDS
        while self._loader.is_behind:
            if not patient and time.monotonic() > give_up_at:
                break
            await asyncio.sleep(0.002)

    def forget_loads(self) -> None:
        self._loader.hurry()

    async def open_view(self, view: View[Any]) -> None:
        await self._stack([*self._views, view])

    async def close_view(self) -> None:
        await self._stack(self._views[:-1] or [self._kept[Overview]])

    async def switch_view(self, screen: type[View[Any]]) -> None:
        await self._stack([self.kept_view(screen)])

    def kept_view(self, kind: type[V]) -> V:
        """The one view of its kind, which stays mounted from its first use."""
        if kind not in self._kept:
            self._kept[kind] = kind(self.workspace)
        return cast(V, self._kept[kind])

    @contextmanager
    def terminal_given_away(self) -> Iterator[None]:
        error = None
        self.is_given_away = True
        with self.suspend(), self._share_terminal():
            try:
                yield
            except (BadInput, Refused) as refusal:  # Textual would not come back after it
                error = refusal
        self.is_given_away = False
        if error:
            raise error

    def exit_from_thread(self) -> None:
        if self._event_loop:
            with suppress(RuntimeError):  # the loop has ended already
                self._event_loop.call_soon_threadsafe(self.exit)

    def _handle_exception(self, error: Exception) -> None:
        """Textual's own report would print every local variable, secrets among them."""
        cause = getattr(error, "error", error)
        self.failure = self.failure or printable(redact("".join(traceback.format_exception(cause))))
        self.exit(return_code=1)

    async def _stack(self, views: list[View[Any]]) -> None:
        """A view that has data is back at once. Any other appears when it has."""
        old, self._views = self._views, views
        view = self.view
        if not view.is_mounted:
            view.display = False
            await self._body.mount(view, before=self.dialogs)
        if is_new := not view.has_data:
            await self.reload()
        with self.batch_update():
            old[-1].display, view.display = False, True
            view.lay_out()
            self._header.tab = str(registry.SCREENS.index(type(views[0])) + 1)
            self._header.paint()
        for dropped in set(old) - {*views, *self._kept.values()}:
            dropped.remove()
        if not is_new:
            self._offer_keys()
            await self.screen.wait_for_refresh()
            await self.reload()

    async def _take_keys(self) -> None:
        while True:
            key = (await self.keyboard.next()).key
            self._loader.touch()
            self._hush()
            if lines := lines_moved(key, self.view.current.size.height):
                self.move(lines)
                continue
            subject = self.view.subject()
            offered = registry.available(self, subject)
            try:
                if action := next((each for each in offered if key in each.keys.split()), None):
                    await action.run(self, subject)
                elif known := [each for each in registry.ACTIONS if key in each.keys.split()]:
                    self.say(self._why_not(known[-1]), "bold")
            except (BadInput, Refused, OSError) as error:
                self.say(redact(str(error)), BAD)
            self._offer_keys()

    def _why_not(self, action: registry.Action) -> str:
        if action.changes and self.workspace.resources.read_only:
            return "This console is read-only, so it changes nothing."
        return f'"{action.label}" does not apply to what is selected. ? lists what does.'

    def _hush(self) -> None:
        if self._notice_timer:
            self._notice_timer.stop()
        self.footer.announce(None)

    def _show(self, loaded: Loaded) -> None:
        self.state = loaded.state or self.state
        said = headline(self.state)
        if loaded.trouble:
            why = redact(loaded.trouble)
            said = replace(said, state=(" CANNOT READ ", f"{BAD} reverse"), why=why)
        self._header.headline = said
        self._header.paint()
        if loaded.data is not None:
            loaded.view.show(loaded.data)
            loaded.view.has_data = True
        self._offer_keys()
        if (engine := self.workspace.hosting.engine) and engine.lock_lost:
            engine.lock_lost = False
            off_thread(self.workspace.hosting.stop)

    def _offer_keys(self) -> None:
        if not (self.dialogs.open or self.footer.is_typing):
            offered = registry.available(self, self.view.subject())
            always = [each.hint for each in offered if each.hint.key in ("question_mark", "q")]
            self.footer.offer([each.hint for each in offered if each.in_footer], always)
