"""A draft for someone who knows nothing of JSON: its fields, their edits, and what has changed."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from csconsole.engine.steps.review import BETWEEN
from csconsole.pages import differences
from csconsole.pages.blocks import Exact, Line, Markdown, Section
from csconsole.text.phrases import Phrases

LONGEST_LINE = 200
# In the studio's context: the headings that are translated, and those that are the operator's.
_HEADINGS = {"Sources": "sources", "Change": "change", "Nearest page": "nearest"}
_FOR_THE_OPERATOR = ("Verdict", "Brief", "Choices")

Shown = Mapping[str, Any]


class Kind(StrEnum):
    LINE = auto()
    TEXT = auto()
    LIST = auto()  # of lines
    FLAG = auto()
    DATA = auto()  # a number, or anything nested, as JSON


class BadField(ValueError):
    """Its argument is the field's name."""


@dataclass(frozen=True)
class Field:
    name: str
    value: Any
    choices: Sequence[str | None] = ()  # all that it, or each of its items, may be

    @property
    def kind(self) -> Kind:
        match self.value:
            case bool():
                return Kind.FLAG
            case None:
                return Kind.LINE
            case str(text):
                is_long = "\n" in text or len(text) > LONGEST_LINE or self.name in ("body", "text")
                return Kind.TEXT if is_long else Kind.LINE
            case list(items) if all(isinstance(each, str) and _is_line(each) for each in items):
                return Kind.LIST
        return Kind.DATA

    @property
    def text(self) -> str:
        """As it is shown and typed."""
        if self.kind == Kind.LIST:
            return "\n".join(self.value)
        if self.kind in (Kind.LINE, Kind.TEXT):
            return self.value or ""
        return json.dumps(self.value, ensure_ascii=False, indent=2)

    def read(self, typed: str) -> Any:
        """A browser changes line endings, so a field that looks the same keeps its exact value."""
        typed = _as_typed(typed)
        if typed == _as_typed(self.text):
            return self.value
        value = self._parsed(typed)
        chosen = value if isinstance(value, list) else [value]
        if self.choices and not all(each in self.choices for each in chosen):
            raise BadField(self.name)
        return value

    def _parsed(self, typed: str) -> Any:
        if self.kind == Kind.LIST:
            return [line.strip() for line in typed.split("\n") if line.strip()]
        if self.kind == Kind.LINE:
            line = " ".join(typed.split("\n")).strip()
            return line or (None if self.value is None or None in self.choices else "")
        if self.kind == Kind.TEXT:
            return typed
        try:
            return json.loads(typed)
        except (ValueError, RecursionError):
            raise BadField(self.name) from None


def _is_line(text: str) -> bool:
    return text.strip().splitlines() == [text]


def _as_typed(text: str) -> str:
    return re.sub("\r\n?", "\n", text).replace("\0", "\ufffd")


def fields_of(shown: Shown, edit: str | None = None) -> list[Field]:
    """A plain text is one field."""
    text = shown["text"] if edit is None else edit
    named = json.loads(text) if shown.get("structured") else {"text": text}
    return [
        Field(name, value, shown.get("choices", {}).get(name, ())) for name, value in named.items()
    ]


def edit_of(shown: Shown, typed: Mapping[str, str]) -> str | None:
    """The text to release, from what was typed for each field. None if nothing has changed."""
    fields = fields_of(shown)
    values = {field.name: field.read(typed.get(field.name, field.text)) for field in fields}
    if all(values[field.name] == field.value for field in fields):
        return None
    return json.dumps(values, ensure_ascii=False) if shown.get("structured") else values["text"]


def changes(before: Shown, after: Shown) -> Iterator[tuple[str, Line]]:
    """Each passage that differs, with the name of its field."""
    old, new = ({field.name: field.text for field in fields_of(each)} for each in (before, after))
    for name in new | old:
        for passage in differences.passages(old.get(name, ""), new.get(name, "")):
            yield name, tuple(passage)


def beside(shown: Shown, say: Phrases, of_studio: bool, for_reviewer: bool) -> Iterator[Section]:
    """The sources, and whatever else the pipeline has put beside the draft."""
    kind, context = Markdown if shown.get("markdown") else Exact, shown.get("context") or ""
    if edit := shown.get("earlier_edit"):
        yield Section(say("earlier_edit"), [Exact(edit)])
        context = context.partition(f"\n\n{edit}")[2].removeprefix(BETWEEN)
    first, *rest = re.split(r"(?m)^## (.+)\n", context) if of_studio else [context]
    for heading, text in [("Sources", first), *zip(rest[::2], rest[1::2], strict=True)]:
        if text.strip() and not (for_reviewer and heading in _FOR_THE_OPERATOR):
            yield Section(
                say(_HEADINGS[heading]) if heading in _HEADINGS else heading, [kind(text)]
            )
