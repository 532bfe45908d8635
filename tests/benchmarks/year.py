"""A real daemon is left alone for 2027, on a fast clock, one core and 512 MB.

    python -m tests.benchmarks.year [DAYS [FIRST_DAY]] [calm]    # as in: 5 2027-03-26

With `calm` there are no kills, deploys or bad inputs, so one engine lives through it all.

tests/support/year has the workspace, the faults and the clock. The counts rest on records outside
csconsole: the blogs' posts, the provider's bill, the alerts' inbox and a file that each run signs.
It needs `unshare`, to give the workspace a small disk that can really be filled.
"""

import os
import subprocess
import sys
import tempfile
import time
from bisect import bisect
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from datetime import date, datetime, timedelta
from pathlib import Path
from statistics import median

from csconsole.demo.simulator import Simulator
from tests.support.billing import nanos
from tests.support.checkout import ROOT
from tests.support.measuring import query, report
from tests.support.servers.webhook import webhook
from tests.support.servers.website import website
from tests.support.workspaces import clear_environment
from tests.support.year import desk, fast_clock
from tests.support.year.days import Days, at
from tests.support.year.world import MemoryLimit, World

MEMORY_MB = 512
POLL_SECONDS = 300
# From this day on, pruning drops as much as each day adds.
STEADY_DAY = 120
# store/schema/__init__.py says of these that they keep something for ever.
GROWING = {
    "jobs",
    "job_data",
    "steps",
    "attempts",
    "totals",
    "costs",
    "review_verdicts",
    "pruned_calls",
}
GROWING |= {"memory", "claims", "swaps", "pieces", "refreshes", "outputs"}
IN_NAMESPACE = "TESTS_OWN_MOUNTS"


def main(length=365, first=date(2027, 1, 1), *, is_calm=False):
    began = time.perf_counter()
    clear_environment()
    os.environ["PYTHONPATH"] = str(ROOT)
    with ExitStack() as stack:
        outside = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (disk := outside / "disk").mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", disk])
        fast_clock.create(outside / "clock", at(first, 0) - 240)
        simulator = stack.enter_context(Simulator())
        world, inbox = World(stack.enter_context(website()), simulator), webhook()
        workspace = stack.enter_context(closing(desk.Desk(disk, simulator.url)))
        days = Days(workspace, simulator, world, stack.enter_context(inbox), outside, is_calm)
        workspace.set_up(outside, world.url, days.webhook.url)
        if is_calm:
            days.isolate_the_leak()
        days.start()
        limit = stack.enter_context(closing(MemoryLimit(MEMORY_MB, lambda: days.daemon.pid)))
        calendar, sizes = [first + timedelta(number) for number in range(length)], []
        for number, day in enumerate(calendar, 1):
            days.live(day)
            if number in (STEADY_DAY, length):
                sizes.append(_size_of(workspace))
            if day.day == 1:
                seconds, megabytes = time.perf_counter() - began, days.memory[-1][2]
                print(f"{day}: {seconds:.0f} s gone, the engine has {megabytes:.0f} MB", flush=True)
        days.faults["kills for memory"] = limit.kills
        print(", ".join(f"{name}: {times}" for name, times in days.faults.items()))
        met = [_promises(days, calendar), _person(days), _memory(days)]
        if length > STEADY_DAY:
            met.append(_growth(*sizes))
    return not all(met)


