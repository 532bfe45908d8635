"""The types of the config's values. Each says what is wrong with a value, and how to write it."""

import re
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    WrapValidator,
)

from csconsole.config.apis import FREE_PARAMS, OWN_SDK, PRICED_PARAMS, USUAL_URLS
from csconsole.config.database_url import is_mistyped_url
from csconsole.errors import closest

YEAR_SECONDS = 366 * 86_400
HIGHEST_RATE = 100_000
CRON_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def _cron(line: str) -> str:
    fields = CRON_SHORTHANDS.get(line.strip().lower(), line)
    try:
        if len(fields.split()) != 5:  # cronsim would take the first of six for seconds
            raise CronSimError("it should have five fields")
        next(CronSim(fields, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f'"{line}" is not a cron line ({str(error).lower() or "it never fires"}). '
            'Write minute, hour, day, month and weekday, as in "0 3 * * *"'
        ) from None
    return fields


def _name(name: str) -> str:
    if not (name.strip() and name.isprintable()):
        raise ValueError("it should be a name on one line, and not empty")
    return name


def _database(name: str) -> str:
    if is_mistyped_url(name):
        raise ValueError("it should be a file's path, or a URL that starts with postgresql://")
    return name


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone. Write one like "Europe/Belgrade"') from None
    return name


def _http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it should be a URL that starts with http:// or https://")
    return url


def _public_url(url: str) -> str:
    parts = urlsplit(_http_url(url))
    if "@" in parts.netloc or not re.fullmatch(r"[^\s?#]+", url):
        raise ValueError('it should be an address and no more, as in "https://desk.example"')
    is_local = re.fullmatch(r"localhost|::1|127(\.\d+){3}", parts.hostname or "")
    if parts.scheme == "http" and not is_local:
        raise ValueError(
            "over plain HTTP, anyone on the way could read a link and use it. "
            "Put a proxy with TLS in front, and write https://"
        )
    return url.rstrip("/")


def _workspace_id(name: str) -> str:
    if not (name.isascii() and name.replace("_", "").replace("-", "").isalnum()):
        raise ValueError('it should be the id of a workspace, which starts with "wrkspc_"')
    return name


def _key(key: str) -> str:
    if not (key.strip().isascii() and key.strip().isprintable()):
        raise ValueError(
            "it has a character that no key has, such as a curly quote. Paste it afresh"
        )
    return key.strip()


def _api(name: str) -> str:
    if name not in (known := [*USUAL_URLS, *OWN_SDK]):
        close = closest(name, known)
        advice = (
            f'Did you mean "{close}"?' if close else 'For a server like OpenAI\'s, write "openai"'
        )
        raise ValueError(f'"{name}" is no API that is known. {advice}')
    return name


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and re.fullmatch("[ -~]*", value)):
            raise ValueError(f'"{name}" should be a header\'s name, with one line of ASCII')
        if name.lower() in ("host", "content-length", "transfer-encoding", "connection"):
            raise ValueError(f'"{name}" is set for each request. Remove it')
    return headers


def _params(params: dict[str, JsonValue]) -> dict[str, JsonValue]:
    for name, value in params.items():
        if name not in (known := (*FREE_PARAMS, *PRICED_PARAMS)):
            close = closest(name, known, likeness=0.8)
            advice = f'Did you mean "{close}"?' if close else "Remove it"
            raise ValueError(f'what "{name}" costs is not known, so no cap could hold. {advice}')
        if name in PRICED_PARAMS and not isinstance(value, str):
            raise ValueError(f'"{name}" should be a text')
    reasoning = params.get("reasoning")
    if isinstance(reasoning, dict) and reasoning.get("mode", "standard") != "standard":
        raise ValueError(
            'what "reasoning.mode" costs is not known, so no cap could hold. Remove it'
        )
    return params


def _one_or_two(models: list[str]) -> list[str]:
    if len(models) > 2 or len(set(models)) < len(models):
        raise ValueError("it should name one model, or two different ones")
    return models


def _address(address: str, example: str) -> str:
    found = re.fullmatch(r"(\[[\da-fA-F:.]+\]|[\w-]{1,63}(\.[\w-]{1,63})*):(\d{1,5})", address)
    if not (found and address.isascii() and 0 < int(found[3]) < 2**16):
        raise ValueError(f'it should be a host and a port, as in "{example}"')
    return address


def _token(token: str) -> str:
    if not re.fullmatch("[!-~]+", token.strip()):
        raise ValueError("it should be one word of ASCII. `openssl rand -hex 32` makes a good one")
    return token.strip()


def _rate(rate: str) -> str:
    found = re.fullmatch(r"([0-9]{1,6}) ?/ ?([smhd])", rate.strip())
    if not (found and 0 < int(found[1]) <= HIGHEST_RATE):
        raise ValueError(
            f'it should be a count from 1 to {HIGHEST_RATE:,} and a unit: "1/s", "100/m", "500/h" '
            'or "5000/d"'
        )
    return f"{int(found[1])}/{found[2]}"


def _false_is_off(value: Any, validate: Any) -> Any:
    if value is True:
        raise ValueError("it should be a number, or false to turn it off")
    return 0 if value is False else validate(value)


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


Number = BeforeValidator(_no_boolean)
Cron = Annotated[str, AfterValidator(_cron)]
HttpUrl = Annotated[str, AfterValidator(_http_url)]
Name = Annotated[str, AfterValidator(_name)]
Seconds = Annotated[float, Field(gt=0, le=YEAR_SECONDS), Number]
Delay = Annotated[float, Field(ge=0, le=YEAR_SECONDS), Number]
Usd = Annotated[float, Field(ge=0, le=10**9), Number]
Tokens = Annotated[int, Field(ge=0, le=10**15), Number]
Concurrency = Annotated[int, Field(ge=1), Number]
Rejections = Annotated[int, Field(ge=1), WrapValidator(_false_is_off)]
FreezeSeconds = Annotated[float, Field(gt=0, le=YEAR_SECONDS), WrapValidator(_false_is_off)]
CostSpike = Annotated[float, Field(gt=1), WrapValidator(_false_is_off)]
Database = Annotated[Name, AfterValidator(_database)]
Zone = Annotated[str, AfterValidator(_zone)]
WorkspaceId = Annotated[str, AfterValidator(_workspace_id)]
Headers = Annotated[dict[str, str], AfterValidator(_headers)]
Api = Annotated[str, AfterValidator(_api)]
ApiKey = Annotated[str, AfterValidator(_key)]
CheaperModels = Annotated[list[Name], AfterValidator(_one_or_two)]
Params = Annotated[dict[str, JsonValue], AfterValidator(_params)]
ListenAddress = Annotated[str, AfterValidator(partial(_address, example="127.0.0.1:8787"))]
TemporalAddress = Annotated[str, AfterValidator(partial(_address, example="10.0.0.5:7233"))]
Token = Annotated[str, AfterValidator(_token)]
PublicUrl = Annotated[str, AfterValidator(_public_url)]
Rate = Annotated[str, AfterValidator(_rate)]
