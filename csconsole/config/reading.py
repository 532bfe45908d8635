"""Reads config.toml, and says where it is wrong."""

import os
import re
import shlex
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from io import StringIO
from pathlib import Path
from typing import Any, TypeVar, get_args
from urllib.parse import quote

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables
from pydantic import BaseModel, ValidationError

from csconsole.config.apis import LOCAL, OWN_SDK, USUAL_URLS
from csconsole.config.database_url import is_url, passwords_in
from csconsole.config.secrets import VARIABLE, hide_settings, hide_variables
from csconsole.config.settings import Config, expand_home
from csconsole.errors import BadInput, nearest

API_KEY_VARIABLE = "ANTHROPIC_API_KEY"
LARGEST_TOML_BYTES = 16 * 2**20

Keys = Sequence[str | int]
M = TypeVar("M", bound=BaseModel)

_from_dotenv: dict[str, str] = {}


def load_config(path: str | os.PathLike[str]) -> Config:
    file = expand_home(path).absolute()
    return parse_config(file, config_text(file))


def config_text(file: Path) -> str:
    if file.is_file():
        return _read_text(file)
    advice = "Run `csconsole init` to write one, pass -c FILE, or try `csconsole --demo`."
    if above := next(filter(Path.is_file, (each / file.name for each in file.parents)), None):
        advice = f"There is one above. Go to its folder, or pass -c {shlex.quote(str(above))}"
    raise BadInput(f"There is no config at {file}.\n{advice}")


def parse_config(file: Path, text: str, lenient: bool = False) -> Config:
    """If `lenient`, the broken lines of .env are passed over."""
    data = _parse_toml(file, text)
    _load_dotenv(file.parent / ".env", lenient)
    hide_settings(data)
    config = validate_table(Config, _expand(data, file, ()), file).located_at(file)
    for role in config.roles:
        if role not in config.models:
            problem = f"there is no such role under [models]. {nearest(role, config.models)}"
            raise config_error(file, ("roles", role), problem)
    for name, table in config.pipelines.items():
        if table.memory_mb and table.isolate is False:
            problem = "only an isolated run can have a limit. Remove it, or isolate = false."
            raise config_error(file, ("pipelines", name, "memory_mb"), problem)
    _check_providers(config)
    _check_cluster(config)
    _check_limits_and_hooks(config)
    if not (config.provider.simulated or re.fullmatch("[ -~]*", api_key() or "")):
        raise BadInput(
            f"{API_KEY_VARIABLE} has a character that no key has, such as a curly quote. "
            "Paste it afresh."
        )
    return config


def _check_providers(config: Config) -> None:
    for name, table in config.providers.items():
        problem, is_keyless = None, table.api in (*LOCAL, *OWN_SDK)
        if not re.fullmatch(r"[\w.-]+", name):
            problem = "a provider's name is letters, digits and dashes, as in [providers.local]."
        elif not (table.base_url or USUAL_URLS.get(table.api, "its SDK's")):
            problem = f'"{table.api}" has no usual address, so it needs a base_url.'
        elif not (table.base_url or table.api_key or is_keyless or config.provider.simulated):
            variable = f"{table.api.split('-')[0].upper()}_API_KEY"
            problem = f'it needs api_key = "${{{variable}}}", or a base_url.'
        elif table.workspace_id and table.api != "anthropic":
            problem = "only Anthropic's API has a workspace_id. Remove it."
        if problem:
            raise config_error(config.path, ("providers", name), problem)


def _check_cluster(config: Config) -> None:
    if config.cluster and not config.database_url:
        problem = "several machines need PostgreSQL. Take this table out, and run `csconsole move`."
        raise config_error(config.path, ("cluster",), problem)
    if config.cluster and bool(config.cluster.tls_cert_file) != bool(config.cluster.tls_key_file):
        raise config_error(config.path, ("cluster",), "tls_cert_file and tls_key_file go together.")


