"""What an operator can do. An action on jobs that are named is done to all of them or to none."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from csconsole.engine.execution.results import to_json
from csconsole.engine.pipelines.new_jobs import new_event, require_name, scheduled_job
from csconsole.errors import BadInput, Refused, nearest
from csconsole.store import pauses
from csconsole.store.batches import missing
from csconsole.store.database import Store
from csconsole.store.jobs import schedules
from csconsole.store.operator import job_changes
from csconsole.store.operator.backup import write_backup
from csconsole.store.operator.uploads import InputRow, Queued
from csconsole.store.sql import Sql
from csconsole.store.waits import sent_events
from csconsole.system.act_lock import ActLock
from csconsole.values.records import NewJob, Seen
from csconsole.values.step_paths import action_key
from csconsole.watch import kill_switch
from csconsole.workspace.jobs import chunks
from csconsole.workspace.queueing import Inputs, check_in_folder, check_jobs, queue_all
from csconsole.workspace.resources import Resources

# Between two transactions of a long change, so that the engine gets the write lock too.
TURN_SECONDS = 0.005


class Actions:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._imports_only_in_its_folder = False

    def enqueue(
        self,
        pipeline: str,
        rows: Sequence[tuple[object, str | None]] | Inputs,
        site: str | None = None,
        priority: int = 0,
        label: str | None = None,
        not_before: float | None = None,
        batch: bool = False,
        update: bool = False,
        on_queued: Callable[[list[int]], None] = lambda ids: None,
    ) -> Queued:
        """One job for each input and key. `Inputs` have been checked as they were read."""
        if isinstance(rows, Inputs):
            first = next(rest := iter(rows.rows))
            jobs = self._checked(pipeline, [(json.loads(first.input), first.key)], site, priority)
            inputs = replace(rows, rows=chain([first], rest))
        else:
            jobs = self._checked(pipeline, list(rows), site, priority)
            inputs = Inputs([InputRow(job.input, job.key) for job in jobs])
        label, queued = None if label is None else require_name("label", label), Queued()
        if jobs:
            like = replace(jobs[0], input="", label=label, not_before=not_before, batch=batch)
            for part in queue_all(self._resources, like, inputs, update):
                on_queued(part.ids)
                queued.extend(part)
        return queued

    def _checked(self, *arguments: Any) -> list[NewJob]:
        if self._can_import_here():
            return check_jobs(self._resources, *arguments)
        jobs = check_in_folder(self._resources.config.path, arguments)
        self._imports_only_in_its_folder = True
        return jobs

    def _can_import_here(self) -> bool:
        if self._imports_only_in_its_folder:
            return False
        try:
            self._resources.pipelines  # noqa: B018
        except BadInput:
            if self._resources.may_change_directory or self._resources.config.folder.samefile("."):
                raise
            return False
        return True

    def send(self, name: str, data: object, site: str | None, key: str | None) -> int | None:
        """Returns how many jobs waited for the event, or None if its key was seen before."""
        event = new_event(name, data, site, key)
        return self._resources.write_as_owner(lambda sql: sent_events.send(sql, time.time(), event))

    def run_schedule(self, name: str) -> int:
        """Queue a schedule's job now, besides its usual runs."""
        resources, config = self._resources, self._resources.config
        if name not in config.schedules:
            raise BadInput(f'There is no schedule "{name}". {nearest(name, config.schedules)}')
        with resources.pipelines_for_now() as pipelines:
            job = scheduled_job(pipelines, config, name, time.time())

        def start(sql: Sql) -> int:
            # A schedule that no engine has loaded yet has no row to keep its last run in.
            tracked = {row["name"]: row["cron"] for row in schedules.current(sql)}
            schedules.track(sql, time.time(), {name: config.schedules[name].cron} | tracked)
            if busy := schedules.unfinished_run(sql, name):
                raise Refused(f"The last run of {name}, job {busy}, has not ended yet.")
            return schedules.start_run(sql, time.time(), job)

        return resources.write_as_owner(start)

    def pause(self, site: str | None = None) -> bool:
        """False if it was paused already."""
        what = "everything" if site is None else require_name("site", site)
        detail = f"Paused {what} by hand."
        return self._resources.write(pauses.add, time.time(), site, pauses.BY_HAND, detail)

    def resume(self, site: str | None = None, since: float | None = None) -> bool:
        """Lift one pause; False if there was none. `since` is that of the pause that was seen."""
        if site is not None:
            require_name("site", site)

        def lift(sql: Sql) -> bool:
            for pause in pauses.current(sql):
                if pause["site"] == site and since not in (None, pause["since"]):
                    raise Refused(f"That pause has changed since you looked: {pause['detail']}")
            if lifted := pauses.lift(sql, time.time(), site):
                kill_switch.after_resume(sql, time.time(), site)
            return lifted

        return self._resources.write_as_owner(lift)

    def retry(self, jobs: Sequence[Seen], from_step: str | None = None) -> None:
        self._each(jobs, job_changes.retry, from_step)

    def cancel(self, jobs: Sequence[Seen]) -> None:
        self._each(jobs, job_changes.cancel, only_stops=True)

    def quarantine(self, jobs: Sequence[Seen]) -> None:
        self._each(jobs, job_changes.quarantine, only_stops=True)

    def wake(self, jobs: Sequence[Seen]) -> None:
        self._each(jobs, job_changes.wake)

    def release(self, jobs: Sequence[Seen], at: float | None = None) -> None:
        self._each(jobs, job_changes.release, None, at)

    def resolve(
        self, jobs: Sequence[Seen], happened: bool, result: object = None
    ) -> dict[int, str]:
        """A job that is held for a batch settles all of it. Returns what became of those, by id."""
        text = to_json(result, "The result")
        batched: dict[int, str] = {}

        def resolve(sql: Sql, now: float, seen: Seen) -> None:
            job = job_changes.get(sql, seen.id)
            if whole := missing.resolve(sql, now, job, happened, text):
                batched.update(dict.fromkeys(whole.job_ids, whole.news))
            if seen.id in batched:
                return
            job_changes.resolve(sql, now, seen, happened, text)
            key = action_key(job["pipeline"], job["site"], job["key"], job["step"])
            running = ActLock(self._resources.store.path, key).running()
            if running and not happened:
                raise Refused(
                    f'"{job["step"]}" of job {seen.id} is still running, in pid {running.pid}, and '
                    f"may yet happen.\nWake that process with `kill -CONT {running.pid}` if it is "
                    "suspended, or end it. Then look again."
                )

        self._each(jobs, resolve)
        return batched

    def where_possible(
        self,
        action: str,
        jobs: Sequence[Seen],
        from_step: str | None = None,
        at: float | None = None,
    ) -> dict[int, str]:
        """Retry, cancel or release each job that still allows it. Returns why the others did not.

        Among thousands of jobs one has always moved on, so all or none would be none.
        """
        changes: dict[str, Callable[[Sql, float, Seen], None]] = {
            "retry": lambda sql, now, seen: job_changes.retry(sql, now, seen, from_step),
            # A job that has started since it was counted is still to be stopped.
            "cancel": lambda sql, now, seen: job_changes.cancel(sql, now, Seen(seen.id)),
            "release": lambda sql, now, seen: job_changes.release(sql, now, seen, at=at),
        }
        refused: dict[int, str] = {}
        write = self._resources.write if action == "cancel" else self._resources.write_as_owner

        def act(sql: Sql, part: Sequence[Seen]) -> None:
            for seen in part:
                try:
                    with sql.undone_if_refused():
                        changes[action](sql, time.time(), seen)
                except (BadInput, Refused) as error:
                    refused[seen.id] = str(error)

        for part in chunks(jobs):
            write(act, part)
            time.sleep(TURN_SECONDS)
        return refused

    def backup(self, target: Path) -> None:
        config = self._resources.config
        if config.database_url:
            with closing(Store.of(config, read_only=True)) as server:  # It creates no tables.
                write_backup(server, target, time.time())
            return
        if not (path := config.database_path).exists():
            # An empty copy would replace a good backup.
            raise Refused(f"There is no database at {path}, so there is nothing to back up.")
        write_backup(self._resources.store, target, time.time())

    def _each(
        self,
        jobs: Sequence[Seen],
        action: Callable[..., None],
        *args: Any,
        only_stops: bool = False,
    ) -> None:
        def act(sql: Sql) -> None:
            for seen in {job.id: job for job in jobs}.values():
                action(sql, time.time(), seen, *args)

        (self._resources.write if only_stops else self._resources.write_as_owner)(act)
