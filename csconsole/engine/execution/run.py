"""One run of a job's function, from the top, under one lease."""

import math
import threading
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from csconsole.config.live import LiveConfig
from csconsole.engine.execution.journal import EndRun, Journal
from csconsole.engine.execution.watchdog import Watchdog
from csconsole.engine.pipelines.registry import Pipelines
from csconsole.values.records import ON_DISK, UPDATE_SUFFIX, Event, LeasedJob, Outcome, Step
from csconsole.values.states import JobStatus, Reason, StepMark, StepState
from csconsole.values.step_paths import MAP_ITEM, action_key, last_name
from csconsole.values.step_rules import ACTION_KINDS, Action, Fate, fate_of, kinds_with

# A shorter run is replayed so quickly that it is not worth sparing.
LONG_RUN_STEPS = 100
# A long run keeps its worker through a wait of this much for each step, which is about ten replays.
SECONDS_A_STEP, LONGEST_SITTING_SECONDS = 0.0001, 1.0

_GUARDED = kinds_with(Action.RELOAD, Fate.GUARD)


@dataclass(frozen=True)
class Environment:
    """What the runs of one process share."""

    config: LiveConfig
    pipelines: Pipelines
    watchdog: Watchdog
    database: Path  # The locks of running acts lie beside it.
    code_loaded_at: float  # when this version of the pipelines was first loaded


class StoredActions:
    """Which of a job's stored actions a run has passed. One that it has not may be renamed."""

    def __init__(self, steps: Iterable[Step], open_maps: Mapping[str, Collection[str]]) -> None:
        """`open_maps` follows the run: each map that is under way, with its children's paths."""
        self._kinds = {
            step.path: step.kind
            for step in steps
            if step.kind in _GUARDED
            and step.state in (StepState.DONE, StepState.ACTING)
            and step.reason != StepMark.WAIVED
        }
        self._paths = sorted(self._kinds)
        self._open_maps = open_maps
        self._unvisited = set(self._paths)
        # By map and name, the actions of children that are done, and so do not run again.
        self._in_done_children: dict[tuple[str, str], list[str]] = {}
        self._lock = threading.Lock()

    def visit(self, path: str) -> None:
        with self._lock:
            self._unvisited.discard(path)

    def under(self, prefix: str) -> list[str]:
        return _under(self._paths, prefix)

    def visit_all_under(self, child: str) -> None:
        """A map's child that is done does not run again, and has not skipped anything."""
        with self._lock:
            for path in self.under(child):
                self._unvisited.discard(path)
                group = (child.rpartition("[")[0], last_name(path))
                self._in_done_children.setdefault(group, []).append(path)

    def skipped(self, path: str, kinds: Collection[str]) -> list[str]:
        """The stored actions that unchanged code would have passed on its way to `path`."""
        with self._lock:
            return sorted(
                each
                for each in self._unvisited
                if self._kinds[each] in kinds and not self._in_a_sibling(each, path)
            )

    def unvisited(self) -> list[str]:
        with self._lock:
            return sorted(self._unvisited)

    def namesakes(self, path: str, kinds: Collection[str]) -> list[str]:
        """The actions of done children with a name like this one, which may have left their map."""
        with self._lock:
            return [
                each
                for (_, name), paths in self._in_done_children.items()
                if name in last_name(path) and not self._in_a_sibling(paths[0], path)
                for each in paths
                if self._kinds[each] in kinds
            ]

    def _in_a_sibling(self, action: str, path: str) -> bool:
        """Whether the action is in another child of an open map that still has its item."""
        return any(
            action[: item.end() - 1] in self._open_maps.get(action[: item.start()], ())
            and not path.startswith(action[: item.end()])
            for item in MAP_ITEM.finditer(action)
        )


