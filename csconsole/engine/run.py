"""One run of a job's function, from the top, under one lease."""

import hashlib
import json
import re
import threading
import time
from bisect import bisect_left
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from csconsole.engine.runtime import Runtime
from csconsole.store import leases
from csconsole.store.leases import Claim, Ending, LeaseLost, NotAdmitted
from csconsole.store.sql import Sql
from csconsole.store.steps import Step

P = ParamSpec("P")
T = TypeVar("T")

HANDED_BACK = Ending("queued")
MAP_ITEM = re.compile(r"\[[^\]]*\]/")


class Halt(BaseException):
    """Ends this run, past any `except Exception`. No ending means that it is not ours to end."""

    def __init__(self, ending: Ending | None) -> None:
        super().__init__(ending and ending.detail)
        self.ending = ending


class Run:
    def __init__(self, runtime: Runtime, claim: Claim) -> None:
        self.runtime = runtime
        self.claim = claim
        self.lease = claim.lease
        self.stored = {row["path"]: Step.from_row(row) for row in claim.steps}
        self.open_maps: set[str] = set()
        self.odd_outputs = {
            step.path: step.detail for step in self.stored.values() if step.reason == "drift"
        }
        self._visited: set[str] = set()
        self._onces = sorted(
            step.path
            for step in self.stored.values()
            if step.kind == "once" and step.state in ("done", "acting") and step.reason != "waived"
        )
        self._unvisited_onces = set(self._onces)
        self._lock = threading.Lock()
        self.progress("")

    def progress(self, step: str) -> None:
        self.step = step
        self.progress_at = time.time()

    def heartbeat(self) -> dict[str, object]:
        return {
            "job_id": self.lease.job_id,
            "pipeline": self.claim.pipeline,
            "site": self.claim.site,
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
            self._unvisited_onces.discard(path)
            return first_time

    def visit_all_under(self, scope: str) -> None:
        """A map's child that is done does not run again, and has not skipped anything."""
        start, end = (bisect_left(self._onces, edge) for edge in (scope, f"{scope}\U0010ffff"))
        with self._lock:
            self._unvisited_onces.difference_update(self._onces[start:end])

    def skipped_onces(self, path: str) -> list[str]:
        """The stored actions that unchanged code would have passed on its way here."""

        def in_a_sibling(once: str) -> bool:
            return any(
                once[: item.start()] in self.open_maps and not path.startswith(once[: item.end()])
                for item in MAP_ITEM.finditer(once)
            )

        with self._lock:
            return sorted(once for once in self._unvisited_onces if not in_a_sibling(once))

    def key_for(self, path: str) -> str:
        """Made of no row id, so that it is the same after a retry or a restore."""
        identity = json.dumps([self.claim.pipeline, self.claim.site, self.claim.key, path])
        return hashlib.sha256(identity.encode()).hexdigest()[:32]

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


def halt_for(refusal: LeaseLost | NotAdmitted) -> Halt:
    return Halt(HANDED_BACK if isinstance(refusal, NotAdmitted) else None)
