"""How often a page on the same subject is among the five nearest of a site's 2,000 titles.

Nothing is tuned on the pairs that are kept aside. `--tuning` shows only the others. The wordings of
each subject are stored: a model wrote them from the studio's prompt, and saw no title.
"""

import json
import re
import sys
from itertools import product
from pathlib import Path

from csconsole.studio.overlap import NEAREST_PAGES
from csconsole.studio.search.nearest import nearest

TITLES, FIRST, TARGET = 2000, 5, 0.95
PARTS = dict(re.findall(r"\[(.+)\]\n([^[]+)", Path(__file__).with_suffix(".txt").read_text()))
WORDINGS = json.loads(Path(__file__).with_suffix(".json").read_text())


def places(language, part, reworded):
    """For each pair, the place of its title among the nearest, or else None."""
    pairs = [line.split(" | ") for line in PARTS[f"{language} {part}"].strip().splitlines()]
    things, frames = (
        re.split(r",\s+", PARTS[f"{language} {part}"].strip()) for part in ("things", "frames")
    )
    paired = dict.fromkeys(title for title, _ in pairs)
    others = (frame.format(thing) for frame, thing in product(frames, things))
    # The paired titles come last, so that a tie is never in their favour.
    titles = [*[title for title in others if title not in paired][: TITLES - len(pairs)], *paired]
    site = {title: title for title in titles}
    assert len(site) == TITLES
    for title, subject in pairs:
        found = nearest(subject, site, language, NEAREST_PAGES, WORDINGS[subject] * reworded)
        if reworded and title not in found[:FIRST]:
            print(f"  missed: {subject} | {title}")
        yield found.index(title) if title in found else None


def main(parts):
    for part, reworded in product(parts, (False, True)):
        print(f"{part.capitalize()}, {'with the wordings' if reworded else 'by words alone'}")
        found = {language: list(places(language, part, reworded)) for language in ("en", "sr")}
        found["both"] = [*found["en"], *found["sr"]]
        for name, each in found.items():
            listed = [place for place in each if place is not None]
            first = sum(place < FIRST for place in listed)
            print(f"{name}: of {len(each)}, {first} in the first {FIRST}", end=", ")
            print(f"and {len(listed)} in the {NEAREST_PAGES} that the model is shown")
    print("met" if first >= TARGET * len(each) else "NOT MET")


if __name__ == "__main__":
    main(["tuning"] if "--tuning" in sys.argv else ["tuning", "kept aside"])
