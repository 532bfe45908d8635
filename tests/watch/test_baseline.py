import random
from dataclasses import replace

from csconsole.watch.drift.baseline import BASELINE_SIZE, METHOD, Baseline, Member, read_baseline
from csconsole.watch.drift.norms import norms_of
from csconsole.watch.drift.signals import Signals
from tests.support.prose import Watched, paragraphs

USUAL = Signals(words=600, headings=5, sources=4, repeated=0.0, likeness=0.0)
FIELDS = paragraphs()[0] + paragraphs()[1]
PATTER = " ".join(paragraphs()[300:303])


def joined(baseline, members):
    for member in members:
        baseline = read_baseline(baseline.joined_by(member).to_json())
    return baseline


def test_a_full_baseline_takes_no_more():
    members = [Member(job, 0, replace(USUAL, words=500 + job)) for job in range(60)]
    assert joined(Baseline(), members).members == tuple(members[:BASELINE_SIZE])


def test_one_job_has_three_places_which_go_by_lot():
    baseline = joined(Baseline(), [Member(7, lot, USUAL) for lot in (5, 9, 4, 8, 1, 6)])
    assert [member.lot for member in baseline.members] == [5, 4, 1]


def test_members_of_an_earlier_method_judge_until_each_is_replaced():
    old = Baseline(tuple(Member(job, 0, USUAL, method=METHOD - 1) for job in range(20)))
    new = [Member(job, 0, replace(USUAL, relevance=0.8)) for job in range(20, 45)]
    halfway = joined(old, new[:10])
    assert halfway.members == (*old.members[10:], *new[:10])
    assert norms_of(halfway.signals).by_signal.keys() >= {"words", "relevance"}
    assert joined(old, new).members == tuple(new)


def test_another_records_description_trips_though_most_of_its_words_fit_any_record():
    rng = random.Random(0)

    def record():
        facts = " ".join("".join(rng.choices("bcdfgklmnprst", k=6)) for _ in range(10))
        return f"{FIELDS} {facts}", f"{' '.join(rng.sample(words, len(words)))} {facts}"

    words, watched = f"{FIELDS} {PATTER}".split(), Watched()
    assert not any(watched.see(text, given).hold for given, text in (record() for _ in range(25)))
    assert not any(member.vocabulary for member in watched.baseline.members)
    swapped = [watched.see(record()[1], record()[0]) for _ in range(3)]
    assert [(each.signal, each.trip) for each in swapped] == [
        *[("relevance", False)] * 2,
        ("relevance", True),
    ]
