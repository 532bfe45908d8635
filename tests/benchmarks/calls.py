"""Slow model calls, many at once, beside the API's bare async SDK at the same concurrency.

    python -m tests.benchmarks.calls [ROUNDS [WORD]]

Ours is the real `--daemon`, which reserves and stores every call. The simulated provider streams
from a process of its own. Each side is timed from its first start to its last end, after one call
to warm it up. With a WORD, only the cases that have it in their name are run.
"""

import asyncio
import multiprocessing
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from csconsole.demo.simulator import Simulator, default_answer
from tests.support.measuring import cpu_seconds, peak_mb, query, report, wait_for_all
from tests.support.workspaces import KEY, PRICE, Sandbox, clear_environment

PROMPT = "Write 150 words on subject {}. " + "Here is a sentence of the source. " * 50
MAX_TOKENS = 1024
PIPELINES = f"""
    def write(job, n):
        return job.ask(
            "write", role="writer", prompt={PROMPT!r}.format(n), max_tokens={MAX_TOKENS}
        )

    @pipeline
    def one_ask(job, n: int):
        write(job, n)

    @pipeline
    def one_map(job, calls: int, at_once: int):
        job.map("all", write, range(calls), concurrency=at_once)
"""
NO_CAPS = {"job_tokens": 10**12, "job_usd": 10**6, "day_usd": 10**6, "month_usd": 10**6}
SPAWN = multiprocessing.get_context("spawn")


@dataclass(frozen=True)
class Case:
    name: str
    at_once: int
    seconds: float
    calls: int
    in_a_map: bool = False
    sdk: str = "AsyncAnthropic"
    spread: float = 0  # the share by which a call may be shorter or longer

    @property
    def ideal(self):
        return self.at_once / self.seconds


CASES = [
    Case("32 workers, 1 s", 32, 1, 320),
    Case("200 workers, 1 s", 200, 1, 3000),
    Case("200 workers, 0.7 to 1.3 s", 200, 1, 3000, spread=0.3),
    Case("500 workers, 5 s", 500, 5, 2500),
    Case("a map of 2,000 at 200, 1 s", 200, 1, 2000, in_a_map=True),
    Case("OpenAI, 200 workers, 1 s", 200, 1, 3000, sdk="AsyncOpenAI"),
]
SWEEP = [Case(f"{workers}", workers, 1, 5 * workers) for workers in (64, 128, 256, 384, 512)]


def serve(pipe, seconds, spread):
    dice = random.Random(1)

    def respond(asked):
        length = seconds * dice.uniform(1 - spread, 1 + spread)
        return replace(default_answer(asked), seconds=length)

    with Simulator(respond, ledger_limit=1) as simulator:
        pipe.send(simulator.url)
        pipe.recv()


@contextmanager
def provider(seconds, spread=0):
    ours, theirs = SPAWN.Pipe()
    server = SPAWN.Process(target=serve, args=[theirs, seconds, spread], daemon=True)
    server.start()
    yield ours.recv()
    server.kill()
    server.join()


def through_the_engine(url, case):
    """Calls a second, CPU milliseconds a call, and the most megabytes."""
    with tempfile.TemporaryDirectory() as folder, closing(Sandbox(Path(folder), url)) as sandbox:
        sandbox.write(PIPELINES, engine={"workers": 8 if case.in_a_map else case.at_once})
        sandbox.configure(budget=NO_CAPS)
        if case.sdk == "AsyncOpenAI":
            sandbox.configure(
                providers={"chat": {"api": "openai", "base_url": f"{url}/v1", "api_key": KEY}},
                models=dict.fromkeys(sandbox.config["models"], "chat:small"),
                prices={"chat:small": PRICE},
            )
        daemon = sandbox.daemon()
        sandbox.enqueue("one_ask", {"n": -1})
        wait_for_all(sandbox, daemon)
        cpu = cpu_seconds(daemon.pid)
        if case.in_a_map:
            sandbox.enqueue("one_map", {"calls": case.calls, "at_once": case.at_once})
        else:
            sandbox.workspace.actions.enqueue(
                "one_ask", [({"n": n}, None) for n in range(case.calls)]
            )
        wait_for_all(sandbox, daemon)
        cpu = cpu_seconds(daemon.pid) - cpu
        ((seconds,),) = query(sandbox, "SELECT max(at) - min(at) FROM events WHERE job_id > 1")
        calls = query(sandbox, "SELECT state, count(*) FROM calls WHERE job_id > 1 GROUP BY 1")
        stored = query(sandbox, "SELECT count(*) FROM steps WHERE kind = 'ask' AND state = 'done'")
        assert (calls, stored) == ([("settled", case.calls)], [(case.calls + 1,)])
        return case.calls / seconds, cpu / case.calls * 1000, peak_mb(daemon.pid)


