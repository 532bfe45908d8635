"""The calls that an `ask` makes to its role's `cheaper` models, before its own model or beside it.

Whatever goes wrong with one of them, the step goes on as if it had never been asked.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any, NoReturn

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.execution.journal import EndRun
from csconsole.engine.steps.judging import Verdict, rubric_request
from csconsole.errors import BadInput, nearest
from csconsole.judge import verdicts
from csconsole.judge.rubric import Finding, Rubric
from csconsole.judge.verdicts import JUDGE, Check
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Reply, Request
from csconsole.llm.prices import UnknownPrice
from csconsole.text import holds_secret, one_line, redact
from csconsole.values.lineups import SIDE, STAND_IN, Answer, Lineup, Observation
from csconsole.values.records import HANDED_BACK
from csconsole.values.states import Reason

TURNS = "cheaper"  # how the name of each of its turns begins
DEFERRED = f"{TURNS} deferred"  # the turn that says what the models gave before the own was asked
LONGEST_LABEL = 40
_LEAF_TYPES = ("boolean", "integer", "number", "null")


@dataclass(frozen=True)
class Given:
    """A cheap model's answer that fits the schema and has passed the code checks."""

    model: str
    text: str
    output: Any
    verdict: Verdict | None = None  # once it has been judged


class _NoReply(Exception):
    """The call was skipped, or its provider has failed."""


def compared_fields(
    path: str, schema: type[BaseModel] | None, compare: str | Sequence[str] | None
) -> tuple[str, ...]:
    """Those that decide whether two answers are the same. With none, they cannot be compared."""
    if compare is None:
        return _exact_fields(schema) if schema else ()
    names = [compare] if isinstance(compare, str) else compare
    if not (schema and isinstance(names, list | tuple) and names):
        raise BadInput(f'Step "{path}": compare takes one or more fields of a schema, by name.')
    for name in names:
        if not isinstance(name, str) or name not in schema.model_fields:
            hint = nearest(str(name), schema.model_fields)
            raise BadInput(f'Step "{path}": compare names "{name}", which is no field. {hint}')
    return tuple(names)


