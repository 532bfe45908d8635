"""`step`: a function of the user's, whose result is checked and stored."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.execution.results import to_json
from csconsole.engine.steps.gateway import StepGateways
from csconsole.engine.steps.judging import has_rubric, judge, usable_checks
from csconsole.engine.steps.limited import turn_under
from csconsole.errors import BadInput
from csconsole.judge.verdicts import Check
from csconsole.system.awaiting import awaited
from csconsole.values.states import Reason

OUTPUT = "output"  # the turn that keeps a result while a rubric is being asked about it


def run_function(
    context: ExecutionContext,
    fn: Callable[[], Any],
    checks: Sequence[Check],
    timeout_seconds: float | None,
    limit: str | None,
    step: OpenStep,
) -> Any:
    if step.done:
        return step.result
    if not (timeout_seconds is None or timeout_seconds > 0):
        raise BadInput(f'The timeout_seconds of "{step.path}" should be above 0.')
    checks = usable_checks(step, checks)
    if has_rubric(checks) and OUTPUT in step.turns:
        result, step.keeps_version = step.turns[OUTPUT], True
    else:
        step.journal.admit()
        gateways = StepGateways(step)
        context.open_gateway = gateways.open
        with turn_under(limit, step) as begin:

            def call() -> str:
                begin()
                return to_json(awaited(fn()), "Its result")

            result = context.timed(call, step, timeout_seconds, gateways.fail_with)
        gateways.close()
        if has_rubric(checks):
            step.keep_turn(OUTPUT, result)
    if not checks:
        return step.succeed(result)
    verdict = judge(context, step, json.loads(result), checks)
    if not verdict.reasons:
        return step.succeed(result, step.attempt("passed", findings=verdict.findings))
    attempt = step.attempt("rejected", *verdict.reasons, findings=verdict.findings, output=result)
    step.give_up(Reason.REJECTED, " ".join(verdict.reasons), attempt)
