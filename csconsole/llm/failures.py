"""Why a model call failed, and whether it may have cost money."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from enum import StrEnum
from http.client import responses
from typing import Any

from csconsole.config import API_KEY_VARIABLE
from csconsole.text import one_line


class Cause(StrEnum):
    TRANSIENT = "transient"
    RATE_LIMITED = "rate_limited"
    ACCOUNT = "account"  # No call can work until a person fixes the key, the bill or the address.
    MODEL_GONE = "model_gone"
    BAD_REQUEST = "bad_request"


class CallFailed(Exception):
    """`maybe_billed`: the request may have been served, and its usage was never learned."""

    def __init__(
        self,
        message: str,
        cause: Cause = Cause.TRANSIENT,
        *,
        retry_after: float | None = None,
        maybe_billed: bool = False,
        status: int | None = None,
    ) -> None:
        super().__init__(one_line(message, 500))
        self.cause = cause
        self.retry_after = retry_after
        self.maybe_billed = maybe_billed
        self.status = status


KEY_FIX = f"Put a valid {API_KEY_VARIABLE} in .env, or restart with one, then resume."
ADDRESS_FIX = (
    "Check base_url under [provider], or ANTHROPIC_BASE_URL: it is the server's root, without /v1."
)

# An error in mid-stream comes under status 200, so its type stands in for the status.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "rate_limit_error": 429,
    "timeout_error": 504,
    "overloaded_error": 529,
}

# These arrive as a 400 or 429, some with no error code, so only their words tell them apart.
_LIMIT = re.compile(r"(spend|usage)[ _]limit")
_CREDIT = re.compile(r"credit balance|billing_error")
_CLOSED = re.compile(r"organization(_on_hold| has been disabled)|cmek_key_disabled")
_NAMES_MODEL = re.compile(r"\bmodel\b")
_GONE = re.compile(r"\bmodel\b.{0,100}\b(not found|retired|end.of.life)")


def refusal(status: int, body: object, headers: Mapping[str, str], model: str) -> CallFailed:
    """The failure behind an error status. It cost nothing."""
    cause, message = _classify(status, _error_in(body), headers.get("x-should-retry"), model)
    return CallFailed(message, cause, retry_after=retry_after_in(headers), status=status)


def stream_error(event: object, model: str) -> CallFailed:
    """The failure behind an error event in a stream that had begun."""
    error = _error_in(event)
    cause, message = _classify(_STATUS_OF_TYPE.get(str(error.get("type")), 500), error, None, model)
    return CallFailed(f"The reply broke off. {message}", cause, maybe_billed=True)


def _error_in(body: object) -> dict[str, Any]:
    error = body.get("error", body) if isinstance(body, dict) else body
    if isinstance(error, dict):
        return error
    # A proxy's HTML page says no more than its status does.
    return {"message": error} if isinstance(error, str) and "</" not in error else {}


def _classify(
    status: int, error: dict[str, Any], should_retry: str | None, model: str
) -> tuple[Cause, str]:
    said = one_line(str(error.get("message") or responses.get(status, "no reason given")), 200)
    detail = f"({status}: {said.rstrip('.')})"
    words = f"{said} {error.get('type')} {error.get('details')}".lower()

    if status < 500 and _LIMIT.search(words):
        return Cause.ACCOUNT, (
            f"The provider account has reached a spend limit {detail}. "
            "Raise it in the provider's console or wait until it resets, then resume."
        )
    if status == 429:
        if should_retry == "false":
            return Cause.ACCOUNT, (
                f"The provider account is at a limit that waiting will not lift {detail}. "
                "Raise it in the provider's console, then resume."
            )
        return Cause.RATE_LIMITED, f"The provider's rate limit was reached {detail}."
    if should_retry == "true" or (
        should_retry != "false" and (status in (408, 409, 499) or status >= 500)
    ):
        state = "is overloaded" if status == 529 else "failed"
        return Cause.TRANSIENT, f"The provider {state} {detail}."
    if status == 401:
        return Cause.ACCOUNT, f"The provider refused the key {detail}. {KEY_FIX}"
    if status == 402 or _CREDIT.search(words):
        return Cause.ACCOUNT, (
            f"The provider account is out of credit {detail}. "
            "Add credit or fix the billing in the provider's console, then resume."
        )
    if status == 403 or _CLOSED.search(words):
        return Cause.ACCOUNT, (
            f"The provider denied access {detail}. "
            "Check the account and the key's permissions in the provider's console, then resume."
        )
    if (status == 404 and _NAMES_MODEL.search(words)) or status == 410 or _GONE.search(words):
        return Cause.MODEL_GONE, (
            f'The provider has no model "{model}" {detail}. '
            "Swap its role to another model, or correct its name under [models]."
        )
    if status in (404, 405) or status < 400:
        return Cause.ACCOUNT, f"There is no Messages API at this address {detail}. {ADDRESS_FIX}"
    return Cause.BAD_REQUEST, f"The provider refused the request {detail}."


def retry_after_in(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) / per_second):
                return max(0.0, seconds)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(0.0, mktime_tz(date) - time.time())
    return None
