"""60 articles to a real WordPress and 60 to a git remote, while the daemon is killed at random.

Each has an image of its own, and takes a time in the calendar, from which `wake` then frees it.
"""

import html
import random
import sqlite3
import sys
import time
from contextlib import chdir, closing
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from csconsole.studio.publishing.content import front_matter
from tests.studio.publishing.helpers import git, hugo
from tests.support.servers.wordpress import wordpress
from tests.support.studio import Studio
from tests.support.waiting import wait_for
from tests.support.workspaces import scratch_sandbox

ARTICLES = 60
# The version that runs as a test.
SHORT = {"articles": 4, "kills_drafting": 0, "kills_timing": 0, "kills_publishing": 2}
# Each title, and the slug that it must get.
AWKWARD = {
    "Đorđe i цена ćevapa": "djordje-i-cena-cevapa",
    "Rye: a loaf 🎉": "rye-a-loaf",
    "Top #1 loaves": "top-1-loaves",
    "\"Sour\" & 'sweet' \\": "sour-sweet",
    "<b>Bold</b> [boom] tins": "b-bold-b-boom-tins",
    "--- null crusts": "null-crusts",
    "Šljive, džem i žito": "sljive-dzem-i-zito",
    "Index of flours": "index-of-flours",
    "Crumbs {{% boom": "crumbs-boom",
    "Ovens | kilns * hearths": "ovens-kilns-hearths",
}
SEASONS = ("spring", "summer", "autumn", "winter", "morning", "evening")


class Outcome(NamedTuple):
    wanted: list[tuple[str, str]]  # each post's slug and title
    found: list[tuple[str, str]]
    images: int  # at the destination
    posts_with_own_image: int
    times: int  # different ones, taken in the calendar
    kills: int
    acts_cut_short: int


def to_wordpress(studio, site, articles=ARTICLES, **how):
    wanted, *kills = _publish(studio, site.settings(), articles, **how)
    posts = site.call("GET", "posts", search="coriander", per_page=100, context="edit")
    found = [(post["slug"], html.unescape(post["title"]["raw"])) for post in posts]
    uploads = {each["id"] for each in site.call("GET", "media", search="rye", per_page=100)}
    shown = uploads & {post["featured_media"] for post in posts}
    return Outcome(wanted, sorted(found), len(uploads), len(shown), *kills)


def to_git(studio, articles=ARTICLES, **how):
    """What is found is what Hugo builds from a fresh clone."""
    folder = studio.sandbox.folder
    git(folder, "init", "--bare", "--initial-branch=main", "remote.git")
    table = {"to": "git", "remote": str(folder / "remote.git"), "folder": "content/posts"}
    wanted, *kills = _publish(studio, table | {"branch": "main"}, articles, **how)
    git(folder, "clone", "remote.git", "site")
    assert git(folder / "site", "rev-list", "--count", "HEAD") == str(articles)
    found = [
        (Path(path).parent.name, html.unescape(page.partition("</h1>")[0].removeprefix("<h1>")))
        for path, page in hugo(folder / "site").items()
        if path.count("/") == 2
    ]
    images = {f"/images/{file.name}" for file in folder.glob("site/public/images/*")}
    posts = (front_matter(file.read_bytes()) for file in folder.glob("site/content/posts/*.md"))
    shown = images & {post.get("featured_image") for post in posts}
    return Outcome(wanted, sorted(found), len(images), len(shown), *kills)


