"""Every key of config.toml, with its type, limits and default."""

import os
import re
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zlib import crc32
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PrivateAttr,
    WrapValidator,
)

from csconsole.config.apis import FREE_PARAMS, OWN_SDK, PRICED_PARAMS, USUAL_URLS
from csconsole.config.database_url import is_mistyped_url, is_url, without_password
from csconsole.errors import BadInput, closest

DEFAULT_SITE = "default"
DEFAULT_QUEUE = "default"
YEAR_SECONDS = 366 * 86_400
RATE_WINDOWS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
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


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Expand ~ as a shell does. `Path.expanduser` raises for an unknown ~user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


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


class Table(BaseModel):
    """A TOML table that takes no unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class EngineTable(Table):
    database: Annotated[Name, AfterValidator(_database)] = "db/csconsole.sqlite3"
    modules: list[Name] = Field(default_factory=lambda: ["pipelines.py"])
    workers: Annotated[int, Field(ge=1, le=2048), Number] = 8
    timezone: Annotated[str, AfterValidator(_zone)] | None = None
    lease_seconds: Seconds = 30
    step_timeout_seconds: Seconds = 900
    settle_seconds: Delay = 60
    grace_seconds: Delay = 20
    freeze_seconds: FreezeSeconds = 120
    silence_seconds: Seconds = 600
    keep_outputs_days: Annotated[float, Field(gt=0, le=36_600), Number] = 90
    keep_failed_days: Annotated[float, Field(gt=0, le=36_600), Number] | None = None
    secrets: list[Name] = Field(default_factory=list)


class RetryTable(Table):
    max_attempts: Annotated[int, Field(ge=1, le=1000), Number] = 3
    backoff_seconds: Delay = 30


class BudgetTable(Table):
    job_tokens: Tokens = 200_000
    job_usd: Usd = 2.0
    day_usd: Usd = 20.0
    month_usd: Usd = 200.0


class ServerTable(Table):
    """The keys that [provider] and each [providers.NAME] share."""

    base_url: HttpUrl | None = None
    stall_seconds: Seconds = 300
    workspace_id: Annotated[str, AfterValidator(_workspace_id)] | None = None
    batch_poll_seconds: Seconds = 60
    headers: Annotated[dict[str, str], AfterValidator(_headers)] = Field(
        default_factory=dict, repr=False
    )


class ProviderTable(ServerTable):
    simulated: bool = False


class NamedProviderTable(ServerTable):
    api: Annotated[str, AfterValidator(_api)]
    api_key: Annotated[str, AfterValidator(_key)] | None = Field(None, repr=False)


class RoleTable(Table):
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    fallback: Name | None = None
    canary_cron: Cron | None = None
    cheaper: Annotated[list[Name], AfterValidator(_one_or_two)] = Field(default_factory=list)
    may_differ: Annotated[float, Field(gt=0, le=0.5), Number] = 0.05
    params: Annotated[dict[str, JsonValue], AfterValidator(_params)] = Field(default_factory=dict)


class PriceTable(Table):
    """USD per million tokens."""

    input: Usd
    output: Usd
    cache_read: Usd | None = None
    cache_write: Usd | None = None
    cache_write_1h: Usd | None = None
    input_limit: Annotated[Tokens, Field(ge=1)] | None = None


class KillSwitchTable(Table):
    """A number is 0 when its switch is off."""

    rejections: Rejections = 3
    cost_spike: CostSpike = 3.0
    drift: bool = True


class AlertsTable(Table):
    urls: list[str] = Field(default_factory=list, repr=False)
    ping_url: HttpUrl | None = Field(None, repr=False)
    report_cron: Cron | None = None


class HttpTable(Table):
    listen: Annotated[str, AfterValidator(partial(_address, example="127.0.0.1:8787"))] = (
        "127.0.0.1:8787"
    )
    token: Annotated[str, AfterValidator(_token)] = Field(repr=False)
    public_url: Annotated[str, AfterValidator(_public_url)] | None = None

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)


class ClusterTable(Table):
    temporal: Annotated[str, AfterValidator(partial(_address, example="10.0.0.5:7233"))]
    namespace: Name = "default"
    api_key: Annotated[str, AfterValidator(_key)] | None = Field(None, repr=False)
    tls_ca_file: Name | None = None
    tls_cert_file: Name | None = None
    tls_key_file: Name | None = None


class LimitTable(Table):
    rate: Annotated[str, AfterValidator(_rate)] | None = None
    concurrency: Concurrency | None = None

    @property
    def starts(self) -> int | None:
        """How many attempts may begin in one window."""
        return int(self.rate.partition("/")[0]) if self.rate else None

    @property
    def window_seconds(self) -> int:
        return RATE_WINDOWS[self.rate[-1]] if self.rate else 0


class HookTable(Table):
    token: Annotated[str, AfterValidator(_token)] = Field(repr=False)
    event: Name | None = None
    pipeline: Name | None = None
    key: Name | None = None
    site: Name = DEFAULT_SITE


class ScheduleTable(Table):
    cron: Cron
    pipeline: Name
    site: Name = DEFAULT_SITE
    input: dict[str, Any] = Field(default_factory=dict)


class PipelineTable(Table):
    isolate: bool | None = None  # None: only on evidence
    memory_mb: Annotated[int, Field(ge=64, le=2**24), Number] | None = None
    spot_check: Annotated[float, Field(ge=0, le=1), Number] = 0
    concurrency: Concurrency | None = None
    batch: bool = False
    queue: Name = DEFAULT_QUEUE
    rejections: Rejections | None = None
    cost_spike: CostSpike | None = None
    drift: bool | None = None


class SiteTable(Table):
    concurrency: Concurrency | None = None
    job_tokens: Tokens | None = None
    job_usd: Usd | None = None
    day_usd: Usd | None = None
    month_usd: Usd | None = None
    rejections: Rejections | None = None
    cost_spike: CostSpike | None = None
    drift: bool | None = None
    reviewers: list[str] = Field(default_factory=list, repr=False)
    settings: dict[str, Any] = Field(default_factory=dict, repr=False)
    studio: dict[str, Any] | None = Field(None, repr=False)


class Config(Table):
    engine: EngineTable = Field(default_factory=lambda: EngineTable.model_validate({}))
    retry: RetryTable = Field(default_factory=lambda: RetryTable.model_validate({}))
    budget: BudgetTable = Field(default_factory=BudgetTable)
    provider: ProviderTable = Field(default_factory=ProviderTable)
    providers: dict[str, NamedProviderTable] = Field(default_factory=dict)
    models: dict[str, Name] = Field(default_factory=dict)
    roles: dict[str, RoleTable] = Field(default_factory=dict)
    prices: dict[str, PriceTable] = Field(default_factory=dict)
    kill_switch: KillSwitchTable = Field(default_factory=KillSwitchTable)
    alerts: AlertsTable = Field(default_factory=lambda: AlertsTable.model_validate({}))
    http: HttpTable | None = None
    cluster: ClusterTable | None = None
    hooks: dict[str, HookTable] = Field(default_factory=dict)
    limits: dict[str, LimitTable] = Field(default_factory=dict)
    schedules: dict[str, ScheduleTable] = Field(default_factory=dict)
    pipelines: dict[str, PipelineTable] = Field(default_factory=dict)
    sites: dict[str, SiteTable] = Field(default_factory=dict)

    _path: Path = PrivateAttr()

    @property
    def path(self) -> Path:
        return self._path

    @property
    def folder(self) -> Path:
        return self._path.parent

    @property
    def database_path(self) -> Path:
        """The SQLite file. PostgreSQL has none, but this machine's lock files are named so."""
        if url := self.database_url:
            return self.folder / f"db/postgres-{crc32(without_password(url).encode()):08x}"
        return self.folder / expand_home(self.engine.database)

    @property
    def database_url(self) -> str | None:
        return self.engine.database if is_url(self.engine.database) else None

    @property
    def public_url(self) -> str | None:
        return self.http.public_url if self.http else None

    @property
    def zone(self) -> ZoneInfo:
        if self.engine.timezone:
            return ZoneInfo(self.engine.timezone)
        from tzlocal import get_localzone

        return get_localzone()

    def day_of(self, moment: float) -> str:
        """The budget's day, as in 2027-03-18."""
        return datetime.fromtimestamp(moment, self.zone).date().isoformat()

    def site(self, name: str) -> SiteTable:
        """A site needs no entry in the config."""
        return self.sites.get(name) or SiteTable.model_validate({})

    @property
    def isolated_pipelines(self) -> set[str]:
        """Those that need no evidence to be isolated."""
        return {name for name, table in self.pipelines.items() if table.isolate or table.memory_mb}

    def queue_of(self, pipeline: str) -> str:
        return self.pipelines[pipeline].queue if pipeline in self.pipelines else DEFAULT_QUEUE

    def batches(self, pipeline: str) -> bool:
        return pipeline in self.pipelines and self.pipelines[pipeline].batch

    def model_for(self, role: str) -> str:
        if role not in self.models:
            has = f"{', '.join(self.models) or 'none'}. Add it there."
            if close := closest(role, self.models):
                has = f'"{close}". Correct whichever is misspelt.'
            raise BadInput(f'There is no role "{role}" under [models]: the config has {has}')
        return self.models[role]

    def fallback_for(self, role: str) -> str | None:
        """After a swap to its fallback, a role has none."""
        fallback = self.roles[role].fallback if role in self.roles else None
        return fallback if fallback and fallback != self.models[role] else None

    def cheaper_for(self, role: str) -> list[str]:
        """After a swap to one of them, that one is left out."""
        listed = self.roles[role].cheaper if role in self.roles and role in self.models else ()
        return [model for model in listed if model != self.models[role]]

    @property
    def models_in_use(self) -> list[str]:
        """Every role's model, and then the fallbacks and the cheaper ones. None is there twice."""
        fallbacks = (table.fallback for table in self.roles.values() if table.fallback)
        cheaper = (model for table in self.roles.values() for model in table.cheaper)
        return list(dict.fromkeys([*self.models.values(), *fallbacks, *cheaper]))

    def provider_of(self, model: str) -> str:
        """The [providers] table that the model's prefix names. Empty means [provider]."""
        name, colon, _ = model.partition(":")
        return name if colon and name in self.providers else ""

    @property
    def needs_api_key(self) -> bool:
        """Whether any call may go to the provider whose key is ANTHROPIC_API_KEY."""
        return not (self.provider.simulated or all(map(self.provider_of, self.models_in_use)))

    def effort_for(self, role: str) -> str | None:
        """None leaves it to the model."""
        return self.roles[role].effort if role in self.roles else None

    def params_for(self, role: str, model: str) -> dict[str, Any]:
        """They are written for the role's own provider, so a stand-in on another gets none."""
        if role not in self.roles:
            return {}
        is_elsewhere = self.provider_of(model) != self.provider_of(self.models[role])
        stands_in = model == self.fallback_for(role) or model in self.roles[role].cheaper
        return {} if is_elsewhere and stands_in else self.roles[role].params

    def kill_switch_for(self, site: str, pipeline: str) -> KillSwitchTable:
        """A pipeline's key wins over its site's, and that over the shared one."""
        own = {
            key: value
            for table in (self.sites.get(site), self.pipelines.get(pipeline))
            for key in KillSwitchTable.model_fields
            if (value := getattr(table, key, None)) is not None
        }
        return self.kill_switch.model_copy(update=own)
