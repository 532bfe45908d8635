"""A shop's export goes into three languages, is judged, and comes out as CSV, in batches.

python -m tests.benchmarks.bulk [price] [kills] [scale] [workbook] [ROWS]

It uses the real commands, and every figure but time and memory is from the simulator's ledger.
"""

import csv
import random
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice

import openpyxl

from csconsole.demo.simulator import Entry, default_answer
from csconsole.values.money import dollars, to_nanos
from tests.support.batches import bought_twice
from tests.support.billing import bill, zone_at_noon
from tests.support.measuring import cpu_seconds, peak_mb, query, report
from tests.support.servers.warm import warm_server
from tests.support.workspaces import scratch_sandbox

ROWS, KILLS, MAX_TOKENS = 5000, 50, 400
KILLED_ROWS, USD_A_ROW = 200, 0.00167
# The rows repeat their lengths and rejections every hundred, so these many give the price of all.
UNBATCHED_ROWS = 200
LANGUAGES = ("German", "French", "Italian")
SENTENCE = "It is made by hand from good materials, and lasts for years. "
PIPELINE = f"""
    LANGUAGES = {list(LANGUAGES)}

    @pipeline
    def describe(job: Job, sku: str, text: str):
        def into(child, language):
            return child.ask(
                "translate",
                role="writer",
                prompt=f"{{sku}} in {{language}}\\nTranslate this:\\n{{text}}",
                max_tokens={MAX_TOKENS},
                checks=[checks.words(5, 300), checks.rubric(f"Is in {{language}}", context=text)],
            )

        return dict(zip(LANGUAGES, job.map("each", into, LANGUAGES)))
"""


@dataclass
class Run:
    ledger: list[Entry]
    batches: int
    seconds: float
    cpu_seconds: float
    peak_mb: float
    wrong_rows: int
    bought_twice: int


def respond(asked):
    """An answer begins with its row and language. One in a hundred is first too short."""
    if asked.schema:
        return default_answer(asked)
    subject, _, text, *feedback = asked.prompt.splitlines()
    return "No." if subject.endswith("07 in French") and not feedback else f"{subject}: {text}"


@contextmanager
def shop(rows, batch=True):
    with scratch_sandbox() as (sandbox, simulator):
        simulator.respond, simulator.ledger_limit = respond, 10 * rows
        sandbox.write(
            PIPELINE,
            engine={"workers": 8, "timezone": zone_at_noon()},
            provider={"batch_poll_seconds": 0.2},
            budget={"day_usd": 100_000, "month_usd": 100_000},
            # The simulated answers are all alike, which is rightly taken for drift.
            kill_switch={"drift": False},
        )
        file = sandbox.folder / "products.csv"
        with file.open("w", newline="") as products:
            lines = ([f"SKU-{n:06}", SENTENCE * (2 + n % 5)] for n in range(rows))
            csv.writer(products).writerows([["Variant SKU", "Body"], *lines])
        columns = ("--column", "sku=Variant SKU", "--column", "text=Body")
        how = ["--batch"] if batch else []
        queued = sandbox.cli("enqueue", "describe", "--from", file, *columns, *how)
        assert queued.returncode == 0, queued.stderr
        yield sandbox, simulator


def wrong_rows(sandbox, rows):
    """How many rows of the export are missing, unfinished or hold another's answer."""
    file = sandbox.folder / "translated.csv"
    assert sandbox.cli("export", file).returncode == 0
    with file.open(encoding="utf-8-sig", newline="") as exported:
        return rows - sum(
            all(row.get(each, "").startswith(f"{row['sku']} in {each}:") for each in LANGUAGES)
            for row in csv.DictReader(exported)
        )


def run(rows, batch=True):
    with shop(rows, batch) as (sandbox, simulator):
        began, cpu, peak = time.monotonic(), 0.0, 0.0
        daemon = sandbox.spawn("--daemon", "--drain")
        while daemon.poll() is None:
            with suppress(OSError, IndexError, ValueError):  # It has just ended.
                cpu, peak = cpu_seconds(daemon.pid), max(peak, peak_mb(daemon.pid))
            time.sleep(0.2)
        seconds, batches = time.monotonic() - began, len(simulator.batches.created)
        wrong, twice = wrong_rows(sandbox, rows), len(bought_twice(simulator))
        return Run(simulator.ledger, batches, seconds, cpu, peak, wrong, twice)


