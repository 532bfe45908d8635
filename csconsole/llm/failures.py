"""Why a model call failed, and whether it may have cost money."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import StrEnum
from http import HTTPStatus
from typing import Any

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.messages import Usage
from csconsole.text import one_line
from csconsole.values.backoff import LONGEST_WAIT_SECONDS
from csconsole.values.states import Reason


class Cause(StrEnum):
    TRANSIENT = "transient"
    RATE_LIMITED = "rate_limited"
    ACCOUNT = "account"  # No call can work until a person fixes the key, the bill or the address.
    MODEL_GONE = "model_gone"
    BAD_REQUEST = "bad_request"


class CallFailed(Exception):
    """`maybe_billed`: the request may have been served, and its exact usage was never learned."""

    # What a stream used before its error event: exact, or the most possible if `maybe_billed`.
    usage: Usage | None = None
    request_id: str | None = None
    body: object = None  # what came with an error status
    # Set when the account is only suspected. It is the failure to report if a probe is answered.
    if_answering: "CallFailed | None" = None
    was_generated = False  # The model wrote, and its server then threw that away.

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


@dataclass(eq=False)
class MustWait(Exception):
    """The call can go when that many seconds have passed, or when the condition has ended."""

    reason: Reason
    detail: str
    seconds: float | None = None
    condition: str | None = None


class InBatch(Exception):
    """The call goes in a batch. A later run of its job gets the answer."""


@dataclass(eq=False)
class CapExceeded(Exception):
    """The call does not fit under a cap, and waiting is no way out."""

    shortfall: str
    cap: str  # its key in the config

    def __str__(self) -> str:
        return self.shortfall


class NoSocket(CallFailed):
    """This machine's own shortage, which says nothing about the request or the provider."""

    def __init__(self) -> None:
        super().__init__(
            "The engine has too many files open to connect to the provider. If this lasts, a step "
            "does not close its files, or `ulimit -n` is too low."
        )


class NoSuchRoute(CallFailed):
    """The server does not serve this part of the API."""

    def __init__(self, detail: str, endpoint: Endpoint) -> None:
        message = f"There is no {endpoint.api_name} at this address {detail}."
        super().__init__(f"{message} {endpoint.address_fix}", Cause.ACCOUNT)


# An error in mid-stream comes under status 200, so its type stands in for the status.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "rate_limit_error": 429,
    "timeout_error": 504,
    "overloaded_error": 529,
    "insufficient_quota": 429,
    "rate_limit_exceeded": 429,
    "invalid_prompt": 400,
    "context_length_exceeded": 400,
}

# The SDK's error codes for what every request of an account meets, whatever it asks.
_ACCOUNT_CODES = frozenset(
    {
        "claude_code_key_creator_not_member",
        "cmek_key_disabled",
        "cmek_key_network_blocked",
        "cmek_not_approved",
        "inference_geo_required",
        "ip_not_in_allowed_range",
        "linked_billing_required",
        "organization_on_hold",
        "organization_type_not_supported",
        "parent_organization_required",
        "storage_not_approved",
        "user_profile_not_found",
        "workspace_human_review_disabled",
    }
)

# These arrive as a 400 or 429, some with no error code, so only their words tell them apart.
_LIMIT = re.compile(r"(spend|usage) limit|(spend|usage|hard)_limit_(reached|exceeded)")
_NO_QUOTA = re.compile(r"insufficient_quota|credit_balance")  # OpenAI's 429 for empty credit
_CREDIT = re.compile(r"credit balance|billing_error")
_WORKSPACE = re.compile(r"anthropic-workspace-id|\bworkspace\b.{0,60}\bnot found")
_ABOUT_ACCOUNT = re.compile(r"\b(organization|workspace|api key)\b")
_NAMES_MODEL = re.compile(r"\bmodel\b")
_GONE = re.compile(r"\bmodel\b.{0,100}\b(not found|not exist|retired|decommissioned|end.of.life)")
_UNKNOWN_TO_A_ROUTER = re.compile(r"is not a valid model id|^no endpoints found for|^invalid model")
_GONE_CODES = ("model_not_found", "model_decommissioned", "model_deprecated", "model_terminated")
# OpenRouter has the model, but no server for it that takes what this request needs.
_NOT_FOR_THIS_REQUEST = re.compile(r"^no endpoints found that")
# Groq answers with a 400 when what the model wrote is no valid tool call or JSON.
_BADLY_WRITTEN = ("tool_use_failed", "json_validate_failed", "output_parse_failed")
GROQ_FLEX_IS_FULL = 498
# An error may quote the request, so those words prove nothing unless they open the message.
_SURELY_ACCOUNT = re.compile(r"your credit balance|you have reached your|anthropic-workspace-id")
_ABOUT_FIELD = re.compile(r"(messages|system|tools|output_config)(\.\S+)?: ")


