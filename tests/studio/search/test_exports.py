from datetime import date
from zipfile import ZipFile

import pytest

from csconsole.errors import BadInput
from csconsole.studio.search.exports import read_export
from csconsole.text import spreadsheets

METRICS = "Clicks,Impressions,CTR,Position"
QUERIES = f"Top queries,{METRICS}\nrye bread,12,1200,1%,7.125\n"
ROWS = [("rye bread", 12, 1200, 7.125, None)]


def zipped(path, files):
    with ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


@pytest.mark.parametrize(
    "text",
    [
        QUERIES,
        "\ufeffBericht;;;;\r\nSuchanfragen;Klicks;Impr;CTR;Pos\r\nrye bread;12;1.200;1,0 %;7,125",
        "上位のクエリ,クリック数,表示回数,CTR,掲載順位\nrye bread,12,1200,1%,7.125\n",
        'Position,Impressions,Query,CTR,Clicks\n7.125,"1,200",rye bread,0.01,12.0\n',
        "Upiti,a,b,c,d,e,f,g,h\nrye bread,12,3,1200,900,1%,0%,7.125,9\ngone,0,1,0,50,0%,2%,0,4\n",
    ],
)
def test_every_spelling_gives_the_same_rows(tmp_path, text):
    (tmp_path / "x.csv").write_text(text)
    assert read_export(tmp_path / "x.csv").rows == ROWS


def test_a_row_of_totals_and_odd_spaces_make_no_new_queries(tmp_path):
    (tmp_path / "x.csv").write_text(QUERIES + '" Cafe\u0301\xa0x",1,5,20%,2\nSum,13,1205,1%,9')
    assert read_export(tmp_path / "x.csv").rows == [*ROWS, ("café x", 1, 5, 2, None)]


def test_a_zip_in_an_unlisted_language_gives_its_queries_and_period(tmp_path):
    files = {
        "Kaavio.csv": "Päivä,a,b,c,d\n2026-03-01,1,2,50%,3\n2026-03-28,0,0,,\n",
        "__MACOSX/._Kyselyt.csv": "\0\5",
        "Sivut.csv": "Sivut,a,b,c,d\nhttps://blog.example/,1,2,50%,3\n",
        "Kyselyt.csv": "Kyselyt,a,b,c,d\nrye bread,12,1200,1%,7.125\n",
        "Maat.csv": "Maa,a,b,c,d\nSuomi,1,2,50%,3\n",
        "Suodattimet.csv": "Suodatin,Arvo\nHakutyyppi,Verkko\n",
    }
    export = read_export(zipped(tmp_path / "x.zip", files))
    assert (export.rows, export.period) == (ROWS, (date(2026, 3, 1), date(2026, 3, 28)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"Top pages,{METRICS}\nhttps://a.example/,1,2,50%,3", "is the Pages table"),
        (f"Country,{METRICS}\nSerbia,1,2,50%,3", "is the Countries table"),
        (f"Gerät,{METRICS}\nComputer,1,2,50%,3", "is the Devices table"),
        (f"Päivä,{METRICS}\n1.3.2026,1,2,50%,3", "is the Dates table"),
        ("Maa,a,b,c,d\nSuomi,1,2,50%,3\nRuotsi,1,2,50%,3", "is the Countries table"),
        ("Laite,a,b,c,d\nMobiili,1,2,50%,3\nTabletti,1,2,50%,3", "is the Devices table"),
        ("sku,name\n1,a", "not a table of queries"),
        ("rye,1,2,50%,3\noat,1,2,50%,3", "not a table of queries"),
        (QUERIES + "oat,many,2,0%,3", 'row 3: clicks "many"'),
        (QUERIES + "oat,1,2,0%,03. Mai", 'row 3: position "03. Mai"'),
        (QUERIES + "oat,9,2,0%,3", "row 3: .* more clicks than impressions"),
        ("PK\x03\x04cut short", "damaged"),
    ],
)
def test_anything_else_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(BadInput, match=message):
        read_export(tmp_path / "x.csv")


def test_a_zip_with_no_queries_does_not_fall_back_on_another_table(tmp_path):
    files = {"Queries.csv": f"Top queries,{METRICS}\n", "Maat.csv": "Maa,a,b,c,d\nX,1,2,50%,3"}
    with pytest.raises(BadInput, match="no queries with impressions"):
        read_export(zipped(tmp_path / "x.zip", files))


def test_a_zip_is_not_unpacked_past_its_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheets, "LARGEST_FILE", 5_000)
    with ZipFile(tmp_path / "x.zip", "w", compression=8) as archive:
        archive.writestr("Queries.csv", QUERIES * 1_000)
    with pytest.raises(BadInput, match="unpacks to over"):
        read_export(tmp_path / "x.zip")
