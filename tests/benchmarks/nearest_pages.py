"""How often a page on the same subject is among the five nearest of a site's 2,000 titles.

Every second pair is kept aside, and nothing is tuned on those. `--tuning` shows only the others.
"""

import re
import sys
from itertools import product
from pathlib import Path

from csconsole.studio.overlap import NEAREST_PAGES
from csconsole.studio.search.nearest import nearest

TITLES, FIRST, TARGET = 2000, 5, 0.95
PARTS = dict(re.findall(r"\[(.+)\]\n([^[]+)", Path(__file__).with_suffix(".txt").read_text()))


def places(language, kept_aside):
    """For each pair of one half, the place of its title among the nearest, or else None."""
    pairs = [line.split(" | ") for line in PARTS[f"{language} pairs"].strip().splitlines()]
    things, frames = (
        re.split(r",\s+", PARTS[f"{language} {part}"].strip()) for part in ("things", "frames")
    )
    others = [frame.format(thing) for frame, thing in product(frames, things)]
    # The paired titles come last, so that a tie is never in their favour.
    titles = [*others[: TITLES - len(pairs)], *(title for title, _ in pairs)]
    site = {title: title for title in titles}
    assert len(site) == TITLES
    for title, subject in pairs[kept_aside::2]:
        found = nearest(subject, site, language, NEAREST_PAGES)
        if title not in found[:FIRST]:
            print(f"  missed: {subject} | {title}")
        yield found.index(title) if title in found else None


def main(halves):
    for kept_aside in halves:
        print("Kept aside" if kept_aside else "Tuning")
        found = {language: list(places(language, kept_aside)) for language in ("en", "sr")}
        found["both"] = [*found["en"], *found["sr"]]
        for name, each in found.items():
            listed = [place for place in each if place is not None]
            first = sum(place < FIRST for place in listed)
            print(f"{name}: of {len(each)}, {first} in the first {FIRST}", end=", ")
            print(f"and {len(listed)} in the {NEAREST_PAGES} that the model is shown")
    print("met" if first >= TARGET * len(each) else "NOT MET")


if __name__ == "__main__":
    main([False] if "--tuning" in sys.argv else [False, True])
