import pytest

from csconsole import checks
from csconsole.studio.fetching.extract import html_page
from tests.support.servers.website import PROSE, article


def read(markup):
    text = html_page("", article(text=f"{PROSE}</p>{markup}<p>That is all there is to say.")).text
    return text.partition(f"{PROSE}\n")[2].rpartition("\nThat is all")[0]


@pytest.mark.parametrize(
    ("markup", "seen"),
    [
        ("10<sup>9</sup> or 10<sup><b>−3</b></sup> per m<sup>3</sup>", "10⁹ or 10⁻³ per m³"),
        ("2<sup>n</sup> and 10<sup>1.5</sup>", "2^(n) and 10^(1.5)"),
        ('10<span style="vertical-align: super">4</span>', "10⁴"),
        ("101<sub>2</sub> of CO<sub>2</sub>", "101₂ of CO₂"),
        ("the 21<sup>st</sup>", "the 21st"),
        ("2<sup>3</sup>&frasl;<sub>4</sub>, 2<sup>3</sup>/<sub>16</sub>", "2¾, 2 3⁄16"),
        ("2<sup>1/2</sup>", "2½"),
        ("$19<sup>99</sup> or 18<sup>50</sup> €", "$19.99 or 18.50 €"),
        ('1987<sup><a href="#f">4</a></sup>, 1988<a href="#f"><sup>5</sup></a>', "1987, 1988"),
        ('1987<sup>[14]</sup>, 1988<a role="doc-noteref" href="#f">5</a>', "1987, 1988"),
        ("1987<sup>4</sup>", "1987⁴"),
        ("<del>70</del>55, <s>71</s>56", "55, 56"),
        ('<span style="text-decoration: line-through">70</span><ins>55</ins>', "55"),
        ('1<span hidden>9</span>2, 3<b style="DISPLAY : none">9</b>4', "12, 34"),
        ('1<span style="font-size:0px">9</span>2<i style="opacity:0.9">3</i>', "123"),
        ("12<br>345", "12\n345"),
        ("1<wbr>200<!-- 9 -->0", "12000"),
        ('12<img src="a.png">345', "12; 345"),
        ("<time>4 May 1987</time>", "4 May 1987"),
        ("<math><msup><mn>10</mn><mn>9</mn></msup></math>", "10^9"),
    ],
)
def test_a_sentence_has_the_numbers_that_a_reader_sees(markup, seen):
    assert read(f"<p>It is {markup} in all.</p>") == f"It is {seen} in all."


@pytest.mark.parametrize(
    "markup",
    [
        "<table><tr><td>12</td><td>345</td></tr></table>",
        "<table><tr><td>Sizes</td><td>12<br>345</td></tr></table>",
        "<table><tr><td>Sizes</td><td><p>12</p><p>345</p></td></tr></table>",
        "<ul><li><div>12</div><div>345</div></li></ul>",
        "<div>The sizes are 12<div>345 and no more</div></div>",
    ],
)
def test_numbers_in_neighbouring_blocks_stay_two_numbers(markup):
    check = checks.numbers_from(read(markup))
    assert check("12 and 345") is None
    assert check("12345")


def test_the_fact_check_agrees_with_the_reader():
    text = read("<p>It has 10<sup>9</sup> cells in 2<sup>3</sup>/<sub>4</sub> cups.</p>")
    check = checks.numbers_from(text)
    assert check("1 billion cells in 2.75 cups") is None
    assert all(map(check, ["109 cells", "23/4 cups", "10⁸ cells"]))


def test_a_page_that_is_hidden_until_its_script_runs_is_still_read():
    assert PROSE in html_page("", article().replace("<article>", "<div hidden><article>")).text
