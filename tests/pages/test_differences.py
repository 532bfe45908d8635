import pytest

from csconsole.pages import differences
from csconsole.pages.blocks import GOOD, PLAIN, REMOVED


@pytest.mark.parametrize(
    ("old", "new", "marked"),
    [
        (
            "The loaf takes two hours.\n\nThen cut it.",
            "The loaf takes a whole day.\n\nThen cut it.",
            (
                "The loaf takes [-two hours.-]\n\nThen cut it.",
                "The loaf takes {+a whole day.+}\n\nThen cut it.",
            ),
        ),
        ("One line.", "One line.\nAnd more.", ("One line.", "One line.\n{+And more.+}")),
        ("Rye is a slow grain.", "Nothing here resembles that.", None),
    ],
)
def test_the_words_that_differ_are_marked_unless_most_do(old, new, marked):
    assert differences.marked(old, new) == marked


def test_a_passage_has_only_the_surroundings_of_a_change():
    start = " ".join(map(str, range(100)))
    (passage,) = differences.passages(f"Same.\n\n{start} old", f"Same.\n\n{start} new")
    assert passage[1:] == [("old\n", REMOVED), ("new\n", GOOD)]
    assert passage[0] == ("0 1 2 3 4 5 6 7 … 92 93 94 95 96 97 98 99 ", PLAIN)
