"""Where the money went, beside the period before."""

from collections.abc import Sequence

from csconsole.pages.blocks import (
    ATTENTION,
    BAD,
    DIM,
    GOOD,
    PLAIN,
    Cell,
    Column,
    Fields,
    Page,
    Para,
    Table,
    section,
)
from csconsole.pages.wording import money, number, spark
from csconsole.text import count
from csconsole.values.money import dollars
from csconsole.watch.spending import LEAST_CHANGE, CostRow, Costs, Period
from csconsole.workspace.costs import Decided

EMPTY = "No model was called in this period, or in the one before."
SMALL_CHART, LARGE_CHART = 10, 60
_VERDICTS = ("edited", "declined")
_TONES = {"in_charge": GOOD, "went_back": ATTENTION}


def title(costs: Costs) -> str:
    period = costs.period
    before = "the week" if costs.by == "week" else f"the {count(period.days, 'day')}"
    return f"{period.first} to {period.last}, beside {before} before"


def columns(by: str, has_reviews: bool) -> list[Column]:
    reviews = [Column(name, right=True) for name in _VERDICTS if has_reviews]
    return [
        Column(by, 32),
        Column("jobs", 9, right=True, from_width=70),
        Column("cost", 10, right=True),
        Column("before", 10, right=True, from_width=50),
        Column("change", 6, right=True),
        Column("saved", 10, right=True, from_width=90),
        Column("1st try", 7, right=True, from_width=60),
        *reviews,
        Column("trend", SMALL_CHART, from_width=100),
        Column("cause"),
    ]


def cells(costs: Costs, row: CostRow) -> tuple[Cell, ...]:
    reviews = [_reviewed(row, kind) for kind in _VERDICTS if costs.has_reviews]
    return (
        *(row.name, number(row.now.jobs), dollars(row.now.cost), (money(row.before.cost), DIM)),
        *(_change(row), _signed(row.saved), _share(row.first_try_rate), *reviews),
        *((_chart(row, costs.period, SMALL_CHART), DIM), row.cause or ""),
    )


def page(costs: Costs, decisions: Sequence[Decided]) -> Page:
    table = Table(columns(costs.by, costs.has_reviews), [cells(costs, row) for row in costs.rows])
    shown: Page = [table, *section("", *summary(costs))] if costs.rows else [Para(EMPTY)]
    return [*shown, *section("Cheaper models", *decided(decisions))]


def summary(costs: Costs) -> Page:
    total = costs.total
    spent = f"In all {dollars(total.now.cost)}, after {dollars(total.before.cost)}."
    return [Para(" ".join([spent, *_savings(total)]))]


def decided(decisions: Sequence[Decided]) -> Page:
    return [Para(each.sentence, _TONES.get(each.phase, PLAIN)) for each in decisions]


def detail(costs: Costs, row: CostRow, decisions: Sequence[Decided]) -> Page:
    now, before, reviews = row.now, row.before, row.reviews

    def each(total: str) -> str:
        """With what it was before."""
        shown = [
            dollars(amount // many) if total.endswith("cost") else f"{amount // many:,} tokens"
            for sums in (now, before)
            for amount, many in [(getattr(sums, total), sums.jobs)]
            if many
        ]
        return ", after ".join(shown) if now.jobs else ""

    facts: dict[str, Cell | None] = {
        "cost": f"{dollars(now.cost)} in {count(now.calls, 'call')}, after {dollars(before.cost)}",
        "cause": row.cause,
        "a job": each("cost"),
        "its input": each("input_tokens"),
        "its output": each("output_tokens"),
        "retries": money(now.retry_cost),
        "first try": f"{_share(row.first_try_rate)} passed" if now.first_tries else "",
        "at review": ", ".join(f"{many:,} {kind}" for kind, many in sorted(reviews.items())),
        "savings": " ".join(_savings(row)),
    }
    top = (f" top day {dollars(max(row.daily.values(), default=0))}", DIM)
    return [
        (_chart(row, costs.period, LARGE_CHART), top),
        Fields(facts),
        *section("Everything", *summary(costs)),
        *section("Cheaper models", *decided(decisions)),
    ]


def _savings(row: CostRow) -> list[str]:
    sums = row.now
    savings = {
        "Batches": sums.batch_saving,
        "The cache": sums.cache_saving,
        "Cheaper models": sums.cheaper_saving,
    }
    return [
        f"{what} {'saved' if amount > 0 else 'cost'} {dollars(abs(amount))}."
        for what, amount in savings.items()
        if amount
    ]


def _reviewed(row: CostRow, kind: str) -> str:
    return _share(row.reviews[kind] / row.reviews.total()) if row.reviews else ""


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def _signed(nanos: int) -> str:
    return f"-{dollars(-nanos)}" if nanos < 0 else money(nanos)


def _change(row: CostRow) -> Cell:
    if not row.before.cost:
        return ("new" if row.now.cost else "", DIM)
    change = row.now.cost / row.before.cost - 1
    tone = PLAIN if abs(change) < LEAST_CHANGE else BAD if change > 0 else GOOD
    return (f"{change:+.0%}" if change < 9 else f"×{change + 1:,.0f}", tone)


def _chart(row: CostRow, period: Period, width: int) -> str:
    """Each bar is the mean of its days, of which some have one more than others."""
    bars = min(width, period.days)
    starts = [-(-bar * period.days // bars) for bar in range(bars + 1)]
    means = [0.0] * bars
    for day, cost in row.daily.items():
        bar = (day - period.first).days * bars // period.days
        means[bar] += cost / (starts[bar + 1] - starts[bar])
    return "".join(spark(mean, max(means)) if mean > 0 else "·" for mean in means)
