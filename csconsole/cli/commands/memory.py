"""`memory`: what the sites' pipelines have remembered and claimed."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from csconsole.cli.arguments import AsJson, OnlySite, not_both
from csconsole.cli.commands.lists import TABLE_ROWS
from csconsole.cli.filters import confirm
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import as_json, draw, say, write_json_array
from csconsole.errors import BadInput
from csconsole.pages.blocks import Column, Table
from csconsole.text import data_without_secrets, one_line

if TYPE_CHECKING:
    from csconsole.workspace.memory import Kept


def memory(
    context: typer.Context,
    keys: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY]...", help="Only these keys.")
    ] = None,
    site: OnlySite = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Drop them, so that the next job finds them new.")
    ] = False,
    carry_over: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="OLD NEW", help="Give a renamed claim step the keys of its old name."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Forget all of a site without asking.")
    ] = False,
    in_json: AsJson = False,
) -> None:
    """Show or forget what pipelines have remembered and claimed."""
    from csconsole.workspace import memory

    not_both(forget=forget, json=in_json)
    if forget and not (keys or site):
        raise BadInput("Say what to forget: some keys, or --site for all that a site has.")
    resources = open_workspace(context).resources
    if carry_over:
        if keys or forget or in_json:
            raise BadInput("--carry-over takes all of a step's claims, and no option but --site.")
        say(f"{memory.carry_over(resources, site, *carry_over)} Release any job that was held.")
        return
    found = memory.kept(resources, site, keys or [])
    if in_json:
        write_json_array(vars(each) | {"value": data_without_secrets(each.value)} for each in found)
        return
    rows = list(islice(found, TABLE_ROWS + 1))
    if forget and (keys or rows):
        if not keys:
            what = f"all memory and claims of {one_line(site or '', 60)}"
            confirm(f"Forget {what}? Its jobs may then do things a second time.", yes)
        say(memory.forget(resources, site, keys or []))
    elif rows:
        cells = [(each.site, each.key, _value_of(each)) for each in rows[:TABLE_ROWS]]
        draw(Table([*map(Column, ("site", "key", "value"))], cells))
        if len(rows) > TABLE_ROWS:
            say(f"These are the first {TABLE_ROWS}. Name a key, or add --json for all.")
    else:
        say("Nothing is remembered or claimed" + (" there." if keys or site else " yet."))


def _value_of(kept: "Kept") -> str:
    if kept.kind == "claim":
        return f'claimed by job {kept.job} as "{kept.name}"'
    return as_json(data_without_secrets(kept.value))
