"""What the result of a `once` says of where its action went."""

import json
from typing import Any

from csconsole.text import excerpt

# A destination that a person has stopped gives its `veto` in place of an address.
_FIELDS = ("veto", "url", "link", "permalink", "address", "html_url", "path", "id")


def address_in(result: Any, width: int = 300) -> str:
    """The address that a result has, or else the start of the result itself, on one line."""
    if isinstance(result, dict):
        result = next((result[name] for name in _FIELDS if result.get(name)), result)
    if result is None:
        return ""
    text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return excerpt(text, width)


def with_address(said: str, result: Any) -> str:
    """A line for the log."""
    address = address_in(result)
    return f"{said}: {address}" if address else f"{said}."
