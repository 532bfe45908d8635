"""Each role's model: its price, its retirement, its comparisons, and the swap."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import TypeVar

from csconsole.config import Config, editing
from csconsole.engine.services import retirements
from csconsole.errors import BadInput, NeedsForce, Refused
from csconsole.experiments import golden
from csconsole.experiments.calls import Call
from csconsole.experiments.comparing import Comparing, ComparisonSpec
from csconsole.experiments.comparison import CaseResult, Comparison
from csconsole.judge.verdicts import JUDGE
from csconsole.llm.counting import TokenCounter
from csconsole.llm.endpoints import endpoint_of
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.prices import price_for
from csconsole.llm.providers.connections import require_key
from csconsole.store import conditions
from csconsole.store import golden as records
from csconsole.store.conditions import GONE
from csconsole.store.sql import Row, Sql
from csconsole.workspace.engines.hosting import Hosting
from csconsole.workspace.golden_cases import Added, add_case, add_marked_case
from csconsole.workspace.jobs import build
from csconsole.workspace.quality.spot_checks import Mark
from csconsole.workspace.resources import Resources
from csconsole.workspace.roles import Role, known_price, role_of

T = TypeVar("T")

LOOK_UP_SECONDS = 15


@dataclass(frozen=True)
class Plan:
    role: str
    current: str
    candidate: str
    cases: int
    calls: int  # at most; none when every reply is stored
    most: int
    notes: list[str]


@dataclass(frozen=True)
class Swap:
    id: int
    at: float
    role: str
    old: str
    new: str
    forced: bool
    evidence: str
    undone_at: float | None


class Models:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._counter = TokenCounter()

    def roles(self) -> list[Role]:
        """From what is stored: it asks no server and imports none of the user's code."""
        config, facts = self._resources.config, self._resources.store.peek(records.facts)
        return [role_of(config, role, facts.get(model)) for role, model in config.models.items()]

    def refresh_retirements(self) -> str | None:
        """Ask the Models API. Returns why it could not be asked, and then the old answers stay."""
        config = self._resources.config
        if self._resources.read_only:
            return None
        groups = retirements.by_provider(config, config.models_in_use).values()
        return (
            " ".join(filter(None, (self._problem(self._refresh, each) for each in groups))) or None
        )

    def provider_problem(self, models: list[str]) -> str | None:
        """Why no call could work on these models of one provider, if so. It spends nothing."""
        return self._problem(self._refresh, models) or self._problem(self._require_api, models)

    def has_passed(self, role: str, model: str) -> bool:
        """Whether it has passed all of the role's golden cases, or as many as the role's model."""
        return any(
            side.model == model
            and side.passed > 0
            and (side.passed == len(each.cases) or (side is each.candidate and each.allows_swap))
            for each in self.comparisons(role, records.KEPT_COMPARISONS)
            for side in (each.current, each.candidate)
        )

    def _most(self, config: Config, call: Call) -> int:
        """What a call can cost. One with files that its model cannot take is never paid for."""
        if call.request.files:
            try:
                provider = self._resources.providers.get(config, call.request.model)
                call = replace(
                    call, request=self._counter.measure_files(provider, config, call.request)
                )
            except CallFailed as failure:
                if failure.cause in (Cause.BAD_REQUEST, Cause.MODEL_GONE):
                    return 0
                raise Refused(f'The files of "{call.case}" cannot be counted. {failure}') from None
        return call.most(config)

    def _problem(self, ask: Callable[[Config, list[str]], None], models: list[str]) -> str | None:
        config = self._resources.config
        try:
            _in_time(lambda: ask(config, models))
        except (CallFailed, Refused) as failure:
            if isinstance(failure, CallFailed) and failure.cause is Cause.MODEL_GONE:
                return None
            where = f"[{endpoint_of(config, models[0]).table}] " if config.providers else ""
            return f"{where}{failure}"
        return None

    def _refresh(self, config: Config, models: list[str]) -> None:
        retirements.refresh(self._resources.store, self._resources.providers, config, models)

    def _require_api(self, config: Config, models: list[str]) -> None:
        self._resources.providers.get(config, models[0]).require_api(models[0])

    def candidates(self) -> list[str]:
        """Models that have a price and are not about to retire, the familiar ones first."""
        config, store = self._resources.config, self._resources.store
        swapped = [model for swap in self.swaps() for model in (swap.old, swap.new)]
        known = [*swapped, *config.models_in_use, *config.prices, *store.peek(records.listed)]
        facts = store.peek(records.facts)
        return [
            model
            for model in dict.fromkeys(known)
            if known_price(config, model)
            and not retirements.warning("", facts.get(model), time.time())
        ]

    def cases(self, role: str) -> list[golden.Case]:
        """The role's golden set. Raises BadInput, with file and case, for any fault in it."""
        file = golden.file_of(self._resources.config, role)
        return golden.read_cases(file, lambda: self._resources.pipelines)

    def add_case(self, job_id: int, step: str, verdict: str | None = None) -> Added:
        """With a verdict, the step's last output becomes a case for the judge."""
        return add_case(self._resources, job_id, step, verdict)

    def add_marked_case(self, mark: Mark) -> Added:
        """The marked output becomes a case for the judge, with the operator's verdict."""
        return add_marked_case(self._resources, mark)

    def plan(self, role: str, model: str) -> Plan:
        """What a comparison would cost. It spends nothing.

        Raises BadInput for a wrong role, model or file, and NeedsForce if there are no cases.
        """
        return self._plan(self._spec(role, model))

    def compare(
        self,
        role: str,
        model: str,
        on_progress: Callable[[int, int], None] = lambda done, cases: None,
        stop: threading.Event | None = None,
    ) -> Comparison:
        """Blocks, and calls `on_progress` on the caller's thread.

        Raises what `plan` does, and Refused for a cap, a bad key or an unknown candidate. After
        `stop` is set it waits for the calls in flight, and raises ComparisonStopped.
        """
        spec = self._spec(role, model)
        require_key(spec.config)
        with Hosting(self._resources).directly() as runtime:
            # Asked first, so that loading the SDK is no part of either model's latency.
            retired = self._is_retired(spec.current)
            comparing = Comparing(runtime.store, runtime.client, spec, self._plan(spec).most)
            return comparing.run(on_progress, stop or threading.Event(), retired)

    def own_spec(self, role: str) -> ComparisonSpec:
        """For asking a role's own model alone."""
        config = self._valid_config()
        price_for(config, config.model_for(role))
        return self._with_cases(config, role, config.models[role])

    def most_for(self, spec: ComparisonSpec) -> int:
        return self._plan(spec).most

    def results(
        self, spec: ComparisonSpec, on_progress: Callable[[int, int], None], stop: threading.Event
    ) -> tuple[list[CaseResult], int]:
        """Those of an `own_spec`, and what they cost. It raises what `compare` does."""
        require_key(spec.config)
        with Hosting(self._resources).directly() as runtime:
            comparing = Comparing(runtime.store, runtime.client, spec, self.most_for(spec))
            return comparing.results(on_progress, stop)

    def comparisons(self, role: str | None = None, limit: int = 10) -> list[Comparison]:
        """Newest first."""
        bodies = self._resources.store.peek(records.comparisons, role, limit)
        return [Comparison.from_json(body) for body in bodies]

    def swap(
        self, role: str, model: str, comparison: Comparison | None = None, force: bool = False
    ) -> Swap:
        """Change the role's line. Unless forced it needs a comparison, and runs one if need be."""
        self._require_change(self._valid_config(), role, model)
        if comparison is None and not force:
            comparison = self.compare(role, model)

        def change(sql: Sql, edit: Callable[[str, str], str]) -> Row:
            config = self._valid_config()
            self._require_change(config, role, model)
            if comparison and not force:
                _require_proof(config, role, model, comparison)
            forced = force and not (comparison and comparison.allows_swap)
            evidence = comparison.conclusion if comparison else "They were not compared."
            literal = edit(role, editing.toml_string(model))
            old = config.models[role]
            return records.add_swap(sql, time.time(), role, old, model, literal, forced, evidence)

        return self._edit(change)

    def undo(self, seen: Swap | None = None) -> Swap:
        """Take back the last swap that is still in force, which must be `seen` if that is given."""

        def change(sql: Sql, edit: Callable[[str, str], str]) -> Row:
            config, last = self._valid_config(), records.last_swap_in_force(sql)
            if last is None:
                raise Refused("There is no swap to undo.")
            role, old, new = last["role"], last["old"], last["new"]
            if seen and seen.id != last["id"]:
                raise Refused(f"The last swap is now that of {role} to {new}. Look again.")
            if config.models.get(role) != new:
                raise Refused(
                    f"The last swap took {role} from {old} to {new}, but that line has been "
                    "edited since, so it stays as it is."
                )
            price_for(config, old)
            edit(role, last["old_literal"])
            return records.undo_swap(sql, time.time(), last["id"])

        return self._edit(change)

    def swaps(self, limit: int = 20) -> list[Swap]:
        """Newest first, the undone ones too."""
        return [build(Swap, row) for row in self._resources.store.peek(records.swaps, limit)]

    def last_swap(self) -> Swap | None:
        """The one that `undo` would take back."""
        row = self._resources.store.peek(records.last_swap_in_force)
        return build(Swap, row) if row else None

    def _edit(self, change: Callable[[Sql, Callable[[str, str], str]], Row]) -> Swap:
        """The line and its record change together, under the database's write lock."""
        path = self._resources.config.path
        replaced: dict[str, str] = {}

        def edit(role: str, literal: str) -> str:
            replaced[role] = editing.set_model(path, role, literal)
            self._valid_config()
            return replaced[role]

        try:
            return build(Swap, self._resources.write(change, edit))
        except Exception:
            for role, literal in replaced.items():
                editing.set_model(path, role, literal)
            raise

    def _valid_config(self) -> Config:
        """Raises BadInput if the file is broken, since an edit to it would not come into force."""
        config = self._resources.config
        if error := self._resources.live_config.error:
            raise BadInput(error)
        return config

    def _require_change(self, config: Config, role: str, model: str) -> None:
        if config.model_for(role) == model:
            raise BadInput(f"The {role}'s model is {model} already. Name another.")
        price_for(config, model)

    def _spec(self, role: str, model: str) -> ComparisonSpec:
        config = self._valid_config()
        self._require_change(config, role, model)
        return self._with_cases(config, role, model)

    def _with_cases(self, config: Config, role: str, model: str) -> ComparisonSpec:
        os.chdir(config.folder)  # where the user's checks run in a job
        if not (cases := self.cases(role)):
            raise NeedsForce(
                f"The {role} has no golden set: {golden.file_of(config, role)} holds no case.",
                "Add some with `csconsole golden add JOB STEP`",
            )
        if any(case.rubrics and not case.written.verdict for case in cases):
            price_for(config, config.model_for(JUDGE))
        return ComparisonSpec(config, role, model, cases)

    def _plan(self, spec: ComparisonSpec) -> Plan:
        each = [self._most(spec.config, call) for call in spec.calls_to_buy(self._resources.store)]
        notes = []
        if {case.written.verdict for case in spec.cases} - {None} == {"pass"}:
            notes.append('No case has verdict = "fail", so a judge that passes anything will do.')
        if not spec.current_has_price:
            notes.append(f"{spec.current} has no price, so it cannot be called.")
        sides = (spec.role, spec.current, spec.candidate)
        return Plan(*sides, len(spec.cases), len(each), sum(each), notes)

    def _is_retired(self, model: str) -> bool:
        """Whether the engine's calls or the Models API have found that the model is gone."""
        resources = self._resources
        try:
            provider = resources.providers.get(resources.config, model)
            lifecycle, _ = _in_time(lambda: retirements.look_up(provider, model))
        except CallFailed:
            lifecycle = retirements.UNKNOWN
        troubles = [row["name"] for row in resources.store.peek(conditions.current)]
        return lifecycle in (retirements.GONE, "retired") or GONE + model in troubles


def _require_proof(config: Config, role: str, model: str, comparison: Comparison) -> None:
    digest = golden.digest_of(golden.read_written(golden.file_of(config, role)))
    compared = (comparison.role, comparison.current.model, comparison.candidate.model)
    if (*compared, comparison.digest) != (role, config.models[role], model, digest):
        raise Refused(f"The {role}'s model or golden set has changed meanwhile. Compare again.")
    if comparison.verdict == "worse":
        raise NeedsForce(f"Not swapped: {comparison.conclusion}", "Keep the model")
    if not comparison.allows_swap:
        raise NeedsForce(f"Not swapped: {comparison.conclusion}", "Run it again for the rest")


def _in_time(look_up: Callable[[], T]) -> T:
    """Run a look-up with a short time limit. The provider's own limit is minutes long."""
    result: Future[T] = Future()

    def work() -> None:
        try:
            result.set_result(look_up())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=work, name="look-up", daemon=True).start()
    try:
        return result.result(LOOK_UP_SECONDS)
    except TimeoutError:
        raise CallFailed(f"The provider gave no answer in {LOOK_UP_SECONDS}s.") from None
