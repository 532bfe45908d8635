"""The workspace as Prometheus metrics. All are read from the database, so restarts reset none."""

from collections.abc import Iterable, Iterator, Sequence

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from csconsole.values.money import to_usd
from csconsole.workspace import Workspace

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


def as_text(workspace: Workspace) -> bytes:
    return generate_latest(_Collector(workspace))


class _Collector:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def collect(self) -> Iterator[Metric]:
        listed, status = self._workspace.lists, self._workspace.health.status()
        sites, caps, usage = listed.sites(), listed.budget().caps, listed.model_usage()
        all_paused = any(pause.site is None for pause in status.pauses)
        alarms = sum(condition.alarm for condition in status.conditions)
        busy = sum(None not in (beat.worker, beat.job_id) for beat in status.heartbeats)
        workers = self._workspace.config.engine.workers

        yield _gauge("healthy", "1 while `csconsole status` exits 0.", status.healthy)
        yield _gauge("alarms", "Alarms that are raised.", alarms)
        yield _gauge("workers", "Workers in the pool.", workers)
        yield _gauge("workers_busy", "Workers that are running a job.", busy)
        yield _by(
            GaugeMetricFamily("csconsole_jobs", "Jobs by status.", labels=["site", "status"]),
            (([site.name, name], jobs) for site in sites for name, jobs in site.counts.items()),
        )
        yield _by(
            GaugeMetricFamily("csconsole_jobs_waiting", "Queued jobs in a wait.", labels=["site"]),
            (([site.name], site.parked) for site in sites),
        )
        yield _by(
            GaugeMetricFamily("csconsole_paused", "1 while a pause holds it.", labels=["site"]),
            (([site.name], all_paused or site.paused is not None) for site in sites),
        )
        yield _by(
            GaugeMetricFamily("csconsole_cap_usd", "Each day's and month's cap.", labels=["cap"]),
            (([cap.key], to_usd(cap.limit)) for cap in caps),
        )
        yield _by(
            GaugeMetricFamily("csconsole_cap_spent_usd", "What is spent of it.", labels=["cap"]),
            (([cap.key], to_usd(cap.use.spent)) for cap in caps),
        )
        labels = ["site", "role", "model"]
        yield _by(
            CounterMetricFamily("csconsole_model_calls", "Calls to models.", labels=labels),
            (([use.site, use.role, use.model], use.calls) for use in usage),
        )
        # These two are no counters: an estimate may be corrected downwards, which reads as a reset.
        yield _by(
            GaugeMetricFamily("csconsole_model_tokens", "Tokens ever used.", labels=labels),
            (([use.site, use.role, use.model], use.tokens) for use in usage),
        )
        yield _by(
            GaugeMetricFamily("csconsole_model_cost_usd", "Money ever spent.", labels=labels),
            (([use.site, use.role, use.model], to_usd(use.cost)) for use in usage),
        )


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"csconsole_{name}", meaning, value)


def _by(
    family: GaugeMetricFamily | CounterMetricFamily, samples: Iterable[tuple[Sequence[str], float]]
) -> Metric:
    for labels, value in samples:
        family.add_metric(labels, value)
    return family
