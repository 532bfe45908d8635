"""Imports and ranks 100,000 queries in a process of its own: its time and peak memory."""

import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROWS, SECONDS, MEGABYTES = 100_000, 5, 200
RUNS = 5
WORK = """
import sys
from pathlib import Path
from csconsole.store.database import Store
from csconsole.studio.search import SiteSearch

folder = Path(sys.argv[1])
titles = (folder / "titles.txt").read_text().splitlines()
site = SiteSearch(Store(folder / sys.argv[2]), "blog", ["Acme Tools"], titles)
print(site.import_file(folder / "Queries.csv"), f"{len(site.targets()):,} targets.")
"""


def write_files(folder):
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghiklmnoprstuvčš", k=7)) for _ in range(8_000)]

    def phrase(length):
        return " ".join(words[int(len(words) * chance.random() ** 3)] for _ in range(length))

    queries = {}
    while len(queries) < ROWS:
        seen = int(20 * chance.paretovariate(0.8))
        queries[phrase(chance.randint(2, 6))] = (
            f"{seen // 90},{seen},1%,{chance.uniform(1, 60):.2f}"
        )
    lines = ["Top queries,Clicks,Impressions,CTR,Position", *map(",".join, queries.items())]
    (folder / "Queries.csv").write_text("\n".join(lines))
    (folder / "titles.txt").write_text("\n".join(phrase(6) for _ in range(2_000)))


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        times = []
        for run in range(RUNS):
            started = time.perf_counter()
            subprocess.run([sys.executable, "-c", WORK, folder, f"{run}.sqlite3"], check=True)
            times.append(time.perf_counter() - started)
    print("runs:", *(f"{each:.1f} s" for each in times))
    seconds = median(times)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    for unit, value, target in (("seconds", seconds, SECONDS), ("MB", megabytes, MEGABYTES)):
        print(f"{unit:8}{value:7.1f}  target {target}: {'met' if value < target else 'NOT MET'}")


if __name__ == "__main__":
    main()
