"""A plain Temporal workflow of three activities that do nothing. Prints workflows a second.

python -m tests.benchmarks.peers.bare_temporal ADDRESS WORKFLOWS AT_ONCE
"""

import asyncio
import multiprocessing
import sys
import time
import uuid
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker


@activity.defn
async def nothing() -> None:
    pass


@workflow.defn
class ThreeSteps:
    @workflow.run
    async def run(self) -> None:
        for _ in range(3):
            await workflow.execute_activity(nothing, start_to_close_timeout=timedelta(minutes=1))


def work(address, queue, ready):
    async def serve():
        parts = {"workflows": [ThreeSteps], "activities": [nothing]}
        runner = UnsandboxedWorkflowRunner()
        async with Worker(
            await Client.connect(address), task_queue=queue, **parts, workflow_runner=runner
        ):
            ready.release()
            await asyncio.Future()

    asyncio.run(serve())


async def measure(address, queue, workflows, at_once):
    client = await Client.connect(address)

    async def one_by_one(numbers):
        for _ in numbers:
            await client.execute_workflow(ThreeSteps.run, id=uuid.uuid4().hex, task_queue=queue)

    await one_by_one(range(4))
    numbers, began = iter(range(workflows)), time.monotonic()
    await asyncio.gather(*(one_by_one(numbers) for _ in range(at_once)))
    return workflows / (time.monotonic() - began)


def main(address, workflows, at_once):
    context, queue = multiprocessing.get_context("spawn"), uuid.uuid4().hex
    ready = context.Semaphore(0)
    for _ in range(2):
        context.Process(target=work, args=[address, queue, ready], daemon=True).start()
    for _ in range(2):
        ready.acquire()
    print(asyncio.run(measure(address, queue, int(workflows), int(at_once))))


if __name__ == "__main__":
    main(*sys.argv[1:])
