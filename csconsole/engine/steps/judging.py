"""Judges one output: code checks run first, and a rubric only when they pass."""

import hashlib
from collections.abc import Sequence
from dataclasses import field
from typing import Any

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.steps import thinking
from csconsole.errors import BadInput
from csconsole.judge import verdicts
from csconsole.judge.rubric import Finding, Rubric
from csconsole.judge.verdicts import JUDGE, Check
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Origin, Reply, Request
from csconsole.text import count, one_line
from csconsole.values.frozen import frozen
from csconsole.values.records import File
from csconsole.values.states import Reason


@frozen
class Verdict:
    reasons: list[str]  # none means that it passed
    findings: list[dict[str, Any]] = field(default_factory=list)


def usable_checks(step: OpenStep, checks: Sequence[Check] | Check) -> list[Check]:
    """Find a mistake in the checks before anything is paid for."""
    listed = [checks] if callable(checks) else list(checks)
    if not all(map(callable, listed)):
        raise BadInput(f'The checks of "{step.path}" should be functions, like checks.words(1, 9).')
    if has_rubric(listed):
        step.run.config.current().model_for(JUDGE)
    return listed


def has_rubric(checks: Sequence[Check]) -> bool:
    return bool(checks) and any(isinstance(check, Rubric) for check in checks)


def judge(
    context: ExecutionContext,
    step: OpenStep,
    output: Any,
    checks: Sequence[Check],
    files: tuple[File, ...] = (),
) -> Verdict:
    if checks and (reasons := context.timed(lambda: verdicts.code_reasons(output, checks), step)):
        return Verdict(reasons)
    findings = [
        finding
        for check in checks
        if isinstance(check, Rubric)
        for finding in _findings(step, check, output, files)
    ]
    return Verdict(verdicts.rubric_reasons(findings), [vars(finding) for finding in findings])


def rubric_request(
    step: OpenStep, rubric: Rubric, output: Any, files: tuple[File, ...]
) -> tuple[Request, str]:
    """With the name of the turn that keeps its verdict."""
    question = rubric.question(output, has_files=bool(files))
    messages = [{"role": "user", "content": [{"type": "text", "text": question.prompt}]}]
    limit, origin = verdicts.JUDGE_MAX_TOKENS, Origin("judge", JUDGE, step.path)
    request = Request(
        "", messages, limit, question.system, question.schema, origin=origin, files=files
    )
    identity = ascii((rubric.criteria, rubric.field, rubric.context))
    return request, f"judge {hashlib.sha256(identity.encode()).hexdigest()[:12]}"


def _findings(
    step: OpenStep, rubric: Rubric, output: Any, files: tuple[File, ...]
) -> list[Finding]:
    """The judge has attempts of its own, so that its failures use none of the step's."""
    request, slot = rubric_request(step, rubric, output, files)
    unread = [f"{slot}/{number}/unread" for number in range(1, step.max_attempts + 1)]

    ran_out = 0
    for number, miss in enumerate(unread, 1):
        if slot not in step.turns and miss not in step.turns:
            sent = thinking.with_room_to_think(step, request, ran_out)
            try:
                step.call_model(sent, miss)
            except CallFailed as failure:
                step.keep_turn(miss, str(failure))
                if failure.cause is not Cause.BAD_REQUEST and miss != unread[-1]:
                    detail = f'The judge of "{step.path}", attempt {number} of {len(unread)}'
                    seconds = step.backoff(number, failure.retry_after)
                    step.wait(Reason.BACKOFF, f"{detail}: {failure}", seconds)
        if isinstance(step.turns.get(miss), dict) and slot not in step.turns:
            _read_verdict(step, rubric, miss, slot)
        if slot in step.turns:
            return [Finding(**finding) for finding in step.turns[slot]]
        if step.turns[miss].startswith(verdicts.OUT_OF_ROOM):
            ran_out += 1
            # If a later try is stored, go on to it, whatever the caps allow by now.
            is_latest = not any(later in step.turns for later in unread[number:])
            if is_latest and not thinking.has_more_to_try(step, request, ran_out):
                break

    step.quarantine(
        Reason.NO_VERDICT,
        f'The judge gave no readable verdict on "{step.path}" in '
        f"{count(number, 'attempt')}. {step.turns[miss]}",
    )


def _read_verdict(step: OpenStep, rubric: Rubric, reply_slot: str, verdict_slot: str) -> None:
    """Store the findings of the judge's reply, or in place of that reply why it has none."""
    turn = step.turns[reply_slot]
    reply = Reply.from_turn(turn)
    if findings := verdicts.read_findings(rubric, reply):
        step.keep_turn(verdict_slot, [vars(finding) for finding in findings])
    elif verdicts.thinking_ran_out(reply, turn["max_tokens"]):
        step.keep_turn(reply_slot, thinking.out_of_room(JUDGE, turn["max_tokens"], turn["effort"]))
    else:
        said = verdicts.unusable(reply) or f'It said "{one_line(reply.text, 200)}".'
        step.keep_turn(reply_slot, said)