class Run:
    def __init__(self, environment: Environment, job: LeasedJob, journal: Journal) -> None:
        self.environment = environment
        self.config = environment.config
        self.job = job
        self.journal = journal
        self.stored = {step.path: step for step in journal.steps()}
        self.open_maps: dict[str, Collection[str]] = {}  # each with the paths of its children
        self.resting: dict[str, list[Step]] | None = None  # The first map that resumes fills it.
        self.odd_outputs = {
            step.path: step.detail for step in self.stored.values() if step.reason == Reason.DRIFT
        }
        self.actions = StoredActions(self.stored.values(), self.open_maps)
        self._places = {path: place for place, path in enumerate(self.stored)}
        self._visited: set[str] = set()
        self._lock = threading.Lock()

    @property
    def drift_evidence(self) -> str:
        odd = list(self.odd_outputs.items())[:3]
        return " ".join(f'Step "{path}": {evidence}' for path, evidence in odd)

    @property
    def is_long(self) -> bool:
        return self._length >= LONG_RUN_STEPS

    @property
    def _length(self) -> int:
        return max(len(self.stored), len(self._visited))

    def is_brief(self, seconds: float) -> bool:
        """Whether to sit out a wait, since the replay after it would be much of its cost."""
        longest = min(self._length * SECONDS_A_STEP, LONGEST_SITTING_SECONDS)
        return self.is_long and seconds <= longest

    def key_for(self, path: str) -> str:
        return action_key(self.job.pipeline, self.job.site, self.job.key, path)

    def whole(self, step: Step) -> Step:
        """A stored step with its result, which is in memory only while the caller keeps it."""
        if step.result != ON_DISK:
            return step
        return replace(step, result=self.journal.result(step.path))

    def visit(self, path: str) -> bool:
        """False if this run has been here before."""
        with self._lock:
            first_time = path not in self._visited
            self._visited.add(path)
        if step := self.stored.get(path):
            self.actions.visit(path)
            if fate_of(step.kind, Action.RETRY_FROM) != Fate.RECHECK:  # It clears its own.
                self.clear_marks(step)
        return first_time

    def keep_order(self, path: str, before: float) -> float:
        """Returns the step's place in the job's order, given that of the step before it.

        An edit may have added a step in front of stored ones. They move behind it, with the steps
        inside them, so that a redo from the new step reaches them.
        """
        if path not in self.stored or _is_marked(self.stored[path]):
            return math.inf  # It goes last by itself.
        if self._places[path] > before:
            return self._places[path]
        inside = (each for start in "[/" for each in _under(self._sorted_paths, path + start))
        moved = [path, *inside, *{path + UPDATE_SUFFIX} & self.stored.keys()]
        unmarked = (each for each in moved if not _is_marked(self.stored[each]))
        self.journal.mark_actions(sorted(unmarked, key=self._places.__getitem__), None)
        return math.inf

    @cached_property
    def _sorted_paths(self) -> list[str]:
        return sorted(self.stored)

    def has_visited(self, path: str) -> bool:
        return path in self._visited

    def clear_marks(self, step: Step) -> None:
        """Clear the marks of a redo or an edit from a stored step that this run has reached."""
        if _is_marked(step):
            self.journal.mark_actions([step.path], None)
        if step.kept and step.state == StepState.DONE and step.kind in ACTION_KINDS:
            message = f'"{step.path}" had happened before the redo, and was not done again.'
            self.journal.log(Event("log", message, step.path))

    def hold_if_renamed(self, path: str, kinds: tuple[str, ...] = ACTION_KINDS) -> None:
        """Hold the job if the new action at `path` may be a stored one under another name."""
        if skipped := self.actions.skipped(path, kinds):
            self.hold_for(
                skipped,
                path,
                f'The job reached "{path}" without passing "{skipped[0]}", which it had begun '
                "before. If that is the same action, give it its old name. If not, release.",
            )
        moved = self.actions.namesakes(path, kinds)
        if any(self.stored[each].started_at < self.environment.code_loaded_at for each in moved):
            self.hold_for(
                moved,
                path,
                f'The code has changed since the job did "{moved[0]}", and it now reached '
                f'"{path}". If that is the same action, put it back in its map. If not, release.',
            )

    def hold_if_uncorrected(self) -> None:
        """A redo that ends without an update which it promised has left the old post out."""
        skipped = (self.stored[path] for path in self.actions.unvisited())
        if due := [step.path for step in skipped if step.update_due and step.updatable]:
            self.hold_for(
                due,
                due[0],
                f'The redo ended without reaching "{due[0]}", so what that published was not '
                "updated. Retract the job to take it back, or release it to leave it as it is.",
            )

    def hold_for(self, actions: list[str], path: str, detail: str) -> NoReturn:
        """Quarantine the job at `path`. A release says that it repeats none of these actions."""
        self.journal.mark_actions(actions, StepMark.SKIPPED)
        raise EndRun(Outcome(JobStatus.QUARANTINED, Reason.CODE_CHANGED, detail, path))


def _is_marked(step: Step) -> bool:
    """Whether a redo or an edit has passed it by, and no run has reached it since."""
    return bool(step.kept) or step.reason in (StepMark.SKIPPED, StepMark.WAIVED)


def _under(sorted_paths: list[str], prefix: str) -> list[str]:
    start, end = (bisect_left(sorted_paths, edge) for edge in (prefix, f"{prefix}\U0010ffff"))
    return sorted_paths[start:end]
