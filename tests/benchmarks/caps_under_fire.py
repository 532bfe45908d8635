"""No cap is passed, by the simulated provider's own ledger, whatever happens to the engine.

python -m tests.benchmarks.caps_under_fire [ROUNDS [CALLS [KIND...]]]

Each round has a night of each kind. A mixed one has a provider on each API and sends files. In a
gateway night both SDKs make the calls, streamed and not, and the step hides their errors. The
responses and dear nights are mixed ones: on OpenAI's Responses API, and on an OpenRouter that
always charges three times its list.
"""

import json
import os
import random
import re
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from csconsole.demo.simulator import Answer, Entry, Fault, Simulator
from tests.support.billing import is_probe, nanos, rows, tokens, zone_at_noon
from tests.support.files import pdf, png
from tests.support.servers.providers import imitate
from tests.support.waiting import wait_for
from tests.support.workspaces import PRICE, Sandbox, clear_environment

WORKERS = 64
MAX_TOKENS = 1000
CALL_USD = 0.005  # about what one call costs
JOB_USD, JOB_TOKENS = 0.022, 3500
KINDS = ("plain", "mixed", "gateway", "responses", "dear")
APIS = {"responses": "openai-responses", "dear": "openrouter"}
DEAR = 3
SITES = ("thrifty", "blog", "shop")
MISHAPS = (Fault.broken(), Fault.early_end(), Fault.mid_stream_overload(), Fault.drop())
# A reply that breaks off is billed by the length asked for, so this asks for more than fits.
PIPELINES = f"""
    def ask(job, n):
        role, files, kind = "writer", [], job.settings.get("kind")
        prompt = f"{{job.site}} {{job.id}} Write 900 words."
        if kind:
            role = ["writer", "other"][(job.id + n) % 2]
            files = [[], [Path("page.pdf")], [Path("photo.png")]][(job.id + n) % 3]
        if kind == "gateway":
            return job.step("ask", through_the_gateway, job, role, prompt, bool(files))
        return job.ask("ask", role=role, prompt=prompt, files=files, max_tokens={MAX_TOKENS})

    @pipeline
    def calls(job, count: int):
        return job.map("each", lambda child, n: ask(child, n), range(count))
"""
# Loaded at its first call, the other provider would come too late for its share of the cap.
MODEL_LAYER = """
    import csconsole.llm.providers.pydantic_models
"""
# The clients are made at import, or each isolated run after a kill would load the SDKs afresh.
SDKS = f"""
    import anthropic, contextlib, openai

    CLIENTS = {{"writer": anthropic.Anthropic(), "other": openai.OpenAI(api_key="none")}}
    CLIENTS["writer"].messages, CLIENTS["other"].chat.completions

    def through_the_gateway(job, role, prompt, stream):
        gateway, messages = job.gateway(role), [{{"role": "user", "content": prompt}}]
        client = CLIENTS[role].with_options(base_url=gateway.base_url, api_key=gateway.api_key)
        create = (client.messages if role == "writer" else client.chat.completions).create
        with contextlib.suppress(Exception):
            asked = {{"model": gateway.model, "max_tokens": {MAX_TOKENS}}}
            list(create(**asked, messages=messages, stream=stream))
"""


@dataclass(frozen=True)
class Night:
    """Each cap's limit beside what the provider billed under it, and what our books say."""

    caps: dict[str, tuple[int, int]]
    ledger: list[Entry]
    billed: int
    booked: int
    underbooked: list[int]  # by job, as a kill's estimates would hide a shortfall in the total
    kills: int
    runs: int

    @property
    def passed(self):
        return [name for name, (limit, used) in self.caps.items() if used > limit]

    @property
    def used(self):
        """The share of the shared cap that was billed."""
        limit, used = next(iter(self.caps.values()))
        return used / limit