def refusal(
    status: int, body: object, headers: Mapping[str, str], model: str, endpoint: Endpoint
) -> CallFailed:
    """The failure behind an error status. As a rule it cost nothing."""
    failure = _classify(status, body, headers.get("x-should-retry"), model, endpoint)
    failure.status, failure.retry_after = status, retry_after_in(headers)
    failure.request_id, failure.body = request_id_in(headers), body
    return failure


def request_id_in(headers: Mapping[str, str]) -> str | None:
    return headers.get("request-id") or headers.get("x-request-id")


def stream_error(event: object, model: str, endpoint: Endpoint) -> CallFailed:
    """The failure behind an error event in a stream that had begun."""
    error = _error_in(event)
    status = error.get("status_code") or error.get("code")
    if not (isinstance(status, int) and 400 <= status < 600):
        status = _STATUS_OF_TYPE.get(str(status)) or _STATUS_OF_TYPE.get(
            str(error.get("type")), 500
        )
    failure = _classify(status, event, None, model, endpoint)
    broken = CallFailed(f"The reply broke off. {failure}", failure.cause, maybe_billed=True)
    broken.if_answering, broken.was_generated = failure.if_answering, failure.was_generated
    return broken


def error_in_a_batch(body: Mapping[str, Any], model: str, endpoint: Endpoint) -> CallFailed:
    """The failure behind an errored result, which has a type and no status. It cost nothing."""
    kind = str(_error_in(body).get("type"))
    status = 404 if kind == "not_found_error" else _STATUS_OF_TYPE.get(kind, 500)
    failure = _classify(status, body, None, model, endpoint)
    failure.request_id = str(body.get("request_id") or "") or None
    return failure


def _error_in(body: object) -> dict[str, Any]:
    body = body[0] if isinstance(body, list) and body else body  # as Gemini wraps it
    error = (body.get("error") or body) if isinstance(body, dict) else body
    if isinstance(error, dict):
        return error
    if isinstance(error, list):
        return {"message": error}
    # A proxy's HTML page says no more than its status does.
    return {"message": error} if isinstance(error, str) and "</" not in error else {}


def _words_in(error: object, depth: int = 0) -> str:
    """The server's own words, however it has wrapped them."""
    if depth > 8:
        return ""
    if isinstance(error, list):
        return "; ".join(filter(None, (_words_in(each, depth + 1) for each in error[:5])))
    if not isinstance(error, dict):
        return error if isinstance(error, str) else ""
    inner = (error.get(name) for name in ("message", "msg", "detail", "error", "errors"))
    said = next(filter(None, (_words_in(each, depth + 1) for each in inner)), "")
    if isinstance(place := error.get("loc"), list):  # as a server on FastAPI names a field
        return f"{'.'.join(map(str, place))}: {said}"
    about = error.get("metadata")
    if isinstance(about, dict) and isinstance(raw := about.get("raw"), str):  # OpenRouter's
        with suppress(ValueError, RecursionError):
            raw = json.loads(raw)
        return f"{said}: {_words_in(raw, depth + 1)}"
    return said


