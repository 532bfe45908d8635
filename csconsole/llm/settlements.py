"""What a finished call is booked as: its reported usage, nothing, or an estimate."""

import json
import time
from typing import Any

from csconsole.llm import margins
from csconsole.llm.bounds import WorstCase
from csconsole.llm.failures import CallFailed
from csconsole.llm.messages import Reply, Usage
from csconsole.llm.prices import Price
from csconsole.store import events, ledger
from csconsole.store.ledger import Charge, Settlement
from csconsole.store.sql import Sql
from csconsole.text import one_line
from csconsole.values.money import dollars
from csconsole.values.states import CallState


class Bill:
    """What a reply has cost. `worst` is by the list."""

    def __init__(self, reply: Reply, price: Price, worst: WorstCase) -> None:
        self._settlement = of_reply(reply, price)
        self._model = reply.model
        self._worst = worst
        self._listed = price.as_reserved(reply.usage) if reply.usage else None

    def book(self, sql: Sql, call_id: int, charge: Charge, margin_name: str | None) -> None:
        """What the call cost beyond its worst case goes into the margin of this name."""
        settlement, worst, now = self._settlement, self._worst, time.time()
        ledger.settle(sql, now, call_id, settlement)
        known = margins.read(sql, margin_name, now) if margin_name else None
        margin = known or margins.NONE
        log_any_overrun(sql, charge, margin.on(worst), settlement)
        log_any_fallback(sql, charge, self._model)
        if self._listed is not None:
            used = WorstCase(settlement.tokens, settlement.cost)
            margin = margin.after(worst, self._listed, used, now)
        if margin_name and margin != known:
            margins.write(sql, margin_name, margin)


def book_failure(sql: Sql, call_id: int, error: BaseException, price: Price) -> None:
    ledger.settle(sql, time.time(), call_id, of_failure(error, price))


def of_reply(reply: Reply, price: Price) -> Settlement:
    details = reply.stop_details and {
        name: one_line(str(said), 600) for name, said in reply.stop_details.items() if said
    }
    return Settlement(
        CallState.SETTLED if reply.usage else CallState.ESTIMATE,
        stop_reason=reply.stop_reason,
        request_id=reply.request_id and one_line(reply.request_id),
        stop_details=json.dumps(details) if details else None,
        **_amounts(reply.usage, price),
    )


def of_failure(error: BaseException, price: Price) -> Settlement:
    if not isinstance(error, CallFailed):
        return Settlement(CallState.ESTIMATE, error="The call was broken off.")
    return Settlement(
        CallState.ESTIMATE
        if error.maybe_billed
        else CallState.SETTLED
        if error.usage
        else CallState.FREE,
        error=str(error),
        request_id=error.request_id and one_line(error.request_id),
        **_amounts(error.usage, price),
    )


def _amounts(usage: Usage | None, price: Price) -> dict[str, Any]:
    if usage is None:
        return {}
    return {
        "tokens": usage.job_tokens,
        "cost": price.cost(usage),
        "saving": price.cache_saving(usage),
        "batch_saving": price.batch_saving(usage),
        "usage": usage.counts,
    }


def log_any_fallback(sql: Sql, charge: Charge, model: str) -> None:
    """One line in the job's history for each step and role."""
    if charge.fallback:
        message = f"The {charge.role}'s fallback, {model}, answered."
        events.add(
            sql,
            time.time(),
            "fallback",
            message,
            job_id=charge.job_id,
            site=charge.site or None,
            step=charge.path,
            mark=f"{charge.path}#{message}",
        )


def log_any_overrun(sql: Sql, charge: Charge, worst: WorstCase, settlement: Settlement) -> None:
    if settlement.cost <= worst.nanos and settlement.tokens <= worst.tokens:
        return
    cause = (
        "its web searches brought in"
        if settlement.usage["web_searches"]
        else "the provider charged"
    )
    message = (
        f"A call used {settlement.tokens:,} tokens ({dollars(settlement.cost)}) where "
        f"{worst.tokens:,} ({dollars(worst.nanos)}) were reserved: "
        f"{cause} more than allowed for. It is booked in full, and later calls reserve more."
    )
    site = charge.site or None
    events.add(
        sql, time.time(), "overrun", message, job_id=charge.job_id, site=site, step=charge.path
    )