def price(batched, rows):
    sample = min(rows, UNBATCHED_ROWS)
    full = bill(run(sample, batch=False).ledger) * rows // sample
    share = bill(batched.ledger) / full
    print(
        f"{rows:,} rows, {len(batched.ledger):,} calls, max_tokens={MAX_TOKENS}: "
        f"{dollars(bill(batched.ledger))} against {dollars(full)}, in {batched.seconds:.0f} s "
        f"({batched.cpu_seconds:.0f} s of the engine's CPU) and {batched.peak_mb:.0f} MB"
    )
    is_right = not (batched.wrong_rows or batched.bought_twice)
    report("Share of the price without batches", f"{share:.3f}", "0.52 at most", share <= 0.52)
    report("Batches", f"{batched.batches}", "20 at most", batched.batches <= 20)
    report("Rows wrong or missing", f"{batched.wrong_rows}", "none", is_right)
    return share <= 0.52 and batched.batches <= 20 and is_right


def scale(batched, rows):
    large = run(10 * rows)
    times, is_small = large.seconds / batched.seconds, large.peak_mb < 250
    print(f"{10 * rows:,} rows in {large.batches} batches and {large.seconds:.0f} s")
    report("Rows wrong or missing", f"{large.wrong_rows}", "none", not large.wrong_rows)
    report(f"Time at {10 * rows:,} rows", f"{times:.1f} times", "12 at most", times <= 12)
    report("Memory", f"{large.peak_mb:.0f} MB", "under 250 MB", is_small)
    return times <= 12 and is_small and not large.wrong_rows


