import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from csconsole.errors import BadInput, PermanentError
from csconsole.judge import checks
from csconsole.judge.checks import phrasing
from csconsole.judge.quotations import is_in_wording, wording_of
from tests.support.checkout import ROOT
from tests.support.prose import looping, paragraphs

ARTICLE = """\
# Coffee prices in 2026

Beans cost **$1,234.50** a sack, up 12% on the year, says [the exchange](https://ex.example/a_(b)).
One trader called it "the hardest season we have ever seen" and blamed the "dry spell".

## 1. What to do

Here are 3 ways to pay less[^1]:

11. Buy whole beans
12. Grind them yourself, as <https://grind.example/how?x=77> shows

> **Tip:** keep the beans in a dark and airtight tin.

```python
# TODO: not a heading, 999, {{name}} or http://localhost:8080
```

| Roast | Days |
|---|---|
| Dark | 14 |

Run `brew --grams 18`, [add your own grinder](#grinders), and enjoy.

[^1]: Prices differ by town.
"""
SOURCE = "Џак кошта 1.234,5 долара, 12 одсто више, и траје 14 дана. "
SOURCE += "It's the hardest season\nwe have EVER seen."
LATIN = "Kafa se čuva na tamnom mestu, jer svetlo i vlaga brzo kvare ukus koji smo platili."
CYRILLIC = "Кафа се чува на тамном месту, јер светло и влага брзо кваре укус који смо платили."
ENGLISH = "Coffee should be kept in the dark, because light and damp will spoil what you paid for."
GERMAN = "Kaffee sollte man im Dunkeln lagern, weil das Licht und die Nässe ihm nicht gut tun."
RUSSIAN = "Кофе нужно хранить в темноте, потому что свет очень быстро портит его, если он открыт."
EVERY_CHECK = [
    checks.words(50, 150),
    checks.characters(max=1000),
    checks.title(10, 21),
    checks.structure(headings=2, lists=1, tables=1, sections=["what to do"]),
    checks.complete(),
    checks.same_markup(ARTICLE),
    checks.contains("whole beans"),
    checks.avoids("bean", "tea*", pattern=r"\d{6}"),
    checks.matches(r"^# "),
    checks.no_repeats(0),
    checks.no_leftovers(),
    checks.language("en-GB"),
    checks.sources(2),
    checks.links_from(["http://www.EX.example/a_%28b%29/", "https://grind.example/*"]),
    checks.numbers_from(SOURCE),
    checks.quotes_from(SOURCE),
]


class Post(BaseModel):
    title: str
    tags: list[str] = []


def test_the_public_names_are_each_tested_and_documented():
    assert {check.name for check in EVERY_CHECK} | {"rubric"} == set(checks.__all__)
    reference = (ROOT / "docs/reference/checks.md").read_text()
    assert [name for name in checks.__all__ if f"`{name}(" not in reference] == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_good_article_passes_every_check(newline):
    text = ARTICLE.replace("\n", newline)
    assert [reason for check in EVERY_CHECK if (reason := check(text))] == []


def test_real_prose_passes():
    tried = (checks.complete(), checks.no_leftovers(), checks.no_repeats(), checks.language("en"))
    for cited in paragraphs()[::5]:
        text = re.sub(r" ?\[\d\]", "", cited)  # Its footnotes are elsewhere.
        own = (checks.numbers_from(text), checks.quotes_from(text))
        assert [reason for check in (*tried, *own) if (reason := check(text))] == []


