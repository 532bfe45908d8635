"""The help and the command palette. Both are made from the actions that apply."""

from csconsole.console.actions import control
from csconsole.console.app import Console
from csconsole.console.selection import Selection
from csconsole.pages.blocks import ACTIVE, DIM, Para, section


async def list_keys(console: Console, selection: Selection) -> None:
    def line(keys: str, text: str) -> Para:
        return Para(text, label=(f"{keys:<7}", ACTIVE))

    here = [action for action in console.available(selection) if not action.keys.isdigit()]
    blocks = [
        line("j k ↑↓", "Move. PgUp, PgDn, g and G go further."),
        line(f"1-{len(console.tabs)}", ", ".join(tab.LABEL for tab in console.tabs)),
        Para("A click selects, a double click opens. Only keys that apply here are listed.", DIM),
        *section("Do", *(line(each.hint.key_name, each.help) for each in here if each.writes)),
        *section("Look", *(line(a.hint.key_name, a.help) for a in here if not a.writes)),
    ]
    await console.dialogs.tell("Keys", blocks)


async def palette(console: Console, selection: Selection) -> None:
    """It offers what applies to the selection, and the pauses whatever is selected."""
    offered = (each for each in console.available(selection) if each.run is not palette)
    named = {f"{each.label} ({each.hint.key_name})": (each, selection) for each in offered}
    for site in dict.fromkeys([None, *(pause.site for pause in console.state.status.pauses)]):
        about = Selection(site=site)
        for each in console.available(about):
            if each.run in (control.pause, control.resume):
                named[f"{each.label.split()[0]} {site or 'everything'}"] = (each, about)
    choices = [(name, action.help) for name, (action, _) in named.items()]
    if chosen := await console.dialogs.pick("Command", choices):
        await console.call(*named[chosen])
