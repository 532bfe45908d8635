"""Plugs each capability's folder into the engine. A folder is loaded when it is first needed."""

from collections.abc import Callable

from csconsole.batches.batch_service import BatchService
from csconsole.config import Config
from csconsole.engine.plugins import JoinCluster, Plugins
from csconsole.engine.runtime import Cheaper, GatewaySession, Runtime
from csconsole.engine.shared_services import SharedServices
from csconsole.experiments import canary_service
from csconsole.system.extras import require_extra
from csconsole.values.records import LeasedJob, Step


def gateway(
    runtime: Runtime, job: LeasedJob, step: Step, code: str, on_progress: Callable[[], None]
) -> GatewaySession:
    from csconsole.gateway.metering import Session

    return Session(runtime, job, step, code, on_progress)


def _cluster(config: Config) -> JoinCluster:
    require_extra("cluster", "temporalio", "[cluster]")
    from csconsole.cluster.member import Member
    from csconsole.cluster.temporal import tls_of

    tls_of(config)  # A missing file stops the start.
    return Member


def _cheaper() -> Cheaper:
    from csconsole.experiments.cheaper.learner import Learner

    return Learner()


def plugins(run_canary: canary_service.RunCanary) -> Plugins:
    def canaries(runtime: Runtime, shared: SharedServices) -> None:
        # It is not monitored, since it may wait for a whole canary.
        task = canary_service.CanaryService(runtime, run_canary).tick
        shared.add("canaries", canary_service.TICK_SECONDS, task, is_monitored=False)

    return Plugins(BatchService, gateway, _cluster, _cheaper, scheduled_services=[canaries])
