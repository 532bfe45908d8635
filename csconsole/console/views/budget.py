"""The budget pane's lines, the most important first."""

from csconsole.config import Config
from csconsole.console.widgets.cells import block, fit
from csconsole.llm.caps import Cap
from csconsole.pages.blocks import BAD, BLANK, DIM, PLAIN, Block, Line, Tone
from csconsole.text import bar
from csconsole.values.money import dollars, to_nanos
from csconsole.workspace.overview import Budget

AMOUNT = 9
NEARLY_SPENT = 0.9


def budget_lines(budget: Budget, config: Config, width: int) -> list[Block]:
    name_width = max(8, min(20, width - 3 * AMOUNT, max(len(_name(c)) for c in budget.caps)))
    titles = "".join(title.rjust(AMOUNT) for title in ("spent", "reserved", "left"))
    caps = [_cap_line(cap, name_width, width) for cap in budget.caps]
    month = next(cap for cap in budget.caps if cap.key == "budget.month_usd")
    over, shared = budget.projection > month.limit, config.budget
    projected, top = dollars(budget.projection), max(budget.days.values())
    days = "".join(block(cost, top) if cost else "·" for cost in budget.days.values())
    lines: list[Block] = [
        ((f"{'':{name_width}}{titles}", DIM),),
        *caps[:2],
        ("by the month's end ", (f"{projected}, over its cap", BAD) if over else projected),
        (f"{len(days)} days {days}", (f" top {dollars(top)}", DIM)),
        *caps[2:],
        (f"a job: {dollars(to_nanos(shared.job_usd))}, {shared.job_tokens:,} tokens",),
    ]
    if budget.saving:
        effect = "saved" if budget.saving > 0 else "cost"
        lines.append((f"the cache {effect} {dollars(abs(budget.saving))} this month",))
    for what, costs in budget.by.items():
        if costs:
            lines += [BLANK, ((f"this month by {what}", DIM),)]
        name_width = min(24, width - AMOUNT)
        for name, cost in costs.items():
            share = _bar(cost / (month.use.spent or 1), width - name_width - AMOUNT)
            lines.append((fit(name or "no site", name_width), _amounts(cost), share))
    return lines


def _name(cap: Cap) -> str:
    site = cap.key.removeprefix("sites.").rpartition(".")[0]
    return cap.period if cap.key.startswith("budget.") else f"{site} {cap.period}"


def _cap_line(cap: Cap, name_width: int, width: int) -> Line:
    share = (cap.use.spent + cap.use.reserved) / cap.limit if cap.limit else 1
    return (
        *(fit(_name(cap), name_width), _amounts(cap.use.spent, cap.use.reserved)),
        (_amounts(cap.left), BAD if share > NEARLY_SPENT else PLAIN),
        _bar(share, width - name_width - 3 * AMOUNT),
    )


def _amounts(*nanos: int) -> str:
    return "".join(f" {dollars(amount)}".rjust(AMOUNT) for amount in nanos)


def _bar(share: float, room: int) -> tuple[str, Tone]:
    return (f"  {bar(share, min(30, room - 3))}" if room >= 10 else "", DIM)