@pytest.mark.parametrize(
    ("check", "text", "reason"),
    [
        (checks.words(3, 5), "## one - two", "has 2 words; it must have 3 to 5. Add at least 1."),
        (checks.words(max=1), "један два три", "at most 1. Cut at least 2."),
        (checks.words(min=1), "", "has 0 words; it must have at least 1"),
        (checks.characters(max=3), " čaša\n", "has 4 characters"),
        (checks.title(max=20), ARTICLE, '"Coffee prices in 2026" has 21 characters'),
        (checks.title(max=5), "Only a line", "has 11 characters"),
        (checks.title(max=60), "Two\nlines", "has no title"),
        (checks.structure(headings=3), ARTICLE, "has 2 headings; it needs at least 3"),
        (checks.structure(lists=2, tables=2), ARTICLE, "1 list; it needs at least 2"),
        (checks.structure(tables=1), "a | b\n\n---", "0 tables"),
        (checks.structure(sections=["Izvori", "Kraj"]), "## Извори\n\nKraj", 'for: "Kraj".'),
        (checks.contains("SQLite"), "Postgres", 'must contain "SQLite"'),
        (checks.avoids("delve into"), "We Delve\n into it", '"delve into"'),
        (checks.avoids(["kladionic*", "x"]), "У кладионици", '"kladionic*". Reword'),
        (checks.avoids(pattern=r"\d{3}-\d+"), "Call 555-1234", '"555-1234"'),
        (checks.matches(r"^(yes|no)$"), "maybe", '^(yes|no)$ but is "maybe"'),
        (checks.no_repeats(), looping(" ".join(paragraphs()[:9])), "of the text repeats itself"),
        (checks.no_repeats(), "да " * 50, '"да да да да да да да да" comes 43 times'),
        (checks.sources(2), "http://a.example/x, [b](https://a.example/x/#y)", "links to 1 source"),
    ],
)
def test_a_reason_says_what_is_wrong(check, text, reason):
    assert reason in check(text)


def test_limits_are_inclusive():
    assert checks.words(2, 2)("one two") is None


@pytest.mark.parametrize("text", ["ЉУТА  чорба", "Ljuta c\u030corba", "ljuta\u00a0čorba"])
def test_a_phrase_is_found_however_it_is_written(text):
    assert checks.contains("ljuta čorba")(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Sure! Coffee is a drink.",
        "Certainly, here you are.\n\nCoffee.",
        "Here’s the revised article on coffee:\r\n\r\n# Coffee",
        "Наравно, ево текста.\n\nКафа.",
        "Evo traženog članka:\n\nKafa.",
        "I'm sorry, but I can't write that.",
        "```markdown\n# Coffee\n```",
        "Coffee.\n\nLet me know if you'd like any changes!",
        "Kafa.\n\nJavite mi ako želite da skratim tekst.",
        "Visit [Insert shop name] today.",
        "Посетите [унесите назив] данас.",
        "Dear {{ first_name }},",
        "Coffee.\n\nTODO: prices",
        "As an AI language model, I do not drink.",
        "It keeps for 12 hours [1].",
        "It keeps.[1][2]\n\n1. Grind\n2. Brew",
        "It keeps[^1] for a day.",
        "It keeps【4:0†source】.",
        "<think>They want rye.</think>Rye",
        "They want rye.\n</think>\n\nRye<|im_end|>",
    ],
)
def test_leftovers_are_rejected(text):
    assert "emove" in checks.no_leftovers()(text)


@pytest.mark.parametrize(
    "text",
    [
        "Sure, coffee is dear, but it is worth it.",
        "Here is why coffee goes stale:\n\n- air",
        "Naravno, kafa nije za svakoga.",
        "Keep a todo list, and see [your account](/account), values[name] or argv[1].",
        "It keeps [1].\n\n[1] The handbook, page 4.",
        "It keeps [1, 2].\n\n## References\n\n1. The handbook\n2. The notebook",
        "It keeps [1](https://ex.example), within [0, 1]. Models write `<think>`.",
        "Let me know in the comments what you would change.",
    ],
)
def test_ordinary_openings_and_brackets_are_not_leftovers(text):
    assert checks.no_leftovers()(text) is None


@pytest.mark.parametrize(
    "ending",
    [
        "The price rose to",
        "Цена је порасла на 12",
        "There are three reasons:",
        "## Conclusion",
        "- beans and",
        "- кафа и",
        "See [the list](https://a.exam",
        "| Dark | 1",
        "```python\nx = 1",
    ],
)
def test_a_cut_off_ending_is_rejected(ending):
    assert checks.complete()(f"It begins well.\n\n{ending}\n")


@pytest.mark.parametrize(
    "ending",
    [
        "Рекао је: „Готово.“",
        "**Enjoy!**",
        "Enjoy ☕",
        "- vitamin D\n- plan I",
        "| Dark | 14 |",
        "Run this:\n\n```\nbrew\n```",
        "More at https://a.example/coffee",
        "Izvor: Republički zavod za statistiku",
        "*Prices as of March*",
        "Best regards,\nThe shop",
        "#coffee #prices",
    ],
)
def test_a_finished_ending_passes(ending):
    assert checks.complete()(f"It begins well.\n\n{ending}\n") is None


