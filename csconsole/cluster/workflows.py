"""The three workflows. Each runs one activity, and carries nothing but ids.

Temporal Cloud bills each heartbeat, so only a job's run sends any.

A pipeline is a closure whose steps are matched by name, so it cannot be a workflow itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy

RUN, PRESENCE, SERVICES = "csconsole run", "csconsole machine", "csconsole services"

# Steps have time-outs of their own, but Temporal requires one.
_NO_LIMIT = timedelta(days=3650)
_ONCE = RetryPolicy(maximum_attempts=1)
_FOR_EVER = RetryPolicy(timedelta(seconds=0.25), backoff_coefficient=1)
# A living machine takes its tasks at once. A run that it misses is delivered again.
_PICK_UP = timedelta(seconds=2)


@dataclass(frozen=True)
class Task:
    """An activity for one machine."""

    task_queue: str
    heartbeat_seconds: float
    job_id: int = 0
    fence: int = 0
    is_isolated: bool = False


async def _on_its_machine(activity: str, task: Task) -> None:
    await workflow.execute_activity(
        activity,
        task,
        task_queue=task.task_queue,
        schedule_to_start_timeout=_PICK_UP,
        start_to_close_timeout=_NO_LIMIT,
        heartbeat_timeout=timedelta(seconds=task.heartbeat_seconds),
        retry_policy=_ONCE,
    )


@workflow.defn(dynamic=True)
class Run:
    """One run of a job. Its type is the pipeline's name, which Temporal's UI lists."""

    @workflow.run
    async def run(self, arguments: Sequence[RawValue]) -> None:
        task = workflow.payload_converter().from_payload(arguments[0].payload, Task)
        await _on_its_machine(RUN, task)


@workflow.defn(name=PRESENCE)
class Presence:
    """Asks whether a machine is there. It fails if that does not answer."""

    @workflow.run
    async def run(self, task: Task) -> None:
        await _on_its_machine(PRESENCE, task)


@workflow.defn(name=SERVICES)
class Services:
    """Keeps the shared services running on some one machine. The others replace one that dies."""

    @workflow.run
    async def run(self) -> None:
        await workflow.execute_activity(
            SERVICES, start_to_close_timeout=_NO_LIMIT, retry_policy=_FOR_EVER
        )
