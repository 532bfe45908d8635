"""A step is known by its path: its name, after the map and item that it belongs to, if any."""

import hashlib
import json
import re
from collections import Counter
from typing import Any

MAP_ITEM = re.compile(r"\[[^\]]*\]/")

_READABLE = re.compile(r"[\w.@:+ -]{1,32}")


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


def without_items(path: str) -> str:
    """`parts[a]/write` becomes `parts/write`, which all the children of that map share."""
    return MAP_ITEM.sub("/", path)


def maps_around(path: str) -> list[tuple[str, str]]:
    """`parts[a]/write` gives `[("parts", "parts[a]")]`: each map, with the child of it."""
    return [(path[: found.start()], path[: found.end() - 1]) for found in MAP_ITEM.finditer(path)]


def last_name(path: str) -> str:
    return MAP_ITEM.split(path)[-1]


def action_key(pipeline: str, site: str, job_key: str, path: str) -> str:
    """Made of no row id, so that it is the same after a retry or a restore."""
    identity = json.dumps([pipeline, site, job_key, path])
    return hashlib.sha256(identity.encode()).hexdigest()[:32]
