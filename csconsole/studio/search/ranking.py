"""Ranks what a site should do next, by the clicks that it stands to gain."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from urllib.parse import urlsplit

from csconsole.studio.search.learning import WordWeights
from csconsole.studio.search.search_data import DAY, SETTLING_DAYS, Action, Piece, QueryRow, Target
from csconsole.studio.search.subjects import Subject, Titles, one_word_fewer, plain, subject
from csconsole.text import count, excerpt

FEWEST_IMPRESSIONS = 100
FIRST_PAGE, SECOND_PAGE = 10, 20  # the last position on each
LONGEST_QUERY, MOST_WORDS = 150, 14
# Search operators, addresses and pasted text are not subjects.
_JUNK = re.compile(r"[\x00-\x1f<>{}@]|:(?<=[a-z]:)\S|www\.")
_LETTER = re.compile(r"[^\W\d_]")
SHORTEST_NAME = 3
# People who want one site click on it wherever it ranks. Fewer clicks than this may be chance.
SOUGHT_CLICKS, SOUGHT_RATE = 10, 1.5


@dataclass(slots=True)
class _Group:
    query: str  # its most seen spelling
    queries: int
    clicks: int
    impressions: int
    position_sum: float
    url: str | None  # of the page that ranks for that spelling

    def add(self, queries: int, clicks: int, impressions: int, position_sum: float) -> None:
        self.queries += queries
        self.clicks += clicks
        self.impressions += impressions
        self.position_sum += position_sum


def targets(
    rows: Iterable[QueryRow],
    *,
    now: float,
    brand: Iterable[str] = (),
    titles: Iterable[str] = (),
    pieces: Sequence[Piece] = (),
) -> list[Target]:
    """The best first. Subjects in the works, or changed too lately to judge, are left out."""
    settled = [piece for piece in pieces if has_settled(piece, now)]
    busy = Titles(names(piece for piece in pieces if not has_settled(piece, now)))
    pages = Titles([*titles, *names(settled)])
    title_of = {piece.subject: piece.title for piece in settled if piece.title}
    groups = _groups(rows, brand)
    own = {piece.subject: groups.get(_key(subject(piece.subject))) for piece in pieces}
    weights = WordWeights(pieces, {name: group.impressions for name, group in own.items() if group})
    found = []
    at: dict[str | None, Piece] = {
        each.url: each for each in pieces if each.url and not each.retracted
    }
    for key, group in groups.items():
        words = frozenset(key.split())
        ranks = (
            group.url if is_an_answer(group.url, group.position_sum / group.impressions) else None
        )
        piece = at.get(ranks)
        if busy.covering(words) or (piece and not has_settled(piece, now)):
            continue
        page = (piece.title or piece.subject) if piece else pages.covering(words) or ranks
        if target := _target(group, page and title_of.get(page, page), weights.factor(words)):
            found.append(target)
    return sorted(found, key=lambda target: (-target.gain, target.query))


def is_an_answer(url: str | None, position: float) -> bool:
    """Some page ranks for every query. The home page, or one far down, is a stand-in."""
    return (
        bool(url)
        and position <= SECOND_PAGE
        and urlsplit(url or "")[2:4] not in (("", ""), ("/", ""))
    )


def has_settled(piece: Piece, now: float) -> bool:
    is_old = piece.published_at is not None and piece.published_at <= now - SETTLING_DAYS * DAY
    return is_old and not any(refresh.is_open(now) for refresh in piece.refreshes)


def queries_near(
    rows: Iterable[QueryRow], topics: Iterable[str], brand: Iterable[str]
) -> list[str]:
    """The queries that hold all the words of one of these topics, the most seen first."""
    wanted, is_brand = [subject(topic) for topic in topics], _brand_test(brand)
    near = [row for row in rows if any(words <= subject(row.query) for words in wanted)]
    near.sort(key=attrgetter("impressions"), reverse=True)
    return [row.query for row in near if not (_is_junk(row.query) or is_brand(row.query))]


def names(pieces: Iterable[Piece]) -> list[str]:
    return [name for piece in pieces for name in (piece.title, piece.subject) if name]


def usual_click_rate(position: float) -> float:
    """A rule of thumb: 30% for the first result, 5% for the fifth, little past page one."""
    rate: float = 0.3 / max(1.0, position) ** 1.1
    return rate if position <= 10 else rate * 10 / position


def _groups(rows: Iterable[QueryRow], brand: Iterable[str]) -> dict[str, _Group]:
    # Sorted words in one string take a tenth of the memory of a set.
    groups: dict[str, _Group] = {}
    is_brand = _brand_test(brand)
    for query, clicks, impressions, position, url in sorted(
        rows, key=attrgetter("impressions"), reverse=True
    ):
        if _is_junk(query):
            continue
        words = subject(query)
        if len(words) > MOST_WORDS:
            continue
        if (key := _key(words)) in groups:
            groups[key].add(1, clicks, impressions, position * impressions)
        else:
            groups[key] = _Group(query, 1, clicks, impressions, position * impressions, url)
    # A narrower query joins a broader one that is seen more. Groups are in that order already.
    kept: dict[str, _Group] = {}
    for key, group in groups.items():
        wider = map(kept.get, map(" ".join, one_word_fewer(key.split())))
        home = next(filter(None, wider), None)
        if home is None:
            kept[key] = group
        elif not is_brand(group.query):
            home.add(group.queries, group.clicks, group.impressions, group.position_sum)
    return {
        key: group
        for key, group in kept.items()
        if group.impressions >= FEWEST_IMPRESSIONS and not is_brand(group.query)
    }


def _is_junk(query: str) -> bool:
    if len(query) > LONGEST_QUERY:
        return True
    if query.replace(" ", "").isalpha():  # most are, and this is several times faster
        return False
    return bool(_JUNK.search(query) or not _LETTER.search(query))


def _key(words: Subject) -> str:
    return " ".join(sorted(words))


def _brand_test(brand: Iterable[str]) -> Callable[[str], bool]:
    """A brand as whole words, however it is spaced."""
    spellings = [" ?".join(map(re.escape, "".join(plain(name)))) for name in brand if plain(name)]
    pattern = re.compile(rf"\b(?:{'|'.join(spellings)})s?\b")
    return lambda query: bool(spellings and pattern.search(" ".join(plain(query))))


def _target(group: _Group, page: str | None, factor: float) -> Target | None:
    position, rate = group.position_sum / group.impressions, group.clicks / group.impressions
    usual = usual_click_rate(position)
    its_page = f'"{excerpt(page, 80)}"' if page else "the page that ranks"
    action: Action
    # Whatever ranks on page one is a page on the subject, even if no known title says so.
    has_a_page = bool(page) or position <= FIRST_PAGE
    if (page or position <= 3) and position <= FIRST_PAGE and rate < usual / 2:
        action, hoped = "retitle", usual
        plan = f"a title for {its_page} that lifts {rate:.1%} to the usual {usual:.1%}"
    elif position < 5:
        return None
    else:
        aim = round(max(3, position / 2) if has_a_page else 5)
        action, hoped = "improve" if has_a_page else "write", usual_click_rate(aim)
        plan = (
            f"lifting {its_page} to" if has_a_page else "no known page covers it, and a new one at"
        )
        plan += f" position {aim}"
    gain = (group.impressions * hoped - group.clicks) * factor
    if gain <= 0:
        return None
    seen = f"{count(group.impressions, 'impression')} and {count(group.clicks, 'click')}"
    seen += f" over {group.queries} similar queries" if group.queries > 1 else ""
    learned = f" (×{factor:.1f} from how pieces near it did)" if round(factor, 1) != 1 else ""
    why = (
        f"{seen} at position {position:.1f}; {plan} "
        f"should add about {count(max(1, round(gain)), 'click')}{learned}."
    )
    return Target(
        group.query, action, group.impressions, group.clicks, round(position, 1), gain, why, page
    )


def without_brand(rows: Sequence[QueryRow], domain: str, about: Subject) -> list[QueryRow]:
    """The rows but for those that use the start or the end of the domain's name as a brand.

    The name alone cannot tell "acme" in acmeman from "bread" in breadlab. `about` has the words
    of the site's topics and titles.
    """
    name = "".join(plain(domain))
    brand: set[QueryRow] = set()
    for row in rows if name else ():
        words = plain(row.query)
        part = "".join(words)
        if len(part) < SHORTEST_NAME or not (name.startswith(part) or name.endswith(part)):
            continue
        phrase = f" {' '.join(words)} "
        longer = [r for r in rows if r != row and phrase in f" {' '.join(plain(r.query))} "]
        # "acme login" finds the site at the top, whereas "rye bread" is a subject like any other.
        ordinary = sum(each.position > 3 and not _is_sought(each) for each in longer)
        is_a_subject = subject(row.query) <= about or ordinary > len(longer) / 2
        if _is_sought(row):
            brand.add(row)
        # A site with no page on the subject can only be on page one because of its name.
        if not is_a_subject and (_is_sought(row) or row.position <= 10):
            brand.update([row, *longer])
    return [row for row in rows if row not in brand]


def _is_sought(row: QueryRow) -> bool:
    usual_clicks = row.impressions * usual_click_rate(row.position)
    return row.clicks >= max(SOUGHT_CLICKS, SOUGHT_RATE * usual_clicks)
