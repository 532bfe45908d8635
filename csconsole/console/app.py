"""The Textual app: a header, a stack of views, a footer, and a worker that handles the keys."""

import asyncio
import sys
import traceback
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar, cast

from textual import events, work
from textual.app import App, ComposeResult
from textual.containers import Container
from textual.screen import Screen

from csconsole.console.keyboard import Keyboard, lines_moved
from csconsole.console.loading import Loaded, Loader, in_thread
from csconsole.console.selection import Selection
from csconsole.console.state import State, headline
from csconsole.console.views.view import View
from csconsole.console.widgets.bars import Footer, Header, Hint
from csconsole.console.widgets.dialogs import LONGEST_ANSWER, Dialogs
from csconsole.console.widgets.pane import Pane
from csconsole.console.widgets.table import TablePane
from csconsole.errors import BadInput, Refused
from csconsole.pages.blocks import BAD, BOLD, GOOD, Tone
from csconsole.text import excerpt, printable, redact
from csconsole.values.records import Seen
from csconsole.workspace import Workspace
from csconsole.workspace.spot_checks import Mark

T = TypeVar("T")
V = TypeVar("V", bound=View[Any])

WHEEL_LINES = 3
# A view that takes longer to load is shown without its data, so that keys work meanwhile.
LOAD_TIMEOUT_SECONDS = 0.3


@dataclass(frozen=True)
class Action:
    """What one key does. `actions/keys.py` lists them all."""

    keys: str  # Textual's names, with spaces between; the first is the one shown
    label: str
    help: str
    run: Callable[["Console", Selection], Awaitable[None] | None]
    applies: Callable[["Console", Selection], object] = lambda console, selection: True
    command: str | None = None  # the command line that does the same
    writes: bool = False  # a read-only console leaves it out
    in_footer: bool = True

    @property
    def hint(self) -> Hint:
        return Hint(self.keys.split()[0], self.label)


class _Screen(Screen[None], inherit_bindings=False):
    BLANK = True
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (130, "wide")]  # noqa: RUF012


