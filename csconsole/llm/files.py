"""Reads the files that go with a prompt, and refuses one that a provider would not take.

The limits are those of Anthropic's API, the stricter one, so that any model can take over.
"""

import codecs
import hashlib
import io
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from csconsole.errors import BadInput
from csconsole.system.capacity import Bound
from csconsole.text import one_line, without_secrets
from csconsole.values.records import PDF, TEXT, File

if TYPE_CHECKING:
    from pypdf import PdfReader

Source = Path | bytes

# Base64 adds a third, and a request takes 32 MB and an image 10 MB.
MOST_BYTES = 24_000_000
MOST_IMAGE_BYTES = 7_500_000
MOST_FILES = 100
MOST_PAGES = 600
LONGEST_SIDE_PIXELS = 8000

# For a provider that cannot count them. Mistral's token for each 16 by 16 pixels is the finest
# grain, some models enlarge a small image, and Gemini's tiles reach the most.
PIXELS_A_TOKEN, LEAST_IMAGE_TOKENS, MOST_IMAGE_TOKENS = 256, 4096, 32_000
PAGE_IMAGE_TOKENS = 5000
GPT_4O_MINI_IMAGE_TOKENS = 2833 + 8 * 5667  # It bills an image as 33 times its tokens.

# The bytes of files that are being read and stored. That is quick, so more at once gains nothing.
BEING_READ = Bound(lambda: 2 * MOST_BYTES)

_SIGNATURES = {
    PDF: re.compile(rb"(\xef\xbb\xbf)?\s{0,1000}%PDF-"),
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}
_HEIC = re.compile(rb"\0...ftyp(hei[cmsx]|hev[cx]|m[is]f1|avi[fs])", re.DOTALL)
_IS_WHOLE: dict[str, Callable[[bytes], bool]] = {
    "image/png": lambda data: b"IEND\xaeB`\x82" in data,
    # A phone may put a film after the picture's end, and a thumbnail with its own end before it.
    "image/jpeg": lambda data: _jpeg_ends(data),
    "image/gif": lambda data: b"\0;" in data[-100:],
    "image/webp": lambda data: len(data) >= 8 + int.from_bytes(data[4:8], "little"),
}
_BINARY_SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp")


class Unusable(Exception):
    """Says what is wrong with a file, as the end of a sentence that names it."""


def listed(sources: Iterable[Source] | Source) -> list[Source]:
    if isinstance(sources, str | bytes | os.PathLike) or not isinstance(sources, Iterable):
        return [sources]
    return list(islice(sources, MOST_FILES + 1))


def size_of(sources: Iterable[Source], folder: Path) -> int:
    """About how many bytes `read_files` will take. It is for that to say what is wrong with one."""
    size = 0
    for each in sources:
        with suppress(Exception):
            if isinstance(each, bytes | bytearray):
                size += len(each)
            else:
                size += (folder / Path(each).expanduser()).stat().st_size
    return min(size, MOST_BYTES)


def read_files(sources: Iterable[Source] | Source, folder: Path) -> tuple[File, ...]:
    """Raises BadInput, with the file's name. A relative path starts from the folder."""
    files: list[File] = []
    room, pages = MOST_BYTES, 0
    for number, source in enumerate(listed(sources), 1):
        name = f"file {number}"
        try:
            if isinstance(source, os.PathLike):
                name = one_line(without_secrets(Path(source).name), 200)
            if number > MOST_FILES:
                raise Unusable(f"a call takes at most {MOST_FILES} files")
            file = _file(name, _bytes(source, folder, room))
            pages += _page_count(file.data) if file.media_type == PDF else 0
            if pages > MOST_PAGES:
                raise Unusable(f"a call takes {MOST_PAGES} pages, and it makes {pages:,}. Split it")
        except Unusable as problem:
            raise BadInput(f'Cannot send "{name}": {problem}.') from None
        room -= file.size
        files.append(file)
    return tuple(files)


