import csv
import io
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csconsole.errors import BadInput
from csconsole.text import spreadsheets
from csconsole.text.spreadsheets import number_readings, opened, read_lines, read_table


def read(data):
    stream = io.BytesIO(data if isinstance(data, bytes) else data.encode())
    table = read_table(read_lines(stream, "t.csv"), "t.csv", lambda cells: "sku" in cells)
    return table.header, list(table.rows)


@pytest.mark.parametrize(
    "text",
    [
        'sku,name\n007,"Bolt, long"\n',
        "\ufeffsku;name\r\n007;Bolt, long\r\n",
        "sku\tname\r007\tBolt, long",
        "sep=:\nsku:name\n007:Bolt, long\n",
        '\n,\nsku,name\n\n,\n007,"Bolt, long"\n \n',
        '"Spring" list, by Stores, 2024\n\nsku;name\n007;Bolt, long\n',
        ' sku , name \n007 , "Bolt, long"\n',
        'sku,name\n007,"Bolt, long",,\nsku,name\n',
    ],
)
def test_every_way_of_saving_gives_the_same_table(text):
    header, rows = read(text)
    assert header.cells == ["sku", "name"]
    assert [row.cells for row in rows] == [["007", "Bolt, long"]]


def test_a_header_that_nobody_expects_is_found_by_its_shape():
    header, rows = read("Stock;;\nid;name;note\n1;a, b, c, d, e;\n2;f;g\n")
    assert (header.cells, len(rows)) == (["id", "name", "note"], 2)


def test_rows_keep_their_number_and_the_line_that_they_start_on():
    header, rows = read('Title\n\nsku,name\n1,"a\r\n b "\n\n2\n')
    assert header.at == (3, 3)
    assert rows == [((4, 4), ["1", "a\n b "]), ((6, 7), ["2", ""])]


def test_in_a_single_column_a_comma_is_text():
    assert [row.cells for row in read('sku\na, b\n"c; d"\n')[1]] == [["a, b"], ["c; d"]]


@given(
    st.lists(
        st.lists(st.text('a,;\t"\n|é', min_size=1).map("x{}x".format), min_size=2, max_size=2)
    ),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_comes_back(rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([["sku", "name"], *rows])
    assert [row.cells for row in read(file.getvalue())[1]] == rows


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("\n,,\n", "is empty"),
        ("sku\né".encode("cp1252"), "Save it as UTF-8"),
        ("sku\n1".encode("utf-16"), "Save it as UTF-8"),
        ("sku\n1".encode("utf-16-le"), "Save it as UTF-8"),
        ('sku,name\n1,"open\n2,b\n', "row 2: a quoted cell"),
        ("sku,name\n1,a\n2,b,c\n", "row 3: it has 3 cells, but the header has 2"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(data, message):
    with pytest.raises(BadInput, match=message):
        read(data)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("LARGEST_FILE", "MB. Split it"),
        ("LONGEST_LINE", "row 1: it is over"),
        ("MOST_ROWS", "over 2 rows"),
        ("MOST_COLUMNS", "over 2 columns"),
    ],
)
def test_limits(monkeypatch, limit, message):
    monkeypatch.setattr(spreadsheets, limit, 2)
    with pytest.raises(BadInput, match=message):
        read("sku,a,b\n1\n2\n3\n")


def test_a_file_that_cannot_be_opened_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"gone\.csv: No such file"), opened(tmp_path / "gone.csv"):
        pass


@pytest.mark.parametrize(
    ("cell", "readings"),
    [
        ("12", {".": "12", ",": "12"}),
        ("1.234", {".": "1.234", ",": "1234"}),
        ("0.234", {".": "0.234"}),
        ("−1,5", {",": "-1.5"}),
        ("－１２．５", {".": "-12.5"}),
        ("1.234,5", {",": "1234.5"}),
        ("1,234,567", {".": "1234567"}),
        ("12,34,567", {".": "1234567"}),
        ("1\u202f234,5", {",": "1234.5"}),
        ("1'234.5", {".": "1234.5"}),
        ("1,5E+03", {",": "1500"}),
        *[(cell, {}) for cell in ("", ".", "-", "nan", "1.2.3", "1_000", "12 34", "5%")],
    ],
)
def test_number_readings(cell, readings):
    assert number_readings(cell) == {mark: Decimal(value) for mark, value in readings.items()}
