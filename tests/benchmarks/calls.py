"""Model calls of about a second, many at once, beside `AsyncAnthropic` as it comes and on aiohttp.

    python -m tests.benchmarks.calls [pieces] [ROUNDS [SCALE]]

With `pieces`, replies of 400 pieces come on OpenAI's API, and the peer is `AsyncOpenAI`.

Ours is the real `--daemon`, which reserves and stores every call. Each side makes one call to warm
up, and they take turns. A SCALE under 1 shrinks every case, to see that the benchmark runs.
"""

import asyncio
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.support.measuring import cpu_seconds, query, report, total_peak_mb, wait_for_all
from tests.support.servers.quick_provider import SPAWN, allow_many_sockets, quick_provider
from tests.support.workspaces import KEY, PRICE, Sandbox, clear_environment

PROMPT = "Write 150 words on subject {}. " + "Here is a sentence of the source. " * 50
MAX_TOKENS = 1024
PIPELINES = f"""
    @pipeline
    def one_ask(job, n: int, role: str = "writer"):
        job.ask(role, role=role, prompt={PROMPT!r}.format(n), max_tokens={MAX_TOKENS})
"""
NO_CAPS = {"job_tokens": 10**12, "job_usd": 10**6, "day_usd": 10**6, "month_usd": 10**6}
OURS, PLAIN, AIOHTTP = "csconsole", "AsyncAnthropic", "on aiohttp"
OPENAI = "AsyncOpenAI"
SETTLING_SECONDS = 2  # The first calls start together.
PEER_SECONDS = 7  # After this long a peer only finishes the calls that it has begun.
MOST_SECONDS = 400


@dataclass(frozen=True)
class Case:
    at_once: int
    calls: int
    sides: tuple[str, ...]
    role: str = "writer"


class Figures(NamedTuple):
    rate: float  # calls a second, from the first one's start to the last one's end
    under_way: float  # the same, as the provider sees them arrive after the first seconds
    cpu_ms: float
    megabytes: float


CASES = [
    Case(200, 1200, (OURS,)),
    Case(500, 3000, (OURS, PLAIN, AIOHTTP)),
    # The start comes back as a wave each second or so, for most of the case above.
    Case(500, 10_000, (OURS,)),
    Case(2000, 8000, (OURS, PLAIN, AIOHTTP)),
]
PIECES = Case(200, 1200, (OURS, OPENAI), "chat")


def start_engine(sandbox, workers, chat_url):
    sandbox.write(
        PIPELINES,
        engine={"workers": workers},
        budget=NO_CAPS,
        providers={"chat": {"api": "openai", "base_url": f"{chat_url}/v1"}},
        models={"chat": "chat:small"},
        prices={"chat:small": PRICE},
    )
    return sandbox.daemon()


def enqueue(sandbox, calls, role):
    inputs = [({"n": n, "role": role}, None) for n in range(calls)]
    sandbox.workspace.actions.enqueue("one_ask", inputs)


def through_the_engine(url, case):
    """How many calls it made, in how many seconds, with how much CPU and memory."""
    with tempfile.TemporaryDirectory() as folder, closing(Sandbox(Path(folder), url)) as sandbox:
        daemon = start_engine(sandbox, case.at_once, url)
        enqueue(sandbox, 1, case.role)
        wait_for_all(sandbox, daemon)
        cpu = cpu_seconds(daemon.pid)
        enqueue(sandbox, case.calls, case.role)
        wait_for_all(sandbox, daemon)
        cpu = cpu_seconds(daemon.pid) - cpu
        ((seconds,),) = query(
            sandbox, "SELECT max(at) - min(at) FROM events WHERE job_id > 1 AND kind != 'queued'"
        )
        calls = query(sandbox, "SELECT state, count(*) FROM calls WHERE job_id > 1 GROUP BY 1")
        stored = query(sandbox, "SELECT count(*) FROM steps WHERE kind = 'ask' AND state = 'done'")
        assert (calls, stored) == ([("settled", case.calls)], [(case.calls + 1,)])
        return case.calls, seconds, cpu, total_peak_mb(daemon.pid)


def anthropic_beside(chat_url, case):
    """The seconds that a call of one second takes: by itself, and among the case's calls."""
    with (
        quick_provider(1, 1) as (url, _),
        tempfile.TemporaryDirectory() as folder,
        closing(Sandbox(Path(folder), url)) as sandbox,
    ):
        daemon = start_engine(sandbox, case.at_once, chat_url)
        for role in (case.role, *["writer"] * 4):
            enqueue(sandbox, 1, role)
            wait_for_all(sandbox, daemon)
        roles = [case.role if n % 20 else "writer" for n in range(case.calls)]
        inputs = [({"n": n, "role": role}, None) for n, role in enumerate(roles)]
        sandbox.workspace.actions.enqueue("one_ask", inputs)
        wait_for_all(sandbox, daemon)
        took = query(
            sandbox, "SELECT finished_at - started_at FROM calls WHERE role = 'writer' ORDER BY id"
        )
        seconds = [each for (each,) in took]
        return median(seconds[:4]), median(seconds[4:]), max(seconds[4:])


