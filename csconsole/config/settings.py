"""Every key of config.toml, with its type, limits and default."""

import os
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zlib import crc32
from zoneinfo import ZoneInfo

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
)

from csconsole.config.database_url import is_url, without_password
from csconsole.config.field_types import (
    Api,
    ApiKey,
    CheaperModels,
    Concurrency,
    CostSpike,
    Cron,
    Database,
    Delay,
    FreezeSeconds,
    Headers,
    HttpUrl,
    ListenAddress,
    Name,
    Number,
    Params,
    PublicUrl,
    Rate,
    Rejections,
    Seconds,
    TemporalAddress,
    Token,
    Tokens,
    Usd,
    WorkspaceId,
    Zone,
)
from csconsole.errors import BadInput, closest

DEFAULT_SITE = "default"
DEFAULT_QUEUE = "default"
RATE_WINDOWS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Expand ~ as a shell does. `Path.expanduser` raises for an unknown ~user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


class Table(BaseModel):
    """A TOML table that takes no unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class EngineTable(Table):
    database: Database = "db/csconsole.sqlite3"
    modules: list[Name] = Field(default_factory=lambda: ["pipelines.py"])
    workers: Annotated[int, Field(ge=1, le=2048), Number] = 8
    timezone: Zone | None = None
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
    workspace_id: WorkspaceId | None = None
    batch_poll_seconds: Seconds = 60
    headers: Headers = Field(default_factory=dict, repr=False)


class ProviderTable(ServerTable):
    simulated: bool = False


class NamedProviderTable(ServerTable):
    api: Api
    api_key: ApiKey | None = Field(None, repr=False)


class RoleTable(Table):
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    fallback: Name | None = None
    canary_cron: Cron | None = None
    cheaper: CheaperModels = Field(default_factory=list)
    may_differ: Annotated[float, Field(gt=0, le=0.5), Number] = 0.05
    params: Params = Field(default_factory=dict)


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
    listen: ListenAddress = "127.0.0.1:8787"
    token: Token = Field(repr=False)
    public_url: PublicUrl | None = None

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)


class ClusterTable(Table):
    temporal: TemporalAddress
    namespace: Name = "default"
    api_key: ApiKey | None = Field(None, repr=False)
    tls_ca_file: Name | None = None
    tls_cert_file: Name | None = None
    tls_key_file: Name | None = None


class LimitTable(Table):
    rate: Rate | None = None
    concurrency: Concurrency | None = None

    @property
    def starts(self) -> int | None:
        """How many attempts may begin in one window."""
        return int(self.rate.partition("/")[0]) if self.rate else None

    @property
    def window_seconds(self) -> int:
        return RATE_WINDOWS[self.rate[-1]] if self.rate else 0


class HookTable(Table):
    token: Token = Field(repr=False)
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

    def located_at(self, path: Path) -> Self:
        """The path is no key of the file, so it is given once the keys have been read."""
        self._path = path
        return self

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
            for table in filter(None, (self.sites.get(site), self.pipelines.get(pipeline)))
            for key in KillSwitchTable.model_fields
            if (value := getattr(table, key, None)) is not None
        }
        return self.kill_switch.model_copy(update=own) if own else self.kill_switch
