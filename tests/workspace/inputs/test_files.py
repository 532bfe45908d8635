import json
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

import pytest

from csconsole.engine.pipelines.signature import Signature
from csconsole.errors import BadInput
from csconsole.workspace.inputs.headers import fill_key
from csconsole.workspace.inputs.row_files import read_inputs


def describe(
    job,
    sku: str,
    in_stock: bool = True,
    count: int = 0,
    weight: float | None = None,
    price: Decimal | None = None,
    due: date | None = None,
    at: datetime | None = None,
    tags: list[str] | None = None,
    size: Literal["S", "M"] = "M",
    tries=3,
    note=None,
): ...


@pytest.fixture
def read(tmp_path):
    def read(text, key=None, fn=describe, name="in.csv"):
        (tmp_path / name).write_bytes(text.encode())
        with read_inputs(tmp_path / name, Signature(fn), key) as read:
            return replace(read, rows=[(json.loads(row.input), row.key) for row in read.rows])

    return read


def inputs(result):
    return [input for input, _ in result.rows]


def test_cells_convert_by_type_and_an_empty_one_means_the_default(read):
    result = read(
        "Spring list\n\nSKU;In Stock;COUNT;weight;price;tags;size;tries;note;Colour;\n"
        '007;No;1.200;2,5;9,90;["a"];s;4;010;red;\n8;;;;;;;;;;\n'
    )
    assert inputs(result) == [
        {"sku": "007", "in_stock": False, "count": 1200, "weight": 2.5, "price": "9.90"}
        | {"tags": ["a"], "size": "S", "tries": 4, "note": "010"},
        {"sku": "8"},
    ]
    [notice] = result.notices
    assert notice.startswith('Ignored 1 extra column: "Colour"')


@pytest.mark.parametrize(
    ("column", "cells", "first"),
    [
        ("weight", ["1.234", "2,5"], 1234),
        ("weight", ["1.234", "2.5"], 1.234),
        ("count", ["12.0"], 12),
        ("count", ["12345678901234567890"], 12345678901234567890),
        ("due", ["01/02/2024", "13/02/2024"], "2024-02-01"),
        ("due", ["01/02/2024", "2/13/2024"], "2024-01-02"),
        ("due", ["1. 2. 2024."], "2024-02-01"),
        ("due", ["2024/2/1"], "2024-02-01"),
        ("due", ["Feb 1st, 2024"], "2024-02-01"),
        ("due", ["01-FEB-2024"], "2024-02-01"),
        ("due", ["2024-02-01 00:00:00"], "2024-02-01"),
        ("at", ["2/13/2024 12:05 AM"], "2024-02-13T00:05:00"),
        ("at", ["2024-02-13T14:30:00+01:00"], "2024-02-13T14:30:00+01:00"),
    ],
)
def test_the_file_settles_how_a_value_is_read(read, column, cells, first):
    text = f"sku;{column}\n" + "".join(f"a;{cell}\n" for cell in cells)
    assert inputs(read(text))[0][column] == first


def test_commas_between_cells_make_the_point_a_decimal_mark(read):
    text = 'sku,weight,count\na,1.234,"1,234"\n'
    assert inputs(read(text)) == [{"sku": "a", "weight": 1.234, "count": 1234}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sku;weight\na;1.234\n", 'row 2: weight "1.234" could be .* Write 1234 or 1.2340'),
        ('sku,weight\na,"1,234"\n', "row 2: .* could be"),
        ("sku;weight\na;1,5\nb;1.5\nc;1.234\n", "row 4: .* could be"),
        ("sku,due\na,01/02/2024\n", 'row 2: due "01/02/2024" .* 2024-02-01 or 2024-01-02'),
        ("sku,due\na,31/02/2024\n", "is not a date"),
        ("sku,due\na,13/02/24\n", "four-digit year"),
        ("sku,due\na,2024-02-01 10:00\n", "has a time of day"),
        ("sku,count\na,1\n\nb,many\n", 'row 4: count "many" is not a number'),
        ("sku,count\na,1.5\n", "not a whole number"),
        ("sku,count\na,1.23457E+11\n", "lost digits"),
        ("sku,weight\na,1e999\n", "row 2: The input is not JSON"),
        ("sku,in_stock\na,maybe\n", "neither true nor false"),
        ("sku,tags\na,red\n", "is not JSON"),
        ("sku,tags\na,[1]\n", 'row 2: Input "tags.0" is 1'),
        ("sku,size\na,XL\n", "row 2: .* 'S' or 'M'"),
        ("sku,count\n,1\n", "row 2: sku is empty"),
        ('sku,note\na,"x\ny\nz"\n,1\n', r"row 3 \(line 5\): sku is empty"),
        ("code,count\na,1\n", 'row 1: the header has no column "sku", only: code, count'),
        ("sku,SKU\na,b\n", '"sku" and "SKU" are one input'),
        ("sku\n", "no rows"),
        ('{"sku": "a"}\n\n{"sku": [7]}\n', 'row 3: Input "sku" is a list'),
        ('{"sku": "a"}\n{"sku": \n', "row 2: it is not JSON"),
        ('{"sku": "a"}\n"a"\n', "row 2: it is not a JSON object"),
        pytest.param('{"note": ' + "[" * 10**5, "row 1: .* nested", id="deep line"),
        pytest.param("sku,tags\na," + "[" * 10**5, "row 2: .* nested", id="deep cell"),
        pytest.param("sku\n" + "a" * (2**24 + 1), "row 2: .* 16 MB", id="large"),
    ],
)
def test_a_bad_row_is_named(read, text, message):
    with pytest.raises(BadInput, match=message):
        read(text)


