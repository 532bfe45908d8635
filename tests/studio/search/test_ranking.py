import pytest

from csconsole.studio.search import Piece
from csconsole.studio.search.ranking import targets
from csconsole.studio.search.search_data import DAY, QueryRow
from csconsole.studio.search.subjects import Titles, subject

NOW = 100 * DAY


def ranked(*rows, **known):
    return targets([QueryRow(*row) for row in rows], now=NOW, **known)


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("How to clean batteries?", "battery cleaning 2026", True),
        ("цена ђумбира", "Djumbir cene", True),
        ("čišćenje kuće", "ciscenje kuca", True),
        ("rye bread starter", "easy rye bread starter", True),
        ("rye bread", "rye bread starter", False),
        ("iphone pro case", "iphone 15 pro case", False),
        ("rye bread with yeast", "rye bread without yeast", False),
        ("learn c++", "learn c#", False),
    ],
)
def test_two_wordings_are_one_subject_if_each_covers_the_other(a, b, same):
    assert all([Titles([a]).covering(subject(b)), Titles([b]).covering(subject(a))]) == same


def test_each_action_with_its_reason_best_first():
    found = ranked(
        ("oat milk", 1, 600, 20),
        ("oat milks", 0, 200, 40),
        ("rye bread", 20, 5000, 12),
        ("spelt flour", 10, 3000, 2),
        ("corn meal", 300, 1000, 1),
        titles=["Baking Rye Bread at Home", "Spelt flour", "Corn meal"],
    )
    assert [(each.query, each.action) for each in found] == [
        ("spelt flour", "retitle"),
        ("rye bread", "improve"),
        ("oat milk", "write"),
    ]
    assert found[2].why == (
        "800 impressions and 1 click over 2 similar queries at position 25.0; "
        "no known page covers it, and a new one at position 5 should add about 40 clicks."
    )


def test_junk_brand_and_thin_queries_are_dropped():
    dropped = ["site:a.example rye", "rye\nbread", "12345", "acmetools login", "АКМЕ алат"]
    rows = [(query, 0, 900, 20) for query in [*dropped, "akmeist poets"]]
    found = ranked(*rows, ("thin", 0, 99, 20), brand=["Acme Tools", "akme"])
    assert [each.query for each in found] == ["akmeist poets"]


@pytest.mark.parametrize(
    ("published_at", "actions"), [(None, []), (NOW - DAY, []), (1, ["improve"])]
)
def test_a_subject_with_a_piece_is_not_written_again(published_at, actions):
    pieces = [Piece("rye breads", 0, published_at=published_at)]
    assert [each.action for each in ranked(("rye bread", 0, 900, 20), pieces=pieces)] == actions


@pytest.mark.parametrize(("tripped", "first"), [(False, "rye flour"), (True, "oat milk")])
def test_subjects_near_a_gain_rise_unless_it_ended_in_a_trip(tripped, first):
    pieces = [Piece("rye bread", 0, published_at=1, clicks_after=200, tripped=tripped)]
    found = ranked(("oat milk", 0, 1000, 20), ("rye flour", 0, 900, 20), pieces=pieces)
    assert found[0].query == first


@pytest.mark.parametrize(
    ("position", "path", "action", "page"),
    [
        (8, None, "improve", None),
        (15, None, "write", None),
        (15, "/", "write", None),
        (15, "/theirs/", "improve", "https://a.example/theirs/"),
        (15, "/?p=7", "improve", "Our dark loaf"),
        (35, "/theirs/", "write", None),
    ],
)
def test_a_query_for_which_a_page_ranks_gets_no_second_page(position, path, action, page):
    ours = Piece("dark loaf", 0, "Our dark loaf", "https://a.example/?p=7", published_at=1)
    (found,) = ranked(
        ("rye bread", 20, 900, position, path and f"https://a.example{path}"), pieces=[ours]
    )
    assert (found.action, found.page) == (action, page)