def kills(rows, times=KILLS, seed=1):
    """The day's cap first covers half of the job, and is raised once it is spent."""
    chance, left, billed = random.Random(seed), Counter(), {}
    with warm_server(), shop(rows) as (sandbox, simulator):
        simulator.batches.seconds = 0.15
        answer_creations_late(simulator)
        # The kills come so fast that one job may meet many, and would be taken for their cause.
        sandbox.configure(retry={"max_attempts": times}, provider={"batch_poll_seconds": 0.05})
        for share, kills_by_then in ((0.5, times // 2), (2, times)):
            cap = round(share * rows * USD_A_ROW, 4)
            sandbox.configure(budget={"day_usd": cap}, engine={"settle_seconds": 0.5})
            while True:
                daemon = sandbox.daemon("--drain")
                if left["kills"] < kills_by_then:
                    left["kills"] += kill_soon(daemon, simulator, chance)
                daemon.wait(600)
                left.update(row[0] for row in query(sandbox, "SELECT DISTINCT state FROM batches"))
                if not resolve_missing(sandbox, simulator, left) and daemon.returncode >= 0:
                    break
            billed[to_nanos(cap)] = bill(simulator.ledger)
        wrong, twice = wrong_rows(sandbox, rows), len(bought_twice(simulator))
        batches = len(simulator.batches.created)
    print(
        f"{rows:,} rows in {batches} batches, under {left['kills']} kills. They left a batch open "
        f"{left['open']} times, unconfirmed {left['unconfirmed']} and half filled "
        f"{left['filling']}. {left['resolved']} had not reached the provider, and were resolved."
    )
    report("Requests bought twice", f"{twice}", "none", not twice)
    report("Rows wrong or missing", f"{wrong}", "none", not wrong)
    for cap, spent in billed.items():
        report("Billed", dollars(spent), f"{dollars(cap)} at most", spent <= cap)
    is_under = all(spent <= cap for cap, spent in billed.items())
    return left["kills"] == times and is_under and not (twice or wrong)


def answer_creations_late(simulator):
    """So that a kill can come between a batch's creation and the storing of its id."""
    route = simulator.batches.route

    def late(method, *request):
        answer = route(method, *request)
        time.sleep(0.05 if method == "POST" else 0)
        return answer

    simulator.batches.route = late


def kill_soon(daemon, simulator, chance):
    """Most kills closely follow the creation or the end of a batch. False if it had exited."""

    def news():
        return [batch.ended_at for batch in simulator.batches.created]

    seen, give_up_at = news(), time.monotonic() + chance.choice([0.3, 1, 30, 30, 30])
    while news() == seen and daemon.poll() is None and time.monotonic() < give_up_at:
        time.sleep(0.005)
    time.sleep(chance.choice([0, 0, 0, 0.05, 0.2]))
    daemon.kill()
    return daemon.wait() < 0


def resolve_missing(sandbox, simulator, tally):
    """As an operator would, after a look at the provider. False if no job is held."""
    held = query(sandbox, "SELECT id FROM jobs WHERE reason = 'unknown_outcome' LIMIT 1")
    if held:
        for (token,) in query(sandbox, "SELECT token FROM batches WHERE state = 'missing'"):
            assert token not in repr(simulator.batches.created), "a batch that exists was missed"
        assert sandbox.cli("resolve", held[0][0], "--did-not-happen").returncode == 0
        tally["resolved"] += 1
    return bool(held)


def timed(sandbox, *command):
    """Its seconds and its peak memory."""
    began, peak, process = time.monotonic(), 0.0, sandbox.spawn(*command)
    while process.poll() is None:
        with suppress(OSError, IndexError, ValueError):  # It has just ended.
            peak = max(peak, peak_mb(process.pid))
        time.sleep(0.05)
    assert process.returncode == 0, process.log()[-2000:]
    return time.monotonic() - began, peak


def round_trip(rows):
    """A workbook of 20 columns goes in, and comes out both ways. No model is asked."""

    def row(n):
        return [
            f"SKU-{n:06}",
            f"{n} {SENTENCE * 4}",
            *(f"{n}/{at}" for at in range(9)),
            *[n / 4] * 9,
        ]

    with scratch_sandbox() as (sandbox, _):
        sandbox.write('@pipeline\ndef shout(job, text: str): return {"text": text.upper()}')
        given, copy = sandbox.folder / "in.xlsx", sandbox.folder / "copy.xlsx"
        sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
        sheet.append(["SKU", "Text", *(f"Field {at}" for at in range(18))])
        for n in range(rows):
            sheet.append(row(n))
        book.save(given)
        found = {"enqueue": timed(sandbox, "enqueue", "shout", "--from", given, "--key", "{SKU}")}
        timed(sandbox, "--daemon", "--drain")
        found["export"] = timed(sandbox, "export", sandbox.folder / "out.xlsx")
        found["--into"] = timed(sandbox, "export", copy, "--into", given, "--column", "text=Text")
        with closing(openpyxl.load_workbook(copy, read_only=True)) as book:
            for n, cells in zip(range(rows), islice(book.active.values, 1, None), strict=True):
                assert [*cells] == [row(n)[0], row(n)[1].upper().strip(), *row(n)[2:]], cells
        return found


def workbook(rows):
    small, large, met = round_trip(rows), round_trip(10 * rows), []
    for way, (seconds, peak) in large.items():
        times, most = seconds / small[way][0], 500 if way == "--into" else 250
        met.append(seconds < 60 and peak < most and times <= 12)
        figure = f"{seconds:.0f} s, {peak:.0f} MB, {times:.1f}x"
        report(f"{10 * rows:,} rows of .xlsx, {way}", figure, f"60 s, {most} MB, 12x", met[-1])
    return all(met)


def main(arguments):
    named = {word for word in arguments if not word.isdecimal()}
    parts = named or {"price", "kills", "scale", "workbook"}
    given = next((int(word) for word in arguments if word.isdecimal()), None)
    rows, met = given or ROWS, []
    if parts & {"price", "scale"}:
        batched = run(rows)
        met += [part(batched, rows) for part in (price, scale) if part.__name__ in parts]
    if "kills" in parts:
        met.append(kills(given or KILLED_ROWS))
    if "workbook" in parts:
        met.append(workbook(rows))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