def test_json_lines(read):
    result = read('\ufeff{"SKU": "007", "colour": 1}\r\n\r\n{"sku": "a\u2028b"}', name="in.jsonl")
    assert inputs(result) == [{"sku": "007"}, {"sku": "a\u2028b"}]
    assert '"colour"' in result.notices[0]


def test_json_lines_takes_the_values_that_a_table_does(read):
    lines = [
        {"sku": 7, "in_stock": "No", "count": "1.200", "weight": "2,5", "due": "13.2.2024"},
        {"sku": "", "in_stock": None, "count": "", "tags": '["a"]', "size": "s", "note": 5},
    ]
    assert inputs(read("\n".join(map(json.dumps, lines)))) == [
        {"sku": "7", "in_stock": False, "count": 1200, "weight": 2.5, "due": "2024-02-13"},
        {"sku": "", "tags": ["a"], "size": "S", "note": 5},
    ]


def test_a_byte_order_mark_after_a_blank_line_hides_no_column(read):
    assert inputs(read("\n\ufeffsku,count\na,1\n")) == [{"sku": "a", "count": 1}]


def test_a_json_array_is_told_from_json_lines(read):
    with pytest.raises(BadInput, match=r"row 1: it is an array.*jq"):
        read('[\n  {"sku": "a"}\n]', name="in.json")


def test_a_whole_number_in_json_may_have_a_point(read):
    assert repr(inputs(read('{"sku": "a", "count": 12.0}'))[0]["count"]) == "12"


def test_kwargs_take_every_column_and_a_required_optional_may_be_empty(read):
    def loose(job, limit: int | None, **rest): ...

    result = read("limit,Colour\n,007\n", fn=loose)
    assert (inputs(result), result.notices) == ([{"limit": None, "Colour": "007"}], [])


def test_a_key_may_name_inputs_and_extra_columns(read):
    result = read("sku,Batch No\n007,3\n007,3\n", key="v1-{sku}-{batch_no}")
    assert result.rows == [({"sku": "007"}, "v1-007-3")] * 2
    assert result.notices == []


@pytest.mark.parametrize(
    ("text", "key", "message"),
    [
        ("sku,count\na,1\nb,1\na,2\n", "{sku}", 'rows 2 and 4 would share the key "a"'),
        ("sku\na\na\n", "v1", 'rows 2 and 3 would share the key "v1"'),
        ("sku\na\n", "", "A key is text of 1 to"),
        ("sku\na\n", "{skus}", 'Did you mean "sku"'),
        ("sku,batch\na,\n", "{batch}", "row 2: .* is empty"),
    ],
)
def test_a_key_that_would_lose_a_job_is_refused(read, text, key, message):
    with pytest.raises(BadInput, match=message):
        read(text, key)


def test_values_in_a_key_stay_text():
    assert fill_key("{{{a}}}-{n}", {"a": "{n}", "n": 0}) == "{{n}}-0"


@pytest.mark.parametrize("header", ["Art.-Nr.", "SKU (intern)", "g:id", "Item #", "Code [EAN]"])
def test_a_key_may_name_a_header_with_punctuation(read, header):
    result = read(f"sku;{header}\na;007\n", key=f"v1-{{{header}}}")
    assert (result.rows, result.notices) == ([({"sku": "a"}, "v1-007")], [])


@pytest.mark.parametrize("key", ["{a.__class__}", "{a[0]}", "{a!r}", "{a:>9}"])
def test_format_syntax_in_a_key_is_only_a_name(key):
    with pytest.raises(BadInput, match="has no such value"):
        fill_key(key, {"a": "x"})


@pytest.mark.parametrize("key", ["{}", "{a", "a}"])
def test_a_key_takes_names_only(key):
    with pytest.raises(BadInput, match="only names in braces"):
        fill_key(key, {"a": "x"})
