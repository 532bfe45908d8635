"""Turns the text of a cell into the JSON value that a parameter takes."""

import json
import re
from calendar import month_name
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from csconsole.text.spreadsheets import Typed, number_readings

TRUE = {"true", "yes", "y", "t", "1", "on", "da", "да", "tačno", "wahr", "vrai", "verdadero"}
FALSE = {"false", "no", "n", "f", "0", "off", "ne", "не", "netačno", "falsch", "faux", "falso"}
DAY_FIRST, MONTH_FIRST = "day first", "month first"
LONGEST_DATE = 60

_MONTHS = {
    name.lower()[:length]: number
    for number, name in enumerate(month_name)
    for length in (3, 4, 9)
    if name
}
_CLOCK = re.compile(r"(?<![\d:+-])(\d{1,2})(:\d\d(?::\d\d(?:\.\d+)?)?)\s?([ap]m)?(.*)$", re.I)


class Column:
    """The cells of one parameter, read by its JSON Schema."""

    def __init__(self, schema: dict[str, Any]) -> None:
        options = list(_options(schema, schema.get("$defs", {})))
        self.nullable = any(option.get("type") == "null" for option in options)
        options = [option for option in options if option.get("type") != "null"]
        self._choices = [choice for option in options for choice in _choices(option)]
        self.kind = _kind(options)
        self._only_text = all(option.get("type") == "string" for option in options)

    def as_cell(self, value: Any) -> Any:
        """A JSON value in the form that a table has it, where that helps it to fit."""
        if self.kind == "text" and self._only_text and type(value) in (int, float):
            return repr(value)
        # Data frames write a whole number as 12.0 when its column has a gap.
        is_whole = type(value) is float and value.is_integer() and abs(value) < 2**53
        return int(value) if is_whole and self.kind == "integer" else value

    def conventions(self, cell: str) -> Iterable[str]:
        """The decimal mark or date order that this cell proves its file to use, if any."""
        readings = {} if isinstance(cell, Typed) else self._readings(cell)
        return readings if len(readings) == 1 else ()

    def value(self, cell: str, conventions: set[str], separator: str) -> Any:
        """Raises ValueError with what is wrong and how to write it."""
        if isinstance(cell, Typed):
            cell, conventions = self._untyped(cell), {"."}
        for choice in self._choices:
            if cell == str(choice):
                return choice
        for choice in self._choices:
            if cell.casefold() == str(choice).casefold():
                return choice
        match self.kind:
            case "boolean":
                return _boolean(cell)
            case "json":
                return _json(cell)
            case "integer" | "number" | "decimal":
                return self._number(cell, conventions, separator)
            case "date" | "date-time":
                return self._date(cell, conventions)
        return cell

    def _untyped(self, cell: Typed) -> str:
        """Text gets what the sheet shows. A number or a date gets what is behind that."""
        if cell.value is None:
            raise ValueError("is a formula's error. Mend it in the sheet.")
        if self.kind == "text":
            return str(cell)
        if isinstance(cell.value, datetime):
            return cell.value.isoformat()
        shown = number_readings(cell).get(".")
        return f"{shown if shown == cell.value else cell.value:f}"

    def _readings(self, cell: str) -> dict[str, Any]:
        if self.kind in ("integer", "number", "decimal"):
            return number_readings(cell)
        return _date_readings(cell) if self.kind in ("date", "date-time") else {}

    def _number(self, cell: str, conventions: set[str], separator: str) -> int | float | str:
        readings = number_readings(cell)
        if not readings:
            raise ValueError("is not a number. Write it like 1234 or 12.5, with no unit.")
        # Where commas part the cells, a point is a decimal mark. A quoted 1,234 may be either.
        usual = "." if separator == "," and (self.kind == "integer" or "." in cell) else None
        number: Decimal | None = _settled(readings, conventions, usual)
        if number is None:
            small, large = sorted(readings.values(), key=abs)
            raise ValueError(f"could be {large} or a decimal. Write {large} or {small}0.")
        if self.kind == "decimal":
            return str(number)
        if self.kind == "number":
            return int(number) if number.as_tuple().exponent == 0 else float(number)
        if "e" in cell.lower():
            raise ValueError("may have lost digits to a spreadsheet. Write it out in full.")
        if number != number.to_integral_value():
            raise ValueError("is not a whole number.")
        return int(number)

    def _date(self, cell: str, conventions: set[str]) -> str:
        readings = _date_readings(cell)
        if not readings:
            raise ValueError("is not a date with a four-digit year. Write it like 2024-12-31.")
        # No country writes the month first with dots.
        usual = DAY_FIRST if re.match(r"\d+\.", cell) else None
        moment: datetime | None = _settled(readings, conventions, usual)
        if moment is None:
            first, second = (reading.date() for reading in readings.values())
            raise ValueError(f"could be day or month first. Write {first} or {second}.")
        if self.kind == "date-time":
            return moment.isoformat()
        if moment.time() != time():
            raise ValueError(f"has a time of day, but a date is wanted. Write {moment.date()}.")
        return moment.date().isoformat()


