"""Lays outputs out for reading."""

import json


def indented(output: str) -> str:
    """A JSON answer with a line for each value. Any other text stays as it is."""
    try:
        value = json.loads(output)
        return (
            json.dumps(value, ensure_ascii=False, indent=1) if isinstance(value, dict) else output
        )
    except (ValueError, RecursionError):
        return output
