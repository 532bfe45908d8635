"""What a person must approve: a draft beside its sources, or a change to what someone edited."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from csconsole.pages.blocks import (
    ATTENTION,
    BLANK,
    DIM,
    GOOD,
    REMOVED,
    Block,
    Exact,
    Markdown,
    Page,
    Para,
    Section,
    section,
)
from csconsole.text import holds_secret, visible


def draft(shown: Mapping[str, Any], edited: str | None = None, exact: bool = False) -> Page:
    """All of the text that a release would publish: the `edited` one, if there is one."""
    text = edited or shown["text"]
    kind = Markdown if shown.get("markdown") and not exact else Exact
    page: Page = [*_fields(text, kind)] if shown.get("structured") and not exact else [kind(text)]
    if holds_secret(text):
        return [Para("It holds a secret, which is hidden only here.", ATTENTION), BLANK, *page]
    return page


def sources(shown: Mapping[str, Any]) -> Page:
    if not (context := shown.get("context")):
        return []
    return [Markdown(context) if shown.get("markdown") else Exact(context)]


def difference(text: str | None) -> Page:
    """`text` is a unified diff, of which nothing may be hidden."""
    tones = {"+": GOOD, "-": REMOVED}
    lines = visible(text or "").splitlines()
    return section("Difference", *(Para(line, tones.get(line[:1], DIM)) for line in lines))


def _fields(text: str, kind: type[Markdown | Exact]) -> Iterator[Block]:
    """Each under its name, and text with its own line breaks. A broken edit is shown as it is."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    if not (fields and isinstance(fields, dict)):
        yield Exact(text)
        return
    for name, value in fields.items():
        if value and isinstance(value, str):
            yield Section(visible(name), [kind(value)])
        else:
            yield Section(visible(name), [Exact(json.dumps(value, ensure_ascii=False, indent=2))])