def test_an_empty_text_is_not_complete():
    assert "empty" in checks.complete()(" \n")


@pytest.mark.parametrize(
    ("code", "passing"),
    [
        ("en", [ENGLISH]),
        ("de_DE", [GERMAN]),
        ("ru", [RUSSIAN]),
        ("sr", [LATIN, CYRILLIC]),
        ("sr-Latn", [LATIN]),
        ("SR-cyrl-RS", [CYRILLIC]),
        ("zh-Hans", []),
    ],
)
def test_language_and_script(code, passing):
    check = checks.language(code)
    texts = (ENGLISH, GERMAN, RUSSIAN, LATIN, CYRILLIC)
    assert [text for text in texts if check(text) is None] == passing


def test_foreign_names_and_code_do_not_change_the_language():
    text = f"{CYRILLIC} Апарат је De'Longhi.\n\n```\n{ENGLISH * 5}\n```"
    assert checks.language("sr-Cyrl")(text) is None


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("1.234,5", "1,234.5"),
        ("1,234.50", "1 234,5"),
        ("1234", "1.234"),
        ("1\u00a0234\u00a0567", "1,234,567"),
        ("12,5%", "12.5 percent"),
        ("1,5 милиона", "1,500,000"),
        ("2500000", "2.5 million"),
        ("25. 12. 2026.", "2026-12-25"),
        ("25.12.2026", "25/12/2026"),
        ("In 2025 300 shops", "300 shops in 2025"),
        ("from 20–30", "20 to 30"),
        ("MP3 and COVID-19, in 7 steps [14]", ""),
        ("It costs 99", {"prices": [99]}),
        ("15 loaves", "Fifteen loaves"),
        ("25% of 2,350", "twenty-five percent of two thousand three hundred and fifty"),
        ("20 to 30, on the 21st", "between twenty and thirty, on the twenty-first"),
        ("$3 million for 24", "three million dollars for two dozen"),
        ("125 хлебова", "сто двадесет пет хлебова"),
        ("from 11:30 AM to 11:00 PM", {"Monday": "11:30-23:0"}),
        ("until 11 p.m. or 12 AM", "17:0-23:0, 17:0-0:0"),
        ("at 23:00 and 12:00", "at 11pm and noon"),
    ],
)
def test_a_number_is_found_in_any_notation(text, source):
    assert checks.numbers_from(source)(text) is None


@pytest.mark.parametrize(
    ("text", "source", "stray"),
    [
        ("It is 1.234,6.", "1,234.5", "1.234,6"),
        ("12,5", "125 and 12 and 5", "12,5"),
        ("234", "1,234", "234"),
        ("100", "10 and 1000", "100"),
        ("up 5%", "6%", "5"),
        ("$3", "", "3"),
        ("2 miliona", "3 miliona", "2"),
        ("In 2019 it rose.", "2020", "2019"),
        ("## Prices rose 45% in 2026", "", "45"),
        ("- 45km away", "54km", "45"),
        ("20 loaves", "twenty-five loaves", "20"),
        ("50 loaves", "twenty and thirty loaves", "50"),
        ("1,000,000", "2.5 million", "1,000,000"),
        ("until 11:00 AM", "9:0-23:0", "11"),
    ],
)
def test_an_invented_number_is_named(text, source, stray):
    assert f'source: "{stray}". ' in checks.numbers_from(source)(text)


@pytest.mark.parametrize("marks", ['""', "“”", "„“", "„”", "«»", "»«", ("\n> ", "\n> — Ana\n")])
def test_a_quotation_is_sought_across_scripts(marks):
    check = checks.quotes_from(CYRILLIC)
    assert check("Piše: {}Svetlo i vlaga brzo kvare ukus.{}".format(*marks)) is None
    assert "sporo" in check("Piše: {}svetlo i vlaga sporo kvare ukus{}".format(*marks))


