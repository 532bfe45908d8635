"""`ask`, `agent` and `route`: a judged conversation, each part of which is stored as it happens."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NoReturn

from pydantic import BaseModel

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.execution.journal import EndRun, KeepFiles
from csconsole.engine.execution.results import to_json
from csconsole.engine.steps import stand_ins, thinking
from csconsole.engine.steps.agent_tools import AgentTools, agent_tools, pass_calls
from csconsole.engine.steps.judging import Verdict, judge, usable_checks
from csconsole.engine.steps.stand_ins import Given, StandIns
from csconsole.errors import BadInput
from csconsole.judge import specs, verdicts
from csconsole.judge.verdicts import Check
from csconsole.llm import searches
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.files import BEING_READ, Source, listed, read_files, size_of
from csconsole.llm.messages import Block, Origin, Reply, Request, opening
from csconsole.llm.tools import LAST_TURN, Tool
from csconsole.text import count, data_without_secrets, one_line
from csconsole.values.frozen import changed, frozen
from csconsole.values.lineups import Observation
from csconsole.values.records import Attempt, Conflict, File
from csconsole.values.states import Reason, StepKind

REJECTIONS = "rejections"  # the turn that carries a rejection's reasons to the next attempt
OPENING = "opening"  # the turn that keeps the prompt as it was sent
FIRST_TURN = "turn 1"
FILES = "files"  # the turn that names the stored files


@frozen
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
    files: Iterable[Source] = ()
    compare: str | Sequence[str] | None = None


def ask(context: ExecutionContext, question: Question, step: OpenStep) -> Any:
    if not step.done:
        question, began = _usable(step, question), step.turns.get(OPENING, {}).get("began")
        _stamp(step, question)
        with agent_tools(context, step, question.tools, began) as tools:
            return _Conversation(context, step, question, tools).answer()
    pass_calls(step)
    if (stored := step.result) is None:
        return None
    output, reasons = _read(stored, question)
    if reasons:
        step.quarantine(
            Reason.CODE_CHANGED,
            f'The stored answer of "{step.path}" no longer fits. {reasons[0][:200]} '
            "Undo the edit and release, or retry from that step.",
        )
    return output


def _stamp(step: OpenStep, question: Question) -> None:
    """A stored reply is of the code that asked for it, whatever has been loaded since."""
    if OPENING in step.turns or FIRST_TURN in step.turns:
        step.keeps_version = True
    else:
        step.stamp(question.prompt, question.system, *map(specs.to_spec, question.checks))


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
    if question.compare is not None:
        stand_ins.compared_fields(step.path, schema, question.compare)
    for role in (question.role, question.escalate_to or question.role):
        if role not in step.run.config.latest.models:
            step.run.config.current().model_for(role)
    return changed(question, checks=usable_checks(step, question.checks))


def _is_count(value: object) -> bool:
    return isinstance(value, int) and value >= 1


class _Conversation:
    def __init__(
        self, context: ExecutionContext, step: OpenStep, question: Question, tools: AgentTools
    ) -> None:
        self.context = context
        self.step = step
        self.question = question
        self.tools = tools
        self.schema = verdicts.schema_to_send(question.schema) if question.schema else None
        carried = step.turns.get(REJECTIONS, {})
        self.rejections: list[list[str]] = carried.get("reasons", [])
        # An agent's turns after its opening. They stay, so that a rejection repeats no tool call.
        self.history: list[Block] = carried.get("history", [])
        self.thinking_ran_out: int = carried.get("thinking_ran_out", 0)
        self.opening = self._opening()
        self.files = self._files()
        self.last_turn: dict[str, Any] = {}  # as it is stored
        step.about["request"] = {
            "prompt": self.opening["prompt"],
            "system": self.opening["system"],
            "schema": question.schema and verdicts.json_schema(question.schema),
            "schema_class": question.schema
            and f"{question.schema.__module__}:{question.schema.__qualname__}",
            "max_tokens": question.max_tokens,
            "checks": [specs.to_spec(check) or specs.describe(check) for check in question.checks],
        }
        if self.is_agent:  # for a golden case
            step.about["request"].update(tools=self.opening["tools"], max_turns=question.max_turns)
        if self.files:
            step.about["request"][FILES] = step.turns[FILES]

        self.stand_ins = self._stand_ins()

    @property
    def is_agent(self) -> bool:
        return self.step.row.kind == StepKind.AGENT

    @property
    def role(self) -> str:
        escalate_to = self.question.escalate_to
        return escalate_to if self.rejections and escalate_to else self.question.role

    def answer(self) -> Any:
        if self.stand_ins and (given := self._cheaper_answer(self.stand_ins)):
            return given.output
        is_judged = self.question.checks or self.schema or self.files or self.is_agent
        if not is_judged and FIRST_TURN not in self.step.turns:
            self._buy_turn(FIRST_TURN, is_last=True)
            if self.step.done:
                return self.step.result
        while True:
            reply = self._final_reply()
            text = verdicts.answer_of(reply, bool(self.schema), self.history)
            if verdicts.thinking_ran_out(reply, self.last_turn["max_tokens"]):
                self._make_room_to_think(text)
                continue
            self._require_a_search_that_worked(reply, text)
            output, verdict = self._judged(reply, text)
            if not verdict.reasons:
                own = Given(self.last_turn["model"], text, output, verdict)
                cheaper = self.stand_ins
                seen = cheaper.compare(self._first_request(), own) if cheaper else None
                self._accept(text, verdict, seen)
                return output
            self._reject(reply, text, verdict)

    def _stand_ins(self) -> StandIns | None:
        """A person's notes are for the model that wrote the draft."""
        step, question = self.step, self.question
        if step.row.kind != StepKind.ASK or not step.run.config.latest.cheaper_for(question.role):
            return None
        schema = question.schema
        fields = stand_ins.compared_fields(step.path, schema, question.compare)
        if not (schema and fields) or self._feedback(()):
            return None
        return StandIns(self.context, step, question.role, schema, fields, question.checks)

    def _cheaper_answer(self, cheaper: StandIns) -> Given | None:
        if not (found := cheaper.answer(self._first_request(), self._unstored_opening())):
            return None
        given, seen = found
        self.step.about.update(role=self.role, model=given.model)
        try:
            self._accept(given.text, given.verdict or Verdict([]), replace(seen, stands_in=True))
        except Conflict:  # It would have been held for drift.
            cheaper.defer(replace(seen, answers={**seen.answers, given.model: None}))
            return None
        return given

    def _first_request(self) -> Request:
        """What a cheaper model is asked: the question, with no word of any rejection."""
        return self._request(self.opening | {"feedback": None}, self.question.role)

    def _unstored_opening(self) -> dict[str, Any]:
        return {} if OPENING in self.step.turns else {OPENING: data_without_secrets(self.opening)}

    def _files(self) -> tuple[File, ...]:
        """They are read once, so that a resumed job sends the same bytes."""
        step, sources = self.step, self.question.files
        if not step.turns.get(FILES) and sources not in ((), [], None):
            self._keep_files(sources)
        return tuple(File(**stored) for stored in step.turns.get(FILES, ()))

    def _keep_files(self, given: Iterable[Source]) -> None:
        step, timed, folder = self.step, self.context.timed, self.step.run.config.latest.folder
        sources = timed(partial(listed, given), step)
        size = timed(partial(size_of, sources, folder), step)
        alive = partial(step.journal.worker.progress, step.path)
        with BEING_READ.held(step.run.job.site, size, alive) as turn:

            def fail(error: BaseException) -> NoReturn:
                BEING_READ.give_back(turn)  # A read that has timed out may never end.
                step.fail_with(error)

            if files := timed(partial(read_files, sources, folder), step, on_error=fail):
                turns = {FILES: [file.as_json() for file in files]}
                step.save(turns=turns, effect=KeepFiles(files), begins_work=True)
                step.turns.update(turns)

    def _opening(self) -> dict[str, Any]:
        """What comes before the history. It stays as it was sent, for as long as its reply is used.

        A resumed job may bring another prompt: a mended one, or one with the time in it. An agent
        keeps its first to the end, since a thinking block is signed with all that came before it.
        """
        question, turns = self.question, self.step.turns
        # With no opening stored, only the first turn was ever sent with feedback in its prompt.
        is_first_turn = not self.history and "turn 2" not in turns
        now = {
            "prompt": question.prompt,
            "system": question.system,
            "feedback": self._feedback(self.rejections if is_first_turn else ()),
            "tools": self.tools.definitions,
            "began": self.step.started_at,  # This tells one conversation of a step from the next.
        }
        # It is stored without secrets, so a part that has not changed is sent from the code.
        stored = turns.get(OPENING, {}).items()
        return now | {key: was for key, was in stored if data_without_secrets(now[key]) != was}

    def _feedback(self, rejections: Sequence[Sequence[str]]) -> str | None:
        """A person's notes, which `reject` has left on the step, and then the checks' reasons."""
        told = json.loads(self.step.row.shown or "{}")
        notes = verdicts.redraft(told["draft"], told["notes"]) if "notes" in told else None
        return "\n\n".join(filter(None, (notes, verdicts.feedback(rejections)))) or None

    def _request(self, start: dict[str, Any] | None = None, role: str = "") -> Request:
        start, schema = start or self.opening, self.schema
        system, messages = opening(start["prompt"], start["system"], start["feedback"])
        messages += self.history
        question, step = self.question, self.step
        is_last = role or question.escalate_to or step.max_attempts == 1
        is_retried = bool(question.checks and not is_last and step.row.kind != StepKind.AGENT)
        limit = question.max_tokens
        origin = Origin(step.row.kind, role or self.role, step.path, is_retried=is_retried)
        return Request(
            "", messages, limit, system, schema, start["tools"], origin=origin, files=self.files
        )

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
        return self.is_agent and (calls_tools or reply.stop_reason == "pause_turn")

    def _turn(self, number: int) -> Reply:
        step, slot = self.step, f"turn {number}"
        if slot not in step.turns:
            self._buy_turn(slot)
        stored = step.turns[slot]
        step.about.update(role=self.role, model=stored["model"])
        self.last_turn = {"max_tokens": self.question.max_tokens, "effort": None} | stored
        return Reply.from_turn(stored)

    def _buy_turn(self, slot: str, is_last: bool = False) -> None:
        step, ran_out, role = self.step, self.thinking_ran_out, self.role
        step.about.update(role=role, model=step.run.config.latest.models.get(role))
        request = thinking.with_room_to_think(step, self._request(), ran_out)
        try:
            step.call_model(request, slot, self._unstored_opening(), is_last)
        except EndRun as end:
            if self.stand_ins and stand_ins.is_in_a_batch(end) and not self.rejections:
                self.stand_ins.join_the_batch(self._first_request())
            raise
        except CallFailed as failure:
            if failure.cause is Cause.BAD_REQUEST:
                said = str(failure)
                if ran_out:
                    said = f"{verdicts.OUT_OF_ROOM} The next try was refused. {said}"
                if self.files:
                    said += f" Its files: {one_line(', '.join(file.name for file in self.files))}."
                    if step.turns.keys() == {FILES}:  # Nothing is paid, so a retry may mend them.
                        step.keep_turn(FILES, [])
                step.give_up(Reason.ERROR, said, step.attempt("error", said))
            step.fail_for_now(str(failure), failure.retry_after)

    def _tool_results(self, turn: int, reply: Reply) -> list[Block]:
        step, results = self.step, []
        for number, call in enumerate(reply.tool_calls, 1):
            slot = f"turn {turn}/tool {number}"
            if slot not in step.turns:
                step.keep_turn(slot, self.tools.call(call, self.opening))
            text, failed = step.turns[slot]
            results.append(
                {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": failed}
            )
        return results

    def _judged(self, reply: Reply, text: str) -> tuple[Any, Verdict]:
        if self._wants_another_turn(reply):
            limit = count(self.question.max_turns, "turn")
            return None, Verdict([f"The agent gave no answer within its limit of {limit}."])
        if problem := verdicts.unusable(reply):
            return None, Verdict([problem])
        read = partial(_read, text, self.question)
        # A schema's validators are the user's code, which may raise or hang.
        output, reasons = self.context.timed(read, self.step) if self.schema else read()
        if reasons:
            return None, Verdict(reasons)
        return output, judge(self.context, self.step, output, self.question.checks, self.files)

    def _accept(self, text: str, verdict: Verdict, seen: Observation | None) -> None:
        step = self.step
        attempt = step.attempt(
            "passed", findings=verdict.findings, output=text, transcript=self.history
        )
        result = to_json(text, f'The answer to "{step.path}"')
        step.succeed(result, attempt, effect=seen)

    def _make_room_to_think(self, text: str) -> None:
        """The model gets no feedback, since nothing that it wrote was at fault."""
        step, sent = self.step, self.last_turn
        said = thinking.out_of_room(self.role, sent["max_tokens"], sent["effort"])
        self.thinking_ran_out += 1
        more = thinking.has_more_to_try(step, self._request(), self.thinking_ran_out)
        self._try_again(self._rejected(text, Verdict([said]), is_final=not more))

    def _require_a_search_that_worked(self, reply: Reply, text: str) -> None:
        """Without one the answer is from memory. The model is not at fault, so it is only asked
        again, after a wait.
        """
        turns = [turn["content"] for turn in self.history if turn["role"] == "assistant"]
        said = searches.failure_of_all([*chain(*turns), *reply.content])
        if said and not self._wants_another_turn(reply):
            step = self.step
            self._try_again(self._rejected(text, Verdict([said]), is_final=False))
            detail = f'Step "{step.path}": {said}'
            step.wait(Reason.BACKOFF, detail, step.backoff(step.row.attempts))

    def _reject(self, reply: Reply, text: str, verdict: Verdict) -> None:
        attempt = self._rejected(text, verdict, is_final=self._wants_another_turn(reply))
        self.rejections.append(verdict.reasons)
        feedback = verdicts.feedback(self.rejections)
        if self.is_agent:
            if not verdicts.unusable(reply):
                self.history.append({"role": "assistant", "content": reply.content})
            self.history.append({"role": "user", "content": feedback})
        self._try_again(replace(attempt, feedback=feedback))

    def _rejected(self, text: str, verdict: Verdict, is_final: bool) -> Attempt:
        """The attempt to record. If no other may follow it, the step ends here."""
        step = self.step
        attempt = step.attempt(
            "rejected",
            *verdict.reasons,
            findings=verdict.findings,
            output=text,
            transcript=list(self.history),
        )
        if is_final or step.row.attempts + 1 >= step.max_attempts:
            step.give_up(Reason.REJECTED, " ".join(verdict.reasons), attempt)
        return attempt

    def _try_again(self, attempt: Attempt) -> None:
        """Store the rejected attempt, and in place of its turns what the next one starts from."""
        carried: dict[str, Any] = {
            REJECTIONS: {
                "reasons": self.rejections,
                "history": self.history,
                "thinking_ran_out": self.thinking_ran_out,
            }
        }
        turns = self.step.turns.items()
        carried |= {slot: turn for slot, turn in turns if slot.startswith(stand_ins.TURNS)}
        if self.files:
            carried[FILES] = self.step.turns[FILES]
        if self.is_agent:
            carried[OPENING] = data_without_secrets(self.opening)
        self.step.save(attempt, turns=carried, attempts=self.step.row.attempts + 1)
        if not self.is_agent:  # The next attempt is a new call, with the prompt as it is now.
            self.opening = self._opening()
            now = {name: self.opening[name] for name in ("prompt", "system")}
            self.step.about["request"] = self.step.about["request"] | now
            _stamp(self.step, self.question)