def _publish(studio, table, articles, kills_drafting=5, kills_timing=5, kills_publishing=20):
    """All drafts are released together, so that many kills land in the middle of publishing."""
    sandbox = studio.sandbox
    weekday = (time.gmtime().tm_wday + 4) % 7  # No time comes while it runs.
    studio.configure(publish=table, publish_cron=f"0 9 * * {weekday}")
    pictures = [f"rye-{number}.png" for number in range(articles)]
    studio.add_pictures(*pictures)
    every = [{"file": name, "alt": "A loaf"} for name in pictures]
    studio.change("optimise", lambda plan: plan | {"images": every}, times=100 * articles)
    sandbox.configure(
        engine={"workers": 3, "settle_seconds": 0.5},
        # A kill in the middle of an act uses an attempt, and these titles are meant to be odd.
        retry={"max_attempts": 100},
        kill_switch={"drift": False, "cost_spike": False},
        budget={"job_tokens": 10**7},
    )
    names = islice(product(SEASONS, AWKWARD.items()), articles)
    wanted = sorted((f"{slug}-{season}", f"{title} {season}") for season, (title, slug) in names)
    for _, title in wanted:
        sandbox.enqueue("studio.article", {"subject": title}, site="blog")

    kills = 0
    if kills_drafting:
        kills, _ = _run_and_kill(sandbox, kills_drafting, longest_life=2)
    else:
        sandbox.drain()
        sandbox.close_workspace()
    drafts = sandbox.jobs()
    assert {job.reason for job in drafts} == {"review"}, [job.detail for job in drafts]
    sandbox.workspace.actions.release([job.seen for job in drafts])
    for _ in range(kills_timing):
        if not studio.is_settled():
            asleep, daemon = len(sandbox.jobs(reason="sleep")), sandbox.spawn("--daemon")
            wait_for(lambda: len(sandbox.jobs(reason="sleep")) > asleep, daemon.log)  # noqa: B023
            daemon.kill(), daemon.wait()
            kills += 1
    studio.settle()
    sandbox.close_workspace()
    times = {job.wake_at for job in sandbox.jobs(reason="sleep")}
    sandbox.cli("wake", *(job.id for job in drafts))
    more_kills, cut_short = _run_and_kill(sandbox, kills_publishing, longest_life=0.25)
    assert {job.status for job in sandbox.jobs()} == {"done"}, [
        job.detail for job in sandbox.jobs()
    ]
    return wanted, len(times), kills + more_kills, cut_short


def _run_and_kill(sandbox, most_kills, longest_life):
    """Each daemon lives for a random time after its first progress. Its children outlive it."""
    chance, kills, cut_short = random.Random(1), 0, set()

    def steps(condition):
        with closing(sqlite3.connect(sandbox.workspace.config.database_path)) as database:
            return set(database.execute(f"SELECT id, attempts FROM steps WHERE {condition}"))

    while True:
        before = steps("state IN ('done', 'acting')")
        daemon = sandbox.spawn("--daemon", "--drain")
        if kills < most_kills:
            wait_for(
                lambda: daemon.poll() is not None or steps("state IN ('done', 'acting')") - before,  # noqa: B023
                daemon.log,
            )
            time.sleep(chance.uniform(0, longest_life))
            daemon.kill()
        if daemon.wait(600) >= 0:
            assert daemon.returncode == 0, daemon.log()
            return kills, len(cut_short)
        kills += 1
        cut_short |= steps("state = 'acting'")


def main(articles):
    met = True
    for name in ("WordPress", "git and Hugo"):
        # An engine in this process moves it into the workspace, which is then deleted.
        with chdir(Path.cwd()), scratch_sandbox() as (sandbox, simulator):
            studio = Studio(sandbox, simulator)
            if name == "WordPress":
                with wordpress() as site:
                    outcome = to_wordpress(studio, site, articles)
            else:
                outcome = to_git(studio, articles)
        titles = [title for _, title in outcome.found]
        print(
            f"{name}: {len(titles)} posts of {articles}, {len(titles) - len(set(titles))} twice, "
            f"{len(set(outcome.wanted) - set(outcome.found))} with a wrong slug or title; "
            f"{outcome.images} images, {outcome.posts_with_own_image} posts with their own; "
            f"{outcome.times} different times; "
            f"{outcome.kills} kills cut {outcome.acts_cut_short} acts short",
            flush=True,
        )
        met &= outcome.found == outcome.wanted and outcome.acts_cut_short > 0
        met &= outcome.images == outcome.posts_with_own_image == outcome.times == articles
    print("met" if met else "NOT MET")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else ARTICLES)