def _check_limits_and_hooks(config: Config) -> None:
    for name, limit in config.limits.items():
        if not (limit.rate or limit.concurrency):
            problem = 'it needs rate = "1/s", concurrency = 2, or both.'
            raise config_error(config.path, ("limits", name), problem)
    tokens = [table.token for table in (config.http, *config.hooks.values()) if table]
    for name, hook in config.hooks.items():
        if not config.http:
            problem = "a hook needs the server. Add an [http] table."
        elif not re.fullmatch(r"[\w.-]+", name):
            problem = "a hook's name is letters, digits and dashes, as in [hooks.mail]."
        elif bool(hook.event) == bool(hook.pipeline):
            problem = 'it needs either event = "NAME" or pipeline = "NAME".'
        elif tokens.count(hook.token) > 1:
            problem = "its token would open more than this hook. Give it one of its own."
        else:
            continue
        raise config_error(config.path, ("hooks", name), problem)


def shares_its_database(config: Config, file: Path) -> bool:
    """Whether `file` is another config that names the same database. A broken one may."""
    if not file.is_file() or file.samefile(config.path):
        return False
    try:
        engine = read_toml(file).get("engine", {})
        named = {"database": engine["database"]} if "database" in engine else {}
        other = validate_table(Config, _expand({"engine": named}, file, ()), file).located_at(file)
    except (BadInput, TypeError):
        return True
    if config.database_url or other.database_url:
        return config.database_url == other.database_url
    return config.database_path.resolve() == other.database_path.resolve()


def alerts_despite_errors(file: Path, text: str) -> Config:
    """A config of `[alerts]` alone, with the lines of .env that can be read."""
    with suppress(OSError, ValueError):
        for line in (file.parent / ".env").read_text("utf-8-sig", "replace").splitlines():
            for name, value, *_ in parse_stream(StringIO(line)):
                if name and value and not os.environ.get(name):
                    parts = parse_variables(value)
                    os.environ[name] = "".join(part.resolve(os.environ) for part in parts)
    data = _parse_toml(file, text)
    hide_settings(data)
    kept = {"alerts": data.get("alerts", {})}
    return validate_table(Config, _expand(kept, file, ()), file).located_at(file)


def environment_without_dotenv() -> dict[str, str]:
    """For a child that reads .env itself, and would take these for variables that override it."""
    return {name: value for name, value in os.environ.items() if _from_dotenv.get(name) != value}


def api_key() -> str | None:
    return os.environ.get(API_KEY_VARIABLE, "").strip() or None


def key_in_dotenv(config: Config) -> str | None:
    """What a process with no variables of its own, such as a service, would get."""
    return _read_dotenv(config.folder / ".env", {}).get(API_KEY_VARIABLE, "").strip() or None


def read_toml(file: Path) -> dict[str, Any]:
    return _parse_toml(file, _read_text(file))


