"""Finds the items that the labels of a map's children stand for, and a tool call's arguments."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from csconsole.config.secrets import is_secret
from csconsole.store.sql import Row, Sql
from csconsole.text import one_line, redact
from csconsole.text.redaction import HIDDEN
from csconsole.values.step_paths import labels

LONGEST_ITEM = 120

_DIGEST = re.compile(r"\[([0-9a-f]{12}(?:#\d+)?)\](?=/|$)")
_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s]+(?=@)")
_PARAMETER = re.compile(r"(?<=[?&])([\w.-]+)=([^&#\s]+)")


class ItemNames:
    """Looks items up in the map's own step, which stores them. Use one within a single read."""

    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        self._maps: dict[tuple[int, str], dict[str, Any]] = {}

    def of(self, job_id: int | None, path: str | None) -> str | None:
        """The items behind the digests in a path, outermost first, as one line with no secrets."""
        if not (job_id and path):
            return None
        found = []
        for digest in _DIGEST.finditer(path):
            items = self._items(job_id, path[: digest.start()])
            item = items.get(digest[1], digest[1])
            if not items and digest.end() == len(path):
                item = self._arguments(job_id, path) or item
            if str(item) != digest[1]:  # a readable label can look like a digest
                found.append(_shown(item))
        return ", ".join(found) or None

    def added_to(self, rows: Iterable[Row], job: str, text: str) -> list[dict[str, Any]]:
        """The rows, each with the item of its `step` named in its column `text`."""
        named = [dict(row) for row in rows]
        for row in named:
            if row[text] and (item := self.of(row[job], row["step"])):
                row[text] = with_item(row[text], row["step"], item)
        return named

    def _arguments(self, job_id: int, path: str) -> Any:
        query = "SELECT shown FROM steps WHERE job_id = ? AND path = ? AND kind = 'once'"
        return json.loads(self._sql.value(query, (job_id, path)) or "{}").get("arguments")

    def _items(self, job_id: int, path: str) -> dict[str, Any]:
        if (job_id, path) not in self._maps:
            stored = self._sql.value(
                "SELECT result FROM steps WHERE job_id = ? AND path = ? AND kind = 'map'",
                (job_id, path),
            )
            self._maps[job_id, path] = _by_label(stored) if stored else {}
        return self._maps[job_id, path]


def with_item(text: str, path: str, item: str | None) -> str:
    """The item goes beside the path where the text quotes that, and otherwise in front."""
    if item is None:
        return text
    if (quoted := f'"{path}"') in text:
        return text.replace(quoted, f"{quoted} ({item})", 1)
    return f"({item}) {text}"


@lru_cache(maxsize=4)  # a console asks about the same large map at every refresh
def _by_label(stored: str) -> dict[str, Any]:
    items = json.loads(stored) or []
    return dict(zip(labels(items), items, strict=True))


def _shown(item: Any) -> str:
    safe = _hidden(item, [])
    text = safe if isinstance(safe, str) else json.dumps(safe, ensure_ascii=False)
    return one_line(text, LONGEST_ITEM)


def _hidden(value: Any, names: list[str]) -> Any:
    """An item is the pipeline's data, so it may hold a secret that the config has never named."""

    def parameter(found: re.Match[str]) -> str:
        return f"{found[1]}={HIDDEN}" if is_secret([found[1]], found[2]) else found[0]

    if isinstance(value, dict):
        return {key: _hidden(inner, [*names, key]) for key, inner in value.items()}
    if isinstance(value, list):
        return [_hidden(inner, names) for inner in value[:LONGEST_ITEM]]
    if names and is_secret(names, str(value)):
        return HIDDEN
    if not isinstance(value, str):
        return value
    return _PARAMETER.sub(parameter, _PASSWORD.sub(rf"\1{HIDDEN}", redact(value)))