class StandIns:
    def __init__(
        self,
        context: ExecutionContext,
        step: OpenStep,
        role: str,
        schema: type[BaseModel],
        fields: tuple[str, ...],
        checks: Sequence[Check],
    ) -> None:
        self._context = context
        self._step = step
        self._role = role
        self._schema = schema
        self._fields = fields
        self._checks = checks
        self._failures: dict[str, str] = {}
        self._lineup: Lineup | None = None
        if DEFERRED not in step.turns:
            self._lineup = step.journal.models.lineup(step.row, role, fields)

    def answer(self, request: Request, more: Mapping[str, Any]) -> tuple[Given, Observation] | None:
        """The answer of the models in charge. With None the role's own model is to be asked."""
        lineup = self._lineup
        if not (lineup and lineup.answers) or self._step.row.attempts:
            return None
        self.send(request, STAND_IN, more)
        given = self._read_replies()
        seen, first = self._observation(given), given.get(lineup.models[0])
        if first and seen.agreed(lineup.models):
            given = self._judged(given, first, request, STAND_IN)
            seen, first = self._observation(given), given.get(first.model)
        if first and seen.answer_of(lineup.models):
            return first, seen
        self.defer(seen)
        return None

    def defer(self, seen: Observation) -> None:
        self._lineup = None
        self._step.keep_turn(DEFERRED, asdict(seen))

    def join_the_batch(self, request: Request) -> None:
        """The own model's call waits for a batch, so the side calls go in the same round."""
        if self._lineup and not self._lineup.answers:
            self.send(request, SIDE)

    def compare(self, request: Request, own: Given) -> Observation | None:
        """What there is to learn, now that the role's own model has given an answer that passed."""
        if deferred := self._step.turns.get(DEFERRED):
            answers = {
                model: each and Answer(**each) for model, each in deferred["answers"].items()
            }
            return Observation(**deferred | {"answers": answers})
        if not self._lineup or self._lineup.answers:
            return None
        self.send(request, SIDE)
        given = self._read_replies()
        for each in filter(None, list(given.values())):
            if each.output == own.output:
                given[each.model] = replace(each, verdict=own.verdict)
            else:
                given = self._judged(given, each, request, SIDE)
        return replace(self._observation(given), own=self._compared(own))

    def send(self, request: Request, purpose: str, more: Mapping[str, Any] = {}) -> None:
        """Store each model's reply. All that go in a batch are left for it before the wait."""
        in_a_batch = None
        for model in self._lineup.models if self._lineup else ():
            origin = replace(request.origin, purpose=purpose)
            try:
                self._call(replace(request, model=model, origin=origin), self._slot(model), more)
            except _NoReply:
                if purpose == STAND_IN:
                    break
            except EndRun as end:
                if not is_in_a_batch(end):
                    raise
                in_a_batch = end
            more = {}
        if in_a_batch:
            raise in_a_batch

    def _slot(self, name: str) -> str:
        return f"{TURNS} {self._lineup and self._lineup.version} {name}"

    def _call(self, request: Request, slot: str, more: Mapping[str, Any] = {}) -> Reply | None:
        """None if the request was refused. The turn of a call that failed is the reason."""
        step = self._step
        if slot not in step.turns:
            try:
                step.call_model(request, slot, more)
            except (CallFailed, UnknownPrice) as failure:
                is_refused = isinstance(failure, CallFailed) and failure.cause is Cause.BAD_REQUEST
                step.keep_turn(slot, None if is_refused else one_line(redact(str(failure))))
            except EndRun as end:
                if is_in_a_batch(end) or not (end.outcome and end.outcome.reason):
                    raise
                if end.outcome.reason != Reason.ERROR:
                    raise _NoReply from None
                said = str(end.outcome.detail).removeprefix(f'Step "{step.path}": ')
                step.keep_turn(slot, one_line(redact(said)))
        if isinstance(turn := step.turns[slot], str):
            raise _NoReply
        return turn and Reply.from_turn(turn)

    def _read_replies(self) -> dict[str, Given | None]:
        given = {}
        for model in self._lineup.models if self._lineup else ():
            if isinstance(turn := self._step.turns.get(slot := self._slot(model), ""), str):
                self._failures |= {model: turn} if turn else {}
            else:
                given[model] = turn and self._read(model, Reply.from_turn(turn), slot)
        return given

    def _read(self, model: str, reply: Reply, slot: str) -> Given | None:
        """The user's validators and checks may raise or hang on an unexpected answer."""
        text = verdicts.answer_of(reply, has_schema=True)

        def read() -> Given | None:
            try:
                output, reasons = verdicts.parse(text, self._schema)
                reasons = reasons or verdicts.code_reasons(output, self._checks)
            except Exception:
                return None
            return None if reasons else Given(model, text, output)

        def forget(error: BaseException) -> NoReturn:
            self._step.keep_turn(slot, None)
            raise EndRun(HANDED_BACK)

        if verdicts.unusable(reply):
            return None
        return self._context.timed(read, self._step, on_error=forget)

    def _judged(
        self, given: Mapping[str, Given | None], one: Given, about: Request, purpose: str
    ) -> dict[str, Given | None]:
        """The judge gets one try. If it cannot be asked, it is as if the model had been skipped."""
        judge = self._step.run.config.latest.models.get(JUDGE, "")
        findings: list[Finding] = []
        for rubric in (check for check in self._checks if isinstance(check, Rubric)):
            try:
                request, name = rubric_request(self._step, rubric, one.output, about.files)
            except Exception:  # The rubric's `field` may be missing from an odd answer.
                return {**given, one.model: None}
            origin, effort = replace(request.origin, purpose=purpose), self._effort_of_judge
            slot = self._slot(f"{name} {_digest(one.text)}")
            try:
                reply = self._call(
                    replace(request, model=judge, origin=origin, effort=effort), slot
                )
            except _NoReply:
                return {model: each for model, each in given.items() if model != one.model}
            if not (found := reply and verdicts.read_findings(rubric, reply)):
                return {**given, one.model: replace(one, verdict=Verdict(["It had no verdict."]))}
            findings += found
        verdict = Verdict(verdicts.rubric_reasons(findings), [*map(vars, findings)])
        return {**given, one.model: replace(one, verdict=verdict)}

    @property
    def _effort_of_judge(self) -> str | None:
        return self._step.run.config.latest.effort_for(JUDGE)

    def _observation(self, given: Mapping[str, Given | None]) -> Observation:
        answers = {model: self._compared(each) if each else None for model, each in given.items()}
        version = self._lineup.version if self._lineup else ""
        choices = _choices(self._schema, self._fields)
        return Observation(self._role, version, answers, self._failures, choices=choices)

    def _compared(self, given: Given) -> Answer:
        values = {name: _plain(getattr(given.output, name)) for name in self._fields}
        labels = sorted({label for name, value in values.items() for label in _labels(name, value)})
        passed = not (given.verdict and given.verdict.reasons)
        return Answer(_digest(json.dumps(values, sort_keys=True)), labels, passed)


