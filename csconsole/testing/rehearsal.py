"""One job of one pipeline in a throwaway database, and what became of it."""

import json
import shutil
import tempfile
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

from csconsole.config import DEFAULT_SITE
from csconsole.engine.execution.results import to_json
from csconsole.engine.pipelines.new_jobs import new_job
from csconsole.engine.pipelines.registry import name_of
from csconsole.store import rehearsals
from csconsole.store.database import Store
from csconsole.store.jobs import listing, queue
from csconsole.store.operator import job_changes
from csconsole.store.publishing import retractions
from csconsole.store.sql import Sql
from csconsole.store.steps import site_memory
from csconsole.testing.harness import CrashPoint, Harness, config_for, pipelines_around
from csconsole.testing.script import Replies, Request, Script
from csconsole.values.records import Seen
from csconsole.values.states import Reason, StepKind, StepState


class Options(TypedDict, total=False):
    replies: Replies
    verdicts: Mapping[str, Any]
    settings: Mapping[str, Any]
    memory: Mapping[str, Any]
    claims: Mapping[str, Sequence[str]]
    site: str
    key: str
    max_attempts: int


def rehearse(
    pipeline: Callable[..., Any], input: Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> "Rehearsal":
    """Run one job until it ends or is held.

    `replies` scripts the model, by step name or as a list in order. `verdicts` scripts rubrics,
    which otherwise pass. `settings` and `memory` are the site's, and `claims` are the keys that
    earlier jobs have taken, by name. No time passes: a wait gets what `replies` has under its name,
    or else it times out.
    """
    return Rehearsal(pipeline, input, options)


class Rehearsal:
    """What `rehearse` returns."""

    status: str
    reason: str | None
    detail: str | None
    traceback: str | None
    result: Any
    steps: dict[str, Any]  # each stored step's result, by path
    requests: list[Request]
    logs: list[str]
    enqueued: list[tuple[str, dict[str, Any]]]  # each follow-up's pipeline and input
    sent: list[tuple[str, dict[str, Any]]]  # each event's name and data
    memory: dict[str, Any]
    claims: dict[str, list[str]]  # the keys that are taken, by name
    review: Any  # the text, or the draft's fields, that wait for `release`
    published: dict[str, str]  # each `once` that happened, by path: live, updated or retracted
    left: dict[str, str]  # why `retract` has left one, by path

    def __init__(
        self,
        pipeline: Callable[..., Any],
        input: Mapping[str, Any] | None,
        options: Options,
        crash_at: CrashPoint | None = None,
    ) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"There is no option {min(unknown)}. The options are {known}.")
        if not callable(pipeline):
            raise TypeError(f"Pass the pipeline's function, not {pipeline!r}.")
        site, pipelines = options.get("site", DEFAULT_SITE), pipelines_around(pipeline)
        job = new_job(pipelines, name_of(pipeline), input, site, options.get("key", "rehearsal"))
        config = config_for(site, dict(options.get("settings", {})), options.get("max_attempts", 3))
        script = Script(options.get("replies", {}), options.get("verdicts", {}))
        known_before = {
            key: to_json(value, f'The memory "{key}"')
            for key, value in options.get("memory", {}).items()
        }

        claimed_before = options.get("claims", {})
        if not (
            isinstance(claimed_before, Mapping) and all(map(_is_keys, claimed_before.values()))
        ):
            raise TypeError('Pass claims as lists of text by name: {"new": ["a", "b"]}.')

        def add(sql: Sql) -> None:
            site_memory.remember(sql, site, known_before)
            rehearsals.add_earlier_claims(sql, site, claimed_before)
            self._id, _ = queue.add(sql, time.time(), job)

        self._harness = Harness(config, pipelines, script, crash_at)
        self._folder = Path(tempfile.mkdtemp(prefix="csconsole-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._go_on(add)

    def release(self, text: Any = None) -> Self:
        """Release the held job as an operator would, with `text` as their edit, and go on.

        For a draft with fields, the edit is a dict or a pydantic instance.
        """
        edited = None if text is None else to_json(text, "The edited text")
        self._go_on(lambda sql: job_changes.release(sql, time.time(), Seen(self._id), edited))
        return self

    def reject(self, note: str, from_step: str | None = None) -> Self:
        """Turn the review down as an operator would, and go on."""
        job = Seen(self._id)
        self._go_on(lambda sql: job_changes.reject(sql, time.time(), job, note, from_step))
        return self

    def retry(self, from_step: str | None = None) -> Self:
        """`csconsole retry`, or with a step `retry --from`. Lists of replies go on in order."""
        self._go_on(lambda sql: job_changes.retry(sql, time.time(), Seen(self._id), from_step))
        return self

    def retract(self) -> Self:
        """`csconsole retract`. `left` then says why an action was not undone."""
        self._go_on(lambda sql: job_changes.retract(sql, time.time(), self._id))
        return self

    def __repr__(self) -> str:
        """What pytest shows beside a failed assertion."""
        why = f" ({self.reason}): {self.detail}" if self.reason else ""
        return f"<Rehearsal {self.status}{why}>"

    def _go_on(self, first: Callable[[Sql], object]) -> None:
        with closing(Store(self._folder / "rehearsal.sqlite3")) as store:
            store.write(first)
            self._harness.run(store, self._id)
            store.read(self._look)

    def _look(self, sql: Sql) -> None:
        rows = listing.whole(sql, self._id)
        (job,) = rows["job"]
        self.status, self.reason, self.detail = job["status"], job["reason"], job["detail"]
        self.traceback, self.result = job["traceback"], json.loads(job["result"] or "null")
        results = {step["path"]: json.loads(step["result"] or "null") for step in rows["steps"]}
        done = [step["path"] for step in rows["steps"] if step["state"] == StepState.DONE]
        self.steps = {path: results[path] for path in done}
        self.review = results[job["step"]] if self.reason == Reason.REVIEW else None
        self._is_held_at_an_event = any(
            (step["path"], step["kind"]) == (job["step"], StepKind.WAIT_FOR)
            for step in rows["steps"]
        )
        onces = [step for step in rows["steps"] if step["kind"] == StepKind.ONCE]
        self._is_updatable = any(step["updatable"] for step in onces)
        self.published = {
            step["path"]: step["corrected"] or "live"
            for step in onces
            if step["state"] == StepState.DONE
        }
        self.left = {row["path"]: row["why_left"] for row in retractions.of_jobs(sql, [self._id])}
        self.requests = list(self._harness.script.requests)
        self.logs = [event["message"] for event in rows["events"] if event["kind"] == "log"]
        self.enqueued = [
            (name, json.loads(input)) for name, input in rehearsals.follow_ups(sql, self._id)
        ]
        self.sent = [(name, json.loads(data)) for name, data in rehearsals.sent(sql)]
        self.memory = {
            key: json.loads(value)
            for key, value in rehearsals.whole_memory(sql, job["site"]).items()
        }
        self.claims = rehearsals.all_claims(sql, job["site"])


def _is_keys(keys: object) -> bool:
    return isinstance(keys, list | tuple | set) and all(isinstance(key, str) for key in keys)