class Console(App[None], inherit_bindings=False):
    TITLE = "csconsole"
    CSS_PATH = "console.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT: ClassVar[bool] = False
    state: State

    def __init__(
        self,
        workspace: Workspace,
        actions: Sequence[Action],
        tabs: Sequence[type[View[Any]]],
        share_terminal: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"  # which leaves the background and the text to the terminal
        self.workspace, self.actions, self.tabs = workspace, actions, tabs
        self.keyboard = Keyboard()
        self.footer = Footer()
        self.dialogs = Dialogs(self.keyboard)
        self.drafts: dict[Seen, str] = {}  # edited reviews that are not released yet
        self.added_marks: set[Mark] = set()  # those that it has made golden cases of
        self.failure: str | None = None
        # Textual's report of a crash would print every local variable, secrets among them.
        self.error_console.quiet = True
        self.is_suspended = False
        self._share_terminal = share_terminal
        self._header = Header([tab.LABEL for tab in tabs])
        self._cached: dict[type, View[Any]] = {}
        self.views = [self.cached_view(tabs[0])]
        self._body = Container(self.view, id="body")
        self._loader = Loader(workspace, self.drafts)
        self._is_loaded = asyncio.Event()
        self._event_loop: asyncio.AbstractEventLoop | None = None

    @property
    def view(self) -> View[Any]:
        return self.views[-1]

    @property
    def is_idle(self) -> bool:
        """Whether every key so far has had its whole effect."""
        return self.keyboard.is_idle and self._is_loaded.is_set()

    def prepare(self) -> None:
        """Read before the first paint. A database that cannot be read raises here."""
        self._first = self._loader.read(self.view)

    def get_default_screen(self) -> Screen[None]:
        return _Screen()

    def compose(self) -> ComposeResult:
        yield from (self._header, self._body, self.footer)

    def on_mount(self) -> None:
        self._event_loop = asyncio.get_running_loop()
        self.install_screen(self.dialogs, "dialogs")
        self.view.lay_out()
        self._show(self._first)
        self._is_loaded.set()
        self._handle_keys()
        self._poll()

    async def on_event(self, event: events.Event) -> None:
        """Keys skip Textual's routing by screen, which would reorder those that are typed ahead."""
        if isinstance(event, events.Key):
            self.keyboard.press(event.key, event.character or "" if event.is_printable else "")
        elif isinstance(event, events.Paste):  # It can be typed into a filter, but presses no key.
            self.keyboard.press("paste", excerpt(event.text, LONGEST_ANSWER))
        else:
            with self._failing_quietly():
                await super().on_event(event)

    def action_press(self, key: str) -> None:
        """Textual calls this for a click on a tab or a hint."""
        self.keyboard.press(key)

    def on_click(self, event: events.Click) -> None:
        pane = self._point_at(event, 0)
        if isinstance(pane, TablePane) and pane.select_line(event.screen_y - pane.region.y):
            self.follow_cursor()
            if event.chain == 2:
                self.keyboard.press("enter")

    def on_mouse_scroll_down(self, event: events.MouseEvent) -> None:
        self._point_at(event, WHEEL_LINES)

    def on_mouse_scroll_up(self, event: events.MouseEvent) -> None:
        self._point_at(event, -WHEEL_LINES)

    def available(self, selection: Selection) -> list[Action]:
        """At most one action for each key: the first that applies."""
        found: dict[str, Action] = {}
        for action in self.actions:
            if not (action.writes and self.state.read_only) and action.applies(self, selection):
                found.setdefault(action.hint.key, action)
        return list(found.values())

    async def call(self, action: Action, selection: Selection) -> None:
        if running := action.run(self, selection):
            await running

    def follow_cursor(self) -> None:
        if self.view.follow_cursor():
            self.reload_soon()
        self._update_footer()

    def show_notice(self, message: str, tone: Tone = GOOD) -> None:
        self.footer.show_notice(message.strip(), tone)

    async def perform(self, method: Callable[..., T], *args: Any) -> T:
        """Call a method of the Workspace that writes, and show what it changed."""
        first = self.view.panes[0]
        with first.acted_on() if isinstance(first, TablePane) else nullcontext():
            try:
                return await in_thread(method, *args)
            finally:
                await self.reload(timeout=None)

    async def reload(self, timeout: float | None = LOAD_TIMEOUT_SECONDS) -> None:
        self.reload_soon()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_loaded.wait(), timeout)

    def reload_soon(self) -> None:
        self._is_loaded.clear()
        self._poll()

    async def open_view(self, view: View[Any]) -> None:
        await self._set_views([*self.views, view])

    async def close_view(self) -> None:
        await self._set_views(self.views[:-1] or [self.cached_view(self.tabs[0])])

    async def switch_tab(self, tab: type[View[Any]]) -> None:
        await self._set_views([self.cached_view(tab)])
        if self.view.point_at_urgent():
            self.follow_cursor()

    def cached_view(self, kind: type[V]) -> V:
        """The one view of its kind, which stays mounted from its first use."""
        if kind not in self._cached:
            self._cached[kind] = kind(self.workspace)
        return cast(V, self._cached[kind])

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Give the terminal to another program, such as an editor."""
        error = None
        self.is_suspended = True
        with self.suspend(), self._share_terminal():
            try:
                yield
            except (BadInput, Refused) as refusal:  # Textual does not resume after an exception.
                error = refusal
        self.is_suspended = False
        if error:
            raise error

    def exit_from_thread(self) -> None:
        if self._event_loop:
            with suppress(RuntimeError):  # The loop has ended already.
                self._event_loop.call_soon_threadsafe(self.exit)

    def bell(self) -> None:
        """Textual rings it as it handles a widget's crash, and has no other public hook there."""
        if self.return_code and (error := sys.exception()):
            self._note_failure(error)
        super().bell()

    def _note_failure(self, error: BaseException) -> None:
        self.failure = self.failure or printable(redact("".join(traceback.format_exception(error))))

    @contextmanager
    def _failing_quietly(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._note_failure(error)
            self.exit(return_code=1)

    @work
    async def _handle_keys(self) -> None:
        with self._failing_quietly():
            while True:
                key = (await self.keyboard.next()).key
                if self._loader.note_key_press():
                    self.reload_soon()
                self.show_notice("")
                if lines := lines_moved(key, self.view.current.size.height):
                    self.view.current.move(lines)
                    self.follow_cursor()
                    continue
                try:
                    await self._dispatch_key(key)
                except (BadInput, Refused, OSError) as error:
                    self.show_notice(redact(str(error)), BAD)
                self._update_footer()

    async def _dispatch_key(self, key: str) -> None:
        selection = self.view.selection()
        bound = [action for action in self.actions if key in action.keys.split()]
        if action := next((each for each in self.available(selection) if each in bound), None):
            await self.call(action, selection)
        elif bound and bound[-1].writes and self.state.read_only:
            self.show_notice("This console is read-only, so it changes nothing.", BOLD)
        elif bound:
            why = f'"{bound[-1].label}" does not apply to what is selected. ? lists what does.'
            self.show_notice(why, BOLD)

    @work(exclusive=True, group="poll")
    async def _poll(self) -> None:
        """Starting this again cancels the last one, so an outdated load is never shown."""
        with self._failing_quietly():
            while True:
                await self._loader.load(self.view, self._show, force=not self._is_loaded.is_set())
                self._is_loaded.set()

    async def _set_views(self, views: list[View[Any]]) -> None:
        """A view that has data is shown at once. Any other is loaded first."""
        old, self.views = self.views, views
        view = self.view
        if not view.is_mounted:
            view.display = False
            await self._body.mount(view)
        if is_new := not view.has_data:
            await self.reload()
        with self.batch_update():
            old[-1].display, view.display = False, True
            view.lay_out()
            self._header.tab = views[0].LABEL
            self._header.paint()
        for dropped in set(old) - {*views, *self._cached.values()}:
            dropped.remove()
        if not is_new:
            self._update_footer()
            await self.screen.wait_for_refresh()
            await self.reload()

    def _point_at(self, event: events.MouseEvent, lines: int) -> Pane | None:
        """Make the pane under the mouse the current one, scroll it, and return it."""
        for pane, _ in self.screen.get_widgets_at(*event.screen_offset):
            if isinstance(pane, Pane):
                if pane in self.view.panes:
                    self.view.activate(pane)
                pane.move(lines)
                self.follow_cursor()
                return pane
        return None

    def _show(self, loaded: Loaded) -> None:
        self.state = loaded.state or self.state
        line = headline(self.state)
        if loaded.error:
            line = replace(line, state=(" CANNOT READ ", f"{BAD} reverse"), why=loaded.error)
        self._header.headline = line
        self._header.paint()
        if loaded.data is not None:
            loaded.view.show(loaded.data)
            loaded.view.has_data = True
        self._update_footer()
        if (child := self.workspace.hosting.child) and isinstance(child.error, BadInput):
            self.show_notice(f"The engine cannot start again. {child.error}", BAD)
            child.error = None

    def _update_footer(self) -> None:
        offered = self.available(self.view.selection())
        always = [each.hint for each in offered if each.hint.key in ("question_mark", "q")]
        self.footer.show_hints([each.hint for each in offered if each.in_footer], always)
