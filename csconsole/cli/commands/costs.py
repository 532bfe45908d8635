"""`costs`: where the money went."""

import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csconsole.cli.arguments import AsJson, OnlyPipeline, OnlySite, not_both, one_of
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import draw, write, write_csv, write_json
from csconsole.text.times import parse_since
from csconsole.values.money import to_usd

if TYPE_CHECKING:
    from csconsole.watch.spending import CostRow


def costs(
    context: typer.Context,
    by: Annotated[
        str, typer.Option(metavar="WHAT", help="step, pipeline, site, role, model, code or week.")
    ] = "step",
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="A span (7d) or a date. The default: 30 days."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="The end. A date is its first moment.")
    ] = None,
    site: OnlySite = None,
    pipeline: OnlyPipeline = None,
    in_json: AsJson = False,
    in_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Say where the money went, beside the period before."""
    from csconsole.pages.costs import page, title
    from csconsole.watch.spending import GROUPINGS, CostRow

    not_both(json=in_json, csv=in_csv)
    by = one_of(GROUPINGS, by, "--by") or by
    workspace = open_workspace(context)
    config, spending = workspace.config, workspace.spending
    start, end = (
        None if text is None else parse_since(text, time.time(), config.zone, flag)
        for text, flag in ((since, "--since"), (until, "--until"))
    )
    found = spending.costs(by, spending.period(start, end), site, pipeline)
    if in_json:
        write_json([*map(_record, found.rows)])
    elif in_csv:
        write_csv(list(_record(CostRow(""))), map(_record, found.rows))
    else:
        write(f"Costs of {title(found)}{' (simulated)' * config.provider.simulated}", "")
        draw(*page(found, spending.decisions(site, pipeline)))


def _record(row: "CostRow") -> dict[str, Any]:
    return {
        "name": row.name,
        "jobs": row.now.jobs,
        "calls": row.now.calls,
        "cost_usd": to_usd(row.now.cost),
        "previous_cost_usd": to_usd(row.before.cost),
        "saved_usd": to_usd(row.saved),
        "first_try_rate": row.first_try_rate,
        "cause": row.cause,
        "saved_by_batches_usd": to_usd(row.now.batch_saving),
        "saved_by_cache_usd": to_usd(row.now.cache_saving),
        "saved_by_cheaper_usd": to_usd(row.now.cheaper_saving),
        "reviews": row.reviews.total(),
        "edited": row.reviews["edited"],
        "declined": row.reviews["declined"],
    }
