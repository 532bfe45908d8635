"""Numbers written in several parts: powers (10⁶), fractions (1½) and years (2007-08, the '90s).

Each is taken out of its text, which leaves plain numbers for `figures` to compare.
"""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉"
_PLAIN = str.maketrans(f"{_RAISED}{_LOWERED}⁻−⁄,", "01234567890123456789--/.", "⁺()")
_RAISE = str.maketrans("0123456789-−", f"{_RAISED}⁻⁻")
_SUP_TAG = re.compile(r"<sup>([-−]?[0-9]{1,3})</sup>(?:[/⁄]<sub>([0-9]{1,3})</sub>)?")
# The first test is the quick one, which most characters fail.
_START = rf"(?=[0-9¼-¾⅐-⅞{_RAISED}])(?<![0-9/])(?<![0-9][.,])"
_END = r"(?![0-9]|[.,/-][0-9])"

# After a larger number, raised digits are the mark of a footnote.
_POWER = re.compile(
    rf"{_START}(?:(?P<factor>[0-9]{{1,3}}(?:[.,][0-9]{{1,9}})?) ?[×x·*] ?(?=10\D))?"
    rf"(?P<base>[0-9]{{1,2}})(?P<exponent>[⁻⁺]?[{_RAISED}]{{1,3}}+(?![/⁄])"
    r"|\^(?:[-−]?[0-9]{1,3}+|\([-−]?[0-9]{1,3}\))(?![.,]?[0-9]))"
)
_FRACTION = re.compile(
    rf"{_START}(?:(?P<whole>[0-9]{{1,3}}+)[ \u00a0\u202f\u2009+-]?)?(?P<part>[¼-¾⅐-⅞]"
    rf"|[{_RAISED}]{{1,2}}[/⁄][{_LOWERED}]{{1,3}}|[0-9]{{1,2}}⁄[0-9]{{1,3}}+"
    r"|(?P<typed>[1-7]/[2348]|[0-9]{1,2}/(?:16|32|64))(?![0-9]|[.,/][0-9]))"
)
_YEARS = re.compile(
    rf"{_START}(?<![0-9]-)(?P<first>(?:1[0-9]|20)[0-9]{{2}})(?P<dash> ?(?:--?|[‐‑–—/]) ?)'?"
    rf"(?P<last>[0-9]{{4}}|[0-9]{{1,2}}){_END}(?! ?(?:%|percent|per cent|[mb]illion))"
)
_DECADE = re.compile(rf"{_START}(?:1[0-9]|20)([0-9]0)(?='?s\b|-ih)")
_SHORT_DECADE = re.compile(rf"{_START}([0-9]0)(?:'?s\b|-ih)")
# Among the known values, this says that the source writes some fraction in figures.
_HAS_FRACTIONS = "/"


def untagged(text: str) -> str:
    """HTML's raised digits as characters, so that they outlast the removal of tags."""
    return _SUP_TAG.sub(lambda m: f" {m[1]}⁄{m[2]}" if m[2] else m[1].translate(_RAISE), text)


def take_from_source(source: str) -> tuple[str, set[str]]:
    """What is left of the source, and the values of what was taken."""
    known: set[str] = set()

    def power(found: re.Match[str]) -> str:
        known.update(_power_values(found))
        if found["factor"]:
            known.add(f"10^{_exponent(found)}")
        # With any other base this may be a number and a footnote's mark.
        return " ; " if found["base"] == "10" else f" {found['base']} ; "

    def fraction(found: re.Match[str]) -> str:
        if values := _fraction_values(found["whole"], found["part"]):
            known.update(values, [_HAS_FRACTIONS])
        # Typed with a slash, it may also be a date or a score.
        return found[0] if found["typed"] or not values else " ; "

    for found in _YEARS.finditer(source):
        if last := _last_year(found):
            known.update((f"{found['first']}-", f"{found['first']}-{last}"))
            if _is_surely_a_year(found, last):
                known.add(str(last))
    known.update(f"{decade}s" for decade in _DECADE.findall(source))
    return _FRACTION.sub(fraction, _POWER.sub(power, source)), known


def take_from_text(text: str, known: set[str]) -> tuple[str, list[str]]:
    """What is left of the text, and those of the numbers taken that are not known."""
    strays: dict[str, None] = {}

    def taken(found: re.Match[str], supported: object) -> str:
        if not supported:
            strays[found[0]] = None
        return " ; "

    def power(found: re.Match[str]) -> str:
        may_be_a_note = int(found["base"]) > 10 and "^" not in found[0] and found["base"] in known
        return taken(found, may_be_a_note or _power_values(found) & known)

    def fraction(found: re.Match[str]) -> str:
        values = _fraction_values(found["whole"], found["part"])
        if values & known:
            return " ; "
        # A source with no fraction in figures may have it in words, which are not checked.
        unchecked = _HAS_FRACTIONS not in known and (found["typed"] or not found["whole"])
        return found[0] if unchecked or not values else taken(found, False)

    def years(found: re.Match[str]) -> str:
        first, last = found["first"], _last_year(found)
        if not last:
            return found[0]
        if f"{first}-{last}" in known or str(last) in known:
            return f" {first} ; "
        # Left alone, the end of 2007-09 would pass as counting, although the source has 2007-08.
        is_short = len(found["last"]) < 4
        return taken(found, False) if is_short and f"{first}-" in known else found[0]

    text = _YEARS.sub(years, _FRACTION.sub(fraction, _POWER.sub(power, text)))
    text = _SHORT_DECADE.sub(lambda found: " ; " if f"{found[1]}s" in known else found[0], text)
    return text, list(strays)


def _exponent(found: re.Match[str]) -> int:
    return int(found["exponent"].lstrip("^").translate(_PLAIN))


def _power_values(found: re.Match[str]) -> set[str]:
    if found["base"] != "10":
        return {f"{found['base']}^{_exponent(found)}"}
    value = _decimal(Decimal((found["factor"] or "1").translate(_PLAIN)).scaleb(_exponent(found)))
    return {value} if found["factor"] else {value, f"10^{_exponent(found)}"}


@lru_cache(maxsize=1024)
def _fraction_values(whole: str | None, part: str) -> frozenset[str]:
    """As a ratio and as a decimal. Nothing unless its part is a proper fraction."""
    top, bottom = map(int, re.split("[/⁄]", unicodedata.normalize("NFKC", part)))
    if not 0 < top < bottom:
        return frozenset()
    value = int(whole or 0) + Fraction(top, bottom)
    return frozenset({str(value), _decimal(Decimal(value.numerator) / value.denominator)})


def _decimal(value: Decimal) -> str:
    return f"{value.normalize():f}"


def _last_year(found: re.Match[str]) -> int | None:
    """The year in which the range ends, or None if this cannot be a range of years."""
    first, written = found["first"], found["last"]
    last = int(first[: 4 - len(written)] + written)
    if last < int(first) and len(written) == 2 and first[2] in "89":
        last += 100  # 1999-00
    return last if 0 < last - int(first) <= (99 if len(written) == 4 else 50) else None


def _is_surely_a_year(found: re.Match[str], last: int) -> bool:
    """2007-12 may be a month, and "in 2019 - 25 died" a count. Those support only a range."""
    may_be_a_month = 1 <= int(found["last"]) <= 12 and found["dash"] in "-/"
    return last == int(found["first"]) + 1 or not (may_be_a_month or " " in found["dash"])
