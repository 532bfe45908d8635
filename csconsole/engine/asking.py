"""`ask`, `agent` and `route`: a judged conversation, each part of which is stored as it happens."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import BaseModel

from csconsole.engine.attempt import Also, OpenStep
from csconsole.engine.judging import Verdict, judge, usable_checks
from csconsole.engine.model_calls import call_model
from csconsole.engine.results import to_json
from csconsole.engine.run import MAP_ITEM
from csconsole.engine.strand import Strand
from csconsole.errors import BadInput
from csconsole.judge import specs, verdicts
from csconsole.judge.verdicts import Check
from csconsole.llm.cashier import model_for
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Block, Reply, Request, cached_to_the_end, opening
from csconsole.llm.tools import Tool, Toolbox
from csconsole.store import steps
from csconsole.store.sql import Sql
from csconsole.text import count
from csconsole.watch import outputs

REJECTIONS = "rejections"  # the turn that outlives a rejection, and carries it to the next attempt
LAST_TURN = "This is your last turn. Call no more tools, and give your final answer."
OVERDUE_TOOL_RECHECK_SECONDS = 5.0


@dataclass(frozen=True)
class Question:
    role: str
    prompt: str
    system: str | None
    max_tokens: int
    schema: type[BaseModel] | None
    checks: Sequence[Check]
    escalate_to: str | None
    tools: Sequence[Tool] = ()
    max_turns: int = 1
    choices: Sequence[str] = ()  # a router may answer with one of these, bare


def ask(strand: Strand, question: Question, step: OpenStep) -> Any:
    if not step.done:
        return _Conversation(strand, step, _usable(step, question)).hold()
    if (stored := step.result) is None:
        return None
    output, reasons = _read(stored, question)
    if reasons:
        step.quarantine(
            "code_changed",
            f'The stored answer of "{step.path}" no longer fits. {reasons[0][:200]} '
            "Undo the edit and release, or retry from that step.",
        )
    return output


def _read(text: str, question: Question) -> tuple[Any, list[str]]:
    if question.schema is None:
        return text, []
    if (bare := verdicts.bare_word(text)) in question.choices:
        text = json.dumps({"role": bare})
    return verdicts.parse(text, question.schema)


def _usable(step: OpenStep, question: Question) -> Question:
    schema = question.schema
    for wrong, problem in (
        (
            not (isinstance(question.prompt, str) and question.prompt.strip()),
            "prompt should be text",
        ),
        (not isinstance(question.system, str | None), "system should be text"),
        (not _is_count(question.max_tokens), "max_tokens should be a whole number from 1"),
        (not _is_count(question.max_turns), "max_turns should be a whole number from 1"),
        (
            not (schema is None or (isinstance(schema, type) and issubclass(schema, BaseModel))),
            "schema should be a pydantic model class",
        ),
    ):
        if wrong:
            raise BadInput(f'Step "{step.path}": {problem}.')
    config = step.run.runtime.config.current()
    for role in (question.role, question.escalate_to or question.role):
        model_for(config, role)
    return replace(question, checks=usable_checks(step, question.checks))


def _is_count(value: object) -> bool:
    return isinstance(value, int) and value >= 1


class _Conversation:
    def __init__(self, strand: Strand, step: OpenStep, question: Question) -> None:
        self.strand = strand
        self.step = step
        self.question = question
        self.toolbox = Toolbox(question.tools)
        self.schema = verdicts.json_schema(question.schema) if question.schema else None
        carried = step.turns.get(REJECTIONS, {})
        self.rejections: list[list[str]] = carried.get("reasons", [])
        # An agent's turns after its opening. They stay, so that a rejection repeats no tool call.
        self.history: list[Block] = carried.get("history", [])
        step.about["request"] = {
            "prompt": question.prompt,
            "system": question.system,
            "schema": self.schema,
            "schema_class": question.schema
            and f"{question.schema.__module__}:{question.schema.__qualname__}",
            "max_tokens": question.max_tokens,
            "checks": [specs.to_spec(check) or specs.describe(check) for check in question.checks],
        }

    def hold(self) -> Any:
        while True:
            reply = self._final_reply()
            output, verdict = self._judged(reply)
            if not verdict.reasons:
                self._accept(reply, verdict)
                return output
            self._reject(reply, verdict)

    def _final_reply(self) -> Reply:
        """The model's turns, and the tools that they call, up to an answer or the limit."""
        for number in range(1, self.question.max_turns + 1):
            reply = self._turn(number)
            if not self._wants_another_turn(reply) or number == self.question.max_turns:
                break
            self.history.append({"role": "assistant", "content": reply.content})
            if results := self._tool_results(number, reply):
                if number + 1 == self.question.max_turns:
                    results.append({"type": "text", "text": LAST_TURN})
                self.history.append({"role": "user", "content": results})
        return reply

    def _wants_another_turn(self, reply: Reply) -> bool:
        calls_tools = reply.stop_reason == "tool_use" and bool(reply.tool_calls)
        return self.step.step.kind == "agent" and (calls_tools or reply.stop_reason == "pause_turn")

    def _turn(self, number: int) -> Reply:
        step, question, slot = self.step, self.question, f"turn {number}"
        role = question.escalate_to if self.rejections and question.escalate_to else question.role
        step.about.update(role=role, model=step.run.runtime.config.latest.models.get(role))

        def keep(sql: Sql, reply: Reply, model: str) -> None:
            body = {"model": model, "content": reply.content, "stop_reason": reply.stop_reason}
            step.keep(sql, time.time(), slot, body)

        if slot not in step.turns:
            feedback = None if self.history else verdicts.feedback(self.rejections)
            system, messages = opening(question.prompt, question.system, feedback)
            messages += cached_to_the_end(self.history)
            tools = self.toolbox.definitions
            request = Request("", messages, question.max_tokens, system, self.schema, tools)
            try:
                call_model(step, step.step.kind, role, request, keep)
            except CallFailed as failure:
                if failure.cause is Cause.BAD_REQUEST:
                    step.give_up("error", str(failure), step.attempt("error", str(failure)))
                step.fail_for_now(str(failure), failure.retry_after)
        stored = step.turns[slot]
        step.about["model"] = stored["model"]
        return Reply(stored["content"], stored["stop_reason"], None)

    def _tool_results(self, turn: int, reply: Reply) -> list[Block]:
        step, results = self.step, []
        for number, call in enumerate(reply.tool_calls, 1):
            slot = f"turn {turn}/tool {number}"
            if slot not in step.turns:
                self._wait_for_an_overdue_tool()
                step.admit()
                outcome = self.strand.timed(partial(self.toolbox.call, call.name, call.input), step)
                step.run.write(step.keep, slot, outcome)
                step.run.progress(step.path)
            text, failed = step.turns[slot]
            results.append(
                {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": failed}
            )
        return results

    def _wait_for_an_overdue_tool(self) -> None:
        """A tool that timed out runs on, and a second start would repeat its work beside it."""
        step, runtime = self.step, self.step.run.runtime
        overdue = runtime.watchdog.overdue_for(step.run.lease.job_id, step.path)
        if overdue is None:
            return
        settings = runtime.config.latest.engine
        patience = settings.step_timeout_seconds + settings.settle_seconds
        said = "A tool that timed out is still running"
        if overdue > patience:
            advice = "Retry when it has ended, or after a restart of the engine."
            step.give_up("error", f"{said}, so it is not started again. {advice}", None)
        recheck = min(patience / 10, OVERDUE_TOOL_RECHECK_SECONDS)
        step.wait("backoff", f'Step "{step.path}": {said}. Waiting for it to end.', recheck)

    def _judged(self, reply: Reply) -> tuple[Any, Verdict]:
        if self._wants_another_turn(reply):
            limit = count(self.question.max_turns, "turn")
            return None, Verdict([f"The agent gave no answer within its limit of {limit}."])
        if problem := verdicts.unusable(reply):
            return None, Verdict([problem])
        # A schema's validators are the user's code, which may raise or hang.
        output, reasons = self.strand.timed(lambda: _read(reply.text, self.question), self.step)
        if reasons:
            return None, Verdict(reasons)
        return output, judge(self.strand, self.step, output, self.question.checks)

    def _accept(self, reply: Reply, verdict: Verdict) -> None:
        step = self.step
        attempt = step.attempt(
            "passed", findings=verdict.findings, output=reply.text, transcript=self.history
        )
        result = to_json(reply.text, f'The answer to "{step.path}"')
        step.succeed(result, attempt, self._watch(reply.text, passed=True))

    def _reject(self, reply: Reply, verdict: Verdict) -> None:
        step, used = self.step, self.step.step.attempts + 1
        attempt = step.attempt(
            "rejected",
            *verdict.reasons,
            findings=verdict.findings,
            output=reply.text,
            transcript=list(self.history),
        )
        watch = self._watch(reply.text, passed=False)
        if used >= step.max_attempts or self._wants_another_turn(reply):
            step.give_up("rejected", " ".join(verdict.reasons), attempt, also=watch)

        self.rejections.append(verdict.reasons)
        feedback = verdicts.feedback(self.rejections)
        if self.history:
            if not verdicts.unusable(reply):
                self.history.append({"role": "assistant", "content": reply.content})
            self.history.append({"role": "user", "content": feedback})
        carried = {"reasons": self.rejections, "history": self.history}

        def carry_over(sql: Sql, now: float, attempt_id: int) -> None:
            steps.add_turn(sql, now, step.run.lease, step.path, REJECTIONS, carried)
            watch(sql, now, attempt_id)

        step.save(replace(attempt, feedback=feedback), carry_over, attempts=used)
        step.turns.clear()
        step.turns[REJECTIONS] = carried

    def _watch(self, text: str, passed: bool) -> Also:
        run, path = self.step.run, self.step.path

        def observe(sql: Sql, now: float, attempt_id: int) -> None:
            if run.runtime.direct:
                return
            config, name = run.runtime.config.latest, MAP_ITEM.sub("/", path)
            if odd := outputs.observe(sql, now, config, run.claim, name, attempt_id, text, passed):
                steps.mark_odd(sql, run.lease.job_id, path, odd)
                run.odd_outputs[path] = odd

        return observe
