"""`retract`: in this process, or by the engine."""

import json
import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from csconsole.errors import Refused
from csconsole.store.operator import job_changes
from csconsole.store.publishing import retractions
from csconsole.store.sql import Sql
from csconsole.store.steps import action_steps
from csconsole.text import count
from csconsole.values.addresses import address_in
from csconsole.values.states import StepKind
from csconsole.values.step_rules import Action, Fate, fate_of
from csconsole.workspace.engines.hosting import LOOK_SECONDS, Hosting
from csconsole.workspace.jobs import chunks
from csconsole.workspace.resources import Resources


@dataclass
class Standing:
    """How the actions of some jobs stand."""

    out: dict[int, int] = field(default_factory=dict)  # how many each job has, if any
    retracted: int = 0
    pending: int = 0
    left: list[str] = field(default_factory=list)  # each named, with why

    def summary(self, before: "Standing") -> str:
        said = f"Retracted {count(self.retracted - before.retracted, 'action')}."
        if before.retracted:
            said += f" {before.retracted:,} had been retracted before."
        return f"{said} Left {len(self.left):,}." if self.left else said


class Retracting:
    def __init__(self, resources: Resources, hosting: Hosting) -> None:
        self._resources = resources
        self._hosting = hosting

    def standing(self, job_ids: Sequence[int]) -> Standing:
        found, among = Standing(), set(job_ids)
        for part in chunks(job_ids):
            self._resources.store.read(_add_standing, found, part, among)
        return found

    def ask(
        self, job_ids: Sequence[int], all_or_none: bool = True, owner: int | None = None
    ) -> list[str]:
        """Store the intent, for the engine unless it has an `owner`. Returns the refusals."""
        refused: list[str] = []

        def store(sql: Sql) -> None:
            for job_id in sorted(job_ids, reverse=True):
                try:
                    job_changes.retract(sql, time.time(), job_id, owner)
                except Refused as refusal:
                    if all_or_none:
                        raise
                    refused.append(str(refusal))

        self._resources.write(store)
        return refused

    def retract(
        self, job_ids: Sequence[int], all_or_none: bool, look: Callable[[], None]
    ) -> list[str]:
        """Do it here, with the code on disk. Ctrl+C withdraws the rest. Returns the refusals."""
        from csconsole.engine.retraction import retract_all

        resources = self._resources
        resources.require_writable()
        resources.may_change_directory = True
        pipelines = resources.pipelines
        os.chdir(resources.config.folder)
        with self._hosting.directly(pipelines) as runtime:
            refused = self.ask(job_ids, all_or_none, runtime.process_id)
            # Off the main thread, so that Ctrl+C cannot land in the middle of a commit.
            worker = threading.Thread(target=retract_all, args=[runtime], daemon=True)
            try:
                worker.start()
                while worker.is_alive():
                    worker.join(LOOK_SECONDS)
                    look()
            except KeyboardInterrupt:
                runtime.stopping.set()
                resources.write(retractions.withdraw, time.time(), runtime.process_id)
                raise
        return refused


def _add_standing(sql: Sql, found: Standing, job_ids: Sequence[int], among: set[int]) -> None:
    asked = {(row["job_id"], row["path"]): row for row in retractions.of_jobs(sql, job_ids)}
    for job_id in job_ids:
        begun = action_steps.begun(sql, job_id)
        for step in begun:
            path, row = step["path"], asked.get((job_id, step["path"]))
            if step["kind"] == StepKind.SEND:
                found.left.append(f'Job {job_id}, "{path}": it sent an event, which stays sent.')
            elif fate_of(step["kind"], Action.RETRACT) == Fate.NAME:
                if (follow_up := json.loads(step["result"] or "null")) not in among:
                    named = f"job {follow_up}" if follow_up else "a follow-up"
                    found.left.append(
                        f'Job {job_id}, "{path}": it started {named}, which is a job of its own '
                        "to retract or cancel."
                    )
            elif step["preparatory"] and step is not begun[-1] and not row:
                continue  # It counts with the action that it led to.
            elif step["corrected"] == "retracted":
                found.retracted += 1
            else:
                found.out[job_id] = found.out.get(job_id, 0) + 1
                if row and row["why_left"]:
                    address = address_in(json.loads(step["result"] or "null"), 120)
                    where = f" ({address})" if address else ""
                    found.left.append(f'Job {job_id}, "{path}"{where}: {row["why_left"]}')
                elif row:
                    found.pending += 1