def _read_text(file: Path) -> str:
    try:
        if file.stat().st_size > LARGEST_TOML_BYTES:
            raise BadInput(
                f"{file} is over {LARGEST_TOML_BYTES // 2**20} MB. Is it the right file?"
            )
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def _parse_toml(file: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise BadInput(f"{file} is nested too deeply to read.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{file} is not valid TOML: {error}.{_stray_mark(text, error)}") from None


def _stray_mark(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Name a curly quote or no-break space where the parser stopped, as those are hard to see."""
    if place := re.search(r"line (\d+), column (\d+)", str(error)):
        mark = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if mark and not (mark.isascii() or mark.isalnum()):
            return f" That is a {unicodedata.name(mark, 'stray mark').lower()}. Type it afresh."
    return ""


def validate_table(model: type[M], data: Any, file: Path, table: Keys = ()) -> M:
    """Validate the data found at `table` in the file. An error names the file, line and key."""
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        # A mistyped key is also a missing one, and the typo is the cause.
        error = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
    keys = error["loc"]
    is_table = isinstance(error["input"], dict)
    if error["type"] == "extra_forbidden" and is_table and keys[0] == "pipelines":
        problem = f'a name with a dot needs quotes: [pipelines."{keys[1]}.{keys[2]}"]'
    elif error["type"] == "extra_forbidden":
        problem = f"there is no such key. {nearest(str(keys[-1]), _keys_at(model, keys[:-1]))}"
    elif error["type"] == "missing":
        problem = "this key is required. Add it."
    elif error["type"] in ("model_type", "dict_type"):
        problem = "it should be a table."
    else:
        problem = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not problem.endswith("?"):
        problem = f"{problem.rstrip('.')}."
    raise config_error(file, (*table, *keys), problem)


def config_error(file: Path, keys: Keys, problem: str) -> BadInput:
    names = [key for key in keys if isinstance(key, str)]
    line = _line_of(file, names)
    return BadInput(f"{file}{f', line {line}' if line else ''}: {'.'.join(names)}: {problem}")


def _keys_at(model: Any, keys: Keys) -> list[str]:
    if not keys and hasattr(model, "model_fields"):
        return list(model.model_fields)
    if hasattr(model, "model_fields"):
        field = model.model_fields.get(keys[0])
        return _keys_at(field.annotation, keys[1:]) if field else []
    # A dict or a list uses up one key of the path; a union uses none.
    used = 1 if getattr(model, "__origin__", None) in (dict, list) else 0
    return [key for inner in get_args(model) for key in _keys_at(inner, keys[used:])]


def _line_of(file: Path, keys: list[str]) -> int | None:
    """The line that sets the key, or else the closest table around it. tomllib keeps no places."""
    table: list[str] = []
    best, best_depth = None, 0
    for number, line in enumerate(file.read_text(encoding="utf-8-sig").split("\n"), 1):
        found = re.match(r"""\s*(\[*)\s*([\w.\-"' ]+?)\s*[\]=]""", line)
        if not found:
            continue
        parts = [part.strip("\"'") for part in re.findall(r""""[^"]*"|'[^']*'|[\w-]+""", found[2])]
        if found[1]:
            table, parts = parts, []
        here = table + parts
        depth = min(len(here), len(keys))
        if here[:depth] == keys[:depth] and depth > best_depth:
            best, best_depth = number, depth
    return best


def _read_dotenv(file: Path, outside: Mapping[str, str], lenient: bool = False) -> dict[str, str]:
    """Each `${NAME}` is filled in from `outside`, or else from the lines above it."""
    try:
        with file.open(encoding="utf-8-sig") as stream:
            lines = list(parse_stream(stream))
    except (FileNotFoundError, IsADirectoryError):  # a virtual environment may have this name
        return {}
    except (OSError, UnicodeDecodeError):
        raise BadInput(f"Cannot read {file}. It should be UTF-8 text that you may read.") from None
    values: dict[str, str] = {}
    for line in lines:
        text = line.original.string  # never quoted, since it may hold a secret
        if line.error or "\0" in text or "=" in (line.key or ""):
            if lenient:
                continue
            number = line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise BadInput(f"{file}, line {number}: write NAME=value, and close every quote.")
        if line.key and line.value is not None:
            known = values | {name: value for name, value in outside.items() if value}
            values[line.key] = "".join(part.resolve(known) for part in parse_variables(line.value))
    return values


def _load_dotenv(file: Path, lenient: bool) -> None:
    """The real environment wins, but an edited .env replaces what an earlier one had set."""
    values = _read_dotenv(file, environment_without_dotenv(), lenient)
    for name, value in values.items():
        if os.environ.get(name, "") in ("", _from_dotenv.get(name)):
            try:
                os.environ[name] = _from_dotenv[name] = value
            except UnicodeEncodeError:
                raise BadInput(f"{file}: {name} needs a UTF-8 locale. Set LANG=C.UTF-8.") from None
    hide_variables(values)


def _expand(value: Any, file: Path, keys: tuple[str, ...]) -> Any:
    def look_up(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise config_error(
                file, keys, f"{found[0]} is not set. Set it in .env beside the config."
            )
        return os.environ[found[1]]

    if isinstance(value, dict):
        return {key: _expand(inner, file, (*keys, key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [_expand(inner, file, keys) for inner in value]
    if not isinstance(value, str):
        return value
    if keys == ("engine", "database") and is_url(value):
        for password in filter(VARIABLE.fullmatch, passwords_in(value)):  # It may hold @ or /.
            value = value.replace(password, quote(VARIABLE.sub(look_up, password), safe=""))
    return VARIABLE.sub(look_up, value)
