from datetime import date
from functools import partial

import pytest

from csconsole.errors import BadInput
from csconsole.llm.tools import Toolbox


def look_up(schema: str, day: date, times: int = 1) -> dict:
    """Looks it up."""
    if not times:
        raise LookupError("nothing")
    return {"found": schema * times, "year": day.year}


def untyped(query): ...


def test_a_definition_comes_from_the_signature_without_what_a_partial_bound():
    (definition,) = Toolbox([partial(look_up, times=2)]).definitions
    assert (definition["name"], definition["description"]) == ("look_up", "Looks it up.")
    assert list(definition["input_schema"]["properties"]) == ["schema", "day"]


@pytest.mark.parametrize(
    ("name", "more", "words", "is_error"),
    [
        ("look_up", {}, '{"found":"a","year":2026}', False),
        ("look_up", {"times": 60_000}, "[Cut to 50,000", False),
        ("look_up", {"times": 0}, "LookupError: nothing", True),
        ("look_up", {"day": "soon"}, "day: ", True),
        ("look_up", {"other": 1}, "other: ", True),
        ("lookup", {}, 'Did you mean "look_up"?', True),
    ],
)
def test_every_outcome_of_a_call_is_text(name, more, words, is_error):
    text, failed = Toolbox([look_up]).call(name, {"schema": "a", "day": "2026-01-02", **more})
    assert words in text
    assert failed is is_error


@pytest.mark.parametrize("tools", [[untyped], [lambda: 1], [look_up, look_up]])
def test_what_cannot_be_a_tool_is_refused(tools):
    with pytest.raises(BadInput):
        Toolbox(tools)
