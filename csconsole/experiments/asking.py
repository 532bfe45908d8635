"""Asks a role's golden cases of one model or two, with one attempt a case."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from csconsole.config import Config
from csconsole.errors import Refused
from csconsole.experiments.agent_cases import wants_another_turn
from csconsole.experiments.comparison import FAILED, PASSED, UNDECIDED, Result
from csconsole.experiments.golden_replies import (
    KEEP_REPLIES_SECONDS,
    KEPT,
    Bought,
    Call,
    Replies,
    stored,
)
from csconsole.experiments.golden_sets import Case
from csconsole.experiments.running import Host, Run, Stopped
from csconsole.judge import verdicts
from csconsole.judge.rubric import Rubric
from csconsole.judge.verdicts import JUDGE
from csconsole.llm.counting import TokenCounter
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Block, Origin, Reply, Request, opening
from csconsole.llm.output_schemas import with_pairs
from csconsole.llm.prices import price_for
from csconsole.store import experiment_records as records
from csconsole.store.database import Store
from csconsole.text import count, describe, one_line

# An answer still to come is planned at this size, and the judge at a token for each of its bytes.
BYTES_PER_TOKEN = 4


def require_judge(config: Config, cases: Sequence[Case]) -> None:
    """Raises BadInput if the cases need a judge, and none can be called."""
    if any(case.rubrics and not case.written.verdict for case in cases):
        price_for(config, config.model_for(JUDGE))


@dataclass(frozen=True)
class Questions:
    """Makes the calls for a role's cases, the same for a plan as for its run."""

    config: Config
    role: str

    def answer_call(self, case: Case, model: str, history: Sequence[Block] = ()) -> Call:
        system, messages = opening(case.written.prompt or "", case.written.system)
        schema = case.json_schema and with_pairs(case.json_schema)
        messages += history
        tools = case.agent.tools if case.agent else []
        request = Request(model, messages, case.written.max_tokens, system, schema, tools)
        return self._call_as(self.role, case, request)

    def converse(
        self, case: Case, model: str, get: Callable[[Call], Bought | None]
    ) -> tuple[list[Bought], list[Block] | None]:
        """The model's turns. If `get` lacks one, also the history from which it would go on."""
        turns: list[Bought] = []
        history: list[Block] | None = []
        while history is not None and (bought := get(self.answer_call(case, model, history))):
            turns.append(bought)
            history = case.agent.after(history, bought.reply, len(turns)) if case.agent else None
        return turns, history

    def judge_call(self, case: Case, rubric: Rubric, output: Any, judge: str | None = None) -> Call:
        """The call goes to the configured judge, unless `judge` names a model that is being
        compared.
        """
        question = rubric.question(output, has_files=bool(case.files))
        system, messages = opening(question.prompt, question.system)
        model = judge or self.config.models[JUDGE]
        request = Request(model, messages, verdicts.JUDGE_MAX_TOKENS, system, question.schema)
        return self._call_as(JUDGE, case, request)

    def _call_as(self, role: str, case: Case, request: Request) -> Call:
        effort = self.config.effort_for(role)
        request = replace(request, params=self.config.params_for(role, request.model))
        return Call(
            case.name,
            replace(request, effort=effort, origin=Origin("golden", role), files=case.files),
            case.draw,
        )

    def costs(self, host: Host, cases: Sequence[Case], models: Sequence[str]) -> list[int]:
        """The most that each call can cost, of those that may still have to be bought."""
        counter = TokenCounter()
        return [self._most(host, counter, call) for call in self._to_buy(host.store, cases, models)]

    def _most(self, host: Host, counter: TokenCounter, call: Call) -> int:
        """A call with files that its model cannot take is never paid for."""
        config, request = self.config, call.request
        if request.files:
            try:
                provider = host.providers.get(config, request.model)
                call = replace(call, request=counter.measure_files(provider, config, request))
            except CallFailed as failure:
                if failure.cause in (Cause.BAD_REQUEST, Cause.MODEL_GONE):
                    return 0
                raise Refused(f'The files of "{call.case}" cannot be counted. {failure}') from None
        return call.most(host.store, config)

    def _to_buy(self, store: Store, cases: Sequence[Case], models: Sequence[str]) -> Iterator[Call]:
        """With a stand-in for any answer that is not known yet."""
        for case in cases:
            for model in models:
                calls = self._calls(store, case, model)
                yield from (call for call in calls if not stored(store, self.config, call))

    def _calls(self, store: Store, case: Case, model: str) -> list[Call]:
        if case.written.verdict:
            output = case.written.output
            return [self.judge_call(case, rubric, output, model) for rubric in case.rubrics]
        turns, history = self.converse(case, model, partial(stored, store, self.config))
        if history is not None:
            left = case.agent.max_turns - len(turns) if case.agent else 1
            longest = case.agent.longest_turn(case.written.max_tokens) if case.agent else []
            calls = [self.answer_call(case, model, history + longest * at) for at in range(left)]
            stand_in = "x" * (BYTES_PER_TOKEN * case.written.max_tokens)
            whole = (replace(rubric, field=None) for rubric in case.rubrics)
            return [*calls, *(self.judge_call(case, rubric, stand_in) for rubric in whole)]
        if not case.rubrics:
            return []
        output, early = _code_checked(case, turns[-1].reply)
        return [] if early else [self.judge_call(case, rubric, output) for rubric in case.rubrics]


