"""Finds a table's columns by the names that parameters, flags and key templates give them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from csconsole.engine.pipelines.signature import Signature
from csconsole.errors import BadInput, nearest
from csconsole.text import one_line
from csconsole.text.spreadsheets import quoted


def find_header(wanted: str, headers: Iterable[str]) -> str | None:
    """In any letter case, and with or without spaces."""
    alike = [header for header in headers if loose(header) == loose(wanted)]
    alike = [header for header in alike if header == wanted] or alike
    if len(alike) > 1:
        raise BadInput(f"{len(alike)} columns are called {quoted(wanted)}. Rename the others.")
    return alike[0] if alike else None


@lru_cache(maxsize=2**15)
def loose(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def loose_match(header: str, names: Iterable[str]) -> str | None:
    return next((name for name in names if loose(name) == loose(header)), None)


def headers_by_parameter(
    headers: Sequence[str], signature: Signature, mapped: Mapping[str, str]
) -> dict[str, str]:
    """The header that feeds each parameter."""
    found: dict[str, str] = {}
    for parameter, wanted in mapped.items():
        if header := find_header(wanted, headers):
            found[parameter] = header
    taken = set(found.values())
    for header in filter(None, headers):
        name = (
            header if header in signature.names else loose_match(header, signature.names) or header
        )
        if name in mapped or header in taken:
            continue
        if name in found:
            raise BadInput(f"{quoted(found[name])} and {quoted(header)} are one input. Remove one.")
        if signature.takes(name):
            found[name] = header
    # An export has the inputs in the order of the file.
    place_of = {header: place for place, header in enumerate(headers)}
    return dict(sorted(found.items(), key=lambda each: place_of[each[1]]))


def no_such_header(option: str, header: str, headers: Iterable[str]) -> BadInput:
    hint = one_line(nearest(header, filter(None, headers)))
    return BadInput(f"There is no column {quoted(header)} for {option}. {hint}")


def required_headers(
    headers: list[str], signature: Signature, mapped: Mapping[str, str]
) -> dict[str, str]:
    """`headers_by_parameter`, for a header that must have them all."""
    found = headers_by_parameter(headers, signature, mapped)
    for parameter, header in mapped.items():
        if parameter not in found:
            raise no_such_header(f"--column {parameter}", header, headers)
    missing = [each for each in signature.required if each not in found]
    if missing or (signature.names and not found):
        has = one_line(", ".join(filter(None, headers)), 120)
        first = (missing or signature.names)[0]
        raise BadInput(
            f'the header has no column "{first}", only: {has}.\n'
            f"Name the columns after the inputs, or add --column {first}=HEADER: {signature}."
        )
    return found


def fill_key(template: str, input: Mapping[str, Any]) -> str:
    """The key `v1-{sku}` with the input's values put in."""
    return "".join(
        text + (_key_value(field, input) if field else "") for text, field in key_parts(template)
    )


@lru_cache(maxsize=8)
def key_parts(template: str) -> list[tuple[str, str | None]]:
    """Not Python's format syntax, in which a header like `Art.-Nr.` or `g:id` is no name."""
    parts: list[tuple[str, str | None]] = []
    for text, brace, name, stray in re.findall(r"([^{}]+)|(\{\{|\}\})|\{([^{}]+)\}|(.)", template):
        if stray:
            raise BadInput(
                f"The key {quoted(template)} may hold only names in braces, as in v1-{{sku}}. "
                "For a brace itself, write {{ or }}."
            )
        parts.append((text or brace[:1], name or None))
    return parts


def _key_value(field: str, input: Mapping[str, Any]) -> str:
    name = field if field in input else loose_match(field, input)
    if name is None:
        hint = one_line(nearest(field, input)) if input else ""
        raise BadInput(
            f"The key names {{{field}}}, but the input has no such value. {hint}".strip()
        )
    value = input[name]
    if value in (None, ""):
        raise BadInput(f"The key names {{{field}}}, which is empty. Fill it in.")
    return (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    )
