"""The morning report, the signals of outputs, and the channels that alerts go to."""

import time

from csconsole.errors import BadInput, nearest
from csconsole.store import events
from csconsole.store.sql import Sql
from csconsole.store.watch import counters, history, output_series
from csconsole.text import one_line
from csconsole.watch import channels, charts, links, report
from csconsole.watch.charts import Chart
from csconsole.watch.report import Report
from csconsole.workspace.health import Health
from csconsole.workspace.resources import Resources


class Watch:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def report(
        self, since: float | None = None, site: str | None = None, until: float | None = None
    ) -> Report:
        """Of the last 24 hours, unless `since` is given."""
        now = time.time()
        since = now - report.DAY_SECONDS if since is None else since
        self._require_site(site)
        live_state = Health(self._resources).live_state()
        return self._resources.store.read(
            report.compile_report, now, since, site, live_state, until
        )

    def days_unattended(self) -> float | None:
        """Cheap enough to ask on every refresh. None before the first engine."""
        found = self._resources.store.peek(report.unattended, time.time())
        return found.days if found else None

    def signals(self, site: str | None = None, points: int = 40) -> list[Chart]:
        self._require_site(site)
        return self._resources.store.read(charts.charts, site, points)

    def new_normal(self, site: str, pipeline: str | None = None, step: str | None = None) -> str:
        """Learn the usual outputs afresh, and with no `step` the usual cost. Says what it did."""

        def start(sql: Sql) -> str:
            _require_watched(sql, site, pipeline, step)
            output_series.forget_baselines(sql, site, pipeline, step)
            if step is None:
                counters.forget_usual_cost(sql, site, pipeline)
            what = "outputs" if step else "outputs and costs"
            whose = " ".join(filter(None, (site, pipeline, step)))
            message = f"The next {what} of {whose} are the new normal."
            events.add(sql, time.time(), "new_normal", message, site=site, by_operator=True)
            return message

        return self._resources.write(start)

    def link(self, scope: links.Scope, days: float = links.DAYS) -> str:
        """It can act, so a workspace that is read-only makes none."""
        self._resources.require_writable()
        self._require_site(scope.site)
        return self._resources.store.peek(links.make, self._resources.config, scope, days)

    def revoke_links(self) -> None:
        self._resources.write(links.revoke, time.time())

    def send_test_alert(self) -> dict[str, str | None]:
        """Sends at once, past the outbox. By each URL's name: why it failed, or None."""
        config = self._resources.config
        body = f"Alerts from {config.folder} reach you here."
        urls = config.alerts.urls
        names = (channels.name(position, url) for position, url in enumerate(urls, 1))
        link = self.link(links.Scope()) if config.public_url else None
        return dict(zip(names, channels.send(urls, "csconsole: a test", body, link), strict=True))

    def _require_site(self, site: str | None) -> None:
        if site is not None:
            config = self._resources.config
            known = {*config.sites, *(schedule.site for schedule in config.schedules.values())}
            _require("site", site, known.union(self._resources.store.peek(history.sites)))


def _require_watched(sql: Sql, site: str, pipeline: str | None, step: str | None) -> None:
    rows = [*output_series.names(sql), *counters.names(sql)]
    _require("watched site", site, {row["site"] for row in rows})
    rows = [row for row in rows if row["site"] == site]
    if pipeline is not None:
        _require("watched pipeline", pipeline, {row["pipeline"] for row in rows})
        rows = [row for row in rows if row["pipeline"] == pipeline]
    if step is not None:
        _require("watched step", step, {row["step"] for row in rows if row["step"]})


def _require(what: str, name: str, known: set[str]) -> None:
    if name not in known:
        advice = one_line(nearest(name, known))
        raise BadInput(f'There is no {what} "{one_line(name, 60)}". {advice}')
