"""60 updates and then 60 retractions on each destination, under kills at random."""

import random
import sys
import time
from contextlib import ExitStack
from functools import partial
from itertools import count, islice, product
from typing import NamedTuple

from csconsole.store.jobs.listing import JobFilter
from csconsole.values.records import Seen
from tests.benchmarks.publishing_under_kills import AWKWARD, SEASONS
from tests.support.destinations import InFolder, InGit, InOwn, InWordPress
from tests.support.servers.wordpress import wordpress
from tests.support.studio import Studio
from tests.support.waiting import wait_for
from tests.support.workspaces import scratch_sandbox

ARTICLES, KILLS = 60, 15
KINDS = {"Folder": InFolder, "Git": InGit, "WordPress": InWordPress, "Own": InOwn}
MENDED = "This paragraph is the mended one."


class Phase(NamedTuple):
    wrong: int  # posts that are missing, stale, moved or doubled
    kills: int
    cut_short: int  # updates or undos that were running at a kill


def correct_and_retract(studio, site, articles=ARTICLES, kills=KILLS):
    """One more article is never corrected, and must stay as it is."""
    sandbox, workspace = studio.sandbox, studio.sandbox.workspace
    studio.configure(publish=site.table)
    sandbox.configure(
        engine={"workers": 3},
        # A kill in the middle of an undo uses an attempt, and these titles are meant to be odd.
        retry={"max_attempts": 100},
        kill_switch={"drift": False, "cost_spike": False},
    )
    names = islice(product(SEASONS, AWKWARD.items()), articles)
    wanted = {f"{title} {season}": f"{slug}-{season}" for season, (title, slug) in names}
    ids = [sandbox.enqueue("studio.article", {"subject": each}, site="blog") for each in wanted]
    sandbox.enqueue("studio.article", {"subject": "A bystander"}, site="blog")
    _drain(sandbox)
    workspace.actions.release([job.seen for job in sandbox.jobs()])
    _drain(sandbox)
    bystander = [page for page in site.pages() if page[0] == "a-bystander"]
    assert (len(site.pages()), len(bystander)) == (articles + 1, 1)

    # All are released together, so that the kills land among the updates.
    workspace.actions.retry([Seen(job_id) for job_id in ids], "review")
    _drain(sandbox)
    sandbox.close_workspace()
    for job_id, title in zip(ids, wanted, strict=True):
        sandbox.workspace.reviews.release(Seen(job_id), f"# {title}, mended\n\n{MENDED}")
    drain = ("--daemon", "--drain")
    killed = _run_and_kill(sandbox, [drain], kills, "updated")
    found = [(slug, title) for slug, title, body in site.pages() if MENDED in body]
    right = {(slug, f"{title}, mended") for title, slug in wanted.items()}
    wrong = len(right - set(found)) + abs(len(site.pages()) - articles - 1)
    updates = Phase(wrong + sum(job.status != "done" for job in sandbox.jobs()), *killed)

    # The engine finishes what a killed command has begun, and the other way round.
    killed = _run_and_kill(sandbox, [("retract", *ids), drain], kills, "retracted")
    retractions = Phase(len(set(site.pages()) ^ set(bystander)), *killed)
    assert _jobs_with(sandbox, "retracted") == set(ids)
    if isinstance(site, InGit):
        assert site.commits() == 3 * articles + 1
    return updates, retractions


def _drain(sandbox):
    wait_for(sandbox.start().is_drained, "a drain", timeout=600)


def _jobs_with(sandbox, state):
    published = sandbox.workspace.published
    actions = published.listed(published.matching(JobFilter()).found)
    return {each.job_id for each in actions if (each.step, each.state) == ("publish", state)}


def _run_and_kill(sandbox, commands, most_kills, state):
    """Each process is killed a moment after its first progress, or as it begins the next change."""
    chance, cut_short = random.Random(1), 0

    def locks():
        database = sandbox.database_path
        return {(each, each.stat().st_mtime_ns) for each in database.parent.glob("*.act-*")}

    def running(besides):
        try:
            return locks() - besides
        except FileNotFoundError:
            return set()

    def has_moved(process, stale, done):
        return process.poll() is not None or running(stale) or len(sandbox.events(state)) > done

    for kills in count():
        done, stale = len(sandbox.events(state)), locks()
        process = sandbox.spawn(*commands[kills % len(commands)])
        if kills < most_kills:
            wait_for(partial(has_moved, process, stale, done), process.log)
            time.sleep(chance.uniform(0, 0.3) ** 2)
            process.kill()
        if process.wait(600) >= 0:
            assert process.returncode == 0, process.log()
            return kills, cut_short
        wait_for(lambda: sandbox.workspace.resources.lock.holder() is None, "the engine's death")
        cut_short += len(running(stale))


def main(articles=ARTICLES, *names):
    """`60 Git Own` runs only those destinations."""
    met = True
    for kind in map(KINDS.__getitem__, names or KINDS):
        with scratch_sandbox() as (sandbox, simulator), ExitStack() as stack:
            site = kind(stack.enter_context(wordpress()) if kind is InWordPress else sandbox.folder)
            phases = correct_and_retract(Studio(sandbox, simulator), site, int(articles))
        for name, phase in zip(("updates", "retractions"), phases, strict=True):
            print(
                f"{kind.__name__[2:]}: {articles} {name}, {phase.wrong} posts wrong; "
                f"{phase.kills} kills cut {phase.cut_short} short",
                flush=True,
            )
            met &= phase.wrong == 0 and phase.cut_short > 0
    print("met" if met else "NOT MET")


if __name__ == "__main__":
    main(*sys.argv[1:])
