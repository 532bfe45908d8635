"""Checks of what the text says, and in which language."""

import re
from collections.abc import Callable, Iterable

from csconsole.errors import PermanentError
from csconsole.judge import languages
from csconsole.judge.checks import builtin
from csconsole.judge.checks.builtin import BuiltIn, Check, listed, wrong
from csconsole.judge.markdown import prose, uncoded
from csconsole.judge.words import commonest_phrase, fold, word_stats

# A pattern that backtracks without end would otherwise freeze every thread of the engine.
PATTERN_SECONDS = 5.0
# The language is judged on this many characters, and the script by these shares of the letters.
LANGUAGE_SAMPLE = 50_000
OWN_SCRIPT_SHARE = 0.3
NAMED_SCRIPT_SHARE = 0.7

# These patterns read folded text.
_PLACEHOLDER = re.compile(
    r"(?<![\w\]])\[(?:insert|add|your|enter|placeholder|todo|tbd|citation needed|company name"
    r"|ubaci(?:te|ti)?|unesi(?:te)?|uneti|umetni(?:te)?|doda(?:j|jte|ti)|vaše?|vaša|naziv)"
    r"\b[^\[\]\n]{0,80}+\](?![(\[:])"
    r"|(?<![\w\]])\[(?:name|date|link|url|source|ime|datum|izvor)\](?![(\[:])"
    r"|\{\{ ?[\w.]{1,40} ?\}\}|\blorem ipsum dolor\b|^\W{0,4}(?:todo|tbd|fixme)(?::|$)"
    r"|\bas an ai(?: language model| assistant)?, i\b|\bkao (?:ai |veštački )?jezički model, ",
    re.M,
)
# What a model's server should have taken out: its thinking, and its marks of turns and sources.
_MODEL_MARKUP = re.compile(
    r"</?(?:think|thinking|thought|reasoning|scratchpad|tool_call|function_calls)>"
    r"|<\|\w{1,30}\|>|\[/?(?:think|inst)\]|【[^】\n]{0,40}†[^】\n]{0,80}】|turn\d+search\d+"
)
# Straight after a word, a bare [1] may be an index.
_CITATION = re.compile(
    r"(?:\[\^\d{1,3}\]|(?<![\w\])])\[[1-9]\d{0,2}(?:[,–-] ?\d{1,3}){0,9}\])(?![(:]|\[\D)"
)
_REFERENCE_LIST = re.compile(
    r"^[ \t>*-]{0,8}(?:\[\^?\d{1,3}\]|\d{1,3}[.)] .{0,500}?(?:https?://|www\.))"
    r"|^\W{0,8}(?:references|sources?|citations|footnotes|notes|bibliography|works cited"
    r"|izvori?|literatura|reference)(?:\W{0,4}$|\W{0,2}:)|<li id=|<a [^<>]{0,200}>\[\d",
    re.M,
)
_WORK = (
    r"(?:article|post|draft|text|summary|version|rewrite|translation|essay|response|description"
    r"|član(?:ak|ka)|teksta?|nacrta?|sažet(?:ak|ka)|verzij[ae]|prevoda?|opisa?)\b"
)
_PREAMBLE = re.compile(
    r"(?:sure|certainly|of course|absolutely|okay|naravno|svakako|u redu)"
    r"(?:!|[,.] (?:here|i'll|i will|i can|i'd|evo|napisaću|mogu)\b).*"
    rf"|(?:here(?: is|'s)|below is|evo|u nastavku je) (?:[\w'-]+ ){{0,4}}{_WORK}"
    r"(?:[^.\n]*:|.*(?:you (?:asked|requested)|ste tražili).*|\.)$"
    r"|(?:i'd be|i would be|i'm) (?:happy|glad) to (?:help|write)\b.*"
    r"|(?:i'm sorry|i apologi[sz]e),? but i (?:can't|cannot)\b.*"
    r"|i (?:can't|cannot) (?:help|assist) with\b.*|žao mi je, ali ne mogu\b.*"
    r"|```(?:markdown|md)$",
    re.M,
)
_SIGN_OFF = re.compile(
    r"(?:let me know if you(?:'d| would)? (?:like|want|need)|would you like me to"
    r"|(?:javi(?:te)?(?: mi)? ako|da li) želi(?:te|š))"
    r".{0,60}?\b(?:adjust|change|revis|edit|expand|shorten|rewrit|tweak|izmen|skratim|proširim"
    r"|prilagodim|dodam).*"
)


def contains(text: str, *, field: str | None = None) -> Check:
    """The text has this phrase, in any letter case and either Serbian script."""
    wanted = _spaced(builtin.phrase("contains", "text", text))

    def test(output: str) -> str | None:
        return None if wanted in _spaced(output) else f'The text must contain "{text}". Add it.'

    return BuiltIn("contains", {"text": text}, field, test)


def avoids(
    *phrases: str | Iterable[str], pattern: str | None = None, field: str | None = None
) -> Check:
    """The text has none of these whole phrases (`bet*` takes any ending), nor the pattern."""
    banned = [text for given in phrases for text in builtin.phrases("avoids", "phrases", given)]
    if not banned and pattern is None:
        raise wrong("avoids", "give one or more phrases, or a pattern")
    finders = {text: _whole_phrase(text) for text in banned}
    search = None if pattern is None else _searcher("avoids", pattern)

    def test(text: str) -> str | None:
        spaced = _spaced(text)
        found = [phrase for phrase, finder in finders.items() if finder.search(spaced)]
        if search and (match := search(text)) is not None:
            found.append(match)
        return f"The text must not use {listed(found, 20)}. Reword it." if found else None

    return BuiltIn("avoids", {"phrases": banned, "pattern": pattern}, field, test)