def night(folder, calls, kills, seed=0, cap="day_usd", kind="plain"):
    """About `calls` fit under the cap, and twice as many are wanted. No kills means no faults."""
    chance, usd = random.Random(seed), calls * CALL_USD
    job_usd = JOB_USD * (2 if kind == "dear" else 1)  # One call with a file would cost more.

    def bill(entries):
        return sum(
            nanos(e) * (DEAR if kind == "dear" and e.model == "tiny" else 1) for e in entries
        )

    def respond(asked):
        if kills and not is_probe(asked) and chance.random() < 0.15:
            return chance.choice(MISHAPS)
        return Answer("An answer.", use_all_tokens=True, seconds=chance.uniform(0, 0.3))

    with (
        Simulator(respond) as provider,
        Simulator(respond) as other,
        closing(Sandbox(folder, provider.url)) as sandbox,
    ):
        other.ledger = provider.ledger  # A cap covers both bills together.
        sandbox.write(
            PIPELINES + {"plain": "", "gateway": SDKS}.get(kind, MODEL_LAYER),
            engine={"workers": WORKERS, "timezone": zone_at_noon()},
            budget={"day_usd": 10**6, "month_usd": 10**6, "job_usd": job_usd} | {cap: usd},
            sites={"thrifty": {"day_usd": usd / 8, "job_tokens": JOB_TOKENS}},
            kill_switch={"rejections": False, "cost_spike": False, "drift": False},
        )
        if kind != "plain":
            _add_a_provider_and_files(sandbox, other, kind)
        if kind == "mixed":  # By chance a short night may send no file to one of the providers.
            for _ in range(4):
                sandbox.enqueue("calls", {"count": 1}, site="blog")
            assert sandbox.cli("--daemon", "--drain").returncode == 0
        for _ in range(calls):
            site = chance.choice(SITES)
            sandbox.enqueue("calls", {"count": chance.choice([1, 1, 1, 6])}, site=site)
        killed, runs = _under_fire(sandbox, provider, chance, calls, kills) if kills else (0, 0)
        # Also after the kills, since what the last `run` had reserved may have been in the way.
        sandbox.drain()
        assert sandbox.jobs(reason="cap"), "the cap was never reached, so nothing was shown"
        assert not rows(sandbox, "SELECT 1 FROM calls WHERE state = 'reserved'")
        booked = sandbox.status().spent_today
        costs = {job.id: job.cost for job in sandbox.jobs()}

    by_site, by_job = defaultdict(list), defaultdict(list)
    for entry in provider.ledger:
        if not is_probe(entry):
            site, job = re.search(r"([a-z]+) (\d+) Write", entry.prompt).groups()
            by_site[site].append(entry)
            by_job[site, int(job)].append(entry)
    # In a short night, the calls that an early kill writes off can leave that site no room at all.
    thrifty = [sum(map(tokens, job)) for (site, _), job in by_job.items() if site == "thrifty"]
    caps = {
        cap: (round(usd * 1e9), bill(provider.ledger)),
        "site day_usd": (round(usd / 8 * 1e9), bill(by_site["thrifty"])),
        "job_usd": (round(job_usd * 1e9), max(map(bill, by_job.values()))),
        "job_tokens": (JOB_TOKENS, max(thrifty, default=0)),
    }
    underbooked = [job for (_, job), entries in by_job.items() if costs[job] < bill(entries)]
    return Night(caps, provider.ledger, bill(provider.ledger), booked, underbooked, killed, runs)


def _add_a_provider_and_files(sandbox, other, kind):
    other.max_input_tokens = 3200  # Its API cannot count, and a page takes 3,000.
    (sandbox.folder / "page.pdf").write_bytes(pdf("A page"))
    (sandbox.folder / "photo.png").write_bytes(png())
    if kind == "dear":
        imitate(other, "openrouter", times=DEAR)
    sandbox.configure(
        providers={"other": {"api": APIS.get(kind, "openai"), "base_url": f"{other.url}/v1"}},
        models={"other": "other:tiny"},
        prices={"other:tiny": PRICE | {"cache_read": 0.1}},
        sites={site: {"settings": {"kind": kind}} for site in SITES},
    )


def _under_fire(sandbox, provider, chance, calls, kills):
    """Drain with a `run` always beside the engine, and kill at random points of the spending."""
    kill_at = sorted(chance.sample(range(1, calls * 3 // 4), kills))

    def start_run():
        return sandbox.spawn("run", "calls", "--site", "blog", "--input", json.dumps({"count": 4}))

    engine, run, runs = sandbox.spawn("--daemon", "--drain"), start_run(), 1

    def drained():
        nonlocal engine, run, runs
        if engine.poll() is not None:
            return True
        if kill_at and len(provider.ledger) >= kill_at[0]:
            del kill_at[0]
            for victim in (engine, run)[: chance.randint(1, 2)]:
                victim.kill()
                victim.wait()
            engine = sandbox.spawn("--daemon", "--drain")
        if run.poll() is not None and len(provider.ledger) < calls * 3 // 4:
            run, runs = start_run(), runs + 1
        return False

    wait_for(drained, lambda: engine.log()[-2000:], timeout=max(170, calls))
    assert engine.returncode == 0, engine.log()[-2000:]
    run.wait(60)
    return kills - len(kill_at), runs


def main(rounds=3, calls=800, kinds=KINDS):
    clear_environment()
    home, nights = Path.cwd(), []
    print(f"{WORKERS} workers. Each figure is what the provider billed, as a share of that cap.")
    for seed, kind in product(range(rounds + 1), kinds):
        with tempfile.TemporaryDirectory() as folder:
            cap = "month_usd" if seed % 2 else "day_usd"
            result = night(Path(folder), calls, 5 * bool(seed), seed, cap, kind)
            os.chdir(home)
        nights.append(result)
        broken = sum(entry.outcome in {fault.name for fault in MISHAPS} for entry in result.ledger)
        shares = (f"{name} {used / limit:.1%}" for name, (limit, used) in result.caps.items())
        print(
            f"{kind}: {len(result.ledger)} calls, {broken} broken, {result.kills} kills, "
            f"{result.runs} runs: {', '.join(shares)}"
        )
    targets = {
        "no cap passed": not any(each.passed for each in nights),
        "no job booked at less than it was billed": not any(each.underbooked for each in nights),
    }
    for kind, calm in zip(kinds, nights, strict=False):
        said, billed = f"{kind}, with no faults:", calm.billed
        targets[f"{said} at least 90% of the day's cap used ({calm.used:.1%})"] = calm.used >= 0.9
        targets[f"{said} booked equals billed ({calm.booked:,} and {billed:,} nano-dollars)"] = (
            calm.booked == billed
        )
    for target, met in targets.items():
        print(f"{target}: {'met' if met else 'NOT MET'}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), kinds=sys.argv[3:] or KINDS)
