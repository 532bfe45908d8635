"""`models`: which model each role has."""

from typing import TYPE_CHECKING, Any

import typer

from csconsole.cli.arguments import AsJson
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import draw, say, utc_time, write_json, write_wrapped
from csconsole.pages.blocks import Table, section
from csconsole.text import one_line

if TYPE_CHECKING:
    from csconsole.workspace.models import Role


def models(context: typer.Context, in_json: AsJson = False) -> None:
    """List each role's model, its price and its retirement date."""
    from csconsole.pages.costs import decided
    from csconsole.pages.experiments import ROLE_COLUMNS, role_cells

    workspace = open_workspace(context)
    if problem := workspace.models.refresh_retirements():
        say(f"Retirement dates are as last stored. {one_line(problem)}")
    roles = workspace.models.roles()
    if in_json:
        write_json([_record(role) for role in roles])
    elif roles:
        draw(Table(ROLE_COLUMNS, [*map(role_cells, roles)]))
    else:
        say('The config names no model. Add one under [models], as writer = "its name".')
    for role in roles:
        if role.fallback and not in_json:
            write_wrapped(f"The {role.role}'s fallback is {role.fallback}.")
        if role.price is None:
            say(f"{role.model} has no price, so the {role.role} cannot call it. Add [prices].")
        for message in filter(None, (role.warning, role.golden_error)):
            say(message)
    if not in_json:
        draw(*section("Cheaper models", *decided(workspace.spending.decisions())))


def _record(role: "Role") -> dict[str, Any]:
    return {
        "role": role.role,
        "model": role.model,
        "price": role.price and role.price.as_json(),
        "retirement": role.retirement,
        "retires_at": utc_time(role.retires_at),
        "warning": role.warning,
        "fallback": role.fallback,
        "cases": None if role.golden_error else role.cases,
    }
