"""The connection to Temporal, and the names that one database's cluster has there."""

import asyncio
import logging
import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache
from typing import Any, Self

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import (
    Client,
    TLSConfig,
    WorkflowExecutionStatus,
    WorkflowFailureError,
    WorkflowHandle,
)
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from csconsole.cluster import workflows
from csconsole.cluster.workflows import Task
from csconsole.config import Config
from csconsole.config.settings import expand_home
from csconsole.errors import BadInput
from csconsole.text import one_line, redact
from csconsole.values.records import Lease

REQUEST_TIMEOUT = timedelta(seconds=3)
# A frozen machine may have been handed a workflow's task, which goes elsewhere after this long.
WORKFLOW_TASK_TIMEOUT = timedelta(seconds=2)
# The database says how many runs a machine gets, so Temporal is never the limit.
MOST_ACTIVITIES = 2048
SHARED_QUEUE, SERVICES = "machines", "shared-services"
# A machine with the services answers at once, or it would have given them up.
ANSWER_SECONDS = 1.0

# Troubles are reported as conditions. The SDK would print them too, with tracebacks.
logging.getLogger("temporalio").addHandler(logging.NullHandler())
logging.getLogger("temporalio").propagate = False


class Temporal:
    def __init__(self, client: Client, cluster_id: str, lease_seconds: float) -> None:
        self._client = client
        self._cluster_id = cluster_id
        # How long a machine has to show a sign of life.
        self.heartbeat_seconds = max(1.0, lease_seconds / 3)

    @classmethod
    async def connect(cls, config: Config, cluster_id: str, identity: str) -> Self:
        return cls(await _client(config, identity), cluster_id, config.engine.lease_seconds)

    def shared_worker(self, services: Callable[..., Any]) -> Worker:
        return self._worker(
            self._name(SHARED_QUEUE),
            [services],
            workflows=[workflows.Run, workflows.Presence, workflows.Services],
            workflow_runner=UnsandboxedWorkflowRunner(),
            # A cached workflow's next task would wait for this machine, even when it has died.
            max_cached_workflows=0,
            # A frozen machine swallows one task for each poll that it has open.
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        )

    def own_worker(self, machine_id: int, activities: Sequence[Callable[..., Any]]) -> Worker:
        return self._worker(self._queue_of(machine_id), activities)

    def services_worker(self, presence: Callable[..., Any]) -> Worker:
        """Only the machine with the services has one, so it answers `services_answer`."""
        return self._worker(self._name(SERVICES), [presence])

    async def keep_services(self) -> str:
        """The id of the services' run. To look is free, where to start may be billed."""
        handle = self._client.get_workflow_handle(self._name(SERVICES))
        try:
            found = await handle.describe(rpc_timeout=REQUEST_TIMEOUT)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
        else:
            if found.status == WorkflowExecutionStatus.RUNNING:
                return found.run_id
        return str((await self._start(workflows.SERVICES, SERVICES)).result_run_id)

    async def restart_services(self, run_id: str) -> None:
        """It names the run, so that several machines which do this at once end only that one."""
        handle = self._client.get_workflow_handle(self._name(SERVICES), run_id=run_id)
        await handle.terminate(reason="Their machine is silent.", rpc_timeout=REQUEST_TIMEOUT)
        await self.keep_services()

    async def services_answer(self) -> bool:
        return await self._answers(SERVICES, ANSWER_SECONDS)

    async def machine_answers(self, machine_id: int) -> bool:
        return await self._answers(f"machine-{machine_id}", self.heartbeat_seconds)

    async def deliver(self, machine_id: int, lease: Lease, pipeline: str, isolated: bool) -> None:
        queue = self._queue_of(machine_id)
        task = Task(queue, self.heartbeat_seconds, lease.job_id, lease.fence, isolated)
        await self._start(pipeline, f"job-{lease.job_id}.{lease.fence}", task)

    async def _answers(self, queue: str, seconds: float) -> bool:
        """Whether a worker on that queue is well. It raises if Temporal is away."""
        task = Task(self._name(queue), seconds)
        try:
            await (await self._start(workflows.PRESENCE, f"ask-{queue}", task)).result()
        except WorkflowFailureError:
            return False
        return True

    async def _start(self, kind: str, name: str, *arguments: object) -> WorkflowHandle[Any, Any]:
        return await self._client.start_workflow(
            kind,
            args=arguments,
            id=self._name(name),
            task_queue=self._name(SHARED_QUEUE),
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            task_timeout=WORKFLOW_TASK_TIMEOUT,
            rpc_timeout=REQUEST_TIMEOUT,
        )

    def _worker(self, queue: str, activities: Sequence[Callable[..., Any]], **more: Any) -> Worker:
        return Worker(
            self._client,
            task_queue=queue,
            activities=activities,
            max_concurrent_activities=MOST_ACTIVITIES,
            max_heartbeat_throttle_interval=timedelta(seconds=self.heartbeat_seconds / 4),
            build_id="csconsole",  # The default reads every module that is loaded.
            **more,
        )

    def _queue_of(self, machine_id: int) -> str:
        return self._name(f"machine-{machine_id}")

    def _name(self, name: str) -> str:
        """Several databases may share a namespace."""
        return f"{name}@{self._cluster_id}"


def trouble_with(config: Config) -> str | None:
    """Why this machine cannot use Temporal. It starts nothing there."""
    try:
        asyncio.run(_client(config, "check"))
    except BadInput:
        raise
    except Exception as error:
        return words_of(error)
    return None


def words_of(error: BaseException) -> str:
    """The SDK's core nests its errors in Rust's notation, with the cause innermost."""
    said = str(error) or type(error).__name__
    causes = re.findall(r'(?:message|error): "([^"]+)"', said)
    return one_line(redact(causes[-1] if causes else said), 200).rstrip(".") + "."


def tls_of(config: Config) -> TLSConfig | bool | None:
    """None leaves it to the SDK, which encrypts if there is an API key."""
    assert config.cluster
    settings = config.cluster

    def read(key: str) -> bytes | None:
        file = getattr(settings, key)
        try:
            return (config.folder / expand_home(file)).read_bytes() if file else None
        except OSError as error:
            raise BadInput(f"Cannot read cluster.{key}: {error.strerror}.") from None

    if not (settings.tls_ca_file or settings.tls_cert_file):
        return None
    return TLSConfig(
        server_root_ca_cert=read("tls_ca_file"),
        client_cert=read("tls_cert_file"),
        client_private_key=read("tls_key_file"),
    )


async def _client(config: Config, identity: str) -> Client:
    assert config.cluster
    client = await Client.connect(
        config.cluster.temporal,
        namespace=config.cluster.namespace,
        api_key=config.cluster.api_key,
        tls=tls_of(config),
        identity=identity,
        connect_timeout=REQUEST_TIMEOUT,
        runtime=_quiet_runtime(),
    )
    # A worker that finds no namespace cancels the task that started it, and does not say why.
    request = DescribeNamespaceRequest(namespace=client.namespace)
    await client.workflow_service.describe_namespace(request, timeout=REQUEST_TIMEOUT)
    return client


@cache
def _quiet_runtime() -> Runtime:
    return Runtime(telemetry=TelemetryConfig(logging=None))
