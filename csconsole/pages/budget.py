"""What has been spent, and what is left under each cap. The most important comes first."""

from csconsole.config import Config
from csconsole.llm.caps import Cap
from csconsole.pages.blocks import BAD, DIM, PLAIN, Cell, Column, Page, Table, numbers, section
from csconsole.pages.wording import spark
from csconsole.text import bar
from csconsole.values.money import dollars, to_nanos
from csconsole.workspace.lists import Budget

NEARLY_SPENT = 0.9
BAR_WIDTH = 10
_CAPS = [Column(""), *numbers("spent", "reserved", "left"), Column("", right=True, from_width=48)]
_SHARES = [Column(""), *numbers(""), Column("", right=True, from_width=40)]


def page(budget: Budget, config: Config) -> Page:
    month = next(cap for cap in budget.caps if cap.key == "budget.month_usd")
    over, shared = budget.projection > month.limit, config.budget
    projected, top = dollars(budget.projection), max(budget.days.values())
    days = "".join(spark(cost, top) if cost else "·" for cost in budget.days.values())
    caps = [_cap_row(cap) for cap in budget.caps]
    blocks: Page = [
        Table(_CAPS, caps[:2]),
        ("by the month's end ", (f"{projected}, over its cap", BAD) if over else projected),
        (f"{len(days)} days {days}", (f" top {dollars(top)}", DIM)),
        (f"a job: {dollars(to_nanos(shared.job_usd))}, {shared.job_tokens:,} tokens",),
    ]
    if budget.saving:
        effect = "saved" if budget.saving > 0 else "cost"
        blocks.append((f"the cache {effect} {dollars(abs(budget.saving))} this month",))
    if caps[2:]:
        blocks += section("", Table(_CAPS, caps[2:]))
    rows: list[tuple[Cell, ...]] = []
    for what, costs in budget.by.items():
        if costs:
            rows += [("", "", ""), ((f"this month by {what}", DIM), "", "")]
        rows += (
            (name or "no site", dollars(cost), _bar(cost / (month.use.spent or 1)))
            for name, cost in costs.items()
        )
    return [*blocks, Table(_SHARES, rows[1:])]


def _cap_row(cap: Cap) -> tuple[Cell, ...]:
    site = cap.key.removeprefix("sites.").rpartition(".")[0]
    name = cap.period if cap.key.startswith("budget.") else f"{site} {cap.period}"
    share = (cap.use.spent + cap.use.reserved) / cap.limit if cap.limit else 1
    left = (dollars(cap.left), BAD if share > NEARLY_SPENT else PLAIN)
    return (name, dollars(cap.use.spent), dollars(cap.use.reserved), left, _bar(share))


def _bar(share: float) -> Cell:
    return bar(share, BAR_WIDTH), DIM
