from types import SimpleNamespace

import pytest

from csconsole.pages import differences
from csconsole.pages.blocks import GOOD, PLAIN, REMOVED, SideBySide
from csconsole.pages.experiments import tried_page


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


def test_a_trial_shows_the_marks():
    then, now = (
        SimpleNamespace(state="passed", words=5, cost=0, job_id=1, reasons=[], steps={"ask": text})
        for text in ("Rye rests for an hour.", "Rye rests for a day.")
    )
    _, step = tried_page(SimpleNamespace(current=then, candidate=now))
    assert step.blocks == (SideBySide("Rye rests for [-an hour.-]", "Rye rests for {+a day.+}"),)