async def call_anthropic(client, request):
    async with client.messages.stream(**request) as stream:
        assert (await stream.get_final_message()).stop_reason == "end_turn"


async def call_openai(client, request):
    """With plain chunks, which cost the SDK much less than its `stream()` helper does."""
    options = {"stream": True, "stream_options": {"include_usage": True}}
    chunks = [chunk async for chunk in await client.chat.completions.create(**request, **options)]
    assert "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
    assert chunks[-1].usage


def through_the_sdk(url, case):
    if case.sdk == "AsyncOpenAI":
        from openai import AsyncOpenAI as Client

        call, url = call_openai, f"{url}/v1"
    else:
        from anthropic import AsyncAnthropic as Client

        call = call_anthropic

    async def work(client, numbers):
        for n in numbers:
            messages = [{"role": "user", "content": PROMPT.format(n)}]
            await call(client, {"model": "small", "max_tokens": MAX_TOKENS, "messages": messages})

    async def run():
        async with Client(base_url=url, api_key=KEY, max_retries=0) as client:
            await work(client, [-1])
            numbers, began, cpu = iter(range(case.calls)), time.monotonic(), time.process_time()
            await asyncio.gather(*(work(client, numbers) for _ in range(case.at_once)))
            seconds, cpu = time.monotonic() - began, time.process_time() - cpu
        return case.calls / seconds, cpu / case.calls * 1000, peak_mb("self")

    return asyncio.run(run())


def compare(case, rounds):
    ours, bare = [], []
    with provider(case.seconds, case.spread) as url:
        for _ in range(rounds):
            ours.append(through_the_engine(url, case))
            with ProcessPoolExecutor(1, SPAWN) as process:
                bare.append(process.submit(through_the_sdk, url, case).result())
    print(
        f"\n{case.name:<28}{'a second':>9}{'of ideal':>10}{'CPU a call':>12}{'memory':>9}  rounds"
    )
    medians = []
    for name, figures in (("csconsole", ours), (case.sdk, bare)):
        rate, cpu, memory = map(median, zip(*figures, strict=True))
        medians.append((rate, memory))
        each = ", ".join(f"{one[0]:.1f}" for one in figures)
        share = rate / case.ideal
        print(f"{name:<28}{rate:>9.1f}{share:>10.1%}{cpu:>9.2f} ms{memory:>6.0f} MB  {each}")
    (rate, memory), (bare_rate, _) = medians
    least = 1 if (case.at_once, case.sdk) == (200, "AsyncAnthropic") else 0.95
    report(
        "against the bare SDK", f"{rate / bare_rate:.2f}x", f"{least}x", rate > least * bare_rate
    )
    report("against the ideal", f"{rate / case.ideal:.2f}x", "0.95x", rate >= 0.95 * case.ideal)
    report("memory", f"{memory:.0f} MB", "under 250 MB", memory < 250)


def sweep():
    with provider(1) as url:
        rates = [through_the_engine(url, case)[0] for case in SWEEP]
    each = (f"{case.name}: {rate:.0f}" for case, rate in zip(SWEEP, rates, strict=True))
    print(f"\ncalls of 1 s a second, by workers: {', '.join(each)}")
    worst = min(rate / max(rates[: at + 1]) for at, rate in enumerate(rates))
    report("more workers against fewer, at worst", f"{worst:.2f}x", "0.85x", worst >= 0.85)


def main(rounds=3, word=""):
    clear_environment()
    for case in CASES:
        if word in case.name:
            compare(case, int(rounds))
    if word in "sweep":
        sweep()


if __name__ == "__main__":
    main(*sys.argv[1:])
