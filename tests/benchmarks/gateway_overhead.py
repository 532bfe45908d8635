"""The CPU that the gateway adds to an SDK's call, beside the same step calling the provider itself.

python -m tests.benchmarks.gateway_overhead [CALLS]
"""

import multiprocessing
import sys
import tempfile
import time
from contextlib import closing
from itertools import product
from pathlib import Path
from statistics import median

from csconsole.demo.simulator import Answer, Simulator
from tests.benchmarks.call_overhead import PROMPT, cpu_ms
from tests.support.workspaces import PRICE, Sandbox, clear_environment

TARGET_MS = 5
ROUNDS = 3
AT_ONCE = 25
WAYS = {
    "whole": "not streamed",
    "burst": "streamed at once",
    "paced": "streamed over half a second",
}
# Each call is a step of its own, so it bears the whole cost of opening the gateway.
PIPELINES = f"""
    import anthropic, openai

    CLIENTS = {{"anthropic": anthropic.Anthropic(), "openai": openai.OpenAI(api_key="none")}}

    def call(job, api, way, url):
        key = "none"
        if not url:
            gateway = job.gateway(api)
            url, key = gateway.base_url, gateway.api_key
        client = CLIENTS[api].with_options(base_url=url, api_key=key)
        create = client.messages.create if api == "anthropic" else client.chat.completions.create
        messages = [{{"role": "user", "content": {PROMPT!r}.format(way)}}]
        reply = create(model="small", max_tokens=500, messages=messages, stream=way != "whole")
        return len(list(reply))

    @pipeline
    def calls(job, count: int, api: str, way: str, url: str):
        def each(child, n):
            return child.step("call", call, child, api, way, url)
        job.map("each", each, range(count), concurrency={AT_ONCE} if way == "paced" else 1)
"""


def serve(pipe):
    def respond(asked):
        return Answer("Some words. " * 75, seconds=0.5 if "paced" in asked.prompt else 0)

    with Simulator(respond, ledger_limit=1) as simulator:
        pipe.send(simulator.url)
        pipe.recv()


def main(calls=75):
    clear_environment()
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=[theirs], daemon=True).start()
    urls = {"anthropic": (root := ours.recv()), "openai": f"{root}/v1"}
    with tempfile.TemporaryDirectory() as folder, closing(Sandbox(Path(folder), root)) as sandbox:
        sandbox.write(
            PIPELINES,
            engine={"workers": 1},
            budget=dict.fromkeys(("day_usd", "month_usd", "job_usd", "job_tokens"), 10**9),
            kill_switch={"cost_spike": False},
            providers={"chat": {"api": "openai", "base_url": urls["openai"]}},
            models={"anthropic": "small", "openai": "chat:small"},
            prices={"chat:small": PRICE},
        )

        def measure(count, **input):
            def work(count):
                job_id = sandbox.enqueue("calls", {"count": count, **input})
                while not sandbox.start().is_drained():
                    time.sleep(0.1)
                done.append(job_id)

            done = []
            figure = cpu_ms(work, count)
            job = sandbox.job(*done)
            assert (job.status, job.cost > 0) == ("done", not input["url"]), job
            return figure

        print(f"CPU for one call of 1.7 KB with a reply of 150 words; median of {ROUNDS} × {calls}")
        for (api, url), (way, said) in product(urls.items(), WAYS.items()):
            measure(5, api=api, way=way, url="")
            rounds = [
                [measure(calls, api=api, way=way, url=to) for to in (url, "")]
                for _ in range(ROUNDS)
            ]
            direct, relayed = map(median, zip(*rounds, strict=True))
            verdict = "met" if relayed - direct < TARGET_MS else "NOT MET"
            print(
                f"  {api + ', ' + said:<40}{direct:6.2f} ms direct, {relayed - direct:+.2f} "
                f"through the gateway, under {TARGET_MS}: {verdict}"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