def through_the_sdk(url, case, side):
    from anthropic import AsyncAnthropic, DefaultAioHttpClient
    from openai import AsyncOpenAI

    made = []

    async def work(client, numbers):
        for n in numbers:
            messages = [{"role": "user", "content": PROMPT.format(n)}]
            request = {"model": "small", "max_tokens": MAX_TOKENS, "messages": messages}
            if side == OPENAI:
                chunks = await client.chat.completions.create(**request, stream=True)
                assert "".join(
                    [c.choices[0].delta.content or "" async for c in chunks if c.choices]
                )
            else:
                async with client.messages.stream(**request) as stream:
                    assert (await stream.get_final_message()).stop_reason == "end_turn"
            made.append(n)

    async def run():
        options = {"http_client": DefaultAioHttpClient()} if side == AIOHTTP else {}
        sdk, root = (AsyncOpenAI, f"{url}/v1") if side == OPENAI else (AsyncAnthropic, url)
        async with sdk(base_url=root, api_key=KEY, **options) as client:
            await work(client, [-1])
            began, cpu = time.monotonic(), time.process_time()
            numbers = takewhile(
                lambda n: n < case.at_once or time.monotonic() < began + PEER_SECONDS,
                range(case.calls),
            )
            await asyncio.gather(*(work(client, numbers) for _ in range(case.at_once)))
            seconds, cpu = time.monotonic() - began, time.process_time() - cpu
        return len(made) - 1, seconds, cpu, total_peak_mb("self")

    allow_many_sockets()
    return asyncio.run(run())


def measure(url, arrivals, case, side):
    if side == OURS:
        calls, seconds, cpu, megabytes = through_the_engine(url, case)
    else:
        with ProcessPoolExecutor(1, SPAWN) as process:
            measured = process.submit(through_the_sdk, url, case, side)
            calls, seconds, cpu, megabytes = measured.result()
    times = arrivals()[1:]
    late = [moment for moment in times if moment > times[0] + SETTLING_SECONDS]
    under_way = (len(late) - 1) / (late[-1] - late[0]) if len(late) > 1 else 0
    return Figures(calls / seconds, under_way, cpu / calls * 1000, megabytes)


def scaled(case, scale):
    return replace(case, at_once=round(case.at_once * scale), calls=round(case.calls * scale))


def compare(cases, rounds):
    """Prints a table, and returns the medians of each case and side."""
    clear_environment()
    found, began = {(case, side): [] for case in cases for side in case.sides}, time.monotonic()
    with quick_provider() as (url, arrivals):
        for number in range(1, int(rounds) + 1):
            for (case, side), figures in found.items():
                figures.append(measure(url, arrivals, case, side))
            if (time.monotonic() - began) / number * (number + 1) > MOST_SECONDS:
                break

    heads = f"{'a second':>9}{'under way':>11}{'CPU a call':>12}{'memory':>9}"
    print(f"{'at once   calls':<32}{heads}  rounds")
    medians = {}
    for (case, side), figures in found.items():
        each = ", ".join(f"{one.rate:.0f}" for one in figures)
        rate, under_way, cpu, megabytes = medians[case, side] = Figures(
            *map(median, zip(*figures, strict=True))
        )
        name = f"{case.at_once:>7} {case.calls:>7}  {side}"
        print(f"{name:<32}{rate:>9.0f}{under_way:>11.0f}{cpu:>9.2f} ms{megabytes:>6.0f} MB  {each}")
    return medians


def pieces(rounds=3, scale=1):
    medians = compare([case := scaled(PIECES, scale)], rounds)
    times = medians[case, OURS].rate / medians[case, OPENAI].rate
    report(f"400 pieces against {OPENAI}", f"{times:.2f}x", "1x or more", times >= 1)
    with quick_provider() as (url, _):
        alone, beside, slowest = anthropic_beside(url, case)
    said = f"{beside:.3f} s (alone {alone:.3f} s, slowest {slowest:.3f} s)"
    report("Anthropic's calls beside them", said, "within 10%", beside <= 1.1 * alone)


def main(rounds=3, scale=1):
    few, many, long, most = cases = [scaled(case, scale) for case in CASES]
    medians = compare(cases, rounds)
    for case in (few, many, long):
        share = medians[case, OURS].under_way / case.at_once
        name = f"{case.at_once} of {case.calls} under way, of the ideal"
        report(name, f"{share:.2f}", "0.95", share >= 0.95)
    for case, peer, least in ((many, AIOHTTP, 1), (most, AIOHTTP, 1), (most, PLAIN, 2)):
        times = medians[case, OURS].rate / medians[case, peer].rate
        name = f"{case.at_once} against the SDK {AIOHTTP if peer == AIOHTTP else 'as it comes'}"
        report(name, f"{times:.2f}x", f"over {least}x", times > least)
    megabytes = medians[most, OURS].megabytes
    report(f"memory at {most.at_once}", f"{megabytes:.0f} MB", "under 250 MB", megabytes < 250)


if __name__ == "__main__":
    if sys.argv[1:2] == ["pieces"]:
        pieces(*map(float, sys.argv[2:]))
    else:
        main(*map(float, sys.argv[1:]))
