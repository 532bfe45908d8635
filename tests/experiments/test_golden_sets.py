import re
import tempfile
from itertools import product
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from csconsole.errors import BadInput, Refused
from csconsole.experiments.comparison import FAILED, PASSED, UNDECIDED, Comparison, Result, Side
from csconsole.experiments.golden_sets import read_cases, read_written
from csconsole.experiments.new_cases import append_case
from tests.support.checkout import ROOT

GOOD = '[[case]]\nname = "good"\nprompt = "Hello"\n\n'
BAD = '[[case]]\nname = "bad"\n'
RUBRIC = 'checks = [{ check = "rubric", criteria = ["Is kind"] }]'


def cases_of(tmp_path, text, role="writer"):
    file = tmp_path / f"{role}.toml"
    file.write_bytes(text.encode())
    return read_cases(file, lambda: None)


@pytest.mark.parametrize(
    ("role", "lines", "message"),
    [
        ("writer", "", "it needs a prompt."),
        ("writer", 'promt = "x"', 'there is no key "promt". Did you mean "prompt"?'),
        ("writer", 'prompt = " "', "prompt is empty."),
        ("writer", "prompt = 7", "prompt should be a valid string."),
        ("writer", 'prompt = "x"\nmax_tokens = 0', "max_tokens should be greater than or equal"),
        ("writer", 'prompt = "x"\nmax_tokens = true', "max_tokens should be a valid integer."),
        ("writer", 'prompt = "x"\nchecks = { check = "complete" }', "checks should be a list"),
        ("writer", 'prompt = "x"\nchecks = ["complete"]', "A check is a table"),
        ("writer", 'prompt = "x"\nchecks = [{ check = "wrods" }]', 'Did you mean "words"?'),
        ("writer", 'prompt = "x"\nchecks = [{ check = "no:where" }]', "cannot be imported"),
        (
            "writer",
            'prompt = "x"\nchecks = [{ check = "complete", field = "a" }]',
            "needs a schema",
        ),
        ("writer", 'prompt = "x"\nschema = "json:loads"', "is not a pydantic model"),
        ("writer", 'prompt = "x"\nschema = "{oops"', "the schema is not valid JSON"),
        ("writer", 'prompt = "x"\nschema = \'{"required": 1}\'', "a list of names"),
        ("writer", f'output = "x"\nverdict = "pass"\n{RUBRIC}', "belong in judge.toml"),
        ("judge", f'output = "x"\n{RUBRIC}', "give both the output and its verdict"),
        ("judge", f'output = "x"\nverdict = "ok"\n{RUBRIC}', "verdict should be 'pass' or 'fail'"),
        ("judge", 'output = "x"\nverdict = "fail"', "a verdict needs rubrics"),
        ("judge", f'output = "x"\nverdict = "fail"\nprompt = "x"\n{RUBRIC}', "takes only"),
    ],
)
def test_a_malformed_case_is_named_with_its_file(tmp_path, role, lines, message):
    with pytest.raises(BadInput) as raised:
        cases_of(tmp_path, GOOD + BAD + lines, role)
    assert str(raised.value).startswith(f'{tmp_path / role}.toml, case 2 ("bad"): ')
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + GOOD, 'case 2 ("good"): an earlier case has this name'),
        (GOOD + '[[case]]\nprompt = "x"', "case 2: it needs a name"),
        (GOOD + BAD + 'prompt = "never closed\n', 'case 2 ("bad"): it is not valid TOML'),
        (GOOD.replace("[[case]]", "[case]"), "in double brackets"),
        (GOOD.replace("case", "cases"), '"cases" is outside any case'),
        ("case = [1]", "case 1: it should be a table"),
    ],
)
def test_a_malformed_file_is_named(tmp_path, text, message):
    with pytest.raises(BadInput, match=r"writer\.toml") as raised:
        cases_of(tmp_path, text)
    assert message in str(raised.value)


def test_a_file_saved_on_windows_holds_the_same_prompt(tmp_path):
    text = '[[case]]\nname = "a"\nprompt = """\nOne\nDva č"""\n'
    (case,) = cases_of(tmp_path, "\ufeff" + text.replace("\n", "\r\n"))
    assert case.written.prompt == "One\nDva č"


@given(
    st.text(st.sampled_from("\"'\\\n\r\t\x00\x1b\x7f #č\u2028x")), st.sampled_from(["\n", "\r\n"])
)
@example('\n"""""""', "\n")
@example('\\\n\\"', "\r\n")
def test_any_text_is_added_as_it_is_and_the_rest_of_the_file_stays(text, line_end):
    case = {"prompt": f"x{text}", "checks": [{"check": "numbers_from", "source": text}]}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "writer.toml")
        file.write_bytes(before := f"{GOOD}# mine".replace("\n", line_end).encode())
        assert append_case(file, "new", case) == 2
        assert file.read_bytes().startswith(before)
        added = read_written(file)[1]
    assert {"prompt": added.prompt, "checks": added.checks} == case


@pytest.mark.parametrize("text", ['case = [{ name = "a", prompt = "x" }]\n', GOOD])
def test_a_case_that_would_break_the_file_is_not_added(tmp_path, text):
    (file := tmp_path / "writer.toml").write_text(text)
    with pytest.raises(Refused, match=r"one list|already"):
        append_case(file, "good", {"prompt": "x"})
    assert file.read_text() == text


def comparison_of(current, candidate):
    sides = (Side("", [Result(state, []) for state in states]) for states in (current, candidate))
    return Comparison("writer", ["a", "b", "c"], *sides, "", 0, 0)


def test_a_swap_is_allowed_only_if_no_missing_result_could_make_the_candidate_worse():
    def completions(states):
        return product(*([PASSED, FAILED] if each == UNDECIDED else [each] for each in states))

    every = list(product([PASSED, FAILED, UNDECIDED], repeat=3))
    for current, candidate in product(every, every):
        worse = [
            new.count(PASSED) < old.count(PASSED)
            for old, new in product(completions(current), completions(candidate))
        ]
        comparison = comparison_of(current, candidate)
        assert comparison.allows_swap == (not any(worse))
        assert (comparison.verdict == "worse") == all(worse)


def test_the_manuals_cases_are_valid(tmp_path):
    manual = (ROOT / "docs/reference/models.md").read_text()
    blocks = re.findall(r"```toml\n(\[\[case\]\].*?)```", manual, re.DOTALL)
    cases = cases_of(tmp_path, "\n".join(blocks), "judge")
    assert [case.written.verdict for case in cases] == [None, None, "fail"]
