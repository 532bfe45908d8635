import json
import random
import zlib

import pytest

from csconsole.watch.drift.signals import Sketches, compare, measure
from tests.support.prose import looping, paragraphs, reworded

TEXT = "\n\n".join(paragraphs()[:12])
OTHER = "\n\n".join(paragraphs()[200:212])

NEWS = (
    "Градска скупштина Београда усвојила је јуче буџет за следећу годину. Највише новца добиће "
    "изградња метроа, обнова школа и куповина нових аутобуса. Опозиција тврди да су трошкови "
    "потцењени, а градоначелник обећава да цене превоза и грејања неће расти."
)
ITS_SUMMARY = (
    "U Beogradu je usvojen budžet: novac ide na izgradnju metroa, obnovu škole i nove autobuse. "
    "Opoziciju brinu troškovi, dok prema gradonačelniku cena grejanja ostaje ista."
)
ANOTHER_SUMMARY = (
    "Košarkaši su sinoć pobedili u gostima posle produžetka, a trener je pohvalio odbranu i "
    "najavio da će povređeni kapiten igrati već u nedelju protiv šampiona."
)


def signals_of(text, recent, input_text=""):
    return compare(measure(text, input_text), recent)


def test_words_headings_and_sources_are_counted():
    text = "# Кафа\n\nВиди [ово](https://a.example) и https://a.example/.\n\n```\n# http://b\n```"
    signals = measure(text)
    assert (signals.words, signals.headings, signals.sources) == (6, 1, 1)


def test_json_is_measured_by_its_string_values():
    output = json.dumps({"title": "## Кафа", "n": 7, "parts": [{"body": TEXT}]})
    assert measure(output) == measure(f"## Кафа\n\n{TEXT}")


def test_a_loop_shows_as_repeated_text():
    assert measure(TEXT).repeated < 0.1
    assert measure(looping(TEXT)).repeated == pytest.approx(0.5, abs=0.1)


def test_likeness_is_to_the_nearest_recent_output():
    text, other = measure(TEXT).sketches, measure(OTHER).sketches
    assert signals_of(TEXT, [text, other]).likeness == 1
    assert signals_of(TEXT.replace("attribute", "field", 2), [text]).likeness > 0.8
    assert signals_of(TEXT, [other, Sketches(b"damaged", b"damaged")]).likeness < 0.1
    assert signals_of(TEXT, [text, *[other] * 5]).likeness < 0.1


def test_a_stored_sketch_means_the_same_in_any_process():
    expected = zlib.crc32(b"onetwothree").to_bytes(4) + b"\xff" * 252
    assert measure("One two three").sketches.phrases == expected


@pytest.mark.parametrize(
    "text", ["", "yes", "[1] is not JSON", "\ud800", "[" * 5000, TEXT], ids=len
)
def test_any_text_has_a_sketch_of_one_size(text):
    sketches = measure(text, text).sketches
    assert len(sketches.phrases) == 256
    assert signals_of(text, [sketches]).likeness == 1


def test_relevance_reads_serbian_in_either_script_whatever_the_endings():
    found = signals_of(ITS_SUMMARY, [], NEWS).relevance
    assert found > 0.7
    assert signals_of(ANOTHER_SUMMARY, [], NEWS).relevance < 0.1
    unmarked = ITS_SUMMARY.translate(str.maketrans("žšč", "zsc"))
    assert signals_of(unmarked, [], NEWS).relevance == found
    as_json = json.dumps({"text": NEWS.replace(" ", "\n")})
    assert signals_of(ITS_SUMMARY, [], as_json).relevance == found


def test_a_few_words_have_no_relevance():
    assert signals_of("Yes, that is billing.", [measure(TEXT).sketches], TEXT).relevance is None


def test_a_rewording_shows_unless_the_input_explains_it():
    again, recent = reworded(TEXT, random.Random(1)), [measure(TEXT).sketches]
    found = signals_of(again, recent)
    assert (found.likeness < 0.1, found.reworded > 0.7) == (True, True)
    assert signals_of(OTHER, recent).reworded < 0.4
    assert signals_of(again, recent, TEXT).reworded == 0
    assert signals_of(ITS_SUMMARY, [measure(NEWS).sketches]).reworded > 0.5
