"""Every way in which the simulated provider can fail."""

from dataclasses import dataclass
from typing import Literal, Self

from csconsole.demo.simulator.exchange import Json

Mishap = Literal[
    "stream_error", "mid_stream_overload", "early_end", "broken", "stall", "silence", "hang", "drop"
]

# The SDK's error codes for a 400 that every request of an account gets, whatever it asks.
ACCOUNT_ERRORS = {
    "claude_code_key_creator_not_member": "The creator of this key has left the workspace",
    "cmek_key_disabled": "The workspace's encryption key is disabled",
    "cmek_key_network_blocked": "The request for the workspace's encryption key was blocked",
    "cmek_not_approved": "Customer-managed encryption keys are not approved here",
    "inference_geo_required": "The workspace has no default inference geo",
    "organization_on_hold": "This organization is on hold",
    "organization_type_not_supported": "This type of organization cannot use this endpoint",
    "parent_organization_required": "This organization has no parent organization",
    "storage_not_approved": "Customer-owned storage is not approved here",
    "user_profile_not_found": "The user profile is no longer active",
    "workspace_human_review_disabled": "This workspace has Human Review turned off",
}

_ERRORS = {
    400: ("invalid_request_error", "The request is not valid"),
    401: ("authentication_error", "Invalid API key"),
    402: ("billing_error", "There is a problem with your payment"),
    403: ("permission_error", "This key may not use this resource"),
    404: ("not_found_error", "Not found"),
    413: ("invalid_request_error", "The request is too large"),
    429: ("rate_limit_error", "This request would exceed your rate limit"),
    504: ("timeout_error", "The request timed out"),
    529: ("overloaded_error", "Overloaded"),
}


@dataclass(frozen=True)
class Fault:
    """An error status, such as `Fault(503)`, which is free; or a mishap, which is billed."""

    status: int = 500
    message: str | None = None
    error_code: str | None = None
    retry_after: float | str | None = None
    should_retry: bool | None = None
    mishap: Mishap | None = None

    @classmethod
    def overloaded(cls) -> Self:
        return cls(529)

    @classmethod
    def rate_limited(cls, retry_after: float | str | None = 1) -> Self:
        return cls(429, retry_after=retry_after)

    @classmethod
    def spend_limit(cls, kind: Literal["enforced", "contract"] = "enforced") -> Self:
        """The 429 that waiting does not cure."""
        return cls(429, "This month's threshold has been crossed", f"{kind}_spend_limit_reached")

    @classmethod
    def usage_limit(cls) -> Self:
        return cls(400, "You have reached your specified API usage limits")

    @classmethod
    def empty_credit(cls) -> Self:
        return cls(400, "Your credit balance is too low")

    @classmethod
    def account(cls, error_code: str = "inference_geo_required") -> Self:
        """One of ACCOUNT_ERRORS."""
        return cls(400, ACCOUNT_ERRORS[error_code], error_code)

    @classmethod
    def workspace_needed(cls) -> Self:
        """It has no error code."""
        return cls(400, "anthropic-workspace-id is required with an identity-linked API key")

    @classmethod
    def bad_key(cls) -> Self:
        return cls(401)

    @classmethod
    def model_gone(cls, model: str = "unknown") -> Self:
        return cls(404, f"model: {model}")

    @classmethod
    def stream_error(cls, status: int = 529) -> Self:
        """`message_start`, then an error event. It bills the usage in that first event.

        A call that does not stream gets the status.
        """
        return cls(status, mishap="stream_error")

    @classmethod
    def mid_stream_overload(cls) -> Self:
        """Half a reply, which is billed, then an error event. With no stream, a 529."""
        return cls(529, mishap="mid_stream_overload")

    @classmethod
    def early_end(cls) -> Self:
        """Half a reply in a well-formed HTTP response."""
        return cls(mishap="early_end")

    @classmethod
    def broken(cls) -> Self:
        """Half a reply, then the connection is cut."""
        return cls(mishap="broken")

    @classmethod
    def stall(cls, *, pings: bool = True) -> Self:
        """Half a reply, then only pings or nothing, until the client leaves."""
        return cls(mishap="stall" if pings else "silence")

    @classmethod
    def hang(cls) -> Self:
        """Not a byte, until the client leaves."""
        return cls(mishap="hang")

    @classmethod
    def drop(cls) -> Self:
        """The connection is cut before the first byte."""
        return cls(mishap="drop")

    @property
    def name(self) -> str:
        return self.mishap or str(self.status)

    @property
    def is_error_event(self) -> bool:
        return self.mishap in ("stream_error", "mid_stream_overload")

    def body(self, request_id: str | None = None) -> Json:
        kind, usual = _ERRORS.get(self.status, ("api_error", "The request failed"))
        error: Json = {"type": kind, "message": self.message or usual}
        if self.error_code:
            error["details"] = {"error_code": self.error_code}
        return {"type": "error", "error": error, "request_id": request_id}

    def headers(self) -> dict[str, str]:
        headers = {}
        if self.retry_after is not None:
            headers["retry-after"] = str(self.retry_after)
        if self.should_retry is not None:
            headers["x-should-retry"] = str(self.should_retry).lower()
        return headers
