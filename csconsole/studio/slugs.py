"""The last part of a post's address, made from its title."""

import re
import unicodedata
from collections.abc import Container, Iterator
from itertools import count

# WordPress keeps 200 characters of a percent-encoded slug, three for each byte.
LONGEST_SLUG_BYTES = 60

_SPELLINGS = (
    # Serbian, as its readers type it without diacritics. Both scripts give the same slug.
    "аa бb вv гg дd ђdj еe жz зz иi јj кk лl љlj мm нn њnj оo пp рr сs тt ћc уu фf хh цc чc џdz шs "
    "đdj "
    # The rest of Cyrillic, and the Latin letters that are more than a letter and an accent.
    "йj щsc ъ ыy ь эe юju яja єje іi ґg ѕdz ßss æae œoe øo łl ðd þth ıi "
    # An apostrophe does not end a word.
    "' ’ ʼ"
)
_PLAIN = {ord(spelling[0]): spelling[1:] for spelling in _SPELLINGS.split()}


def slugify(text: str) -> str:
    """Lower-case words joined by hyphens. Scripts other than Latin and Cyrillic are kept."""
    letters = ["-"]
    decomposed = unicodedata.normalize("NFKD", text.lower().translate(_PLAIN))
    for character in decomposed.lower().translate(_PLAIN):
        if character.isalnum():
            letters.append(character)
        elif not unicodedata.category(character).startswith("M"):
            letters.append("-")
        elif not letters[-1].isascii():
            letters.append(character)
    slug = unicodedata.normalize("NFC", re.sub("-+", "-", "".join(letters)).strip("-"))
    return _shortened(slug) or "post"


def free_slugs(slug: str, taken: Container[str] = ()) -> Iterator[str]:
    """slug, slug-2, slug-3 and so on, without those that are taken."""
    candidates = (slug if number == 1 else f"{slug}-{number}" for number in count(1))
    return (candidate for candidate in candidates if candidate not in taken)


def _shortened(slug: str) -> str:
    start = slug.encode()[:LONGEST_SLUG_BYTES].decode(errors="ignore")
    if start == slug or slug[len(start)] == "-":
        return start
    return start.rpartition("-")[0] or start
