import pytest

from csconsole import checks


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("the 2007-2008 season", "the 2007-08 season"),
        ("from 2007 to 2008", "2007/08"),
        ("2007–2008", "2007/8"),
        ("2007-2008", "2007 -- 08"),
        ("until 2000", "1999–00"),
        ("until 1918", "1914-18"),
        ("2007-2012", "2007-12"),
        ("2016-17", "2016-2017"),
        ("2016/17", "from 2016 to 2017"),
        ("2007-09", "September 2007"),
        ("2007-11-15", "15.11.2007"),
        ("## The 2016-17 season", ""),
        ("in the '90s", "in the 1990s"),
        ("10^6 or 10⁶ or 10<sup>6</sup> or 1,000,000 or 1 million", "10⁶ cells"),
        ("10⁶", "1 million"),
        ("10⁶", "10<sup>6</sup>"),
        ("2,500,000", "2.5 × 10⁶"),
        ("0.001", "10⁻³"),
        ("2¹⁶", "2^16"),
        ("in 2019³, aged 45²", "in 2019, aged 45"),
        ("in 2019, aged 45", "in 2019³, aged 45²"),
        ("25 m² of CO₂", "25 square metres"),
        ("1.5 or 1 1/2 or 1½ or 1¹⁄₂ or 1-1/2 cups", "1½ cups"),
        ("1½", "1,5"),
        ("2 3/16", "2 3⁄16"),
        ("½ or 1/2 cup", "half a cup"),
        ("open 24/7 since 3/4/2020", "½ of us, 24/7, since 3 April 2020"),
        ("1⁄0", ""),
    ],
)
def test_a_number_in_parts_is_found_however_it_is_written(text, source):
    assert checks.numbers_from(source)(text) is None


@pytest.mark.parametrize(
    ("text", "source", "stray"),
    [
        ("2007-2009", "2007-08", "2009"),
        ("2007-09", "2007-08", "2007-09"),
        ("2016-18", "2016-2017", "2016-18"),
        ("2006-2008", "2007-08", "2006"),
        ("in 2008", "on 2007-08-15", "2008"),
        ("in 2012", "the report of 2007-12", "2012"),
        ("in 2103", "2019-03", "2103"),
        ("in 2025", "in 2019 - 25 died", "2025"),
        ("in 2025", "2019-25%", "2025"),
        ("in 2015", "call 555-2010-15", "2015"),
        ("90 people", "the 1990s", "90"),
        ("the '80s", "the 1990s", "80"),
        ("106 cells", "10⁶ cells", "106"),
        ("10⁷ cells", "10⁶ cells", "10⁷"),
        ("10<sup>7</sup> cells", "10⁶ cells", "10⁷"),
        ("10^6", "10⁻⁶", "10^6"),
        ("3 × 10⁶", "2 × 10⁶", "3 × 10⁶"),
        ("20193", "2019³", "20193"),
        ("11/2 cups", "1½ cups", "11"),
        ("2½ cups", "1½ cups", "2½"),
        ("¾ cup", "½ cup", "¾"),
        ("3/4 cup", "1/2 cup", "3/4"),
        ("½ cup", "1½ cups", "½"),
    ],
)
def test_a_wrong_number_in_parts_is_named(text, source, stray):
    assert f'source: "{stray}". ' in checks.numbers_from(source)(text)