def allowance_for(data: bytes, is_image: bool, model: str) -> int:
    """Generous tokens for an image, or for a PDF's pages as pictures and its text by the byte."""
    import imagesize

    flat = GPT_4O_MINI_IMAGE_TOKENS if "gpt-4o-mini" in model else 0
    if is_image:
        tokens = MOST_IMAGE_TOKENS
        with suppress(Exception):  # Its size is not known, so it counts as the largest.
            width, height = imagesize.get(io.BytesIO(data))
            if min(width, height) > 0:
                tokens = min(tokens, LEAST_IMAGE_TOKENS + int(width * height) // PIXELS_A_TOKEN)
        return flat or tokens
    with open_pdf(data) as pdf:
        texts = (page.extract_text().encode(errors="replace") for page in pdf.pages)
        return sum((flat or PAGE_IMAGE_TOKENS) + len(text) for text in texts)


def is_pdf(data: bytes) -> bool:
    return bool(_SIGNATURES[PDF].match(data))


@contextmanager
def open_pdf(data: bytes) -> Iterator["PdfReader"]:
    """Whatever goes wrong while it is being read raises Unusable."""
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It would write over the console.
    try:
        # Closing it lets go of the data, which the reader's cycles would keep until a collection.
        with io.BytesIO(data) as stream:
            yield pypdf.PdfReader(stream)
    except Unusable:
        raise
    except pypdf.errors.FileNotDecryptedError:
        raise Unusable("it needs a password. Save a copy that has none") from None
    except Exception as error:  # A damaged PDF can raise anything.
        raise Unusable(f"it is a damaged PDF ({one_line(str(error), 80)})") from None


def _bytes(source: object, folder: Path, room: int) -> bytes:
    if isinstance(source, os.PathLike):
        path = folder / Path(source).expanduser()
        try:
            if not path.is_file():  # Opening a pipe would wait for ever.
                raise Unusable(f"there is no file at {one_line(str(path))}")
            with path.open("rb") as stream:
                # A read takes all the memory that it asks for. Files in /proc have no size.
                source = stream.read(min(room, path.stat().st_size or room) + 1)
        except OSError as error:
            raise Unusable(f"it cannot be read ({error.strerror})") from None
    elif isinstance(source, str):
        raise Unusable(f'"{one_line(source, 60)}" is a str. Pass Path(name), or text.encode()')
    elif not isinstance(source, bytes | bytearray):
        raise Unusable(f"it is a {type(source).__name__}, and should be a Path or bytes")
    if len(source) > room:
        raise Unusable(f"with it, the call's files are over {MOST_BYTES // 10**6} MB. Send less")
    return bytes(source)


def _file(name: str, data: bytes) -> File:
    """Its content decides its type."""
    media_type = next((kind for kind, start in _SIGNATURES.items() if start.match(data)), TEXT)
    if _HEIC.match(data):
        raise Unusable("it is a HEIC or AVIF photo, which models cannot read. Save it as JPEG")
    if media_type == TEXT:
        data = _as_text(name, data)
    elif media_type == PDF:
        data = _unrestricted(data)
    else:
        _check_image(data, media_type)
    return File(name, media_type, len(data), hashlib.sha256(data).hexdigest(), data)


def _as_text(name: str, data: bytes) -> bytes:
    """As UTF-8 with plain line ends. It will be stored, so it loses its secrets."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-16" if is_utf16 else "utf-8-sig").read()
    except UnicodeError:
        text = "\0"
    if not text.strip():
        raise Unusable("it is empty")
    if name.lower().endswith(_BINARY_SUFFIXES):
        raise Unusable("its content is not what its name says. It may be a failed download")
    if "\0" in text:
        raise Unusable("it is no PDF, JPEG, PNG, GIF, WebP or UTF-8 text. Save it as one of these")
    return without_secrets(text).encode()


def _check_image(data: bytes, media_type: str) -> None:
    import imagesize

    if len(data) > MOST_IMAGE_BYTES:
        raise Unusable(f"an image may have {MOST_IMAGE_BYTES / 10**6:g} MB. Make it smaller")
    try:
        width, height = imagesize.get(io.BytesIO(data))
    except Exception:  # A damaged header can raise anything.
        width = height = 0
    if min(width, height) < 1:
        raise Unusable("it is a damaged image")
    if not _IS_WHOLE[media_type](data):
        raise Unusable("the image is cut short. It may be a failed download")
    if max(width, height) > LONGEST_SIDE_PIXELS:
        most = f"a side may have {LONGEST_SIDE_PIXELS:,}"
        raise Unusable(f"it has {width:,} by {height:,} pixels, and {most}. Make it smaller")


def _jpeg_ends(data: bytes) -> bool:
    at = 2
    while data[at : at + 1] == b"\xff" and data[at + 1 : at + 2] != b"\xda":
        at += 1 if data[at + 1 : at + 2] == b"\xff" else 2 + int.from_bytes(data[at + 2 : at + 4])
    return data.find(b"\xff\xd9", at) >= 0


def _unrestricted(data: bytes) -> bytes:
    """A PDF that only forbids copying is encrypted with no password, and providers refuse that."""
    if b"/Encrypt" not in data:
        return data
    with open_pdf(data) as pdf:
        if not pdf.is_encrypted:
            return data
        import pypdf

        pypdf.PdfWriter(clone_from=pdf).write(plain := io.BytesIO())
        return plain.getvalue()


def _page_count(data: bytes) -> int:
    with open_pdf(data) as pdf:
        if not pdf.pages:
            raise Unusable("it has no pages")
        return len(pdf.pages)
