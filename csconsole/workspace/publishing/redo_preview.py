"""Says beforehand what a redo asks again, what that may cost, and what it updates or leaves."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from csconsole.store.sql import Row, Sql
from csconsole.store.steps import redos
from csconsole.text import count, one_line
from csconsole.values.money import dollars
from csconsole.values.records import UPDATE_SUFFIX, edit_of
from csconsole.values.states import StepKind, StepState
from csconsole.values.step_paths import MAP_ITEM, without_items
from csconsole.values.step_rules import ACTION_KINDS, Action, Fate, fate_of
from csconsole.workspace.jobs import chunks
from csconsole.workspace.resources import Resources

NAMED = 4


@dataclass
class _Steps:
    """Steps of one fate: their names, and the jobs that have any."""

    names: dict[str, None] = field(default_factory=dict)
    jobs: set[int] = field(default_factory=set)

    @property
    def what(self) -> str:
        names = [f'"{name}"' for name in self.names]
        if len(names) > NAMED:
            names[NAMED - 1 :] = [f"{len(names) - NAMED + 1:,} more"]
        return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))

    @property
    def who_has(self) -> str:
        return (
            f"Job {min(self.jobs)} has" if len(self.jobs) == 1 else f"{len(self.jobs):,} jobs have"
        )

    @property
    def where(self) -> str:
        return f"job {min(self.jobs)}" if len(self.jobs) == 1 else count(len(self.jobs), "job")


def preview(resources: Resources, job_ids: Sequence[int], from_step: str | None) -> list[str]:
    """A few sentences. With no `from_step` they are of what an earlier redo has yet to reach."""
    fates: dict[str, _Steps] = defaultdict(_Steps)
    cost, known = 0, 0

    def add(sql: Sql, ids: Sequence[int]) -> None:
        nonlocal cost, known
        refused = redos.in_vain(sql, ids, from_step)
        for job_id in (each for each in ids if each not in refused):
            steps = redos.steps_with_costs(sql, job_id)
            first = from_step and from_step.removesuffix(UPDATE_SUFFIX)
            has_it = any(step["path"] == first for step in steps)
            redone = set(redos.paths_from(sql, job_id, first)) if first and has_it else set()
            known += has_it
            for step in steps:
                for fate in _fates(step, step["path"] in redone):
                    fates[fate].names[without_items(step["path"])] = None
                    fates[fate].jobs.add(job_id)
                    cost += (step["cost"] or 0) if fate == "asked" else 0

    for part in chunks(job_ids):
        resources.store.read(add, part)
    said = [_sentence(fate, fates[fate], cost) for fate in _SENTENCES if fate in fates]
    if known and "asked" not in fates:
        said.insert(0, "No model step that has run will be asked again.")
    return [one_line(sentence, 600) for sentence in said]


def first_steps(resources: Resources, job_ids: Sequence[int]) -> tuple[dict[str, str], str | None]:
    """The steps to offer for a redo, each with a few words about it, and the first of a model.

    Of a map's children it has only the steps that cost something.
    """
    jobs, costs, kinds = Counter[str](), Counter[str](), {}

    def add(sql: Sql, ids: Sequence[int]) -> None:
        for step in (step for job_id in ids for step in redos.steps_with_costs(sql, job_id)):
            is_inside = step["kind"] == StepKind.ITEM or MAP_ITEM.search(step["path"])
            if step["kind"] != StepKind.CORRECTION and (step["cost"] or not is_inside):
                jobs[step["path"]] += 1
                costs[step["path"]] += step["cost"] or 0
                kinds[step["path"]] = step["kind"]

    for part in chunks(job_ids):
        resources.store.read(add, part)
    about = {
        path: kinds[path]
        + (f", {dollars(costs[path])}" if costs[path] else "")
        + (f", in {count(jobs[path], 'job')} only" if jobs[path] < len(job_ids) else "")
        for path in kinds
    }
    return about, next((path for path in kinds if costs[path]), None)


def model_steps(resources: Resources, job_id: int) -> list[str]:
    steps = resources.store.read(redos.steps_with_costs, job_id)
    return [step["path"] for step in steps if step["cost"] is not None]


_SENTENCES = {
    "asked": "To be asked again: {what} of {where}. That may cost about {cost}, as before.",
    "review": "To be reviewed again: {what} of {where}.",
    "edited": "Your edit at {what} of {where} is no part of the new draft, and is shown beside it.",
    "updated": "To be updated in place: {what} of {where}.",
    "left": "{who_has} done {what} already, and will not publish or send that again. What is out "
    "is left unchanged, unless you have since given that step an update.",
    "retracted": "To be left retracted: {what} of {where}.",
    "sent": "{who_has} sent an event already ({what}), and will not send it again.",
    "follow-up": "{who_has} started a follow-up already ({what}), and will not do that again: "
    "a follow-up keeps its first input.",
}


def _fates(step: Row, is_redone: bool) -> Iterator[str]:
    """The keys of the sentences that are about this step."""
    is_ahead, is_done = is_redone or step["kept"], step["state"] == StepState.DONE
    match fate_of(step["kind"], Action.RETRY_FROM):
        case Fate.RECHECK if is_ahead and is_done and step["kind"] in ACTION_KINDS:
            yield "sent" if step["kind"] == StepKind.SEND else "follow-up"
        case Fate.CORRECT if is_done:
            if step["updatable"] and step["corrected"] != "retracted":
                if is_redone or step["update_due"]:
                    yield "updated"
            elif is_ahead:
                yield "retracted" if step["corrected"] == "retracted" else "left"
        case Fate.REOPEN:
            if is_redone:
                yield "review"
            is_beside = not is_done and "earlier_edit" in json.loads(step["shown"] or "{}")
            if is_beside or (is_ahead and edit_of(step["state"], step["shown"], step["result"])):
                yield "edited"
        case Fate.FORGET if is_redone and step["cost"] is not None:
            yield "asked"


def _sentence(fate: str, steps: _Steps, cost: int) -> str:
    words = {"what": steps.what, "where": steps.where, "who_has": steps.who_has}
    return _SENTENCES[fate].format(cost=dollars(cost), **words)
