"""A shop's own file goes in, and the same file comes out with the results in their rows."""

import csv
import re
import time
import zipfile
from datetime import datetime

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference

from csconsole.store.operator import uploads
from csconsole.values.records import NewJob
from csconsole.workspace import queueing

PIPELINES = """
    from datetime import date

    @pipeline
    def shout(job, title: str, body: str = ""):
        if title.startswith("bad"):
            raise PermanentError(f"There are {len(title)} letters.")
        return {"title": title.upper(), "body": body.replace("ok", "ОК"), "letters": len(title)}

    @pipeline
    def lenient(job, title: str = "", body: str = ""): ...

    @pipeline
    def typed(job, sku: str, shown: str, price: float, due: date, stock: int, sold: bool): ...
"""
SHOP = (
    '\ufeffSpring list;;;\r\n\r\nHandle;"Title";Body;Price\r\n'
    'mug;Mug;"<p class=""a"">One;\r\ntwo</p>";"14,00"\r\n'
    "mug;;;15,00\r\n"
    "pan;bad pan;Iron;39,00\r\n"
    "\r\n"
    "tea; - tea ;;007"
)
QUEUE = ("enqueue", "shout", "--from", "shop.csv", "--key", "{Handle}", "--skip-empty", "title")
INTO = ("export", "out.csv", "--into", "shop.csv")


@pytest.fixture
def shop(cli, sandbox, monkeypatch):
    sandbox.write(PIPELINES)
    monkeypatch.chdir(sandbox.folder)
    (file := sandbox.folder / "shop.csv").write_bytes(SHOP.encode())
    return file


