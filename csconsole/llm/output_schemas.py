"""Dicts in an output schema.

Structured output allows only the keys that a schema lists, so a dict would always be empty. It is
asked for as {"key_value_pairs": [{"key": …, "value": …}]}, and turned back in the answer.
"""

import json
from dataclasses import dataclass
from typing import Any

Schema = dict[str, Any]

PAIRS = "key_value_pairs"
_UNIONS = ("anyOf", "oneOf", "allOf")
_DEFINITION = "#/$defs/"


@dataclass(frozen=True)
class Adapted:
    schema: Schema
    always_empty: list[str]  # the fields with a dict that the API cannot fill


def with_pairs(schema: Schema) -> Adapted:
    """The schema to send. One with no dict stays exactly as it is."""
    definitions = _table(schema, "$defs")
    always_empty: list[str] = []

    def adapt(node: Any, name: str, inside: str | None) -> Any:
        """`inside` is the definition that the node belongs to."""
        if not isinstance(node, dict):
            return node
        if node.get("type") == "object" and "properties" not in node:
            patterned = _table(node, "patternProperties").values()
            value = next(iter(patterned), node.get("additionalProperties"))
            # The API takes no recursive schema, and leaving the dict empty breaks the cycle.
            if _is_typed(value) and inside not in _reachable(value, definitions):
                return _pairs(node, adapt(value, name, inside))
            always_empty.append(name)
            return node
        adapted = dict(node)
        if fields := _table(node, "properties"):
            adapted["properties"] = {key: adapt(each, key, inside) for key, each in fields.items()}
        if "items" in node:
            adapted["items"] = adapt(node["items"], name, inside)
        for union in _UNIONS:
            if isinstance(node.get(union), list):
                adapted[union] = [adapt(each, name, inside) for each in node[union]]
        return adapted

    root = adapt(schema, str(schema.get("title", "the answer")), None)
    if definitions:
        root = root | {"$defs": {key: adapt(each, key, key) for key, each in definitions.items()}}
    return Adapted(root, list(dict.fromkeys(always_empty)))


def with_dicts(text: str) -> str | None:
    """The JSON with each list of pairs as an object again. None if it has none, or is no JSON."""
    if f'"{PAIRS}"' not in text:
        return None
    try:
        return json.dumps(json.loads(text, object_hook=_as_dict), ensure_ascii=False)
    except (ValueError, TypeError, RecursionError):
        return None


def _as_dict(found: dict[str, Any]) -> dict[Any, Any]:
    pairs = found.get(PAIRS)
    if len(found) > 1 or not isinstance(pairs, list):
        return found
    if not all(isinstance(pair, dict) and pair.keys() == {"key", "value"} for pair in pairs):
        return found
    return {pair["key"]: pair["value"] for pair in pairs}


def _pairs(node: Schema, value: Schema) -> Schema:
    key = _table(node, "propertyNames")
    if not _is_typed(key):
        key = {"type": "string", **key}
    if patterns := _table(node, "patternProperties"):
        key = key | {"pattern": next(iter(patterns))}
    pair = {"key": key, "value": value}
    pairs = {"type": "array", "items": {"type": "object", "properties": pair, "required": [*pair]}}
    for limit in ("min", "max"):
        if f"{limit}Properties" in node:
            pairs[f"{limit}Items"] = node[f"{limit}Properties"]
    about: Schema = {word: node[word] for word in ("title", "description") if word in node}
    return {"type": "object", **about, "properties": {PAIRS: pairs}, "required": [PAIRS]}


def _is_typed(node: Any) -> bool:
    """False for Any, and for a list or union that holds it."""
    if not isinstance(node, dict):
        return False
    for union in _UNIONS:
        if isinstance(node.get(union), list):
            return all(map(_is_typed, node[union]))
    if node.get("type") == "array":
        return _is_typed(node.get("items"))
    return any(word in node for word in ("type", "$ref", "enum", "const"))


def _reachable(start: Any, definitions: Schema) -> set[str]:
    """The definitions that a schema refers to, directly or through others."""
    names: set[str] = set()
    waiting: list[Any] = [start]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict | list):
            waiting.extend(node.values() if isinstance(node, dict) else node)
        elif isinstance(node, str) and node.startswith(_DEFINITION):
            name = node.removeprefix(_DEFINITION)
            if name not in names:
                names.add(name)
                waiting.append(definitions.get(name))
    return names


def _table(node: Schema, word: str) -> Schema:
    """A golden case's schema is written by hand, so any part may be of the wrong type."""
    found = node.get(word)
    return found if isinstance(found, dict) else {}
