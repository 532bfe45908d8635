"""The model calls of a job that uses batches. One run leaves a request, and a later one goes on."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from csconsole.engine.execution.journal import EndRun, Entry
from csconsole.engine.runtime import Runtime
from csconsole.llm.client import Gathering
from csconsole.llm.failures import CallFailed, Cause, InBatch
from csconsole.llm.messages import Request
from csconsole.store.batches import requests
from csconsole.store.sql import Sql
from csconsole.values.records import BATCH, HANDED_BACK, IN_A_BATCH, LeasedJob, Outcome


@dataclass
class BatchedCalls:
    runtime: Runtime
    job: LeasedJob
    code: str

    def take_answer(
        self, request: Request, entry: Entry, slot: str, save: Callable[[Sql, float, Entry], object]
    ) -> dict[str, Any] | None:
        """Store the reply as the step's turn. None if no earlier run has asked for it.

        It looks whatever the config says by now, since that request may be paid for.
        """
        runtime, job = self.runtime, self.job
        if job.lease.fence == 1:
            return None
        if not (stored := runtime.store.peek(requests.in_slot, job.id, entry.step.path, slot)):
            return None
        if stored["answer"] is None:
            raise InBatch
        from csconsole.llm.batches.gathering import read_answer

        answer, sent = read_answer(stored["answer"]), json.loads(stored["context"])

        def take(sql: Sql, now: float, turns: dict[str, Any]) -> None:
            save(sql, now, replace(entry, turns=turns))
            requests.mark_taken(sql, stored["id"])

        if isinstance(answer, CallFailed):
            runtime.persist(take, {})
            if stored["fallback"] and answer.cause is Cause.BAD_REQUEST:
                config, role = runtime.config.latest, request.origin.role
                runtime.client.breaker.require_own_model(config, role, answer)
            raise answer
        turn = answer.as_turn(replace(request, **sent["limits"]))
        runtime.persist(take, {**sent["turns"], slot: turn})
        # An agent's prompt has changed since it was sent, and its next turn needs the old one.
        if sent["turns"] != json.loads(json.dumps(dict(entry.turns))):
            raise EndRun(HANDED_BACK)
        return turn

    def gatherer(self, request: Request, entry: Entry, slot: str) -> Gathering | None:
        """What the client does in place of sending. None if the job uses no batches."""
        job, service = self.job, self.runtime.batches
        if not (service and (job.batch or self.runtime.config.latest.batches(job.pipeline))):
            return None
        from csconsole.llm.batches.gathering import Gatherer

        limits = {"max_tokens": request.max_tokens, "effort": request.effort}
        context = {"turns": dict(entry.turns), "limits": limits}
        return Gatherer(service.rounds().gathered, job, self.code, slot, context)

    def waiting_at(self, path: str) -> Outcome:
        if self.runtime.batches:
            self.runtime.batches.wake()
        return Outcome("queued", BATCH, IN_A_BATCH, path, waits_for=BATCH)