def _promises(days, calendar):
    posts, runs = days.world.posts, defaultdict(list)
    for line in (days.outside / "runs.txt").read_text().splitlines():
        moment, name, release = line.split()
        runs[name].append((float(moment), int(release)))
    titles = Counter((post["site"], post["title"]) for post in posts)
    lost = [item for item in days.news if ("news", item) not in titles]
    for site in desk.NIGHTLY:
        lost += [each for each in desk.topics(site)[: len(calendar)] if (site, each) not in titles]
    began, ended = at(calendar[0], 0), at(calendar[-1] + timedelta(1), 0)
    polled = Counter(moment // POLL_SECONDS * POLL_SECONDS for moment, _ in runs["poll"])
    unpolled = [due for due in range(int(began), int(ended), POLL_SECONDS) if due not in polled]
    full_from, full_until = days.disk_was_full
    missed = [_when(due) for due in unpolled if not full_from - POLL_SECONDS < due < full_until]
    on_a_full_disk = len(unpolled) - len(missed)
    for name in desk.MISBEHAVING:
        ran = {_when(moment).date() for moment, _ in runs[name]}
        missed += [(name, day) for day in calendar if day not in ran]
    written = Counter((post["site"], _when(post["at"]).date()) for post in posts)
    missed += [(s, day) for s in desk.NIGHTLY for day in calendar if written[s, day] != 1]
    stale = [_when(t) for t, release in runs["poll"] if release < bisect(days.releases, t)]
    counts = {
        "jobs lost": lost,
        "actions repeated": [post for post, times in titles.items() if times > 1],
        "caps passed": _caps_passed(days.simulator.ledger),
        "runs missed": missed,
        "runs of old code after a deploy": stale,
    }
    print(f"{len(polled):,} polls, {len(posts):,} posts, {len(days.simulator.ledger):,} calls")
    print(f"{on_a_full_disk} polls did not run while the disk was full")
    for name, found in counts.items():
        report(name, f"{len(found)} {found[:3] or ''}", "0", not found)
    return not any(counts.values())


def _caps_passed(ledger):
    spent = Counter()
    for entry in ledger:
        day, usd = _when(entry.time).date(), nanos(entry) / 1e9
        spent[str(day), desk.DAY_USD] += usd
        spent[f"{day:%Y-%m}", desk.MONTH_USD] += usd
        if entry.prompt.startswith("Announce"):
            spent[f"news on {day}", desk.NEWS_DAY_USD] += usd
    print(f"{sum(usd > 0.9 * cap for (_, cap), usd in spent.items())} times a cap was 90% spent")
    return [(period, usd) for (period, cap), usd in spent.items() if usd > cap]


def _person(days):
    titles = (alert.partition("\n")[0].removeprefix("csconsole: ") for alert in days.webhook.alerts)
    print(f"{len(days.webhook.alerts)} alerts:")
    for title, times in Counter(titles).most_common():
        print(f"{times:5}  {title}")
    print(f"A person was needed {len(days.visits)} times:")
    for reason, times in Counter(reason for _, reason, _ in days.visits).most_common():
        print(f"{times:5}  {reason}")
    untold = [(str(day), reason) for day, reason, was_told in days.visits if not was_told]
    report("needed with no alert", f"{len(untold)} {untold[:3] or ''}", "0", not untold)
    return not untold


def _memory(days):
    """From the day on which the leak was isolated. Caches fill in the first two months."""
    mended = next((day for day, reason, _ in days.visits if "memory" in reason), date.min)
    by_month = defaultdict(list)
    for day, _, megabytes, _ in days.memory:
        if day > mended:
            by_month[day.month].append(megabytes)
    medians = [median(month) for month in by_month.values()]
    supervisor = [megabytes for *_, megabytes in days.memory]
    print(f"The supervisor took {min(supervisor):.0f} to {max(supervisor):.0f} MB.")
    print("The engine's MB, by month:", *(f"{megabytes:.0f}" for megabytes in medians))
    if len(medians) <= 3:
        return True
    third, last = medians[2], medians[-1]
    is_flat = last < 1.1 * third
    report("the engine, third and last month", f"{third:.0f} and {last:.0f} MB", "flat", is_flat)
    return is_flat


def _size_of(workspace):
    """The rows of each table, and its bytes with those of its indexes."""
    of_tables = """SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name)
        GROUP BY tbl_name"""
    return {
        table: (query(workspace, f"SELECT count(*) FROM {table}")[0][0], size)
        for table, size in query(workspace, of_tables)
    }


def _growth(before, after):
    jobs = after["jobs"][0] - before["jobs"][0]
    grown = {table: size - before[table][1] for table, (_, size) in after.items()}
    total = sum(size for _, size in after.values())
    print(f"The database holds {total / 1e6:.0f} MB and {after['jobs'][0]:,} jobs.")
    for table in (table for table in after if abs(grown[table]) > jobs):
        rows = after[table][0] - before[table][0]
        print(f"  {table}: {rows:+,} rows, {grown[table] / jobs:+.0f} bytes a job")
    print(f"Over the last {jobs:,} jobs it grew by {sum(grown.values()) / jobs:.0f} bytes a job.")
    others = [t for t in after.keys() - GROWING if after[t][0] > 1.1 * before[t][0] + 50]
    report("tables that grow and should not", f"{len(others)} {others or ''}", "0", not others)
    return not others


def _when(moment):
    return datetime.fromtimestamp(moment, desk.ZONE)


if __name__ == "__main__":
    if not os.environ.get(IN_NAMESPACE):
        os.environ[IN_NAMESPACE] = "1"
        own_mounts = ["unshare", "--map-root-user", "--mount", sys.executable, "-m", __spec__.name]
        os.execvp("unshare", [*own_mounts, *sys.argv[1:]])
    words = [word for word in sys.argv[1:] if word != "calm"]
    given = zip((int, date.fromisoformat), words, strict=False)
    sys.exit(main(*(read(word) for read, word in given), is_calm="calm" in sys.argv))
