"""Every block is drawn by both faces, and stays harmless in each."""

from typing import get_args

import pytest

from csconsole.cli.printing import draw
from csconsole.console.widgets.page import wrap
from csconsole.pages import blocks
from csconsole.pages.blocks import BAD, Column, Fields, Table, numbers, section
from csconsole.watch.remedies import Remedy, Verb

TEXT = "rye\x1b[2J"
SAMPLES = [
    blocks.Para(TEXT, BAD, "- "),
    blocks.Quote(TEXT),
    blocks.Exact(TEXT),
    blocks.Markdown(TEXT),
    blocks.SideBySide("wheat", TEXT),
    blocks.Commands(TEXT),
    blocks.Remedies([Remedy(Verb.RETRY, TEXT, TEXT)]),
    blocks.Plots([blocks.Series(TEXT, [(1, 0)], ["1"], (0, 1, 2), "1", "0 to 2", "")]),
    Fields({"Grain": (TEXT, BAD)}),
    Table([Column("grain")], [[TEXT]]),
    *section(TEXT, blocks.Para("inside")),
    ("a ", (TEXT, BAD)),
]


@pytest.fixture(params=["cli", "console"])
def lines_of(request, capsys, monkeypatch):
    def drawn(*page, width=60):
        if request.param == "console":
            return [line.text.rstrip() for line in wrap(page, width)]
        monkeypatch.setenv("COLUMNS", str(width))
        draw(*page)
        return capsys.readouterr().out.splitlines()

    return drawn


def test_each_kind_of_block_shows_its_text_and_no_escape(lines_of):
    assert len({type(block) for block in SAMPLES}) == len(get_args(blocks.Block))
    for block in SAMPLES:
        text = "\n".join(lines_of(block))
        assert "rye" in text, block
        assert "\x1b" not in text, block


def test_a_narrow_table_drops_wide_columns_and_cuts_words_but_no_number(lines_of):
    columns = [Column("name"), Column("note", from_width=100), *numbers("cost")]
    table = Table(columns, [["x" * 70, "spare", ("$1,234.56", BAD)]])
    assert lines_of(table, width=40)[1] == "x" * 28 + "…  $1,234.56"
    assert "spare" in lines_of(table, width=100)[1]


def test_empty_fields_and_sections_are_left_out(lines_of):
    fields = Fields({"Key": "a", "A long name": None, "Code": "b"})
    assert lines_of(fields, *section("Nothing")) == ["Key   a", "Code  b"]
