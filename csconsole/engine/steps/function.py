"""`step` and `review`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from csconsole.awaiting import awaited
from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.execution.results import to_json
from csconsole.engine.steps.judging import has_rubric, judge, usable_checks
from csconsole.errors import BadInput
from csconsole.judge.verdicts import Check
from csconsole.store.jobs import steps
from csconsole.store.sql import Sql
from csconsole.text import title_of

OUTPUT = "output"  # the turn that keeps a result while a rubric is being asked about it


def run_function(
    context: ExecutionContext,
    fn: Callable[[], Any],
    checks: Sequence[Check],
    timeout_seconds: float | None,
    step: OpenStep,
) -> Any:
    if step.done:
        return step.result
    if not (timeout_seconds is None or timeout_seconds > 0):
        raise BadInput(f'The timeout_seconds of "{step.path}" should be above 0.')
    checks = usable_checks(step, checks)
    if has_rubric(checks) and OUTPUT in step.turns:
        result = step.turns[OUTPUT]
    else:
        step.admit()
        result = context.timed(lambda: to_json(awaited(fn()), "Its result"), step, timeout_seconds)
        if has_rubric(checks):
            step.run.write(step.keep, OUTPUT, result)
    if not checks:
        return step.succeed(result)
    verdict = judge(context, step, json.loads(result), checks)
    if not verdict.reasons:
        return step.succeed(result, step.attempt("passed", findings=verdict.findings))
    attempt = step.attempt("rejected", *verdict.reasons, findings=verdict.findings, output=result)
    step.give_up("rejected", " ".join(verdict.reasons), attempt)


def review(text: str, context: str | None, step: OpenStep, markdown: bool = False) -> Any:
    if not (isinstance(text, str) and isinstance(context, str | None)):
        raise BadInput(f'The review "{step.path}" takes text.')
    # A release covers the text that was shown, so another text needs another release.
    if step.done and json.loads(step.step.shown or "{}").get("text") == text:
        return step.result
    result = to_json(text, f'The text of "{step.path}"')
    display = {"markdown": True} if markdown else {}
    shown = to_json({"text": text, "context": context, **display}, f'The text of "{step.path}"')
    step.admit()
    if step.run.job.dry_run:
        return step.succeed(result)
    changed = "The text has changed since it was released. " * step.done
    step.save(state="held", shown=shown, result=result, attempts=1)
    detail = f'{changed}"{title_of(text) or step.path}" waits for review. {step.run.drift_evidence}'
    step.quarantine("review", detail.strip())


def store_with(step: OpenStep, change: Callable[[Sql, float], str]) -> Any:
    """A step whose whole work is in the database, and commits together with its result."""
    run = step.run

    def perform(sql: Sql, now: float) -> steps.Step:
        run.admit(sql)
        done = replace(step.step, state="done", attempts=1, result=change(sql, now))
        steps.save(sql, now, run.lease, done)
        return done

    step.step = run.write(perform)
    run.runtime.on_stored(step.step)
    return step.result
