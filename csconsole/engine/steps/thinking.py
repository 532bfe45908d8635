"""A request's effort, and what to change once a model's thinking has used up `max_tokens`."""

from dataclasses import replace

from csconsole.engine.execution.attempt import OpenStep
from csconsole.judge.verdicts import OUT_OF_ROOM
from csconsole.llm.messages import Request

LOWEST_EFFORT = "low"
GROWTH = 4
# From the most that every model that thinks allows, down to the least that is worth a try.
LIMITS = (32_000, 16_000, 8_000, 4_000, 2_000)
LEAST_GROWN = 8_000


def with_room_to_think(step: OpenStep, request: Request, ran_out: int) -> Request:
    """The request after thinking has run out that many times: more room, then less effort."""
    if effort := step.run.config.latest.effort_for(request.origin.role):
        request = replace(request, effort=effort)
    if not ran_out:
        return request
    most = _most_that_fits(step, request)
    for _ in range(ran_out):
        if most >= 1.5 * request.max_tokens:
            grown = max(GROWTH * request.max_tokens, LEAST_GROWN)
            request = replace(request, max_tokens=min(most, grown))
        else:
            request = replace(request, effort=LOWEST_EFFORT)
    return request


def has_more_to_try(step: OpenStep, request: Request, ran_out: int) -> bool:
    """False if the next request would be the one that has just run out."""
    before, after = (with_room_to_think(step, request, n) for n in (ran_out - 1, ran_out))
    return before != after


def out_of_room(role: str, max_tokens: int, effort: str | None) -> str:
    advice = "give the role a model that thinks less"
    if effort != LOWEST_EFFORT:
        advice = f"lower roles.{role}.effort"
    return f"{OUT_OF_ROOM} It had {max_tokens:,}. Make the task smaller, allow more, or {advice}."


def _most_that_fits(step: OpenStep, request: Request) -> int:
    """The highest limit that the caps allow, with enough left for one more ordinary call."""
    for limit in LIMITS:
        if step.journal.models.fits_caps(replace(request, max_tokens=limit + request.max_tokens)):
            return limit
    return 0