def _code_checked(case: Case, reply: Reply) -> tuple[Any, Result | None]:
    """The output, and the outcome if it is settled before the judge is asked."""
    if case.agent and wants_another_turn(reply):
        limit = count(case.agent.max_turns, "turn")
        return None, Result(FAILED, [f"The agent gave no answer within its limit of {limit}."])
    if problem := verdicts.unusable(reply):
        return None, Result(FAILED, [problem])
    try:
        output, reasons = case.read(verdicts.answer_of(reply, bool(case.json_schema)))
        reasons = reasons or verdicts.code_reasons(output, case.checks)
        for rubric in [] if reasons else case.rubrics:
            rubric.question(output)  # its field may not exist
    except (Exception, SystemExit) as error:
        # A broken check would fail both models, and a tie lets any candidate in.
        return None, Result(UNDECIDED, [f"A check raised {one_line(describe(error))}"])
    return output, Result(FAILED, reasons) if reasons else None


def _faults(replies: list[Reply]) -> list[str]:
    return [fault for reply in replies if (fault := verdicts.unusable(reply))]


class Asking:
    def __init__(self, run: Run, questions: Questions, required: str) -> None:
        """If the provider lacks the `required` model, the run ends. Any other is noted as gone."""
        self.gone: dict[str, str] = {}  # by model, why it cannot be asked
        self._run = run
        self._questions = questions
        self._required = required
        self._replies = Replies(run, questions.config)
        self._unread: list[str] = []  # the keys of replies that held no verdict

    @property
    def answered(self) -> set[str]:
        """The models that have answered in this run."""
        return self._replies.answered

    def results(self, cases: Sequence[Case], models: Sequence[str]) -> list[list[Result]]:
        """For each model, its result on each case. A case is asked in the order of `models`."""
        try:
            rows = self._run.each(lambda case: [self._result(case, m) for m in models], cases)
        except Stopped:
            raise Stopped(KEPT) from None
        too_old = time.time() - KEEP_REPLIES_SECONDS
        self._run.runtime.store.persist(records.drop_replies, self._unread, too_old)
        return [[row[place] for row in rows] for place in range(len(models))]

    def _result(self, case: Case, model: str) -> Result:
        if model in self.gone:
            return Result(UNDECIDED, [self.gone[model]])
        try:
            return self._judging(case, model) if case.written.verdict else self._answer(case, model)
        except CallFailed as failure:
            if failure.cause is Cause.MODEL_GONE:
                if model == self._required:
                    missing = f'The provider has no model "{model}". Check its spelling.'
                    raise Refused(missing) from None
                self.gone[model] = "The provider no longer has it."
            # A request that the model cannot take would fail its job too.
            own_fault = failure.cause is Cause.BAD_REQUEST
            return Result(FAILED if own_fault else UNDECIDED, [str(failure)])

    def _answer(self, case: Case, model: str) -> Result:
        turns, _ = self._questions.converse(case, model, self._replies.get)
        reply = turns[-1].reply
        output, outcome = _code_checked(case, reply)
        outcome = outcome or self._judged(case, output)
        text = verdicts.answer_of(reply, bool(case.json_schema))
        cost, seconds = sum(each.cost for each in turns), sum(each.seconds for each in turns)
        return replace(outcome, output=text, cost=cost, seconds=seconds)

    def _judged(self, case: Case, output: Any) -> Result:
        for rubric in case.rubrics:
            call = self._questions.judge_call(case, rubric, output)
            try:
                reply = self._replies.get(call).reply
            except CallFailed as failure:
                return Result(UNDECIDED, [f"The judge gave no verdict. {failure}"])
            if (findings := verdicts.read_findings(rubric, reply)) is None:
                self._unread.append(call.key(self._questions.config))
                return Result(UNDECIDED, ["The judge gave no readable verdict.", *_faults([reply])])
            if reasons := verdicts.rubric_reasons(findings):
                return Result(FAILED, reasons)
        return Result(PASSED, [])

    def _judging(self, case: Case, model: str) -> Result:
        """The model is the judge, and passes by giving the verdict that the case holds."""
        calls = [
            self._questions.judge_call(case, r, case.written.output, model) for r in case.rubrics
        ]
        all_bought = [self._replies.get(call) for call in calls]
        replies = [bought.reply for bought in all_bought]
        read = list(map(verdicts.read_findings, case.rubrics, replies))
        findings = [finding for each in read for finding in each or ()]
        given = "pass" if all(finding.passed for finding in findings) else "fail"
        if None in read:
            reasons = ["It gave no readable verdict.", *_faults(replies)]
            output = "\n".join(reply.text for reply in replies)
        else:
            wrong = f'Its verdict is "{given}", and should be "{case.written.verdict}".'
            reasons = [] if given == case.written.verdict else [wrong]
            output = "\n".join(f"{'pass' if f.passed else 'fail'}: {f.reason}" for f in findings)
        return Result(
            FAILED if reasons else PASSED,
            reasons,
            output,
            sum(bought.cost for bought in all_bought),
            sum(bought.seconds for bought in all_bought),
            lenient=None not in read and (given, case.written.verdict) == ("pass", "fail"),
        )
