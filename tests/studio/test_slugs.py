from itertools import islice
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csconsole.studio.slugs import free_slugs, slugify


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("Đorđe", "djordje"),
        ("цена", "cena"),
        ("Љубав, њива и џеп: Ђурђевдан у Чачку", "ljubav-njiva-i-dzep-djurdjevdan-u-cacku"),
        ("Ljubav, njiva i džep: Đurđevdan u Čačku", "ljubav-njiva-i-dzep-djurdjevdan-u-cacku"),
        ("ЋЕВАПИ, ШЉИВА, ЖИТО, ХЛЕБ", "cevapi-sljiva-zito-hleb"),
        ("Ǆep c\u030cas", "dzep-cas"),
        ("What’s new? Top #1 🎉", "whats-new-top-1"),
        ("Größe & crème brûlée", "grosse-creme-brulee"),
        ("../../a/b.md", "a-b-md"),
        ("パンの作り方", "パンの作り方"),
        ("🎉 !", "post"),
        ("abcdefghi " * 9, "-".join(["abcdefghi"] * 6)),
    ],
)
def test_a_title_gives_its_slug(title, slug):
    assert slugify(title) == slug


@given(st.text())
def test_a_slug_is_its_own_slug_and_fits_wordpress(title):
    slug = slugify(title)
    assert slugify(slug) == slug
    assert 0 < len(quote(slug)) <= 180
    assert not set(slug) & set("/\\. \0")


def test_taken_slugs_are_passed_over():
    assert list(islice(free_slugs("a", {"a", "a-3"}), 2)) == ["a-2", "a-4"]
