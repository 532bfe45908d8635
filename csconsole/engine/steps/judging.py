"""The judge at work on one output: code checks first, and a rubric only when they pass."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.steps import thinking
from csconsole.engine.steps.model_calls import call_model
from csconsole.errors import BadInput
from csconsole.evals.golden import JUDGE
from csconsole.judge import verdicts
from csconsole.judge.rubric import Finding, Rubric
from csconsole.judge.verdicts import Check
from csconsole.llm.client import model_for
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Reply, Request
from csconsole.store.sql import Sql
from csconsole.text import count, one_line


@dataclass(frozen=True)
class Verdict:
    reasons: list[str]  # none means that it passed
    findings: list[dict[str, Any]] = field(default_factory=list)


def usable_checks(step: OpenStep, checks: Sequence[Check] | Check) -> list[Check]:
    """Find a mistake in the checks before anything is paid for."""
    listed = [checks] if callable(checks) else list(checks)
    if not all(map(callable, listed)):
        raise BadInput(f'The checks of "{step.path}" should be functions, like checks.words(1, 9).')
    if has_rubric(listed):
        model_for(step.run.runtime.config.current(), JUDGE)
    return listed


def has_rubric(checks: Sequence[Check]) -> bool:
    return any(isinstance(check, Rubric) for check in checks)


def judge(
    context: ExecutionContext, step: OpenStep, output: Any, checks: Sequence[Check]
) -> Verdict:
    if checks and (reasons := context.timed(lambda: verdicts.code_reasons(output, checks), step)):
        return Verdict(reasons)
    findings = [
        finding
        for check in checks
        if isinstance(check, Rubric)
        for finding in _findings(step, check, output)
    ]
    return Verdict(verdicts.rubric_reasons(findings), [vars(finding) for finding in findings])


def _findings(step: OpenStep, rubric: Rubric, output: Any) -> list[Finding]:
    """The judge has attempts of its own, so that its bad day costs the writer none."""
    question = rubric.question(output)
    # Each output is judged once, so a cache mark would cost a quarter more and never be read.
    messages = [{"role": "user", "content": [{"type": "text", "text": question.prompt}]}]
    request = Request("", messages, verdicts.JUDGE_MAX_TOKENS, question.system, question.schema)
    identity = ascii((rubric.criteria, rubric.field, rubric.context))
    slot = f"judge {hashlib.sha256(identity.encode()).hexdigest()[:12]}"
    unread = [f"{slot}/{number}/unread" for number in range(1, step.max_attempts + 1)]

    def keep(sent: Request, miss: str, sql: Sql, reply: Reply, model: str) -> None:
        if findings := verdicts.read_findings(rubric, reply):
            step.keep(sql, time.time(), slot, [vars(finding) for finding in findings])
            return
        said = verdicts.unusable(reply) or f'It said "{one_line(reply.text, 200)}".'
        if verdicts.thinking_ran_out(reply, sent.max_tokens):
            said = thinking.out_of_room(JUDGE, sent.max_tokens, sent.effort)
        step.keep(sql, time.time(), miss, said)

    ran_out = 0
    for number, miss in enumerate(unread, 1):
        if slot not in step.turns and miss not in step.turns:
            sent = thinking.with_room_to_think(step, JUDGE, request, ran_out)
            try:
                call_model(step, "judge", JUDGE, sent, partial(keep, sent, miss))
            except CallFailed as failure:
                step.run.write(step.keep, miss, str(failure))
                if failure.cause is not Cause.BAD_REQUEST and miss != unread[-1]:
                    detail = f'The judge of "{step.path}", attempt {number} of {len(unread)}'
                    seconds = step.backoff(number, failure.retry_after)
                    step.wait("backoff", f"{detail}: {failure}", seconds)
        if slot in step.turns:
            return [Finding(**finding) for finding in step.turns[slot]]
        if step.turns[miss].startswith(verdicts.OUT_OF_ROOM):
            ran_out += 1
            # A later try that is stored was worth making, whatever the caps allow by now.
            is_latest = not any(later in step.turns for later in unread[number:])
            if is_latest and not thinking.has_more_to_try(step, JUDGE, request, ran_out):
                break

    step.quarantine(
        "no_verdict",
        f'The judge gave no readable verdict on "{step.path}" in '
        f"{count(number, 'attempt')}. {step.turns[miss]}",
    )
