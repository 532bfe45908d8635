import json
import zlib

import pytest

from csconsole.watch.signals import measure
from tests.support.prose import looping, paragraphs

TEXT = "\n\n".join(paragraphs()[:12])
OTHER = "\n\n".join(paragraphs()[200:212])


def test_words_headings_and_sources_are_counted():
    text = "# Кафа\n\nВиди [ово](https://a.example) и https://a.example/.\n\n```\n# http://b\n```"
    signals = measure(text, [])
    assert (signals.words, signals.headings, signals.sources) == (6, 1, 1)


def test_json_is_measured_by_its_string_values():
    output = json.dumps({"title": "## Кафа", "n": 7, "parts": [{"body": TEXT}]})
    assert measure(output, []) == measure(f"## Кафа\n\n{TEXT}", [])


def test_a_loop_shows_as_repeated_text():
    assert measure(TEXT, []).repeated < 0.1
    assert measure(looping(TEXT), []).repeated == pytest.approx(0.5, abs=0.1)


def test_likeness_is_to_the_nearest_recent_output():
    text, other = measure(TEXT, []).sketch, measure(OTHER, []).sketch
    assert measure(TEXT, [text, other]).likeness == 1
    assert measure(TEXT.replace("attribute", "field", 2), [text]).likeness > 0.8
    assert measure(TEXT, [other, b"damaged"]).likeness < 0.1
    assert measure(TEXT, [text, *[other] * 5]).likeness < 0.1


def test_a_stored_sketch_means_the_same_in_any_process():
    expected = zlib.crc32(b"onetwothree").to_bytes(4) + b"\xff" * 252
    assert measure("One two three", []).sketch == expected


@pytest.mark.parametrize(
    "text", ["", "yes", "[1] is not JSON", "\ud800", "[" * 5000, TEXT], ids=len
)
def test_any_text_has_a_sketch_of_one_size(text):
    sketch = measure(text, []).sketch
    assert len(sketch) == 256
    assert measure(text, [sketch]).likeness == 1
