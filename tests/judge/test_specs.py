import json
import textwrap
import tomllib
from functools import partial

import pytest
import tomlkit

from csconsole.errors import BadInput
from csconsole.judge import checks
from csconsole.judge.specs import describe, from_spec, to_spec

SPECS = [
    {"check": "words", "min": 80, "max": 200},
    {"check": "characters", "min": 0, "max": 5, "field": "body"},
    {"check": "title", "max": 2},
    {"check": "structure", "headings": 2, "sections": ["Sources"]},
    {"check": "complete"},
    {"check": "same_markup", "source": "<p>A</p>"},
    {"check": "contains", "text": "SQLite"},
    {"check": "avoids", "phrases": ["sure", "b*"], "pattern": r"\d"},
    {"check": "matches", "pattern": "^x"},
    {"check": "no_repeats", "max": 0.1},
    {"check": "no_leftovers"},
    {"check": "language", "code": "sr-Cyrl"},
    {"check": "sources", "min": 2},
    {"check": "links_from", "allowed": []},
    {"check": "numbers_from", "source": "12"},
    {"check": "quotes_from", "source": "Words."},
    {"check": "rubric", "criteria": ["A", "B"], "context": "Page", "field": "body"},
]


def test_every_built_in_survives_toml_and_json():
    assert {spec["check"] for spec in SPECS} == set(checks.__all__)
    made = [to_spec(from_spec(spec)) for spec in SPECS]
    assert json.loads(json.dumps(made)) == SPECS
    assert tomllib.loads(tomlkit.dumps({"checks": made}))["checks"] == SPECS


def test_a_rebuilt_check_gives_the_same_reason():
    check = checks.numbers_from({"prices": [12, 40]}, field="body")
    output = {"body": "From 12 to 41."}
    assert '"41"' in check(output)
    assert from_spec(to_spec(check))(output) == check(output)


def test_a_module_level_function_is_named_by_its_path():
    assert to_spec(textwrap.dedent) == {"check": "textwrap:dedent"}
    assert from_spec({"check": "textwrap:dedent"}) is textwrap.dedent
    assert from_spec({"check": "textwrap.dedent"}) is textwrap.dedent


def test_what_cannot_be_imported_again_has_no_spec():
    def inner(output):
        return None

    for check in (inner, lambda output: None, partial(inner), "text".count):
        assert to_spec(check) is None
        assert describe(check)


def test_a_partial_is_named_with_its_arguments_if_they_are_plain_values():
    spec = to_spec(partial(textwrap.shorten, width=9, placeholder="…"))
    assert spec == {"check": "textwrap:shorten", "width": 9, "placeholder": "…"}
    assert from_spec(spec)("one two three") == "one two…"
    for width in (None, (9,), {9}, {1: 9}, float("nan"), [object()]):
        assert to_spec(partial(textwrap.shorten, width=width)) is None
    assert to_spec(partial(textwrap.shorten, "by place")) is None


def test_a_description_is_short():
    assert describe(checks.words(80, 200)) == "words(min=80, max=200)"
    assert describe(textwrap.dedent) == "textwrap:dedent"
    assert len(describe(checks.rubric(*"ABCDEF", context="page " * 9999))) < 100


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("words", "A check is a table"),
        ({"min": 1}, "A check is a table"),
        ({"check": "wrods"}, 'Did you mean "words"'),
        ({"check": "words", "maxx": 1}, 'no argument "maxx". Did you mean "max"'),
        ({"check": "words", "max": "many"}, "max must be a whole number"),
        ({"check": "contains"}, 'needs the argument "text"'),
        ({"check": "rubric"}, "one or more criteria"),
        ({"check": "no_such_module:f"}, "No module named 'no_such_module'"),
        ({"check": "textwrap:nothing"}, "has no attribute 'nothing'"),
        ({"check": "math:pi"}, "is not a function"),
        ({"check": "textwrap:dedent", "min": 1}, "unexpected keyword argument 'min'"),
    ],
)
def test_a_bad_spec_names_its_fault(spec, message):
    with pytest.raises(BadInput, match=message):
        from_spec(spec)
