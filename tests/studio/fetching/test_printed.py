import pytest

from csconsole.studio.fetching.extract import pdf_page
from csconsole.studio.research import FactPack, Finding, is_found_in
from tests.support.files import pdf

FILLER = "The miller writes these notes each winter, for every baker in the valley. " * 3


def page(text):
    """`pdf` puts each line between brackets, so a line can close them to draw in its own way."""
    return pdf_page("file:a.pdf", pdf(f"{text}\n{FILLER}")).text.partition(FILLER[:20])[0].strip()


def shifted(text, how, by):
    there, back = (f"{by} Ts", "0 Ts") if how == "rise" else (f"90 {by} Td", f"4 {-by} Td")
    return f") Tj /F1 6 Tf {there} ({text}) Tj /F1 9 Tf {back} ("


@pytest.mark.parametrize("how", ["rise", "move"])
@pytest.mark.parametrize(
    ("before", "script", "by", "seen"),
    [
        ("10", "8", 4, "10⁸"),
        ("4,250", "1", 4, "4,250¹"),
        ("CO", "2", -2, "CO₂"),
        ("1", "2", 0, "12"),
    ],
)
def test_a_raised_or_lowered_digit_stays_so(how, before, script, by, seen):
    text = page(f"It holds {before}{shifted(script, how, by)} in all.")
    assert text.replace(" ", "") == f"Itholds{seen}inall."


def test_a_word_that_is_broken_at_a_lines_end_is_whole():
    text = page(
        "The fermen-\ntation is well-\nknown, and well-known in Baden-\nBaden, 2-\n3 times."
    )
    assert text == "The fermentation is well-known, and well-known in Baden-Baden, 2-\n3 times."


@pytest.mark.parametrize(
    ("number", "claimed", "passes"),
    [("4,250¹", "4,250", True), ("4,250", "4,250", True), ("4,2501", "4,2501", False)],
)
def test_the_fact_check_goes_by_what_a_reader_sees(number, claimed, passes):
    source = page(f"Last year the mill ground 4,250{shifted('1', 'rise', 4)} sacks of rye.")
    quotation = f"Last year the mill ground {number} sacks of rye."
    fact = Finding(claim=f"It ground {claimed} sacks.", source=1, quotation=quotation)
    assert (is_found_in(FactPack(facts=[fact]), [source]) is None) == passes


def test_a_quotation_cannot_drop_a_power():
    fact = Finding(claim="It has 10 cells.", source=1, quotation="A ripe starter holds 10 cells")
    assert is_found_in(FactPack(facts=[fact]), ["A ripe starter holds 10⁸ cells."])