def _options(schema: dict[str, Any], definitions: dict[str, Any]) -> Iterable[dict[str, Any]]:
    if "$ref" in schema:
        schema = definitions.get(schema["$ref"].rpartition("/")[2], {})
    if members := schema.get("anyOf") or schema.get("oneOf"):
        return [option for member in members for option in _options(member, definitions)]
    return [schema]


def _choices(option: dict[str, Any]) -> list[Any]:
    return [option["const"]] if "const" in option else list(option.get("enum", []))


def _kind(options: list[dict[str, Any]]) -> str:
    types = {option.get("type", "string") for option in options}
    formats = {option.get("format") for option in options}
    if formats == {"decimal"}:
        return "decimal"
    if formats <= {"date", "date-time"}:
        return "date" if formats == {"date"} else "date-time"
    if "string" in types:
        return "text"
    if types <= {"integer", "number"}:
        return "integer" if types == {"integer"} else "number"
    return "boolean" if types == {"boolean"} else "json"


def _settled(readings: dict[str, Any], conventions: set[str], usual: str | None) -> Any:
    """The cell's only meaning, or the one that the rest of the file points to; else None."""
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    proven = conventions & readings.keys()
    if proven:
        return readings[proven.pop()] if len(proven) == 1 else None
    return readings[usual] if usual else None


def _boolean(cell: str) -> bool:
    word = cell.strip().casefold()
    if word not in TRUE and word not in FALSE:
        raise ValueError("is neither true nor false. Write one of those.")
    return word in TRUE


def _json(cell: str) -> Any:
    try:
        return json.loads(cell)
    except RecursionError:
        raise ValueError("is nested too deeply. Flatten it.") from None
    except ValueError:
        raise ValueError('is not JSON. Write it like ["a", "b"] or {"a": 1}.') from None


def _date_readings(cell: str) -> dict[str, datetime]:
    """The moment that the cell names under each order of day and month that it can be read in."""
    if len(cell) > LONGEST_DATE:
        return {}
    text, clock = cell.strip(), time()
    readings = {}
    with suppress(ValueError):
        return dict.fromkeys((DAY_FIRST, MONTH_FIRST), datetime.fromisoformat(text))
    if found := _CLOCK.search(text):
        hour = int(found[1])
        if found[3]:
            hour = hour % 12 + (12 if found[3].lower() == "pm" else 0)
        try:
            text, clock = (
                text[: found.start()],
                time.fromisoformat(f"{hour:02}{found[2]}{found[4]}"),
            )
        except ValueError:
            return {}
    for order, (year, month, day) in _date_parts(text).items():
        with suppress(ValueError, OverflowError):
            readings[order] = datetime.combine(date(year, month, day), clock)
    return readings


def _date_parts(text: str) -> dict[str, tuple[int, int, int]]:
    words = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.lower()))
    years = [word for word in words if word.isdecimal() and len(word) == 4]
    if len(words) != 3 or len(years) != 1:
        return {}
    year_first = words[0] == years[0]
    words.remove(years[0])
    if not all(word.isdecimal() or word in _MONTHS for word in words):
        return {}
    year, (first, second) = int(years[0]), [_MONTHS.get(word) or int(word) for word in words]
    parts = {DAY_FIRST: (year, second, first), MONTH_FIRST: (year, first, second)}
    if words[1] in _MONTHS:
        return {} if words[0] in _MONTHS else dict.fromkeys(parts, parts[DAY_FIRST])
    return dict.fromkeys(parts, parts[MONTH_FIRST]) if year_first or words[0] in _MONTHS else parts
