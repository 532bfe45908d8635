"""config.toml as typed, validated values."""

from csconsole.config.reading import (
    API_KEY_VARIABLE,
    api_key,
    config_error,
    load_config,
    read_toml,
    validate_table,
)
from csconsole.config.settings import DEFAULT_SITE, Config, PriceTable, ScheduleTable, Table

__all__ = [
    "API_KEY_VARIABLE",
    "DEFAULT_SITE",
    "Config",
    "PriceTable",
    "ScheduleTable",
    "Table",
    "api_key",
    "config_error",
    "load_config",
    "read_toml",
    "validate_table",
]
