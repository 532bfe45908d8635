"""A server's schema of a tool's arguments, in a form that the models' APIs take."""

import json
from typing import Any

Schema = dict[str, Any]

_COMBINATIONS = ("anyOf", "oneOf", "allOf")
_DEEPEST = 8  # A reference may lead back to the root.


def as_one_object(schema: Schema) -> Schema:
    """The APIs refuse a choice at the root, so its branches' fields are offered side by side."""
    rules = {word: schema[word] for word in _COMBINATIONS if word in schema}
    if not (rules or "$ref" in schema):
        return {**schema, "type": "object"}
    fields, required = _fields(schema, schema, _DEEPEST)
    flat = {word: value for word, value in schema.items() if word not in (*rules, "$ref")}
    flat |= {"type": "object", "required": sorted(required)}
    flat["properties"] = {
        name: forms[0] if len(forms) == 1 else {"anyOf": forms} for name, forms in fields.items()
    }
    if rules:
        said = f"The arguments must also fit {json.dumps(rules, ensure_ascii=False)}"
        flat["description"] = f"{schema.get('description', '')}\n{said}".strip()
    return flat


def _fields(node: Any, root: Schema, depth: int) -> tuple[dict[str, list[Any]], set[str]]:
    """Every form of each field, and the fields that are required whichever branch is taken."""
    if not (isinstance(node, dict) and depth):
        return {}, set()
    fields = {name: [form] for name, form in node.get("properties", {}).items()}
    required = set(node.get("required", ()))
    always = [*node.get("allOf", ()), _referred_to(node, root)]
    for choice in (node.get("anyOf"), node.get("oneOf"), *([each] for each in always)):
        branches = [_fields(branch, root, depth - 1) for branch in choice or [None]]
        required |= set.intersection(*(needed for _, needed in branches))
        for offered, _ in branches:
            for name, forms in offered.items():
                known = fields.setdefault(name, [])
                known += [form for form in forms if form not in known]
    return fields, required


def _referred_to(node: Schema, root: Schema) -> Any:
    if not str(node.get("$ref")).startswith("#/"):
        return None
    found: Any = root
    for key in node["$ref"].split("/")[1:]:
        found = found.get(key) if isinstance(found, dict) else None
    return found
