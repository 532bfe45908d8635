import random
from dataclasses import replace

import pytest

from csconsole.watch.drift.norms import norms_of
from csconsole.watch.drift.rules import Assessment, assess
from csconsole.watch.drift.signals import Signals
from tests.benchmarks.drift import DECAYS, articles, labels, play, verdicts
from tests.support.prose import Watched, Writer

USUAL = Signals(words=600, headings=5, sources=4, repeated=0.0, likeness=0.0)
BASELINE = [replace(USUAL, words=words) for words in range(505, 705, 10)]
SHORT = replace(USUAL, words=200)

# Summaries that grow with their input and level off, a tenth longer or shorter by turns.
SUMMARIES = [
    replace(USUAL, words=round(scatter * size * 300 / (size + 300)), input_words=size)
    for size, scatter in zip(range(50, 1050, 50), [0.9, 1.1] * 10, strict=True)
]


def bands(baseline):
    return {name: norm.band() for name, norm in norms_of(baseline).by_signal.items()}


def test_each_decay_of_real_prose_trips_before_much_is_out():
    normal, decayed = play(articles(200, 300, (3, 6), (2, 5)), DECAYS, range(3))
    assert (normal["outputs"], normal["trips"], normal["odd_trips"]) == (300, 0, 0)
    assert normal["held"] <= 1  # The language reference says a few things twice.
    assert {name: found["contained"] for name, found in decayed.items()} == dict.fromkeys(DECAYS, 3)


@pytest.mark.parametrize("step", [labels, verdicts])
def test_short_outputs_are_never_held(step):
    normal, _ = play(step, {}, range(3))
    assert (normal["outputs"], normal["held"]) == (300, 0)


def test_one_odd_output_is_held_and_the_next_goes_on():
    why = "Length fell to 200 words in this output, from a usual 597."
    assert assess(SHORT, BASELINE, [USUAL] * 4) == Assessment(hold=True, signal="words", why=why)
    assert assess(USUAL, BASELINE, [SHORT]) == Assessment()


def test_the_third_far_output_trips_with_its_evidence():
    assert not assess(SHORT, BASELINE, [USUAL, SHORT]).trip
    third = assess(replace(USUAL, words=190), BASELINE, [USUAL, SHORT, SHORT])
    assert (third.hold, third.trip) == (True, True)
    assert third.why == (
        "Length fell to 200, 200 and 190 words in 3 of the last 3 outputs, from a usual 597."
    )


def test_a_shift_within_a_wide_variety_trips_on_its_mean_but_one_odd_output_does_not():
    varied = [replace(USUAL, words=words) for words in range(300, 900, 30)]

    def trips(*lengths):
        *recent, output = (replace(USUAL, words=words) for words in lengths)
        return assess(output, varied, recent).trip

    assert trips(1900, 800, 2100, 950, 1500)
    assert not trips(1900, 500, 2100, 950, 1500)
    assert not trips(800, 850, 800, 880, 90_000)


def test_where_lengths_differ_tenfold_a_few_long_ones_in_a_row_do_not_trip():
    varied = [replace(USUAL, words=round(100 * 1.14**n)) for n in range(20)]
    long, vast = replace(USUAL, words=2500), replace(USUAL, words=9000)
    assert not assess(long, varied, [long] * 4).trip
    assert assess(vast, varied, [vast] * 2).trip


def test_old_evidence_trips_nothing_on_a_good_output():
    assert assess(USUAL, BASELINE, [SHORT] * 4) == Assessment()


def test_nothing_is_judged_until_there_are_eight_outputs():
    assert assess(SHORT, BASELINE[:7], []) == Assessment()
    assert bands(BASELINE[:7]) == {}
    assert assess(SHORT, BASELINE[:8], []).hold


def test_an_odd_output_among_the_first_does_not_blind_the_baseline():
    assert assess(SHORT, [replace(USUAL, words=9), *BASELINE[1:]], []).hold


def test_slow_decay_cannot_drag_the_baseline():
    writer, watched = Writer(random.Random(0)), Watched()
    assert any(watched.see(writer.article(round(300 * 0.995**n))).trip for n in range(160))


def test_a_small_steady_change_is_not_drift():
    changed = replace(USUAL, words=420, headings=2, sources=1, repeated=0.1, likeness=0.3)
    assert assess(changed, [USUAL] * 20, [changed] * 4) == Assessment()


def test_what_the_baseline_often_lacks_or_repeats_is_not_missed():
    plain = replace(USUAL, sources=0, likeness=1.0)
    assert assess(plain, [USUAL, USUAL, USUAL, plain] * 5, [plain] * 4) == Assessment()


def test_bands_are_in_each_signals_own_unit():
    found = bands(BASELINE)
    assert found.keys() == {"words", "headings", "sources", "repeated", "likeness"}
    assert 300 < found["words"].low < 505 < found["words"].usual < 700 < found["words"].high < 1100
    assert (found["repeated"].low, found["repeated"].high) == (None, pytest.approx(0.2))
    assert (found["sources"].low, found["sources"].high) == (pytest.approx(0.5), None)


def test_length_is_expected_from_the_size_of_the_input():
    brief = replace(USUAL, words=60)
    assert not assess(replace(brief, input_words=70), SUMMARIES, []).hold
    assert assess(replace(brief, input_words=900), SUMMARIES, []).why == (
        "Length fell to 60 words in this output, from a usual 220 for an input of that size."
    )


@pytest.mark.parametrize(
    ("input_words", "words", "held"),
    [(9000, 230, False), (9000, 1500, False), (9000, 60, True), (20, 15, False), (1, 0, True)],
)
def test_beyond_the_sizes_seen_length_may_level_off_or_keep_in_proportion(input_words, words, held):
    assert assess(replace(USUAL, words=words, input_words=input_words), SUMMARIES, []).hold == held


def test_a_length_that_never_followed_its_input_is_not_excused_by_it():
    unrelated = [replace(row, input_words=[50, 900][n % 2]) for n, row in enumerate(BASELINE)]
    assert assess(replace(SHORT, input_words=10), unrelated, []).hold


def test_after_one_length_that_is_out_the_next_is_held_for_less():
    shortish = replace(USUAL, words=400)
    assert not assess(shortish, BASELINE, [USUAL]).hold
    assert assess(shortish, BASELINE, [SHORT]).hold


def test_one_story_that_comes_in_twice_is_not_held_but_a_run_of_it_is():
    baseline = [replace(row, relevance=0.8) for row in SUMMARIES]
    again = replace(baseline[10], likeness=0.9)
    assert not assess(again, baseline, []).hold
    assert assess(again, baseline, [again]).signal == "likeness"
    assert assess(replace(again, relevance=0.39), baseline, []).signal == "likeness"
    one_prompt = [replace(row, relevance=0.8, input_words=500) for row in BASELINE]
    assert assess(replace(one_prompt[10], likeness=0.9), one_prompt, []).signal == "likeness"