def matches(pattern: str, *, field: str | None = None) -> Check:
    """This regular expression is found in the text."""
    search = _searcher("matches", pattern)

    def test(text: str) -> str | None:
        if search(text) is not None:
            return None
        return f"The text must match the regular expression {pattern} but is {listed([text])}."

    return BuiltIn("matches", {"pattern": pattern}, field, test)


def no_repeats(max: float = 0.2, *, field: str | None = None) -> Check:
    """At most this share of the prose repeats what came before it."""
    if type(max) not in (int, float) or not 0 <= max < 1:
        raise wrong("no_repeats", f"max is a share, from 0 to below 1, not {max!r}")

    def test(text: str) -> str | None:
        text = prose(text)
        if (share := word_stats(text).repeated) <= max:
            return None
        phrase, times = commonest_phrase(text)
        return (
            f"{share:.0%} of the text repeats itself: {listed([phrase])} comes {times:,} times. "
            "Say each thing once."
        )

    return BuiltIn("no_repeats", {"max": max}, field, test)


def no_leftovers(*, field: str | None = None) -> Check:
    """The text has no placeholder, stray citation, thinking or remark to whoever asked for it."""

    def test(text: str) -> str | None:
        faults = []
        if opening := _PREAMBLE.match(fold(text.lstrip()[:500]).replace("\r", "")):
            faults.append(f"Remove the opening {listed([opening[0]])}; give only the text itself.")
        folded = fold(prose(text))
        if found := listed(match[0] for match in _PLACEHOLDER.finditer(folded)):
            faults.append(f"Fill in or remove what is left over: {found}.")
        marked_up = fold(uncoded(text))
        if found := listed(match[0] for match in _MODEL_MARKUP.finditer(marked_up)):
            faults.append(f"Remove {found} and any thinking; give only the text itself.")
        cited = listed(match[0] for match in _CITATION.finditer(folded))
        if cited and not _REFERENCE_LIST.search(marked_up):
            faults.append(f"Remove the citations {cited}, or list the references they point to.")
        if closing := _SIGN_OFF.search(folded.rstrip()[-300:]):
            faults.append(f"Remove the closing remark {listed([closing[0]])}.")
        return " ".join(faults) or None

    return BuiltIn("no_leftovers", {}, field, test)


def language(code: str, *, field: str | None = None) -> Check:
    """The prose is in this language and, if the code names one, script: `en`, `sr-Cyrl`."""
    base, *rest = re.split("[-_]", builtin.phrase("language", "code", code).strip().lower())
    if base not in (known := languages.known_languages()):
        raise wrong("language", f'"{code}" is not one of the codes {", ".join(sorted(known))}')
    scripts, least = languages.scripts_of(base), OWN_SCRIPT_SHARE
    if "LATIN" in scripts and (named := next((part for part in rest if len(part) > 3), None)):
        if (script := languages.SCRIPTS.get(named.title())) not in scripts:
            raise wrong(
                "language", f'"{named}" is not a script of "{base}"; write it as in sr-Latn'
            )
        scripts, least = {str(script)}, NAMED_SCRIPT_SHARE

    def test(text: str) -> str | None:
        sample = prose(text)[:LANGUAGE_SAMPLE]
        mend = f'Write all of it in the language "{code}".'
        if other := languages.likelier_language(sample, base):
            return f'The text reads as the language "{other}". {mend}'
        if (share := languages.script_share(sample, scripts)) < least:
            names = " or ".join(name.title() for name in sorted(scripts))
            return f"Only {share:.0%} of the letters are {names}. {mend}"
        return None

    return BuiltIn("language", {"code": code}, field, test)


def _spaced(text: str) -> str:
    return re.sub(r"\s{2,}|[^\S ]", " ", fold(text).strip())


def _whole_phrase(text: str) -> re.Pattern[str]:
    stem = _spaced(text)
    any_ending = stem.endswith("*") and stem[-2:-1].isalnum()
    stem = stem[:-1] if any_ending else stem
    before = r"(?<![^\W_])" if stem[:1].isalnum() else ""
    after = r"(?![^\W_])" if stem[-1:].isalnum() and not any_ending else ""
    return re.compile(before + re.escape(stem) + after)


def _searcher(check: str, pattern: str) -> Callable[[str], str | None]:
    """A search that gives the text it found, lets other threads run, and has a time limit."""
    import regex  # type: ignore[import-untyped]

    try:
        compiled = regex.compile(builtin.phrase(check, "pattern", pattern))
    except (regex.error, RecursionError) as error:
        raise wrong(check, f"{listed([pattern])} is not a regular expression: {error}") from None

    def search(text: str) -> str | None:
        try:
            match = compiled.search(text, concurrent=True, timeout=PATTERN_SECONDS)
        except TimeoutError:
            raise PermanentError(
                f"checks.{check}: {listed([pattern])} ran for over {PATTERN_SECONDS:g} s. "
                "Simplify the pattern: a repeat inside a repeat is the usual cause."
            ) from None
        return str(match[0]) if match else None

    return search
