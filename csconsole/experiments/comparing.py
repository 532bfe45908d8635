"""Runs a golden set on a role's current model and a candidate, one attempt a case."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from csconsole.config import Config
from csconsole.errors import Refused
from csconsole.experiments.agent_cases import wants_another_turn
from csconsole.experiments.calls import (
    KEEP_REPLIES_SECONDS,
    Bought,
    Call,
    Calls,
    ComparisonStopped,
    stored,
)
from csconsole.experiments.comparison import FAILED, PASSED, UNDECIDED, CaseResult, Comparison, Side
from csconsole.experiments.golden import Case, digest_of
from csconsole.judge import verdicts
from csconsole.judge.rubric import Rubric
from csconsole.judge.verdicts import JUDGE
from csconsole.llm.client import MeteredClient
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Block, Origin, Reply, Request, cached_to_the_end, opening
from csconsole.llm.output_schemas import with_pairs
from csconsole.llm.prices import UnknownPrice, price_for
from csconsole.store import golden
from csconsole.store.database import Store
from csconsole.store.sql import Sql
from csconsole.text import count, describe, one_line

CASES_AT_ONCE = 4
# An answer still to come is planned at this size, and the judge at a token for each of its bytes.
BYTES_PER_TOKEN = 4
STOP_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class ComparisonSpec:
    config: Config
    role: str
    candidate: str
    cases: list[Case]

    @property
    def current(self) -> str:
        return self.config.models[self.role]

    @property
    def current_has_price(self) -> bool:
        try:
            return bool(price_for(self.config, self.current))
        except UnknownPrice:
            return False

    def answer_call(self, case: Case, model: str, history: Sequence[Block] = ()) -> Call:
        system, messages = opening(case.written.prompt or "", case.written.system, files=case.files)
        schema = case.json_schema and with_pairs(case.json_schema)
        messages += cached_to_the_end(list(history))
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
        return Call(
            case.name,
            replace(request, effort=effort, origin=Origin("golden", role), files=case.files),
            case.draw,
        )

    def calls_to_buy(self, store: Store) -> Iterator[Call]:
        """Every call that may still be needed, with a stand-in for any answer not yet known."""
        models = {self.candidate, self.current} if self.current_has_price else {self.candidate}
        for case in self.cases:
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


def _code_checked(case: Case, reply: Reply) -> tuple[Any, CaseResult | None]:
    """The output, and the outcome if it is settled before the judge is asked."""
    if case.agent and wants_another_turn(reply):
        limit = count(case.agent.max_turns, "turn")
        return None, CaseResult(FAILED, [f"The agent gave no answer within its limit of {limit}."])
    if problem := verdicts.unusable(reply):
        return None, CaseResult(FAILED, [problem])
    try:
        output, reasons = case.read(verdicts.answer_of(reply, bool(case.json_schema)))
        reasons = reasons or verdicts.code_reasons(output, case.checks)
        for rubric in [] if reasons else case.rubrics:
            rubric.question(output)  # its field may not exist
    except (Exception, SystemExit) as error:
        # A broken check would fail both models, and a tie lets any candidate in.
        return None, CaseResult(UNDECIDED, [f"A check raised {one_line(describe(error))}"])
    return output, CaseResult(FAILED, reasons) if reasons else None


def _faults(replies: list[Reply]) -> list[str]:
    return [fault for reply in replies if (fault := verdicts.unusable(reply))]


class Comparing:
    def __init__(
        self, store: Store, client: MeteredClient, spec: ComparisonSpec, most: int
    ) -> None:
        self._store = store
        self._spec = spec
        self._ending = threading.Event()
        self._calls = Calls(store, client, spec.config, most, self._ending)
        self._unread: list[str] = []  # the keys of replies that held no verdict
        self._gone = None if spec.current_has_price else "No price is known for it."

    def run(
        self, on_progress: Callable[[int, int], None], stop: threading.Event, retired: bool
    ) -> Comparison:
        """`retired`: the engine or the Models API has found that the current model is gone."""
        spec = self._spec
        current, candidate = map(list, zip(*self._all_cases(on_progress, stop), strict=True))
        # One stray 404 does not make a model gone, and stored answers would hide that it is.
        unheard = spec.current not in self._calls.answered
        gone = unheard and (bool(self._gone) or retired)
        comparison = Comparison(
            spec.role,
            [case.name for case in spec.cases],
            Side(spec.current, current, gone),
            Side(spec.candidate, candidate),
            digest_of([case.written for case in spec.cases]),
            self._calls.spent,
            time.time(),
        )

        def keep(sql: Sql, now: float) -> None:
            golden.add_comparison(sql, spec.role, comparison.to_json())
            golden.drop_replies(sql, self._unread, before=now - KEEP_REPLIES_SECONDS)

        self._store.persist(keep, time.time())
        return comparison

    def results(
        self, on_progress: Callable[[int, int], None], stop: threading.Event
    ) -> tuple[list[CaseResult], int]:
        """For a model that is its own candidate: each case's result, and what was spent."""
        found = [result for _, result in self._all_cases(on_progress, stop)]
        self._store.persist(golden.drop_replies, self._unread, time.time() - KEEP_REPLIES_SECONDS)
        return found, self._calls.spent

    def _all_cases(
        self, on_progress: Callable[[int, int], None], stop: threading.Event
    ) -> list[tuple[CaseResult, CaseResult]]:
        """Except on KeyboardInterrupt, it waits for the calls in flight so that they are stored."""
        spec, results = self._spec, {}
        waiting: SimpleQueue[Case] = SimpleQueue()
        errors: list[BaseException] = []
        for case in spec.cases:
            waiting.put(case)

        def work() -> None:
            try:
                while not (stop.is_set() or self._ending.is_set()):
                    case = waiting.get_nowait()
                    # The candidate goes first, so that a mistyped name costs nothing.
                    new = self._outcome(case, spec.candidate)
                    old = (
                        new if spec.current == spec.candidate else self._outcome(case, spec.current)
                    )
                    results[case.name, case.draw] = old, new
            except Empty:
                pass
            except BaseException as error:
                errors.append(error)
                self._ending.set()

        at_once = min(CASES_AT_ONCE, spec.config.engine.workers)
        threads = [
            threading.Thread(target=work, name="golden", daemon=True) for _ in range(at_once)
        ]
        told = -1
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive() or told < len(results):
                    if stop.is_set():
                        self._ending.set()
                    if told < len(results):
                        on_progress(told := len(results), len(spec.cases))
                    thread.join(STOP_POLL_SECONDS)
        except Exception as error:  # It comes from `on_progress`.
            errors.append(error)
        finally:
            self._ending.set()
        for thread in threads:
            thread.join()
        if errors or len(results) < len(spec.cases):
            raise errors[0] if errors else ComparisonStopped()
        return [results[case.name, case.draw] for case in spec.cases]

    def _outcome(self, case: Case, model: str) -> CaseResult:
        is_candidate = model == self._spec.candidate
        if self._gone and not is_candidate:
            return CaseResult(UNDECIDED, [self._gone])
        try:
            return self._judging(case, model) if case.written.verdict else self._answer(case, model)
        except CallFailed as failure:
            if failure.cause is Cause.MODEL_GONE:
                if is_candidate:
                    missing = f'The provider has no model "{model}". Check its spelling.'
                    raise Refused(missing) from None
                self._gone = "The provider no longer has it."
            # A request that the model cannot take would fail its job too.
            own_fault = failure.cause is Cause.BAD_REQUEST
            return CaseResult(FAILED if own_fault else UNDECIDED, [str(failure)])

    def _answer(self, case: Case, model: str) -> CaseResult:
        turns, _ = self._spec.converse(case, model, self._calls.get)
        reply = turns[-1].reply
        output, outcome = _code_checked(case, reply)
        outcome = outcome or self._judged(case, output)
        text = verdicts.answer_of(reply, bool(case.json_schema))
        cost, seconds = sum(each.cost for each in turns), sum(each.seconds for each in turns)
        return replace(outcome, output=text, cost=cost, seconds=seconds)

    def _judged(self, case: Case, output: Any) -> CaseResult:
        for rubric in case.rubrics:
            call = self._spec.judge_call(case, rubric, output)
            try:
                reply = self._calls.get(call).reply
            except CallFailed as failure:
                return CaseResult(UNDECIDED, [f"The judge gave no verdict. {failure}"])
            if (findings := verdicts.read_findings(rubric, reply)) is None:
                self._unread.append(call.key(self._spec.config))
                return CaseResult(
                    UNDECIDED, ["The judge gave no readable verdict.", *_faults([reply])]
                )
            if reasons := verdicts.rubric_reasons(findings):
                return CaseResult(FAILED, reasons)
        return CaseResult(PASSED, [])

    def _judging(self, case: Case, model: str) -> CaseResult:
        """The model is the judge, and passes by giving the verdict that the case holds."""
        calls = [self._spec.judge_call(case, r, case.written.output, model) for r in case.rubrics]
        all_bought = [self._calls.get(call) for call in calls]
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
        return CaseResult(
            FAILED if reasons else PASSED,
            reasons,
            output,
            sum(bought.cost for bought in all_bought),
            sum(bought.seconds for bought in all_bought),
            lenient=None not in read and (given, case.written.verdict) == ("pass", "fail"),
        )
