import io
import os
import struct
from pathlib import Path

import pypdf
import pytest

from csconsole.errors import BadInput
from csconsole.llm.files import allowance_for, read_files
from csconsole.text import add_secrets
from tests.support.files import pdf, png

JPEG = (
    b"\xff\xd8\xff\xc0\x00\x0b\x08" + struct.pack(">HH", 8, 8) + b"\x01\x01\x11\x00\xff\xda\xff\xd9"
)
GIF = b"GIF89a" + struct.pack("<HH", 8, 8) + bytes(30) + b";"
WEBP = b"RIFF\x16\0\0\0WEBPVP8X\x0a\0\0\0" + bytes(4) + b"\x07\0\0\x07\0\0" + bytes(10)


def encrypted(password="password"):
    writer, out = pypdf.PdfWriter(io.BytesIO(pdf("Private"))), io.BytesIO()
    writer.encrypt(password, "the owner's", algorithm="AES-256")
    writer.write(out)
    return out.getvalue()


def test_content_decides_the_type(tmp_path):
    (tmp_path / "photo.jpg").write_bytes(png())
    sources = [Path("photo.jpg"), pdf("A"), JPEG, GIF, WEBP, b"Notes on %PDF-1.4"]
    assert [(file.name, file.media_type) for file in read_files(sources, tmp_path)] == [
        *(("photo.jpg", "image/png"), ("file 2", "application/pdf"), ("file 3", "image/jpeg")),
        *(("file 4", "image/gif"), ("file 5", "image/webp"), ("file 6", "text/plain")),
    ]


def test_a_pdf_that_opens_with_no_password_is_sent_without_its_encryption(tmp_path):
    (file,) = read_files(encrypted(""), tmp_path)
    sent = pypdf.PdfReader(io.BytesIO(file.data))
    assert (sent.is_encrypted, sent.pages[0].extract_text().strip()) == (False, "Private")


def test_text_is_the_same_however_it_was_saved_and_has_no_secret(tmp_path):
    add_secrets(["hunter2-0123456789"])
    saved = "Ђорђе\r\nhunter2-0123456789\r\n"
    files = read_files([saved.encode(each) for each in ("utf-8", "utf-8-sig", "utf-16")], tmp_path)
    assert {file.data.decode() for file in files} == {"Ђорђе\n[secret]\n"}


@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("a.docx", lambda: b"PK\x03\x04\0\0", "no PDF, JPEG"),
        ("a.txt", lambda: "café".encode("latin-1"), "UTF-8"),
        ("a.txt", lambda: b"", "empty"),
        ("a.pdf", lambda: b"<h1>Not found</h1>", "not what its name says"),
        ("a.pdf", lambda: pdf("A")[:200], "damaged PDF"),
        ("a.pdf", encrypted, "needs a password"),
        ("a.pdf", lambda: pdf(*"A" * 600), "it makes 601"),
        ("a.png", lambda: png()[:10], "damaged image"),
        ("a.png", lambda: png()[:-20], "cut short"),
        ("a.jpg", lambda: JPEG[:-2], "cut short"),
        ("a.gif", lambda: GIF[:-1], "cut short"),
        ("a.webp", lambda: WEBP[:4] + b"\xff" + WEBP[5:], "cut short"),
        ("a.jpg", lambda: b"\0\0\0\x18ftypheic" + bytes(20), "HEIC"),
        ("a.png", lambda: png(8001, 1), "8,001 by 1 pixels"),
        ("a.png", lambda: png() + bytes(7_500_000), "7.5 MB"),
        ("a.txt", lambda: b"a" * 24_000_000, "over 24 MB"),
    ],
)
def test_a_file_that_no_provider_takes_is_refused_by_name(tmp_path, name, make, words):
    (tmp_path / name).write_bytes(make())
    with pytest.raises(BadInput, match=f'Cannot send "{name}": .*{words}'):
        read_files([pdf("A"), Path(name)], tmp_path)


def test_what_is_no_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for sources, words in [
        (Path("pipe"), "no file at"),
        ([Path("missing.pdf")], "no file at"),
        ("a.pdf", r"Pass Path\(name\)"),
        ([None], "NoneType"),
        ([b"a"] * 101, "at most 100 files"),
    ]:
        with pytest.raises(BadInput, match=words):
            read_files(sources, tmp_path)


def test_an_allowance_grows_with_pixels_pages_and_text(tmp_path):
    wordy = "\n".join(["Rye and oats."] * 1000)
    sources = [png(), png(1024, 768), png(4000, 3000), pdf("A", "B"), pdf(wordy)]
    files = read_files(sources, tmp_path)
    parts = [(file.data, file.media_type.startswith("image/")) for file in files]
    assert [allowance_for(*part, "m") // 1000 for part in parts] == [4, 7, 32, 10, 18]
    assert allowance_for(*parts[0], "oai:gpt-4o-mini") == 48_169
    assert [allowance_for(data, True, "m") for data in (b"", b"no picture")] == [32_000] * 2