def test_a_quotation_may_skip_words_but_not_reorder_or_split_them():
    assert is_in_wording("Кафа се чува … [jer] светло и влага", wording_of(LATIN))
    assert is_in_wording("kept in the dark", wording_of("kept in [the](https://a.example) *dark*"))
    assert not is_in_wording("svetlo i vlaga … Kafa se čuva", wording_of(LATIN))
    assert not is_in_wording("afa se čuva", wording_of(LATIN))
    assert not is_in_wording(" … ", wording_of(LATIN))


def test_inch_marks_are_not_a_quotation():
    assert checks.quotes_from("")('A 27" screen is much larger than a small 13" one.') is None


def test_too_many_quotations_are_refused_unread():
    text = " ".join(f'"one two three four {n}"' for n in range(501))
    assert "501 quotations" in checks.quotes_from(text)(text)


@pytest.mark.parametrize(
    "link",
    [
        "[a](https://bad.example)",
        "![a](//bad.example/x.png)",
        "[a]( <https://bad.example> 'title')",
        "[a][1]\n\n[1]: https://bad.example",
        "<a href='https://bad.example'>a</a>",
        "See HTTPS://bad.example.",
        "See www.bad.example.",
        "[a](https://good.example.bad.example/docs/x)",
        "[a](https://good.example/docs/../bad)",
        "[a](https://good.example/docs-bad)",
        "[a](/bad)",
        "[a](javascript:bad())",
        "\\`[a](https://bad.example)`",
    ],
)
def test_a_link_from_elsewhere_is_named(link):
    check = checks.links_from({"https://good.example/docs/*", "/about"})
    assert check("[a](/about/) and https://good.example/docs/x.") is None
    assert "bad" in check(link).partition("Remove")[0]


def test_a_field_is_read_from_a_model_or_a_dict():
    check = checks.words(max=1, field="title")
    assert check(Post(title="One", tags=["a b"])) is None
    assert check({"title": "One two"}).startswith('In "title": The text has 2 words')
    assert "0 words" in checks.words(1, field="title")({})
    assert "3 words" in checks.words(max=1)(Post(title="One", tags=["a b"]))


def test_a_field_that_cannot_exist_is_the_pipelines_mistake():
    with pytest.raises(BadInput, match='Did you mean "title"'):
        checks.words(1, field="titel")(Post(title="One"))
    with pytest.raises(BadInput, match="Give the step a schema"):
        checks.words(1, field="title")("text")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: checks.words(5, 2), r"min \(5\) is above max \(2\)"),
        (lambda: checks.words(), "give min, max or both"),
        (lambda: checks.words("80"), "min must be a whole number"),
        (lambda: checks.title(max=-1), "max must be a whole number"),
        (lambda: checks.words(1, field=3), "field must be some text"),
        (lambda: checks.structure(), "give headings"),
        (lambda: checks.contains(" "), "text must be some text"),
        (lambda: checks.avoids(), "give one or more phrases"),
        (lambda: checks.matches("(a"), "not a regular expression: missing"),
        (lambda: checks.no_repeats(20), "max is a share"),
        (lambda: checks.language("Serbian"), "not one of the codes .* sr,"),
        (lambda: checks.language("en-Cyrl"), "not a script of"),
        (lambda: checks.links_from(None), "each of allowed must be some text"),
        (lambda: checks.numbers_from(None), "source must be a text"),
    ],
)
def test_wrong_arguments_are_refused_at_once(make, message):
    with pytest.raises(BadInput, match=message):
        make()


def test_a_runaway_pattern_is_stopped(monkeypatch):
    monkeypatch.setattr(phrasing, "PATTERN_SECONDS", 0.02)
    with pytest.raises(PermanentError, match="Simplify the pattern"):
        checks.matches(r"^(a|aa)+$")("a" * 80 + "b")


@given(st.lists(st.sampled_from([*'#`"„>[]()|*\n\r 1.,ађ\u0301\ud800\0٣²', "http://", "```"])))
def test_no_text_breaks_a_check(pieces):
    for check in EVERY_CHECK:
        reason = check("".join(pieces))
        assert reason is None or reason.encode()


def test_importing_the_checks_loads_no_library():
    code = "import sys, csconsole.judge.checks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"markdown_it", "regex", "stopwordsiso"} & set(loaded)