def is_in_a_batch(end: EndRun) -> bool:
    return bool(end.outcome and end.outcome.reason == Reason.BATCH)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _plain(value: Any) -> Any:
    """As JSON, in which equal values are spelled alike."""
    if isinstance(value, BaseModel):
        return {name: _plain(part) for name, part in value}
    if isinstance(value, dict):
        return {str(name): _plain(part) for name, part in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=json.dumps)
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return to_jsonable_python(value, fallback=repr, bytes_mode="hex")


def _labels(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """A label is kept after its job is pruned, so a long or secret one is kept as a digest."""
    if isinstance(value, dict):
        for key, part in value.items():
            is_field = key.isidentifier() and len(key) <= LONGEST_LABEL and not holds_secret(key)
            yield from _labels(f"{name}.{key}" if is_field else name, part)
    elif isinstance(value, list):
        for part in value:
            yield from _labels(name, part)
    else:
        text = json.dumps(value, ensure_ascii=False)
        is_plain = (
            len(text) <= LONGEST_LABEL and text.isprintable() and not holds_secret(str(value))
        )
        yield name, text if is_plain else f"#{_digest(text)}"


def _field_schemas(schema: type[BaseModel]) -> tuple[dict[str, Any], Callable[[Any], Any]]:
    """Each field's JSON schema, and a function that follows a reference in one."""
    whole = schema.model_json_schema(by_alias=False)

    def resolved(part: Any) -> Any:
        return whole["$defs"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part

    top = resolved(whole)
    return {"root": top} if schema.__pydantic_root_model__ else top["properties"], resolved


@lru_cache(maxsize=256)
def _exact_fields(schema: type[BaseModel]) -> tuple[str, ...]:
    """All of them, if the schema has only choices, booleans and numbers."""
    fields, resolved = _field_schemas(schema)

    def is_exact(part: Any, depth: int = 0) -> bool:
        if not isinstance(part, dict) or depth > 10:
            return False
        part = resolved(part)
        if "enum" in part or "const" in part or part.get("type") in _LEAF_TYPES:
            return True
        inner = [*part.get("anyOf", ()), *part.get("prefixItems", ())]
        inner += [*part.get("properties", {}).values()]
        inner += [part[key] for key in ("items", "additionalProperties") if part.get(key)]
        return bool(inner) and all(is_exact(each, depth + 1) for each in inner)

    return tuple(fields) if all(map(is_exact, fields.values())) else ()


@lru_cache(maxsize=256)
def _choices(schema: type[BaseModel], names: tuple[str, ...]) -> dict[str, int]:
    fields, resolved = _field_schemas(schema)
    parts = {name: resolved(fields.get(name, {})) for name in names}
    return {
        name: len(part.get("enum", (True, False)))
        for name, part in parts.items()
        if "enum" in part or part.get("type") == "boolean"
    }
