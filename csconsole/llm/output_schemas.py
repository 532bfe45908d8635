"""Puts an output schema in a form that a provider takes.

Structured output allows only the keys and types that a schema lists, so a dict would always be
empty. It is asked for as {"key_value_pairs": [{"key": …, "value": …}]}. A list or an object that
the schema cannot describe is asked for as {"json_as_text": "…"}. The answer is turned back.
"""

import json
from typing import Any

Schema = dict[str, Any]

PAIRS = "key_value_pairs"
AS_TEXT = "json_as_text"
_UNIONS = ("anyOf", "oneOf", "allOf")
_TYPED = ("type", "$ref", "enum", "const", *_UNIONS)
_DEFINITION = "#/$defs/"
_SCALAR = str | int | float | None
_ANTHROPIC_FORMATS = (
    *("date", "time", "date-time", "duration"),
    *("uri", "hostname", "ipv4", "ipv6", "email", "uuid"),
)


def with_pairs(schema: Schema) -> Schema:
    """The schema to send. One with no dict and no `Any` stays exactly as it is."""
    definitions = _table(schema, "$defs")

    def adapt(node: Any, inside: str | None) -> Any:
        """`inside` is the definition that the node belongs to."""
        if not _is_typed(node):
            scalars = [{"type": kind} for kind in ("string", "number", "boolean", "null")]
            return {**_about(node), "anyOf": [*scalars, _as_text("A list or an object, as JSON.")]}
        if node.get("type") == "object" and _is_dict(node):
            patterned = _table(node, "patternProperties").values()
            value = next(iter(patterned), node.get("additionalProperties"))
            if inside in (reached := _reachable(value, definitions)):
                # The API takes no recursive schema, so this part of it goes in words.
                whole = value | {"$defs": {name: definitions.get(name) for name in sorted(reached)}}
                return _pairs(node, _as_text(f"JSON of this schema: {json.dumps(whole)}"))
            return _pairs(node, adapt(value, inside))
        adapted = dict(node)
        if fields := _table(node, "properties"):
            adapted["properties"] = {key: adapt(each, inside) for key, each in fields.items()}
        if "items" in node:
            adapted["items"] = adapt(node["items"], inside)
        for union in _UNIONS:
            if isinstance(node.get(union), list):
                adapted[union] = [adapt(each, inside) for each in node[union]]
        return adapted

    root: Schema = adapt(schema, None) if _is_typed(schema) else schema
    if definitions:
        root = root | {"$defs": {key: adapt(each, key) for key, each in definitions.items()}}
    return root


def for_anthropic(node: Schema) -> Schema:
    """Only the keywords that Anthropic's API enforces. The model reads the rest in a description.

    Anthropic's SDK does the same, but takes a second and 50 MB to load. The order of the keys is
    also the SDK's, since a prompt's cache depends on the bytes.
    """
    rest = {**node}
    kept: Schema = {}

    def keep(*words: str) -> None:
        kept.update({word: value for word in words if (value := rest.pop(word, None)) is not None})

    if (definitions := rest.pop("$defs", None)) is not None:
        kept["$defs"] = _each_for_anthropic(definitions)
    keep("$ref")
    if "$ref" in kept:
        keep("description")
        return kept

    choices = rest.get("enum")
    if isinstance(choices, list) and choices and all(isinstance(c, _SCALAR) for c in choices):
        keep("enum")
    if isinstance(rest.get("const", ...), _SCALAR):
        kept["const"] = rest.pop("const")
    is_literal = "enum" in kept or "const" in kept
    kind = rest.pop("type", None)
    unions = {word: parts for word in _UNIONS if isinstance(parts := rest.pop(word, None), list)}
    if union := next(iter(unions), None):
        kept[union.replace("oneOf", "anyOf")] = [for_anthropic(part) for part in unions[union]]
    elif not is_literal:
        if kind is None:
            raise ValueError("A part of the schema has no type.")
        kept["type"] = kind
    keep("description", "title")

    kinds = [] if is_literal else kind if isinstance(kind, list) else [kind]
    if "object" in kinds:
        kept["properties"] = _each_for_anthropic(rest.pop("properties", {}))
        rest["additionalProperties"] = False
        keep("additionalProperties", "required")
    if "string" in kinds and (form := rest.pop("format", None)):
        (kept if form in _ANTHROPIC_FORMATS else rest)["format"] = form
    if "array" in kinds:
        if (items := rest.pop("items", None)) is not None:
            kept["items"] = for_anthropic(items)
        if (fewest := rest.pop("minItems", None)) is not None:
            (kept if fewest in (0, 1) else rest)["minItems"] = fewest

    if rest:
        hints = ", ".join(f"{word}: {value}" for word, value in rest.items())
        before = [kept["description"]] if "description" in kept else []
        kept["description"] = "\n\n".join([*before, f"{{{hints}}}"])
    return kept


def _each_for_anthropic(schemas: dict[str, Schema]) -> Schema:
    return {name: for_anthropic(each) for name, each in schemas.items()}


def with_dicts(text: str) -> str | None:
    """The JSON in the form of the user's schema. None if it is so already, or is no JSON."""
    if not stand_in_of(text):
        return None
    try:
        return json.dumps(json.loads(text, object_hook=_turned_back), ensure_ascii=False)
    except (ValueError, TypeError, RecursionError):
        return None


def stand_in_of(text: str) -> str | None:
    """One of our own keys, if the JSON has any."""
    return next((key for key in (AS_TEXT, PAIRS) if f'"{key}"' in text), None)


def _turned_back(found: dict[str, Any]) -> Any:
    if found.keys() == {AS_TEXT}:
        return json.loads(found[AS_TEXT])
    pairs = found.get(PAIRS)
    if len(found) > 1 or not isinstance(pairs, list):
        return found
    if not all(isinstance(pair, dict) and pair.keys() == {"key", "value"} for pair in pairs):
        return found
    return {pair["key"]: pair["value"] for pair in pairs}


def _as_text(description: str) -> Schema:
    text = {"type": "string", "description": description}
    return {"type": "object", "properties": {AS_TEXT: text}, "required": [AS_TEXT]}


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
    return {"type": "object", **_about(node), "properties": {PAIRS: pairs}, "required": [PAIRS]}


def _about(node: Any) -> Schema:
    words = ("title", "description") if isinstance(node, dict) else ()
    return {word: node[word] for word in words if word in node}


def _is_dict(node: Schema) -> bool:
    """A model that has no fields and allows extra ones is a dict in all but name."""
    return "properties" not in node or (
        not node["properties"] and node.get("additionalProperties", False) is not False
    )


def _is_typed(node: Any) -> bool:
    return isinstance(node, dict) and any(word in node for word in _TYPED)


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
