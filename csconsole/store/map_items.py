"""The labels of a map's children, and the items that those labels stand for."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from csconsole.store.sql import Row, Sql
from csconsole.text import one_line, redact

LONGEST_ITEM = 120

_READABLE = re.compile(r"[\w.@:+ -]{1,32}")
_DIGEST = re.compile(r"\[([0-9a-f]{12}(?:#\d+)?)\](?=/|$)")
# An item is the pipeline's data, so it may hold a secret that the config has never named.
_SECRET_NAME = r"[\w.-]{0,40}(?:key|token|secret|passw(?:or)?d|pwd|auth|sig|signature|credential)s?"
_SECRET_PARTS = re.compile(
    rf"""(://[^/:@\s]*:)[^/\s]+(?=@)|([?&;]{_SECRET_NAME}=)[^&#\s"]+"""
    rf"""|("{_SECRET_NAME}": ")(?:[^"\\]|\\.)+""",
    re.IGNORECASE,
)


def labels(items: list[Any]) -> list[str]:
    """A child is known by its item, not its place, so a `once` key follows the item anywhere."""
    seen: Counter[str] = Counter()
    found = []
    for item in items:
        label = str(item)
        if not (isinstance(item, str | int) and _READABLE.fullmatch(label)):
            label = hashlib.sha256(json.dumps(item, sort_keys=True).encode()).hexdigest()[:12]
        seen[label] += 1
        found.append(label if seen[label] == 1 else f"{label}#{seen[label]}")
    return found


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
    text = item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)
    start = redact(text)[: 20 * LONGEST_ITEM]
    hidden = _SECRET_PARTS.sub(lambda part: f"{part[1] or part[2] or part[3]}[secret]", start)
    return one_line(hidden, LONGEST_ITEM)
