"""A simulation: ten cycles in a search world with a hidden taste, with and without learning.

Readers favour some themes, which no export shows until a piece is written. The site without
learning runs the same code, but is never told that its pieces went live, so it measures nothing.
"""

import random
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from zipfile import ZipFile

from csconsole.store.database import Store
from csconsole.studio.search import SiteSearch

THEMES = "bread garden bicycle guitar camping aquarium pottery chess kayak wool"
ANGLES = """tools cost mistakes history storage safety beginners cleaning winter books kids repair
gifts clubs budget travel myths checklist terms trends"""
PIECES_A_CYCLE = 4


def clicks_won(folder, seed, learning, cycles=10):
    """The clicks that the site's pieces got, over all cycles."""
    world = random.Random(seed)
    appeal = {theme: world.lognormvariate(0, 0.8) for theme in THEMES.split()}
    demand = {f"{t} {a}": world.lognormvariate(7, 0.5) for t in appeal for a in ANGLES.split()}
    luck = {query: world.lognormvariate(0, 0.4) for query in demand}
    today, written, won = datetime(2026, 1, 1, tzinfo=UTC), set(), 0
    with closing(Store(folder / f"{seed}-{learning}.sqlite3")) as store:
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
            for target in [t for t in site.targets() if t.action == "write"][:PIECES_A_CYCLE]:
                assert site.claim(target.query)
                site.record(target.query, published=learning)
                written.add(target.query)
            today += timedelta(28)
    return won


def main():
    ratios = []
    print("seed  without     with  ratio")
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(12):
            without, learned = (clicks_won(Path(folder), seed, each) for each in (False, True))
            ratios.append(learned / without)
            print(f"{seed:4} {without:8,} {learned:8,}  {ratios[-1]:.2f}")
    met = "met" if mean(ratios) >= 1.2 else "NOT MET"
    print(f"mean ratio {mean(ratios):.2f}, lowest {min(ratios):.2f}; target 1.20: {met}")


if __name__ == "__main__":
    main()
