"""Pulls a site's queries from the Search Console API, with a service account."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

import httpx2
from google.auth.exceptions import GoogleAuthError
from google.oauth2.service_account import Credentials

from csconsole.errors import BadInput, PermanentError, TransientError
from csconsole.llm.failures import retry_after_in
from csconsole.studio.search.search_data import SETTLING_DAYS, Export, QueryRow
from csconsole.text import add_secrets, one_line
from csconsole.text.spreadsheets import MOST_ROWS

ENDPOINT = "https://searchconsole.googleapis.com"
SCOPE = "https://www.googleapis.com/auth/webmasters.readonly"
PAGE_ROWS = 25_000
# Google's days are Pacific time, and the last two or three are incomplete.
LAG = timedelta(days=3, hours=8)


def pull(key_file: Path, property: str, now: float) -> Export:
    """The last four complete weeks of `https://example.com/` or `sc-domain:example.com`."""
    account = _account(key_file)
    last = (datetime.fromtimestamp(now, UTC) - LAG).date()
    first = last - timedelta(days=SETTLING_DAYS - 1)
    site = quote(property, safe="")
    url = f"{ENDPOINT}/webmasters/v3/sites/{site}/searchAnalytics/query"
    ask = {"startDate": str(first), "endDate": str(last), "rowLimit": PAGE_ROWS}

    def read(*dimensions: str) -> Iterator[QueryRow]:
        start = 0
        while start < MOST_ROWS:
            body = {**ask, "dimensions": dimensions, "startRow": start}
            reply = client.post(url, json=body, headers=headers)
            _raise_for_status(reply, property, account.service_account_email)
            if not (page := _page(reply)):
                return
            yield from (row for row in page if row.impressions)
            start += len(page)

    try:
        with httpx2.Client(timeout=60) as client:
            headers = {"Authorization": f"Bearer {_token(account, client, key_file)}"}
            # Split by page, a search that shows two pages counts twice, so sums are asked apart.
            rows = {row.query: row for row in read("query")}
            by_page = sorted(read("query", "page"), key=attrgetter("impressions"))
    except httpx2.RequestError as error:
        raise TransientError(f"Cannot reach Search Console: {one_line(str(error))}") from None
    most_seen = {row.query: row.page and row.page.partition("#")[0] for row in by_page}
    found = [row._replace(page=most_seen.get(row.query)) for row in rows.values()]
    return Export(found, (first, last))


def _account(key_file: Path) -> Any:
    load: Any = Credentials.from_service_account_info
    try:
        return load(json.loads(key_file.read_bytes()), scopes=[SCOPE])
    except OSError as error:
        raise BadInput(f"Cannot read {key_file}: {error.strerror}.") from None
    except (ValueError, TypeError, AttributeError, GoogleAuthError):
        raise BadInput(
            f"{key_file} is not a service account's key. Download one as JSON from Google Cloud."
        ) from None


def _token(account: Any, client: httpx2.Client, key_file: Path) -> str:
    def send(url: str, method: str = "GET", body: Any = None, headers: Any = None, **_: Any) -> Any:
        reply = client.request(method, url, content=body, headers=headers)
        _raise_if_transient(reply)  # before google-auth retries by itself, uncounted
        return SimpleNamespace(status=reply.status_code, headers=reply.headers, data=reply.content)

    try:
        account.refresh(send)
    except GoogleAuthError as error:
        raise PermanentError(
            f"Google refused the key in {key_file} ({one_line(str(error.args[0]), 120)}). "
            "Check this machine's clock, or download a new key."
        ) from None
    add_secrets([account.token])
    return str(account.token)


def _raise_if_transient(reply: httpx2.Response) -> None:
    status = reply.status_code
    over_quota = status == 403 and any(
        reason in reply.text for reason in ("uotaExceeded", "LimitExceeded", "RESOURCE_EXHAUSTED")
    )
    if over_quota or status in (408, 429) or status >= 500:
        raise TransientError(
            f"Search Console is {'over its quota' if over_quota else 'unavailable'} ({status}).",
            retry_after=retry_after_in(reply.headers),
        )


def _raise_for_status(reply: httpx2.Response, property: str, email: str) -> None:
    _raise_if_transient(reply)
    if reply.status_code != 200:
        try:
            said = str(reply.json()["error"]["message"])
        except (ValueError, KeyError, TypeError):
            said = reply.reason_phrase
        raise PermanentError(
            f"Search Console refused {property} ({reply.status_code}: {one_line(said, 200)}).\n"
            f"Check the property's exact name, and that {email} is one of its users."
        )


def _page(reply: httpx2.Response) -> list[QueryRow]:
    try:
        return [
            QueryRow(
                row["keys"][0],
                int(row["clicks"]),
                int(row["impressions"]),
                row["position"],
                *row["keys"][1:2],
            )
            for row in reply.json().get("rows", [])
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise TransientError("Search Console sent a reply that is not a list of queries.") from None
