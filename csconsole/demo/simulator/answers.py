"""What the simulated provider says when nobody has told it what to say."""

import json
import math
import re
from random import Random
from typing import Any

from csconsole.demo.simulator.exchange import Answer, Asked, Json

USUAL_WORDS = 120
MOST_WORDS = 100_000
DEEPEST_OPTIONAL = 4

_SUBJECTS = (
    "a careful reader, the first draft, a small team, the older method, each new season, "
    "a patient beginner, the final report, a good checklist, the local workshop, one short trial, "
    "an honest review, the morning shift, a simple plan, every second visitor, the spare hour"
)
_VERBS = (
    "reveals, improves, depends on, explains, protects, questions, simplifies, measures, "
    "follows, replaces, supports, reshapes, records, favours, prepares"
)
_OBJECTS = (
    "the cost of waiting, most daily habits, the choice of tools, a few common mistakes, "
    "the order of work, several quiet details, the original question, next month's budget, "
    "the weakest link, what customers notice, a steady routine, the available evidence"
)
_ENDINGS = (
    "in practice, over time, before work begins, with little effort, when money is tight, "
    "more often than expected, during a busy week, for good reasons, at almost any scale, "
    "once the basics are settled, even in winter, without much notice"
)
_SENTENCE = [phrases.split(", ") for phrases in (_SUBJECTS, _VERBS, _OBJECTS, _ENDINGS)]

_NUMBER = r"(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})"
_RANGE = re.compile(rf"\b{_NUMBER} ?(?:to|and|-|–) ?{_NUMBER} words\b")
_LEAST = re.compile(rf"\b(?:at least|no fewer than|minimum of) {_NUMBER} words\b")
_MOST = re.compile(rf"\b(?:at most|no more than|up to|under|maximum of) {_NUMBER} words\b")
_ABOUT = re.compile(rf"\b(?:in|about|around|exactly|write) {_NUMBER} words\b")

# The SDK moves the bounds that the API does not enforce into the description.
_BOUND = re.compile(r"[{ ](\w{1,20}): (-?\d{1,18}(?:\.\d{1,18})?)(?=[,}])")
_FORMATS = {
    "date-time": "2026-01-15T09:30:00Z",
    "date": "2026-01-15",
    "time": "09:30:00",
    "duration": "PT1H",
    "email": "reader@example.com",
    "hostname": "example.com",
    "uri": "https://example.com/",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def default_answer(asked: Asked) -> Answer:
    """Prose of the length asked for, or an instance of the schema; the same for the same request.

    In an instance, booleans are true and a choice is its first value, so that a rubric passes.
    """
    request = f"{asked.system}\n{asked.prompt}"
    random = Random(f"{asked.model}\n{request}".encode(errors="replace"))
    if asked.schema is not None:
        instance = _instance(asked.schema, asked.schema.get("$defs", {}), random, depth=0)
        return Answer(json.dumps(instance))
    words = _words_wanted(request.lower(), random)
    if words is None:
        # Unasked, it fits into max_tokens, so that a short call is not cut off.
        words = min(round(USUAL_WORDS * random.uniform(0.85, 1.15)), asked.max_tokens // 3 or 1)
    return Answer(_prose(min(words, MOST_WORDS), random))


def _words_wanted(request: str, random: Random) -> int | None:
    """Follows the last length that the request names, since feedback comes last."""
    if " words" not in request:
        return None
    found = [match for form in (_RANGE, _LEAST, _MOST, _ABOUT) for match in form.finditer(request)]
    if not found:
        return None
    last = max(found, key=lambda match: match.end())
    numbers = [int(number.replace(",", "")) for number in last.groups()]
    low, high = min(numbers), max(numbers)
    if last.re is _LEAST:
        high = low + low // 4
    elif last.re is _MOST:
        high = min(high, USUAL_WORDS)
        low = high // 2
    quarter = (high - low) // 4
    return max(1, random.randint(low + quarter, high - quarter))


def _prose(words: int, random: Random) -> str:
    paragraphs: list[list[str]] = []
    while words > 0:
        parts = (random.choice(phrases) for phrases in _SENTENCE)
        sentence = " ".join(parts).split()[:words]
        words -= len(sentence)
        if not paragraphs or len(paragraphs[-1]) >= random.randint(4, 7):
            paragraphs.append([])
        paragraphs[-1].append(" ".join(sentence).capitalize() + ".")
    return "\n\n".join(" ".join(paragraph) for paragraph in paragraphs)


def _instance(schema: Json, definitions: Json, random: Random, depth: int) -> Any:
    def inner(part: Json) -> Any:
        return _instance(part, definitions, random, depth + 1)

    deep = depth > DEEPEST_OPTIONAL  # From here on, take the way out of a recursive schema.
    if "$ref" in schema:
        return inner(definitions[schema["$ref"].rpartition("/")[2]])
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return schema["enum"][0]
    if options := schema.get("anyOf") or schema.get("allOf"):
        plain = [option for option in options if "$ref" not in option]
        return inner(plain[-1] if deep and plain else options[0])

    moved = _BOUND.findall(schema.get("description", ""))
    bounds = {key: float(number) for key, number in moved} | schema
    match schema.get("type"):
        case "object":
            return {
                name: inner(part)
                for name, part in schema.get("properties", {}).items()
                if not deep or name in schema.get("required", ())
            }
        case "array":
            most = 0 if deep else min(bounds.get("maxItems", 2), 2)
            length = max(bounds.get("minItems", 0), most)
            return [inner(schema.get("items", {"type": "integer"})) for _ in range(int(length))]
        case "string":
            return _FORMATS.get(schema.get("format", "")) or _string(bounds, random)
        case "integer" | "number":
            return _number(bounds, whole=schema["type"] == "integer")
        case "boolean":
            return True
    return None


def _string(bounds: Json, random: Random) -> str:
    shortest = int(bounds.get("minLength", 0))
    wanted = _words_wanted(bounds.get("description", "").lower(), random)
    text = _prose(wanted or 8, random)
    if len(text) < shortest:
        text = _prose(shortest, random)[:shortest]
    return text[: int(bounds.get("maxLength", len(text)))]


def _number(bounds: Json, *, whole: bool) -> float:
    """The top of its range where it has one, so that a score passes."""
    step = bounds.get("multipleOf") or (1 if whole else 1 / 1024)
    if "maximum" in bounds:
        steps = math.floor(bounds["maximum"] / step)
    elif "exclusiveMaximum" in bounds:
        steps = math.ceil(bounds["exclusiveMaximum"] / step) - 1
    else:
        lowest = bounds.get("minimum") or bounds.get("exclusiveMinimum") or 0
        steps = math.ceil((lowest + 1) / step)
    return int(steps * step) if whole else steps * step
