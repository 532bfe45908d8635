"""Where the money went, and what `cheaper` has decided."""

import time
from dataclasses import dataclass
from datetime import date, timedelta

from csconsole.errors import BadInput
from csconsole.experiments.cheaper import learner
from csconsole.watch import spending
from csconsole.watch.spending import USUAL_DAYS, Costs, Period
from csconsole.workspace.resources import Resources


@dataclass(frozen=True)
class Decided:
    role: str
    sentence: str
    phase: str = ""


class Spending:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def period(self, since: float | None = None, until: float | None = None) -> Period:
        """The days that these moments touch. With no `since` there are thirty of them."""
        config, now = self._resources.config, time.time()

        def day_of(moment: float) -> date:
            return date.fromisoformat(config.day_of(min(max(0, moment), now)))

        last = day_of(now if until is None else until - 0.001)
        first = last - timedelta(days=USUAL_DAYS - 1) if since is None else day_of(since)
        if since is not None and since >= (now if until is None else until):
            raise BadInput("--since should be before --until, and in the past.")
        return Period(first, last)

    def costs(
        self, by: str, period: Period, site: str | None = None, pipeline: str | None = None
    ) -> Costs:
        zone = self._resources.config.zone
        return self._resources.store.read(spending.costs, by, period, zone, site, pipeline)

    def decisions(self, site: str | None = None, pipeline: str | None = None) -> list[Decided]:
        config = self._resources.config
        if not (roles := [role for role in config.models if config.cheaper_for(role)]):
            return []
        every = self._resources.store.peek(learner.decisions, config)
        found = [
            Decided(each.role, each.sentence, each.learned.phase)
            for each in every
            if site in (None, each.site) and pipeline in (None, each.pipeline)
        ]
        for role in roles:
            if not any(each.role == role for each in every):
                models = " and ".join(config.cheaper_for(role))
                said = (
                    f"No step of the {role} has been compared with {models} yet. That takes an "
                    "`ask` that has `compare`, or a schema of only choices, booleans and numbers."
                )
                found.append(Decided(role, said))
        return found
