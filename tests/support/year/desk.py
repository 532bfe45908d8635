"""The workspace that is left alone for a year: its pipelines, sites, sources and config."""

import itertools
import random
import sys
from zoneinfo import ZoneInfo

from tests.support.workspaces import PRICE, Sandbox

ZONE = ZoneInfo("Europe/Belgrade")
# The second hour is skipped on one night in spring, and comes twice on one in autumn.
NIGHTLY = {"bakery": (1, 0), "garden": (2, 30), "bikes": (4, 0)}
# Each of these has a site of its own name, and runs once a day.
MISBEHAVING = {"leaks": (10, 0), "spins": (11, 0), "segfaults": (12, 0)}
DAY_USD, MONTH_USD, NEWS_DAY_USD, JOB_USD = 1.0, 10.0, 0.03, 0.5
OLD_MODEL, NEW_MODEL = "writer-1", "writer-2"

CODE = """
    import ctypes, json, re, urllib.request
    from tests.support.year import fast_clock

    fast_clock.install()
    RELEASE = {release}
    OUTSIDE = Path({outside!r})
    CACHE = []

    def record(*words):
        with (OUTSIDE / "runs.txt").open("a") as file:
            print(time.time(), *words, file=file)

    def today(name):
        return json.loads((OUTSIDE / name).read_text())

    def ask_the_world(path, body=None):
        data = body and json.dumps(body).encode()
        with urllib.request.urlopen({world!r} + path, data, timeout=30) as reply:
            return json.load(reply)

    @pipeline
    def poll(job):
        def fetch():
            record("poll", RELEASE)
            return today("news.json")

        if news := job.step("fetch", fetch):
            for item in job.claim("seen", news):
                job.enqueue(item, announce, dict(item=item), key=item)

    @pipeline
    def announce(job, item: str):
        text = job.ask(
            "write", role="writer", prompt=f"Announce {{item}} in 60 words.", max_tokens=300,
            checks=[checks.words(10, 200)],
        )
        return job.once(
            "post",
            lambda key: ask_the_world("/send", dict(site="news", key=key, title=item, text=text)),
            find=lambda key: ask_the_world("/find", dict(key=key)),
        )

    @pipeline
    def leaks(job):
        def index():
            record("leaks", RELEASE)
            CACHE.append(b"x" * 80_000_000)
            time.sleep(0.3)

        job.step("index", index)

    @pipeline
    def spins(job):
        def parse(page):
            while page == "a loop":
                pass
            re.match("(a+)+$", "a" * 99 + "b" if page == "a runaway match" else "a")

        page = job.step("fetch", lambda: record("spins", RELEASE) or today("spins.json"))
        job.step("parse", parse, page, timeout_seconds=1)

    @pipeline
    def segfaults(job):
        image = job.step("fetch", lambda: record("segfaults", RELEASE) or today("segfaults.json"))
        job.step("resize", lambda: image and ctypes.string_at(0))
"""
DESTINATION = """
import json, urllib.request

class Blog:
    def __init__(self, site, world):
        self.site, self.world = site, world

    def send(self, article, key):
        return self._ask("/send", key=key, title=article.title, text=article.body)

    def find(self, key):
        return self._ask("/find", key=key)

    def posts(self):
        return self._ask("/posts")

    def _ask(self, path, **body):
        data = json.dumps(dict(body, site=self.site)).encode()
        with urllib.request.urlopen(self.world + path, data, timeout=30) as reply:
            return json.load(reply)
"""
_WORDS = {
    "task": "choosing storing cleaning repairing measuring testing buying drying heating sorting "
    "packing marking weighing covering moving lending checking labelling sharing replacing",
    "thing": "baskets scales knives buckets ladders brushes gloves crates shelves lamps ropes "
    "aprons trays hooks jars sieves clamps funnels benches barrels",
    "way": "slowly outdoors weekly gently indoors early twice together",
    "gain": "time money effort space water trouble patience daylight",
}
TASKS, THINGS, WAYS, GAINS = (words.split() for words in _WORDS.values())


def topics(site):
    found = [f"{task} {thing}".capitalize() for task, thing in itertools.product(TASKS, THINGS)]
    random.Random(site).shuffle(found)
    return found


def source(name, day):
    """New every day, or each article would repeat the last, and rightly be held for drift."""
    dice = random.Random(f"{name} {day}")
    pick = dice.choice
    sentences = (
        f"{pick(TASKS).capitalize()} {pick(THINGS)} {pick(WAYS)} saves {pick(GAINS)} "
        f"when {pick(TASKS)} {pick(THINGS)}."
        for _ in range(dice.randint(8, 10))
    )
    return f"# The {name}\n\n{' '.join(sentences)}"


class Desk(Sandbox):
    def command(self, *args):
        return [sys.executable, "-m", "tests.support.year.fast_clock", *super().command(*args)[3:]]

    def set_up(self, outside, world, alerts):
        """Every key that is not named here has its default."""
        self._values = {"outside": str(outside), "world": world}
        self.renew_sources(None)
        (self.folder / "blog.py").write_text(DESTINATION)
        sites = {"news": {"day_usd": NEWS_DAY_USD}}
        schedules = {"poll": {"cron": "*/5 * * * *", "pipeline": "poll", "site": "news"}}
        for site, (hour, minute) in (NIGHTLY | MISBEHAVING).items():
            pipeline = "studio.cycle" if site in NIGHTLY else site
            schedules[site] = {"cron": f"{minute} {hour} * * *", "pipeline": pipeline, "site": site}
        for site in NIGHTLY:
            studio = {
                "url": f"https://{site}.example",
                "topics": topics(site),
                "auto_publish": True,
            }
            studio["sources"] = ["handbook.md", "notebook.md"]
            studio["publish"] = {"to": "blog.py:Blog", "options": {"site": site, "world": world}}
            sites[site] = {"studio": studio}
        self.config = {
            # A freeze passes in real time, so it is kept short.
            "engine": {"timezone": ZONE.key, "freeze_seconds": 10},
            "provider": self.config["provider"],
            "models": {"writer": OLD_MODEL, "judge": "small", "router": "small"},
            "prices": dict.fromkeys(("small", OLD_MODEL, NEW_MODEL), PRICE),
            "budget": {"day_usd": DAY_USD, "month_usd": MONTH_USD, "job_usd": JOB_USD},
            "alerts": {"urls": [alerts]},
            "schedules": schedules,
            "sites": sites,
        }
        self.write(self.code(0))

    def renew_sources(self, day):
        for name in ("handbook", "notebook"):
            (self.folder / f"{name}.md").write_text(source(name, day))

    def code(self, release):
        return CODE.format(release=release, **self._values)