def _classify(
    status: int, body: object, should_retry: str | None, model: str, endpoint: Endpoint
) -> CallFailed:
    error = _error_in(body)
    phrase = next((known.phrase for known in HTTPStatus if known == status), "no reason given")
    said = one_line(_words_in(error) or phrase, 200)
    detail = f"({status}: {said.rstrip('.')})"
    details = error.get("details")
    code = str(details.get("error_code") if isinstance(details, dict) else error.get("code") or "")
    words = f"{said} {error.get('type')} {code}".lower()
    refused = CallFailed(f"The provider refused the request {detail}.", Cause.BAD_REQUEST)

    if code in _BADLY_WRITTEN:
        failure = CallFailed(f"The model's reply was not valid {detail}.", maybe_billed=True)
        failure.was_generated = True
        return failure
    if _NOT_FOR_THIS_REQUEST.match(words):
        return refused
    is_about_field = _ABOUT_FIELD.match(words) or error.get("param") not in (None, "", "model")
    if status == 400 and should_retry != "true" and is_about_field:
        return refused
    found = _by_status_and_words(status, words, code, detail, should_retry, model, endpoint)
    if found is None and status == 400 and not isinstance(body, dict | list):
        found = NoSuchRoute(detail, endpoint)  # The API's own errors are JSON.
    if found is None:
        return refused
    sure = status in (401, 402, 429) or code in _ACCOUNT_CODES or _SURELY_ACCOUNT.match(words)
    if found.cause is Cause.ACCOUNT and not sure:
        found.if_answering = refused
    return found


def _by_status_and_words(
    status: int,
    words: str,
    code: str,
    detail: str,
    should_retry: str | None,
    model: str,
    endpoint: Endpoint,
) -> CallFailed | None:
    """None when nothing points away from the request itself."""

    def account(problem: str, fix: str) -> CallFailed:
        return CallFailed(f"{problem} {detail}. {endpoint.advice(fix)}", Cause.ACCOUNT)

    no_credit = account(
        "The provider account is out of credit",
        "Add credit or fix the billing in the provider's console",
    )
    if status < 500 and _LIMIT.search(words):
        return account(
            "The provider account has reached a spend limit",
            "Raise it in the provider's console or wait until it resets",
        )
    if status in (429, GROQ_FLEX_IS_FULL):
        if _NO_QUOTA.search(words):
            return no_credit
        if should_retry == "false":
            return account(
                "The provider account is at a limit that waiting will not lift",
                "Raise it in the provider's console",
            )
        return CallFailed(f"The provider's rate limit was reached {detail}.", Cause.RATE_LIMITED)
    if status == 501:
        return NoSuchRoute(detail, endpoint)
    if should_retry == "true" or (
        should_retry != "false" and (status in (408, 409, 499) or status >= 500)
    ):
        state = "is overloaded" if status == 529 else "failed"
        return CallFailed(f"The provider {state} {detail}.")
    if status == 401:
        said = f"The provider refused the key {detail}. {endpoint.key_fix}"
        return CallFailed(said, Cause.ACCOUNT)
    if status == 402 or _CREDIT.search(words):
        return no_credit
    if _WORKSPACE.search(words):
        return account(
            "The provider needs to know the key's workspace",
            f"Set {endpoint.table}.workspace_id to its id, from the provider's console",
        )
    if code == "inference_geo_required":
        return account(
            "The provider does not know in which region to run the model",
            "Give the workspace a default inference geo in the provider's console",
        )
    is_gone = (status == 404 and _NAMES_MODEL.search(words)) or status == 410 or _GONE.search(words)
    is_unknown = code in _GONE_CODES or _UNKNOWN_TO_A_ROUTER.search(words)
    if is_unknown or (is_gone and status != 403):
        return CallFailed(
            f'The provider has no model "{model}" {detail}. '
            "Swap its role to another model, or correct its name under [models].",
            Cause.MODEL_GONE,
        )
    if status in (404, 405) or status < 400:
        return NoSuchRoute(detail, endpoint)
    if status == 403 or code in _ACCOUNT_CODES or _ABOUT_ACCOUNT.search(words):
        return account(
            "The provider denied access",
            "Check the account and the key's permissions in the provider's console",
        )
    return None


def retry_after_in(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) / per_second):
                return min(max(0.0, seconds), LONGEST_WAIT_SECONDS)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return min(max(0.0, mktime_tz(date) - time.time()), LONGEST_WAIT_SECONDS)
    return None
