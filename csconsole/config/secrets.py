"""Decides which variables and settings are secrets, by their names and their shapes."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from csconsole.text import add_private, add_secrets

VARIABLE = re.compile(r"\$\{(\w+)\}")
# What these tables hold is shown on screen, so only its name or a URL can make it a secret.
OPEN_TABLES = ("engine", "retry", "budget", "models", "roles", "prices", "kill_switch", "schedules")
SHORTEST_PASSWORD = 4
# As in auth = "none", or the key that a local server ignores. Hiding these would garble messages.
_NO_PASSWORD = re.compile(
    r".?|true|false|yes|no|on|off|none|null|basic|bearer|empty|dummy|unused|local|ollama",
    re.IGNORECASE,
)

# These match a name's words, in lower case and joined by spaces.
_SECRET_WORD = re.compile(
    r"(passwords?|passwd|passphrase|secrets?|token|credentials?|\b(pwd|pw|creds|dsn|webhooks?)"
    r"|(api|access|private|secret|signing|encryption|license|licence|auth|app) ?keys?)\b"
)
_SECRET_LAST_WORD = re.compile(
    r"\b(key|(smtp|db|mail|ftp|pg)?pass|auth|authorization|bearer)( \d+)?$"
)
_DOUBTFUL_WORD = re.compile(r"\b(keys?|tokens|pass|auth)\b")
_ABOUT_A_SECRET = re.compile(
    r"\b(file|path|dir|sock|name|id|user|username|login|email|host|domain|region|account|url|uri"
    r"|endpoint|type|method|mode|scheme|scopes?|header|field|label|prefix|limit|budget|count"
    r"|length|seconds|days|ttl)$"
    r"|\b(sort|order|group|primary|foreign|partition|cache|lookup|unique|idempotency|dedupe?"
    r"|public|max|min|stop) (keys?|tokens?)$"
)
_WEBHOOK = re.compile(r"\bwebhook ur[li]$")
# A value with such a name stays in prompts and results, but is hidden in errors and logs.
_PRIVATE_NAME = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASS|PASSWORD|DSN|WEBHOOK)(_|$)", re.IGNORECASE)

_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+")
_FIELD_NAME = re.compile(r"[a-z]+([_.][a-z]+)+")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{8,}")
_LOGIN = re.compile(r"://([^/\s:@]*)(?::([^/\s]+))?@")
_PARAMETER = re.compile(r"[?&]([\w.-]+)=([^&#\s]+)")
_URL_PATH = re.compile(r"https?://[^/]+(/.{16,})")


def hide_variables(dotenv: Mapping[str, str]) -> None:
    """Hide the secrets in the environment and in .env, even those that are overridden."""
    for name, value in (*os.environ.items(), *dotenv.items()):
        if name not in ("PWD", "OLDPWD"):
            _hide(value, is_secret([name], value))
    add_private(value for name, value in dotenv.items() if _PRIVATE_NAME.search(name))


def hide_settings(data: dict[str, Any]) -> None:
    """`data` is the config as it was written, so an error in it can already be told safely."""
    listed = _listed(data)
    _hide_listed([value for name, value in os.environ.items() if name.lower() in listed])
    for keys, written in _values(data, ()):
        variables = [os.environ.get(name, "") for name in VARIABLE.findall(written)]
        value = VARIABLE.sub(lambda found: os.environ.get(found[1], ""), written)
        # The second key is the name of a site, a role or a schedule, and says nothing.
        names = keys[2:] or keys[1:]
        # A hook's `key` names fields of a body.
        is_open = keys[0] in OPEN_TABLES or (keys[0] == "hooks" and keys[-1] != "token")
        secret = (not is_open or keys[2:3] == ("input",)) and is_secret(names, value)
        is_reviewer = keys[0] == "sites" and keys[2:] == ("reviewers",)
        _hide(value, secret or is_reviewer or keys in (("alerts", "urls"), ("alerts", "ping_url")))
        if keys[-2:-1] == ("headers",):
            _hide_header(keys[-1].lower(), value)
        if secret and len(variables) == 1 and "://" not in value:
            _hide_password(variables[0])
        if _is_listed(keys, listed):
            _hide_listed([value])
        if not is_open:
            add_private(variables)
            if _PRIVATE_NAME.search(keys[-1]):
                add_private([value])


def unknown_secrets(data: dict[str, Any]) -> list[str]:
    """The names in `engine.secrets` that no variable or setting has."""
    variables = {name.lower() for name in os.environ}
    settings = [keys for keys, _ in _values(data, ())]
    return [
        name
        for lower, name in _listed(data).items()
        if lower not in variables and not any(_is_listed(keys, [lower]) for keys in settings)
    ]


def is_secret(names: Sequence[str], value: str) -> bool:
    """Whether the value's own name, which comes last, or a table's around it marks it as secret."""
    *outer, own = (" ".join(_WORD.findall(name)).lower() for name in names or [""])
    if _ABOUT_A_SECRET.search(own) and not _WEBHOOK.search(own):
        return False
    return any(_says_secret(words, value) for words in (own, *outer)) and not _is_file(value)


def _says_secret(words: str, value: str) -> bool:
    if _SECRET_WORD.search(words):
        return True
    if _SECRET_LAST_WORD.search(words):
        return not (words.endswith("key") and _FIELD_NAME.fullmatch(value))
    return bool(_DOUBTFUL_WORD.search(words) and _RANDOM.fullmatch(value))


def _is_file(value: str) -> bool:
    try:
        return value.startswith("/") and Path(value).exists()
    except (OSError, ValueError):
        return False


def _hide(value: str, secret: bool) -> None:
    if secret:
        _hide_password(value.strip())
        _hide_password(value.strip().removeprefix("Bearer ").removeprefix("Basic "))
        if path := _URL_PATH.fullmatch(value):  # HTTP libraries name the path without the host
            add_private([path[1]])
    if "://" not in value:
        return
    for user, password in _LOGIN.findall(value):
        if password:
            add_secrets([f"{user}:{password}"], SHORTEST_PASSWORD)
        # In postgres:postgres the password is an ordinary word. A token may stand as the user.
        if password not in ("", user):
            _hide_password(password)
            _hide_password(unquote(password))
        elif not password and value.startswith("http") and _RANDOM.fullmatch(user):
            add_secrets([user])
    for name, given in _PARAMETER.findall(value):
        if is_secret([name], given):
            _hide_password(given)
            _hide_password(unquote(given))


def _hide_header(name: str, value: str) -> None:
    """A server that refuses a credential may quote it without its scheme or its cookie's name."""
    if name.endswith("authorization"):
        _hide_password(value.strip().rpartition(" ")[2])
    elif name == "cookie":
        values = (cookie.partition("=")[2].strip() for cookie in value.split(";"))
        add_secrets(filter(_RANDOM.fullmatch, values))


def _hide_password(value: str) -> None:
    """A short one could be an ordinary word of an article, so it stays in work."""
    add_secrets([value])
    if not _NO_PASSWORD.fullmatch(value):
        add_private([value], shortest=1)


def _hide_listed(values: list[str]) -> None:
    add_secrets((value.strip() for value in values), shortest=1)


def _listed(data: dict[str, Any]) -> dict[str, str]:
    """The names in `engine.secrets`, by their lower case."""
    names = (name for keys, name in _values(data, ()) if keys == ("engine", "secrets"))
    return {name.lower(): name for name in names}


def _is_listed(keys: Sequence[str], listed: Collection[str]) -> bool:
    """Whether `engine.secrets` names its key, a table around it, or a dotted path of those."""
    path = f".{'.'.join(keys)}.".lower()
    return keys[0] != "engine" and any(f".{name}." in path for name in listed)


def _values(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _values(inner, (*keys, key))
    elif isinstance(value, list):
        for inner in value:
            yield from _values(inner, keys)
    elif type(value) in (str, int):
        yield keys, str(value)
