from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from zipfile import ZipFile

import pytest

from csconsole.store import pauses
from csconsole.store.database import Store
from csconsole.studio.search import SiteSearch
from tests.benchmarks.search_world import simulate

NOW = datetime(2026, 3, 1, tzinfo=UTC).timestamp()
HEADER = "Top queries,Clicks,Impressions,CTR,Position\n"


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "db.sqlite3")) as store:
        yield store


@pytest.fixture
def site(store):
    return SiteSearch(store, "blog", titles=["All about spelt flour"], clock=lambda: NOW)


@pytest.fixture
def export(tmp_path):
    def export(last_day, clicks, impressions):
        days = [f"{date.fromisoformat(last_day) - timedelta(n)},0,0,0%,0" for n in range(28)]
        with ZipFile(tmp_path / "x.zip", "w") as archive:
            archive.writestr("Queries.csv", f"{HEADER}rye bread,{clicks},{impressions},1%,20.25")
            archive.writestr("Dates.csv", "\n".join(["Date,a,b,c,d", *days]))
        return tmp_path / "x.zip"

    return export


def test_importing_twice_in_any_spelling_counts_once(site, store, export, tmp_path):
    (tmp_path / "x.csv").write_text("Upiti;a;b;c;d\nrye bread;2;1.200;1 %;20,3\n")
    assert site.import_file(export("2026-02-20", 2, 1200)).new
    assert not site.import_file(export("2026-02-20", 2, 1200)).new
    assert not site.import_file(tmp_path / "x.csv").new
    assert [target.impressions for target in site.targets()] == [1200]
    assert SiteSearch(store, "other").targets() == []


def test_overlapping_periods_are_not_summed_and_the_newest_wins(site, export):
    for day in (20, 25, 10, 11, 12):
        site.import_file(export(f"2026-02-{day}", 2, day * 100))
    assert [target.impressions for target in site.targets()] == [2500]


def test_a_piece_is_measured_before_and_after(site, export):
    site.import_file(export("2026-02-26", 2, 1200))
    site.record("rye bread", title="Rye", url="https://blog.example/rye", published=True)
    site.import_file(export("2026-03-20", 30, 1200))
    assert site.pieces()[0].gain is None
    site.import_file(export("2026-04-01", 50, 1200))
    [piece] = site.pieces()
    assert (piece.clicks_before, piece.clicks_after, piece.gain) == (2, 50, 48)


@pytest.mark.parametrize(
    ("where", "after", "cause", "tripped"),
    [
        ("blog", 600, "drift", True),
        ("blog", -600, "drift", False),
        ("blog", 600, "operator", False),
        ("other", 600, "drift", False),
    ],
)
def test_a_trip_marks_the_pieces_before_it(site, store, where, after, cause, tripped):
    site.claim("rye bread")
    store.write(pauses.add, NOW + after, where, cause, "Paused.")
    assert site.pieces()[0].tripped == tripped


def test_a_subject_is_claimed_once(site):
    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(site.claim, ["rye bread", "Rye breads", "bread, rye"])) == 1
    assert not site.claim("spelt flour")
    assert [site.claim("oat milk", job) for job in (1, 1, 2)] == [True, True, False]


def test_learning_wins_more_clicks_in_a_simulated_world(tmp_path):
    without, learned = (
        sum(simulate(tmp_path, seed, learning).clicks for seed in range(3))
        for learning in (False, True)
    )
    assert learned > 1.1 * without


def test_the_refreshes_that_are_named_in_a_simulated_world_did_worse(tmp_path):
    refreshes = simulate(tmp_path, 0, learning=True, refreshing=True).refreshes
    named, others = ([e for e, lost in refreshes if lost == wanted] for wanted in (True, False))
    assert sum(named) / len(named) < 1 < sum(others) / len(others)
