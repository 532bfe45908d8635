"""A simulation: ten cycles in a search world with a hidden taste, with and without learning.

Readers favour some themes, which no export shows until a piece is written. The site without
learning runs the same code, but is never told that its pieces went live, so it measures nothing.

A third site also refreshes its pieces. What a refresh does to a page is an assumption of this
world: most help a little, and one in three hurts. Its owner undoes each one that the report names.
"""

import random
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from zipfile import ZipFile

from csconsole.store.database import Store
from csconsole.studio.search import SiteSearch

THEMES = "bread garden bicycle guitar camping aquarium pottery chess kayak wool"
ANGLES = """tools cost mistakes history storage safety beginners cleaning winter books kids repair
gifts clubs budget travel myths checklist terms trends"""
PIECES_A_CYCLE, REFRESHES_A_CYCLE = 4, 2


class Outcome(NamedTuple):
    clicks: int  # that the site's pieces got, over all cycles
    refreshes: list[
        tuple[float, bool]
    ]  # each one's true effect, and whether it was named as a loss


def simulate(folder, seed, learning, refreshing=False, cycles=10):
    world, editor = random.Random(seed), random.Random(-seed - 1)
    effects, named = {}, {}  # by the refresh's job
    appeal = {theme: world.lognormvariate(0, 0.8) for theme in THEMES.split()}
    demand = {f"{t} {a}": world.lognormvariate(7, 0.5) for t in appeal for a in ANGLES.split()}
    luck = {query: world.lognormvariate(0, 0.4) for query in demand}
    today, written, won = datetime(2026, 1, 1, tzinfo=UTC), set(), 0
    with closing(Store(folder / f"{seed}-{learning}-{refreshing}.sqlite3")) as store:
        site = SiteSearch(store, "world", clock=lambda: today.timestamp())
        for _ in range(cycles + 1):
            lines = ["Top queries,Clicks,Impressions,CTR,Position"]
            for query, searches in demand.items():
                seen, live = round(searches * world.uniform(0.85, 1.15)), query in written
                rate = min(0.5, 0.04 * appeal[query.split()[0]] * luck[query]) if live else 0.002
                clicks = round(seen * rate * world.uniform(0.8, 1.2))
                won += clicks * live
                lines.append(f"{query},{clicks},{seen},{rate:.2%},{6 if live else 25}")
            days = [f"{today.date() - timedelta(back)},0,0,0%,0" for back in range(28)]
            with ZipFile(folder / "export.zip", "w") as export:
                export.writestr("Queries.csv", "\n".join(lines))
                export.writestr("Dates.csv", "\n".join(["Date,Clicks,Impr,CTR,Position", *days]))
            site.import_file(folder / "export.zip")
            for refresh in (each for piece in site.pieces() for each in piece.refreshes):
                if refresh.job_id not in named and refresh.clicks_after is not None:
                    named[refresh.job_id] = refresh.has_lost
                    luck[refresh.subject] /= effects[refresh.job_id] if refresh.has_lost else 1
            for piece, target in site.to_refresh(REFRESHES_A_CYCLE) if refreshing else ():
                job_id = len(effects) + 1
                site.claim_refresh(piece.subject, target.action, target.query, job_id)
                site.record_refresh(job_id)
                effects[job_id] = editor.lognormvariate(0.15, 0.35)
                luck[piece.subject] *= effects[job_id]
            for target in [t for t in site.targets() if t.action == "write"][:PIECES_A_CYCLE]:
                assert site.claim(target.query)
                site.record(target.query, published=learning)
                written.add(target.query)
            today += timedelta(28)
    return Outcome(won, [(effects[job_id], lost) for job_id, lost in named.items()])


def main():
    ratios, gains, refreshes = [], [], []
    print("seed  without     with  ratio  refreshing  ratio")
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(12):
            without, learned = (simulate(Path(folder), seed, each).clicks for each in (False, True))
            refreshed = simulate(Path(folder), seed, learning=True, refreshing=True)
            ratios.append(learned / without)
            gains.append(refreshed.clicks / learned)
            refreshes += refreshed.refreshes
            print(
                f"{seed:4} {without:8,} {learned:8,}   {ratios[-1]:.2f}  "
                f"{refreshed.clicks:10,}   {gains[-1]:.2f}"
            )
    met = "met" if mean(ratios) >= 1.2 else "NOT MET"
    print(f"mean ratio {mean(ratios):.2f}, lowest {min(ratios):.2f}; target 1.20: {met}")
    print(
        f"with refreshes: mean ratio {mean(gains):.2f}, from {min(gains):.2f} to {max(gains):.2f}"
    )
    for what, least, most in (("lost over 20%", 0, 0.8), ("lost less", 0.8, 1), ("gained", 1, 99)):
        lost = [is_named for effect, is_named in refreshes if least <= effect < most]
        print(f"of {len(lost)} refreshes that truly {what}, the report named {sum(lost)}")
    print("This is a simulation, and says nothing of a real site.")


if __name__ == "__main__":
    main()
