"""One run of a job's function, from the top, under one lease."""

import threading
import time
from collections.abc import Callable
from typing import Concatenate, NoReturn, ParamSpec, TypeVar

from csconsole.engine.execution.keys import action_key
from csconsole.engine.execution.stored_actions import MAP_ITEM as MAP_ITEM
from csconsole.engine.execution.stored_actions import StoredActions
from csconsole.engine.runtime import Runtime
from csconsole.store import processes
from csconsole.store.jobs import action_steps, leases
from csconsole.store.jobs.leases import LeasedJob, LeaseLost, NotAdmitted, Outcome
from csconsole.store.jobs.steps import Step
from csconsole.store.sql import Sql

P = ParamSpec("P")
T = TypeVar("T")

HANDED_BACK = Outcome("queued")


class EndRun(BaseException):
    """Ends this run, past any `except Exception`. No outcome means that it is not ours to end."""

    def __init__(self, outcome: Outcome | None) -> None:
        super().__init__(outcome and outcome.detail)
        self.outcome = outcome


class Run:
    def __init__(self, runtime: Runtime, claim: LeasedJob) -> None:
        self.runtime = runtime
        self.job = claim
        self.lease = claim.lease
        self.stored = {row["path"]: Step.from_row(row) for row in claim.steps}
        self.open_maps: dict[str, set[str]] = {}  # each with the paths of its children
        self.odd_outputs = {
            step.path: step.detail for step in self.stored.values() if step.reason == "drift"
        }
        self._visited: set[str] = set()
        self.actions = StoredActions(self.stored.values(), self.open_maps)
        self._lock = threading.Lock()
        self.progress("")

    def progress(self, step: str) -> None:
        self.step = step
        self.progress_at = time.time()

    def heartbeat(self) -> dict[str, object]:
        return {
            "job_id": self.lease.job_id,
            "pipeline": self.job.pipeline,
            "site": self.job.site,
            "step": self.step,
            "progress_at": self.progress_at,
        }

    @property
    def drift_evidence(self) -> str:
        odd = list(self.odd_outputs.items())[:3]
        return " ".join(f'Step "{path}": {evidence}' for path, evidence in odd)

    def visit(self, path: str) -> bool:
        """False if this run has been here before."""
        with self._lock:
            first_time = path not in self._visited
            self._visited.add(path)
        if step := self.stored.get(path):
            self.actions.visit(path)
            if step.kind != "enqueue":  # That one first checks that its follow-up is the same.
                self.clear_marks(step)
        return first_time

    def visit_all_under(self, scope: str) -> None:
        """A map's child that is done does not run again, and has not skipped anything."""
        self.actions.visit_all_under(scope)

    def clear_marks(self, step: Step) -> None:
        """For a stored step that this run has reached."""
        kept = step.detail == action_steps.KEPT

        def clear(sql: Sql, now: float) -> None:
            action_steps.clear_marks(sql, now, self.lease, step.path)
            if kept and step.kind in action_steps.KINDS:
                message = f'"{step.path}" had happened before the redo, and was not done again.'
                action_steps.log(sql, now, self.lease.job_id, self.job.site, step.path, message)

        if kept or step.reason in ("skipped", "waived"):
            self.write(clear)

    def hold_if_renamed(self, path: str, kinds: tuple[str, ...] = action_steps.KINDS) -> None:
        """Call it before a new action, which may well be an old one about to be repeated."""
        if skipped := self.actions.skipped(path, kinds):
            self.hold_for(
                skipped,
                path,
                f'The job reached "{path}" without passing "{skipped[0]}", which it had begun '
                "before. If that is the same action, give it its old name. If not, release.",
            )
        if (moved := self.actions.namesakes(path, kinds)) and self._edited_since(moved):
            self.hold_for(
                moved,
                path,
                f'The code has changed since the job did "{moved[0]}", and it now reached '
                f'"{path}". If that is the same action, put it back in its map. If not, release.',
            )

    def hold_for(self, actions: list[str], path: str, detail: str) -> NoReturn:
        """Quarantine the job at `path`. A release says that it repeats none of these actions."""
        self.write(action_steps.mark, self.lease, actions, "skipped")
        raise EndRun(Outcome("quarantined", "code_changed", detail, path))

    def _edited_since(self, paths: list[str]) -> bool:
        loaded_at = self.runtime.store.peek(processes.code_first_loaded, self.runtime.process_id)
        return any(self.stored[path].started_at < loaded_at for path in paths)

    def key_for(self, path: str) -> str:
        return action_key(self.job.pipeline, self.job.site, self.job.key, path)

    def admit(self, sql: Sql) -> None:
        if self.runtime.stopping.is_set():
            raise NotAdmitted
        leases.admit(sql, self.lease, ignore_pauses=self.runtime.direct)

    def write(
        self, change: Callable[Concatenate[Sql, float, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        try:
            return self.runtime.persist(change, *args, **kwargs)
        except (LeaseLost, NotAdmitted) as refusal:
            raise halt_for(refusal) from None


def halt_for(refusal: LeaseLost | NotAdmitted) -> EndRun:
    return EndRun(HANDED_BACK if isinstance(refusal, NotAdmitted) else None)
