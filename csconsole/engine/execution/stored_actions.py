"""Which of a job's stored actions a run has passed. One that it has not may have been renamed."""

import threading
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping

from csconsole.values.records import Step
from csconsole.values.states import StepMark, StepState
from csconsole.values.step_paths import MAP_ITEM, last_name
from csconsole.values.step_rules import Action, Fate, fate_of


class StoredActions:
    def __init__(self, steps: Iterable[Step], open_maps: Mapping[str, Collection[str]]) -> None:
        """`open_maps` follows the run: each map that is under way, with its children's paths."""
        self._kinds = {
            step.path: step.kind
            for step in steps
            if fate_of(step.kind, Action.RELOAD) == Fate.GUARD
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
        start, end = (bisect_left(self._paths, edge) for edge in (prefix, f"{prefix}\U0010ffff"))
        return self._paths[start:end]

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
