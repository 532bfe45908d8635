"""What a person reads of an experiment: its plan, and then what it found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

from csconsole.pages import differences
from csconsole.pages.blocks import (
    ATTENTION,
    BAD,
    BOLD,
    DIM,
    GOOD,
    PLAIN,
    Cell,
    Column,
    Page,
    Para,
    Quote,
    SideBySide,
    Table,
    numbers,
    parts,
    section,
)
from csconsole.pages.wording import clock, toned
from csconsole.text import count, duration, one_line, state_of
from csconsole.values.money import dollars

if TYPE_CHECKING:  # These bring the judge and the engine, which a first paint does not need.
    from csconsole.experiments.canaries import Canary
    from csconsole.experiments.comparison import Comparison, Pair, Result, Side
    from csconsole.experiments.estimates import Estimate, Forecast
    from csconsole.experiments.running import Plan
    from csconsole.experiments.swaps import Swap
    from csconsole.workspace.models import Role

# The columns of a comparison of models, in every face.
COMPARISON_COLUMNS: dict[str, Callable[[Side], str]] = {
    "passed": lambda side: f"{side.passed}/{len(side.outcomes)}",
    "rate": lambda side: "-" if side.pass_rate is None else f"{side.pass_rate:.0%}",
    "undecided": lambda side: str(side.undecided),
    "cost": lambda side: dollars(side.cost),
    "latency": lambda side: "-" if side.seconds is None else f"{side.seconds:.2f}s",
}
# The totals of a trial, over the jobs that were judged both then and now.
TRIAL_TOTALS: dict[str, Callable[[Side], str]] = {
    "passed at once": lambda side: _share(side.passed, side),
    "passed in the end": lambda side: _share(side.passed_in_the_end, side),
    "cost a job": lambda side: dollars(round(side.cost / len(side.outcomes))),
    "words a job": lambda side: f"{side.words / len(side.outcomes):,.0f}",
}
TRIED_COLUMNS = (
    Column("job", 9, right=True),
    Column("then", 17),
    Column("now", 17),
    Column("input"),
)
ROLE_COLUMNS = (
    Column("role", 12),
    Column("model", 26),
    Column("$ in/out", 11, right=True, from_width=60),
    Column("price from", 22, from_width=80),
    Column("cases", 5, right=True),
    Column("retirement"),
)
# What the states of a result are called for a job, where "failed" would read as its status.
_OF_A_JOB: dict[str, Cell] = {
    "failed": ("rejected", BAD),
    "passed on a retry": ("passed on a retry", ATTENTION),
    "passed": ("passed", GOOD),
    "undecided": ("unfinished", ATTENTION),
}


@dataclass(frozen=True)
class Findings:
    """In parts, since a terminal keeps the end of a page in sight, and a pane its start."""

    conclusion: Page
    totals: Page
    details: Page

    @property
    def conclusion_first(self) -> Page:
        return [*self.conclusion, *section("", *self.totals), *self.details]

    @property
    def conclusion_last(self) -> Page:
        return [*self.details, *section("", *self.totals), *section("", *self.conclusion)]


def plan_question(plan: Plan[Any]) -> str:
    return f"{plan.verb} {plan.about}?"


def plan_heading(plan: Plan[Any]) -> str:
    return f"{plan.verb.removesuffix('e')}ing {plan.about}"


def plan_terms(plan: Plan[Any]) -> list[str]:
    """Its price, and then whatever else to know before it runs."""
    if plan.is_paid_for:
        price = "Every reply is stored already, so it costs nothing."
    elif plan.runs_jobs:
        then = "" if plan.cost_then is None else f"They cost {dollars(plan.cost_then)} then. "
        price = f"{then}The caps let this cost {dollars(plan.most)} at most."
    else:
        price = f"It can cost {dollars(plan.most)} at most."
    return [price, *plan.notes]


def comparison_findings(comparison: Comparison) -> Findings:
    sides = {"current": comparison.current, "candidate": comparison.candidate}
    rows = [
        [
            name,
            side.model + " (gone)" * side.gone,
            *(of(side) for of in COMPARISON_COLUMNS.values()),
        ]
        for name, side in sides.items()
    ]
    table = Table([Column("", from_width=70), Column("model"), *numbers(*COMPARISON_COLUMNS)], rows)
    spent = Para(f"This run spent {dollars(comparison.spent)}, with the judge's calls.", DIM)
    details: Page = []
    for pair in comparison.differences:
        old = _result(comparison.current.model, pair.current)
        new = _result(comparison.candidate.model, pair.candidate)
        details += section(f"Case: {one_line(pair.case, 74)}", *old, *new)
    conclusion = Para(comparison.conclusion, GOOD if comparison.allows_swap else BAD)
    return Findings([conclusion], [table, spent], details)


def _result(model: str, result: Result) -> Page:
    if result.job_id is None:
        heading, outputs = ((f"{model} ", BOLD), toned(result.state)), [result.output or ""]
    else:
        heading = ((f"{model}, job {result.job_id} ", BOLD), _OF_A_JOB[result.state])
        outputs = list(result.steps.values())
    reasons = (Para(reason, label="- ") for reason in result.reasons)
    return [heading, *reasons, *(block for output in outputs for block in _quoted(output))]


def trial_findings(trial: Comparison) -> Findings:
    totals: Page = []
    if pairs := trial.decided:
        then = replace(trial.current, outcomes=[pair.current for pair in pairs])
        now = replace(trial.candidate, outcomes=[pair.candidate for pair in pairs])
        rows = [[name, of(then), of(now)] for name, of in TRIAL_TOTALS.items()]
        totals = [Table([Column(""), *numbers("then", "now")], rows)]
    details = [block for pair in trial.pairs for block in section(pair.case, *tried_page(pair))]
    conclusion = Para(_trial_conclusion(trial), BOLD)
    return Findings([conclusion, *map(Para, _trial_notes(trial))], totals, details)


def tried_cells(pair: Pair) -> tuple[Cell, ...]:
    old, new = pair.current, pair.candidate
    return str(old.job_id), _OF_A_JOB[old.state], _OF_A_JOB[new.state], pair.case


def tried_page(pair: Pair) -> Page:
    """Each model step of a job, then and now."""

    def heading(when: str, result: Result) -> str:
        state = parts(_OF_A_JOB[result.state])[0]
        summary = f"{state}, {count(result.words, 'word')}, {dollars(result.cost)}"
        return "\n".join([f"{when}, job {result.job_id}", summary, *result.reasons])

    then, now = pair.current, pair.candidate
    page: Page = [SideBySide(heading("Then", then), heading("Now", now), BOLD)]
    for path in then.steps | now.steps:
        old, new = (result.steps.get(path, "(no answer)") for result in (then, now))
        page += section(f"Step: {path}", *_then_and_now(old, new))
    return page


def _then_and_now(old: str, new: str) -> Page:
    if old == new:
        return [Para("The same as before.", DIM)]
    if marked := differences.marked(old, new):
        return [SideBySide(*marked)]
    return [Para("Most of it differs.", DIM), SideBySide(old, new)]


def _trial_conclusion(trial: Comparison) -> str:
    shift = trial.shift_in_passing
    if not shift.pairs:
        return "No job was judged both then and now, so there is nothing to compare."
    found = f"of {count(shift.pairs, 'job')}, {shift.ups} did better and {shift.downs} worse"
    if shift.is_beyond_chance:
        tried = trial.candidate.model or "today's code"
        word = "better" if shift.ups > shift.downs else "worse"
        return f"With {tried}, jobs pass their checks {word}, by more than chance: {found}."
    if hidden := shift.could_hide:
        return (
            f"The sample is too small to tell which passes its checks better: {found}. "
            f"A change in up to {hidden:.0%} of jobs could hide in so few."
        )
    return f"They pass their checks about equally: {found}."


def _trial_notes(trial: Comparison) -> list[str]:
    notes = []
    for more, less, shift in (
        ("dearer", "cheaper", trial.shift(lambda result: result.cost)),
        ("longer", "shorter", trial.shift(lambda result: result.words)),
    ):
        if shift.is_beyond_chance:
            word, jobs = (more, shift.ups) if shift.ups > shift.downs else (less, shift.downs)
            notes.append(f"It is {word} in {jobs} of {count(shift.pairs, 'job')}.")
    if left := [pair for pair in trial.pairs if not pair.is_decided]:
        first = left[0].candidate if left[0].candidate.reasons else left[0].current
        notes.append(
            f"Left out as unfinished: {count(len(left), 'job')}. "
            f"Job {first.job_id}: {' '.join(first.reasons)}"
        )
    if trial.stale_steps:
        names = ", ".join(f'"{name}"' for name in trial.stale_steps[:5])
        notes.append(f"These plain steps kept old results, and saw no new answer: {names}.")
    return [*notes, f"Nothing was published. This trial cost {dollars(trial.spent)}."]


def canary_findings(canary: Canary, zone: tzinfo) -> Findings:
    said = f"{canary.conclusion} {canary.undecided or ''}".strip()
    asked = Para(f"Asked at {clock(canary.at, zone)}, for {dollars(canary.spent)}.", DIM)
    return Findings(
        [Para(said, BAD if canary.has_fallen else PLAIN)], [asked], canary_cases(canary)
    )


def canary_cases(canary: Canary) -> Page:
    """Those that do worse, each with an old answer and a new one."""
    page: Page = []
    for change in canary.differences:
        page += section(
            f"Case: {change.case}",
            Para(f"It used to pass {change.usual}."),
            *_quoted(change.usual.good),
            Para(f"Now it passes {change.now}. {change.now.why}"),
            *_quoted(change.now.bad),
        )
    return page


def estimate_findings(found: Estimate) -> Findings:
    rows = [_forecast("at full price", found.full_price)]
    notes = [
        f"At full price it takes about {duration(max(1, found.seconds))}, with "
        f"{count(found.at_once, 'job')} at once, unless a cap or a rate limit holds it up."
    ]
    if found.with_batches:
        rows.append(_forecast("with batches", found.with_batches))
        notes.append("With --batch, each round of calls often takes an hour, and may take 24.")
    if failed := len(found.failed):
        notes.append(f"{failed} of the {len(found.tried)} rows that were tried did not end well.")
    if found.leaves_out_steps:
        notes.append("Steps after a `once`, and follow-up jobs, are not counted.")
    tried = ", ".join(str(job.id) for job in found.tried)
    notes.append(
        f"Nothing was queued. This estimate cost {dollars(found.spent)}. Its jobs: {tried}."
    )
    columns = [
        Column(count(found.rows, "row")),
        *numbers("cost"),
        Column("range"),
        Column("caps take"),
    ]
    failures = (
        Para(one_line(f"Job {job.id}, {state_of(job.status, job.reason)}: {job.detail}"), BAD)
        for job in found.failed
    )
    return Findings([*map(Para, notes)], [Table(columns, rows)], [*failures])


def _forecast(name: str, forecast: Forecast) -> list[str]:
    cost, days = forecast.cost, forecast.days
    span = "-"
    if cost.low is not None and cost.high is not None:
        span = f"{dollars(cost.low)} to {dollars(cost.high)}"
    return [name, dollars(cost.likely), span, count(days, "day") if days else "over ten years"]


def role_cells(role: Role) -> tuple[Cell, ...]:
    price = role.price
    return (
        *(role.role, role.model),
        f"{price.input_usd:g}/{price.output_usd:g}" if price else ("no price", BAD),
        price.source if price else "",
        ("?", BAD) if role.golden_error else str(role.cases),
        (f"{role.retirement}: swap it", BAD) if role.warning else role.retirement,
    )


def role_page(
    role: Role,
    cheaper: Page,
    canary: Canary | None,
    compared: list[Comparison],
    swaps: list[Swap],
    zone: tzinfo,
) -> Page:
    page: Page = [Para(text, BAD) for text in (role.warning, role.golden_error) if text]
    if role.price:
        page.append(Para(f"The price of {role.model} is from {role.price.source}.", DIM))
    if role.fallback:
        page.append(Para(f"Its fallback is {role.fallback}."))
    if not (role.cases or role.golden_error):
        page.append(Para("It has no golden set. In a job, + makes a case of a model call."))
    page += section("Cheaper models", *cheaper)
    if canary:
        page += section("Canary", *canary_findings(canary, zone).conclusion_first)
    page += section("Swaps", *(_swap(swap, zone) for swap in swaps if swap.role == role.role))
    for each in compared:
        title = f"Compared at {clock(each.at, zone)}"
        page += section(title, *comparison_findings(each).conclusion_first)
    return page


def _swap(swap: Swap, zone: tzinfo) -> Para:
    flags = (", forced" if swap.forced else "") + (", undone" if swap.undone_at else "")
    return Para(f"{swap.old} → {swap.new}{flags}", label=(f"{clock(swap.at, zone)} ", DIM))


def _quoted(output: str | None) -> Page:
    return [Quote(output.strip(), brief=True)] if output and output.strip() else []


def _share(found: int, side: Side) -> str:
    return f"{found}/{len(side.outcomes)} ({found / len(side.outcomes):.0%})"
