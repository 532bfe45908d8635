"""Checks of length and layout."""

import re
from collections.abc import Callable, Iterable

from csconsole.judge import markdown
from csconsole.judge.checks.builtin import BuiltIn, Check, listed, phrases, whole_number, wrong
from csconsole.judge.words import count_words, fold, wording
from csconsole.text import count

_DANGLING = re.compile(r"(?:[,:(\[–—]|\s(?:and|or|the|of|with|i|ili|u|na|za|sa|da|od))\Z")
_OPEN_LINK = re.compile(r"\]\([^()]*+\Z|\[[^\[\]]*+\Z")
# Last lines that need no full stop: a table row, a caption or footnote, a source line, tags.
_NO_SENTENCE = re.compile(r"\||\[[^\]]++\]:|[*_].*[*_]$|[\W_]*+\w++(?: \w++)?[*_]*+:\W|>? ?[—–]")
_ENDS_IN_ADDRESS = re.compile(r"(?:://|www\.|[#@])\S++\Z")


def words(min: int | None = None, max: int | None = None, *, field: str | None = None) -> Check:
    """The text has from `min` to `max` words."""
    within = _range("words", min, max, "word")
    return BuiltIn(
        "words", {"min": min, "max": max}, field, lambda text: within("text", count_words(text))
    )


def characters(
    min: int | None = None, max: int | None = None, *, field: str | None = None
) -> Check:
    """The text has from `min` to `max` characters, not counting space around it."""
    within = _range("characters", min, max, "character")

    def test(text: str) -> str | None:
        return within("text", len(text.strip()))

    return BuiltIn("characters", {"min": min, "max": max}, field, test)


def title(min: int | None = None, max: int | None = None, *, field: str | None = None) -> Check:
    """The first heading, or a text of one line, has from `min` to `max` characters."""
    within = _range("title", min, max, "character")

    def test(text: str) -> str | None:
        found = next(iter(markdown.headings(text)), text.strip())
        if not found or "\n" in found:
            return 'The text has no title. Begin with one, as a "# " heading.'
        return within(f"title {listed([found])}", len(found))

    return BuiltIn("title", {"min": min, "max": max}, field, test)


def structure(
    *,
    headings: int = 0,
    lists: int = 0,
    tables: int = 0,
    sections: Iterable[str] = (),
    field: str | None = None,
) -> Check:
    """The Markdown has at least so many headings, lists and tables, and these sections."""
    least = {"headings": headings, "lists": lists, "tables": tables}
    for name, number in least.items():
        whole_number("structure", name, number)
    required = phrases("structure", "sections", sections)
    arguments = {name: value for name, value in {**least, "sections": required}.items() if value}
    if not arguments:
        raise wrong("structure", "give headings, lists, tables or sections")

    def test(text: str) -> str | None:
        found = markdown.headings(text)
        parts = (
            ("heading", headings, len(found), "## Heading"),
            ("list", lists, lists and markdown.count_lists(text), "- item"),
            ("table", tables, tables and markdown.count_tables(text), "|---|---|"),
        )
        faults = [
            f'The text has {count(has, noun)}; it needs at least {needs}, in Markdown ("{sample}").'
            for noun, needs, has, sample in parts
            if has < needs
        ]
        titles = "\n".join(map(wording, set(found))) if required else ""
        if missing := listed(name for name in required if wording(name) not in titles):
            faults.append(f"Add a Markdown heading, with its section, for: {missing}.")
        return " ".join(faults) or None

    return BuiltIn("structure", arguments, field, test)


def complete(*, field: str | None = None) -> Check:
    """The text does not stop in mid-sentence, after a heading or inside a code block."""

    def test(text: str) -> str | None:
        if not text.strip():
            return "The text is empty. Write it in full."
        blocks = markdown.outside_code(text)
        if blocks.unclosed:
            return "The text stops inside a code block. Finish the block and close it."
        before, _, last = blocks.text.rstrip().rpartition("\n")
        if blocks.ends_in_code or not _is_cut_off(before[-200:].rstrip(" "), last.strip()):
            return None
        return f"The text is cut off at {listed([last[-60:]])}. Write it through to a full stop."

    return BuiltIn("complete", {}, field, test)


def _is_cut_off(before: str, line: str) -> bool:
    end = line[-300:].rstrip("*_")
    if line.startswith("#") and markdown.headings(line):
        return True
    if _OPEN_LINK.search(end) or (line.startswith("|") and not line.endswith("|")):
        return True
    if _ENDS_IN_ADDRESS.search(end):
        return False
    if _DANGLING.search(fold(end)) and not end[-1].isupper():
        return True
    is_signature = before.endswith(",") and line[:1].isupper() and len(line) < 40
    if is_signature or markdown.LIST_ITEM.match(line) or _NO_SENTENCE.match(line):
        return False
    return end[-1:].isalnum()


def _range(
    check: str, least: int | None, most: int | None, unit: str
) -> Callable[[str, int], str | None]:
    for name, limit in (("min", least), ("max", most)):
        if limit is not None:
            whole_number(check, name, limit)
    if least is None and most is None:
        raise wrong(check, "give min, max or both")
    if least is not None and most is not None and least > most:
        raise wrong(check, f"min ({least}) is above max ({most})")
    wanted = f"at least {least}" if most is None else f"{least} to {most}"
    wanted = wanted if least else f"at most {most}"

    def within(subject: str, found: int) -> str | None:
        if least is not None and found < least:
            mend = f"Add at least {least - found}"
        elif most is not None and found > most:
            mend = f"Cut at least {found - most}"
        else:
            return None
        return f"The {subject} has {count(found, unit)}; it must have {wanted}. {mend}."

    return within
