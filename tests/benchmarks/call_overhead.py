"""The CPU that the engine adds to a model call, beside the bare SDK in the same run.

python -m tests.benchmarks.call_overhead [CALLS]
"""

import multiprocessing
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import anthropic

from csconsole.demo.simulator import Simulator
from csconsole.system import second_core
from tests.support.workspaces import KEY, Sandbox

TARGET_MS = 3
ROUNDS = 5
CALLS_A_JOB = 10
PROMPT = "Write 150 words on subject {}. " + "Here is a sentence of the source. " * 50
PIPELINES = f"""
    @pipeline
    def calls(job, count: int):
        for n in range(count):
            job.ask(f"ask {{n}}", role="writer", prompt={PROMPT!r}.format((job.id, n)))
"""


def serve(pipe):
    with Simulator(ledger_limit=1) as simulator:
        pipe.send(simulator.url)
        pipe.recv()


def cpu_ms(work, calls):
    """Of this whole process, so the engine's own threads count too."""
    second_core.LONGEST_TASK = -1  # A helper's share would go uncounted.
    start = time.process_time()
    work(calls)
    return (time.process_time() - start) * 1000 / calls


def ways_to_call(client, sandbox):
    def request(n):
        messages = [{"role": "user", "content": PROMPT.format(n)}]
        return {"model": "small", "max_tokens": 8192, "messages": messages}

    def unstreamed(calls):
        for n in range(calls):
            client.messages.create(**request(n))

    def streamed(calls):
        for n in range(calls):
            with client.messages.stream(**request(n)) as stream:
                stream.get_final_message()

    def through_the_engine(count):
        def work(calls):
            for _ in range(calls // count):  # a site each, or the dearer jobs are a cost spike
                last = sandbox.enqueue("calls", {"count": count}, site=f"by-{count}")
            while not sandbox.start().is_drained():
                time.sleep(0.1)
            assert sandbox.job(last).status == "done", sandbox.status()

        return work

    return {
        "SDK, messages.stream": streamed,
        "SDK, messages.create": unstreamed,
        f"engine, {CALLS_A_JOB} calls a job": through_the_engine(CALLS_A_JOB),
        "engine, a whole job for each call": through_the_engine(1),
    }


def main(calls=400):
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        del os.environ[name]
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=[theirs], daemon=True).start()
    url = ours.recv()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Sandbox(Path(folder), url)) as sandbox,
        anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0) as client,
    ):
        sandbox.write(
            PIPELINES, engine={"workers": 1}, budget={"day_usd": 10**6, "month_usd": 10**6}
        )
        ways = ways_to_call(client, sandbox)
        for work in ways.values():
            work(3 * CALLS_A_JOB)
        rounds = [{name: cpu_ms(way, calls) for name, way in ways.items()} for _ in range(ROUNDS)]

    print(f"CPU for one call of 1.7 KB with a reply of 150 words; median of {ROUNDS} × {calls}")
    figures = {name: median(each[name] for each in rounds) for name in ways}
    for name, figure in figures.items():
        print(f"  {name:<36}{figure:>6.2f} ms")
    streamed, unstreamed, engine, _ = figures.values()
    for peer, bare in (("streamed, as the engine's are", streamed), ("unstreamed", unstreamed)):
        verdict = "met" if engine - bare < TARGET_MS else "NOT MET"
        print(
            f"added to an SDK call ({peer}): {engine - bare:+.2f} ms, under {TARGET_MS}: {verdict}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
