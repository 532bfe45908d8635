"""`enqueue --estimate`: dry runs of a few rows, and what they say of all."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import median
from typing import Any

from csconsole.config import Config
from csconsole.engine.steps.once import DRY_RUN_ENDED
from csconsole.errors import Refused
from csconsole.llm.caps import every_cap
from csconsole.llm.failures import CallFailed
from csconsole.store import ledger
from csconsole.text import one_line, state_of
from csconsole.values.money import to_nanos
from csconsole.values.states import JobStatus, Reason, StepKind
from csconsole.workspace import Workspace
from csconsole.workspace.bulk.projection import Projection, days_under, project, sample
from csconsole.workspace.jobs import CallRow, JobDetail
from csconsole.workspace.setup.batch_check import has_batches

# If so many rows fail before any has run well, trying more would only cost money.
FAILURES_TO_GIVE_UP = 3


@dataclass(frozen=True)
class Forecast:
    cost: Projection
    days: int | None  # under the caps, if nothing else spends


@dataclass(frozen=True)
class Estimate:
    tried: list[JobDetail]
    full_price: Forecast
    with_batches: Forecast | None  # None if no call could go in a batch
    at_once: int
    seconds: float

    @property
    def leaves_out_steps(self) -> bool:
        """A dry run stops before a `once`, and starts no follow-up."""
        return any(
            each.job.status == JobStatus.CANCELLED
            or any(step.kind == StepKind.ENQUEUE for step in each.steps)
            for each in self.tried
            if ran_well(each)
        )


def ran_well(tried: JobDetail) -> bool:
    return tried.job.status == JobStatus.DONE or (tried.job.detail or "").startswith(DRY_RUN_ENDED)


def estimate(
    workspace: Workspace,
    pipeline: str,
    site: str,
    inputs: Sequence[dict[str, Any]],
    rows_to_try: int,
    on_tried: Callable[[JobDetail], None],
) -> Estimate:
    sizes = [len(json.dumps(input, ensure_ascii=False).encode()) for input in inputs]
    tried: dict[int, JobDetail] = {}
    for place in sample(sizes, rows_to_try):
        job_id = workspace.hosting.run(pipeline, inputs[place], site, dry_run=True)
        tried[place] = workspace.jobs.detail(job_id)
        on_tried(tried[place])
        if len(tried) >= FAILURES_TO_GIVE_UP and not any(map(ran_well, tried.values())):
            break
    if not any(map(ran_well, tried.values())):
        job = next(iter(tried.values())).job
        raise Refused(
            f"No row ran to its end, so there is no estimate. Job {job.id} ended "
            f"{state_of(job.status, job.reason)}: {one_line(job.detail or '')}\n"
            f"`csconsole show {job.id}` has the whole story."
        )
    # A rejected row has cost what such rows will. One that met a cap or an error was cut short.
    whole = {
        at: each
        for at, each in tried.items()
        if ran_well(each) or each.job.reason == Reason.REJECTED
    }
    config = workspace.config
    today = config.day_of(time.time())
    caps = every_cap(config, site, workspace.resources.store.read(ledger.uses, today, site))

    def forecast(costs: list[int]) -> Forecast:
        cost = project([sizes[place] for place in whole], costs, sizes)
        return Forecast(cost, days_under(caps, cost.likely, date.fromisoformat(today)))

    full = [each.job.cost for each in whole.values()]
    models = {call.model for each in whole.values() for call in each.calls}
    halved = {model for model in models if _takes_batches(workspace, model)}
    batched = [
        each.job.cost - sum(_batch_saving(call) for call in each.calls if call.model in halved)
        for each in whole.values()
    ]
    at_once = _at_once(config, pipeline, site)
    # The median, since the first run also pays for imports and connections.
    seconds = median(each.job.updated_at - each.job.created_at for each in whole.values())
    return Estimate(
        tried=list(tried.values()),
        full_price=forecast(full),
        with_batches=None if batched == full else forecast(batched),
        at_once=at_once,
        seconds=seconds * math.ceil(len(inputs) / at_once),
    )


def _takes_batches(workspace: Workspace, model: str) -> bool:
    try:
        return has_batches(workspace.resources, model)
    except CallFailed:
        return False


def _batch_saving(call: CallRow) -> int:
    """Anthropic halves the price of tokens, and not that of searches."""
    return (call.cost - call.web_searches * to_nanos(call.price.get("web_search", 0))) // 2


def _at_once(config: Config, pipeline: str, site: str) -> int:
    tables = (config.pipelines.get(pipeline), config.sites.get(site))
    limits = [table.concurrency for table in tables if table and table.concurrency]
    return min([config.engine.workers, *limits])
