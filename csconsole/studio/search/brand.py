"""Finds the queries by which people look for the site itself, from how the site does on them."""

from collections.abc import Sequence

from csconsole.studio.search.ranking import usual_click_rate
from csconsole.studio.search.subjects import Subject, plain, subject
from csconsole.studio.search.values import QueryRow

SHORTEST_NAME = 3
# People who want one site click on it wherever it ranks. Fewer clicks than this may be chance.
SOUGHT_CLICKS, SOUGHT_RATE = 10, 1.5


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