def workbook(path, *rows, formats=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for address, format in dict(formats).items():
        book.active[address].number_format = format
    book.save(path)
    return book


def test_only_the_named_cells_differ(shop, cli, sandbox):
    assert 'Skipped 1 row with nothing in "title"' in cli(*QUEUE).err
    sandbox.drain()
    said = cli(*INTO, "--column", "title=Title", "--column", "body=body").prose
    changed = SHOP.replace("mug;Mug", "mug;MUG").replace(" - tea ", '" - TEA"')
    assert shop.with_name("out.csv").read_bytes().decode() == changed.replace(";\r\ntwo", ";\ntwo")
    assert "results in 2 rows" in said
    assert "1 whose job is not done, and 1 with no job" in said


def test_with_no_column_named_the_results_are_added_at_the_end(shop, cli, sandbox):
    cli(*QUEUE), sandbox.drain(), cli(*INTO)
    with shop.with_name("out.csv").open(newline="") as file:
        rows = [row[3:] for row in csv.reader(file, delimiter=";") if row]
    assert rows[1] == ["Price", "title", "body", "letters"]
    assert rows[3:] == [["15,00", "", "", ""], ["39,00", "", "", ""], ["007", " - TEA", "", "5"]]


def test_a_table_of_one_column_gains_a_separator(shop, cli, sandbox):
    shop.write_text('title\nMug, blue\n"Pan"\nbad, too\n')
    cli(*QUEUE[:4]), sandbox.drain(), cli(*INTO, "--column", "letters=Size")
    assert shop.with_name("out.csv").read_text() == (
        'title,Size\n"Mug, blue",9\n"Pan",3\n"bad, too",\n'
    )


def test_rows_of_variants_are_refused_with_the_flag_that_skips_them(shop, cli, sandbox):
    for pipeline in ("shout", "lenient"):
        said = cli("enqueue", pipeline, "--from", shop, code=2).prose
        assert re.search(r"row 5 \(line 6\).*--skip-empty Title", said), said
    assert 'Did you mean "Title"' in cli(*QUEUE[:-1], "Titel", code=2).err
    assert not sandbox.jobs()


def test_no_row_gets_another_rows_answer(shop, cli, sandbox):
    cli(*QUEUE), sandbox.drain()
    assert "never written over" in cli("export", shop, "--into", shop, code=2).err
    assert 'Did you mean "title"' in cli(*INTO, "--column", "titel=Title", code=2).err
    for edited in (SHOP.replace("mug;;;15,00\r\n", ""), SHOP.replace("mug;Mug", "mug;Cup")):
        shop.write_bytes(edited.encode())
        assert "no longer has the row of" in cli(*INTO, code=1).prose
    # The job is done, so it keeps its old input, and the new row is not its own.
    cli(*QUEUE, "--update")
    assert not shop.with_name("out.csv").exists()
    said = cli(*INTO, "--column", "title=Title").prose
    assert "Left out 1 job whose row has since changed or gone (the first is job 1)" in said
    assert "mug;Cup;" in (text := shop.with_name("out.csv").read_text())
    assert "- TEA" in text

    shop.write_bytes(SHOP.replace("mug;;;15,00\r\n", "").replace("bad pan", "Pan").encode())
    cli(*QUEUE, "--update"), sandbox.drain(), cli(*INTO, "--column", "title=Title")
    assert "pan;PAN;Iron" in shop.with_name("out.csv").read_text()


def test_a_row_gets_no_answer_that_was_made_from_its_correction(shop, cli, sandbox):
    cli(*QUEUE), sandbox.drain()
    shop.with_name("mended.csv").write_bytes(SHOP.replace("bad pan", "Wok").encode())
    cli(*QUEUE[:3], "mended.csv", *QUEUE[4:], "--update"), sandbox.drain()
    assert "the row of 1 job (the first is job 2)" in cli(*INTO, code=1).prose


def test_another_encoding_is_named_and_kept(shop, cli, sandbox):
    shop.write_bytes("Handle;title;body\r\na;Café;Größe ok\r\n".encode("cp1252"))
    assert "--encoding cp1252" in cli(*QUEUE, code=2).prose
    assert "no encoding" in cli(*QUEUE, "--encoding", "rot13", code=2).err
    cli(*QUEUE, "--encoding", "Windows-1252"), sandbox.drain()
    assert 'row 2: cp1252 has no "О"' in cli(*INTO, code=2).prose
    cli(*INTO, "--column", "title=title")
    assert shop.with_name("out.csv").read_bytes() == shop.read_bytes().replace(b"af\xe9", b"AF\xc9")


def test_the_reasons_of_failed_rows_are_listed_exported_and_counted(shop, cli, sandbox):
    shop.write_text("title\nbad\nfine\nbad too\n")
    cli(*QUEUE[:4]), sandbox.drain()
    assert "2 failed (error), as job 1: There are 3 letters." in cli("wait", code=1).prose
    assert "Job 3: There are 7 letters." in cli("jobs").prose
    assert cli("jobs", "--json").json[0]["detail"] == "There are 7 letters."
    cli("export", "out.xlsx")
    *_, reasons = zip(*openpyxl.load_workbook("out.xlsx").active.values, strict=True)
    assert reasons == ("reason", "error: There are 3 letters.", None, "error: There are 7 letters.")


def test_a_workbook_is_read_as_its_sheet_shows_it(shop, cli, sandbox):
    header = ["SKU", "Shown", "Price", "Due", "Stock", "Sold"]
    day = datetime(2027, 2, 1)  # noqa: DTZ001
    book = workbook(
        "in.xlsx",
        *(["Spring list"], [], header),
        [7, 1234.5, 1.234, day, 1200, True, None, "a note"],
        [],
        ["007", day, "2,5", "13.2.2027", "1.200", "no"],
        [8901234567890, 0.155, 0.1 + 0.2, day, 3.0, 0],
        formats={"A4": "000", "B4": '#,##0.00 "€"', "B6": "dd.mm.yyyy", "B7": "0%"},
    )
    notes = book.create_sheet("Read me", 0)
    notes.append(["Prices are without tax."]), notes.append(["Ask the shop."])
    book.active = 1
    book.save("in.xlsx")
    cli("enqueue", "typed", "--from", "in.xlsx")
    assert [[*job.input.values()] for job in sandbox.jobs()] == [
        ["007", "1,234.50 €", 1.234, "2027-02-01", 1200, True],
        ["007", "01.02.2027", 2.5, "2027-02-13", 1200, False],
        ["8901234567890", "16%", 0.3, "2027-02-01", 3, False],
    ]

    def refusal(*options):
        book.save("in.xlsx")
        return cli("enqueue", "typed", "--from", "in.xlsx", *options, code=2).prose

    book.active["B4"] = "#N/A"
    assert 'row 4: shown "#N/A" is a formula\'s error' in refusal()
    book.active["B4"] = "=1+1"
    assert "never calculated" in refusal()
    book.copy_worksheet(book.active).title = "Autumn"
    assert '"Sheet", "Autumn". Name one with --sheet' in refusal()
    assert 'Did you mean "Autumn"' in refusal("--sheet", "Autum")


def test_what_is_no_workbook_or_unpacks_too_far_is_refused(shop, cli, monkeypatch):
    workbook("in.xlsx", ["title"], ["Mug"])
    shop.write_bytes(shop.with_name("in.xlsx").read_bytes()[:300])
    assert "is damaged" in cli(*QUEUE, code=2).prose
    monkeypatch.setattr("csconsole.text.workbooks.LARGEST_UNPACKED", 1000)
    assert "unpacks to over" in cli("enqueue", "shout", "--from", "in.xlsx", code=2).prose


def test_a_workbook_comes_back_with_its_other_sheets_and_charts(shop, cli, sandbox):
    rows = [
        ["Title", "Body", "Price"],
        ["=a_x000B_b", None, 14],
        [None, None, 15],
        ["pan", "ok", 9],
    ]
    book = workbook("in.xlsx", *rows, formats={"A4": "@"})
    book.active["A2"].data_type = "s"
    sales = book.create_sheet("Sales")
    sales.append(["May", 3]), sales.append(["June", "=B1*2"])
    (chart := BarChart()).add_data(Reference(sales, 2, 1, 2, 2))
    sales.add_chart(chart)
    book.save("in.xlsx")
    cli("enqueue", "shout", "--from", "in.xlsx", "--sheet", "sheet", "--skip-empty", "Title")
    sandbox.drain()
    named = ("--column", "title=Title", "--column", "body=Body", "--column", "letters=Size")
    assert "End its name in .xlsx" in cli("export", "o.csv", "--into", "in.xlsx", code=2).err
    cli("export", "out.xlsx", "--into", "in.xlsx", *named)

    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [[cell or None for cell in row] for row in sheet.values] == [
        ["Title", "Body", "Price", "Size"],
        ["=A_x000B_B", None, 14, 4],
        [None, None, 15, None],
        ["PAN", "ОК", 9, 3],
    ]
    assert (sheet["A2"].data_type, sheet["A4"].number_format) == ("s", "@")
    with zipfile.ZipFile("in.xlsx") as old, zipfile.ZipFile("out.xlsx") as new:
        differing = {part for part in old.namelist() if old.read(part) != new.read(part)}
    assert differing == {"xl/workbook.xml", "xl/worksheets/sheet1.xml"}


@pytest.mark.parametrize(("dies_in", "calls", "queued"), [("stage", 3, 0), ("queue_part", 5, 7)])
def test_a_command_that_dies_among_its_parts_queues_all_or_none(
    shop, cli, sandbox, monkeypatch, dies_in, calls, queued
):
    def dying(*arguments, **options):
        if next(countdown, None) == 1:
            raise KeyboardInterrupt
        return real(*arguments, **options)

    real, countdown = getattr(uploads, dies_in), iter(range(calls, 0, -1))
    monkeypatch.setattr(uploads, dies_in, dying)
    monkeypatch.setattr(queueing, "PART_ROWS", 2)
    monkeypatch.setattr(uploads, "SILENT_SECONDS", 0)
    shop.write_text("title\n" + "".join(f"{number}\n" for number in range(7)))
    cli(*QUEUE[:4], code=130)
    assert len(sandbox.jobs()) == (2 if queued else 0)
    sandbox.drain()
    assert [job.result["title"] for job in sandbox.jobs()] == [*map(str, range(queued))]


def test_a_drain_beside_another_engine_waits_for_rows_that_are_no_jobs_yet(sandbox):
    def accept_one(sql):
        upload_id = uploads.begin(sql, time.time(), NewJob("p", "default", "", ""), False, None)
        uploads.stage(sql, upload_id, [uploads.InputRow("{}", None)])
        uploads.accept(sql, time.time(), upload_id)

    sandbox.write("@pipeline\ndef p(job): pass")
    sandbox.start()
    assert sandbox.workspace.hosting.drained_by_another()
    sandbox.workspace.resources.write(accept_one)
    assert not sandbox.workspace.hosting.drained_by_another()
