"""Keeps outside text harmless and secrets out of sight.

Work (replies, results, prompts, articles) loses only true secrets: `without_secrets`, `printable`
and `excerpt`. Errors, logs and alerts also lose private values: `redact` and `one_line`.
"""

import json
import re
import traceback
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from csconsole.errors import BadInput, PermanentError, TransientError
from csconsole.text.redaction import HIDDEN, HiddenValues

# Hiding a value as short as "true" would mangle ordinary messages.
SHORTEST_SECRET = 8

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNUSUAL = re.compile("[^\t\n -~]")
# Letters and marks that are drawn as nothing: fillers, a joiner and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0000-\U000e0fff]"
)
_secrets, _secret_or_private = HiddenValues(), HiddenValues()


def add_secrets(values: Iterable[str], shortest: int = SHORTEST_SECRET) -> None:
    """From now on these values are hidden everywhere, in this process."""
    wanted = [value for value in values if len(value) >= shortest]
    _secrets.add(wanted)
    _secret_or_private.add(wanted)


def add_private(values: Iterable[str], shortest: int = SHORTEST_SECRET) -> None:
    """These may be secrets. They are hidden in errors, logs and alerts, and stay in work."""
    _secret_or_private.add(value for value in values if len(value) >= shortest)


def hidden_values() -> tuple[list[str], list[str]]:
    """The secrets and the private values, for another process that must hide them too."""
    return list(_secrets), list(_secret_or_private)


def redact(text: str) -> str:
    """An error, log line or alert without secrets and private values."""
    return _encodable(_secret_or_private.hide(text))


def without_secrets(text: str) -> str:
    """Work without true secrets, and otherwise as it is."""
    return _encodable(_secrets.hide(text))


def with_secrets_replaced(text: str, stand_in: Callable[[str], str]) -> str:
    """`stand_in` gets each secret as the text spells it."""
    return _secrets.hide(text, stand_in)


def holds_secret(text: str) -> bool:
    return _secrets.hide(text) != text


def data_without_secrets(value: object, numbers: bool = True) -> object:
    """JSON data, cleaned value by value so that it stays JSON.

    A number that is a secret becomes text. Our own ids and counts need `numbers` off, since one
    may equal a PIN by chance.
    """
    if isinstance(value, str):
        return without_secrets(value)
    if isinstance(value, dict):
        cleaned: dict[object, object] = {}
        for key, inner in value.items():
            name = without_secrets(key) if isinstance(key, str) else key
            if name != key and name in cleaned:
                name = f"{name} {len(cleaned) + 1}"
            cleaned[name] = data_without_secrets(inner, numbers)
        return cleaned
    if isinstance(value, list | tuple):
        return [data_without_secrets(inner, numbers) for inner in value]
    return HIDDEN if numbers and type(value) is int and str(value) in _secrets else value


def _encodable(text: str) -> str:
    """Without the lone surrogates that UTF-8 cannot hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """The text as a terminal may get it: no secrets, escape sequences or direction overrides."""
    return _CONTROL.sub("\ufffd", without_secrets(text).replace("\r\n", "\n"))


def visible(text: str) -> str:
    """The text for someone who must approve it. What cannot be seen is named, as in <U+200B>."""

    def spell(found: re.Match[str]) -> str:
        character, before = found[0], found.string[found.start() - 1 : found.start()]
        if character == "\ufe0f" and before and unicodedata.category(before) == "So":
            return character  # it only makes that symbol an emoji
        if unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp") or _BLANK.match(
            character
        ):
            return f"<U+{ord(character):04X}>"
        return character

    return _UNUSUAL.sub(spell, _secrets.hide(text).replace("\r\n", "\n"))


def excerpt(text: str, width: int = 300) -> str:
    """The start of some work, on one line."""
    line = printable(" ".join(without_secrets(text).split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def one_line(text: str, width: int = 300) -> str:
    """The start of an error or a message, on one line."""
    return excerpt(redact(text), width)


def title_of(text: str) -> str:
    return excerpt(text.strip().partition("\n")[0].lstrip("# "), 120)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def state_of(status: str, reason: str | None) -> str:
    return f"{status} ({reason})" if reason else status


def duration(seconds: float) -> str:
    """A span in its largest whole unit: 45s, 12m, 3h, 2d."""
    for unit, size in (("d", 86_400), ("h", 3_600), ("m", 60)):
        if seconds >= 2 * size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(0, int(seconds))}s"


def utc_time(at: float | None) -> str | None:
    """A time as JSON and CSV give it."""
    if at is None:
        return None
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")


def bar(share: float, width: int) -> str:
    filled = min(width, max(share > 0, round(share * width)))
    return "█" * filled + "░" * (width - filled)


def is_formula(cell: str) -> bool:
    """Whether a spreadsheet would run this text. After an apostrophe it would not."""
    return cell.lstrip().startswith(("=", "+", "-", "@"))


def describe(error: BaseException) -> str:
    """Our own exceptions carry a whole sentence; any other needs its type to make sense."""
    if isinstance(error, BadInput | PermanentError | TransientError) and str(error):
        return one_line(str(error), 1000)
    return one_line(traceback.format_exception_only(error)[-1], 1000)


def indented(output: str) -> str:
    """A JSON answer with a line for each value. Any other text stays as it is."""
    try:
        value = json.loads(output)
        return (
            json.dumps(value, ensure_ascii=False, indent=1) if isinstance(value, dict) else output
        )
    except (ValueError, RecursionError):
        return output
