"""What the cache marks cost and save, beside no caching and the best marks there could be.

python -m tests.benchmarks.caching [WORKLOAD…]

The real engine sends each workload, and a provider bills its requests by Anthropic's documented
rule. It counts tokens and times nothing.
"""

import json
import random
import sys
import threading
import time
from dataclasses import dataclass, field

from csconsole.demo.simulator import Answer, chat
from csconsole.demo.simulator.answers import default_answer
from tests.support.servers.providers import OpenRouter
from tests.support.waiting import wait_for
from tests.support.workspaces import PRICE, scratch_sandbox

# In plain input tokens, each of four characters.
WRITE, READ, OUTPUT = 1.25, 0.1, 5
ANSWER_TOKENS = 100
SHORTEST_TOKENS, MOST_MARKS, LOOK_BACK = 1024, 4, 20
SECONDS_TO_BEGIN = 0.05  # A prefix cannot be read until its writer's reply has begun.
MOST_OF_NO_CACHING, MOST_OF_THE_BEST = 1.02, 1.10

PIPELINES = """
    import random

    def prose(seed, tokens):
        dice = random.Random(seed)
        words = [dice.choice(["rye", "oat", "malt", "bran", "loaf"]) for _ in range(tokens)]
        paragraphs = [" ".join(words[at : at + 80]) for at in range(0, tokens, 80)]
        return "\\n\\n".join(paragraphs)[: 4 * tokens]

    def document(seed, tokens):
        path = HERE / f"{seed}.txt"
        path.write_text(prose(seed, tokens))
        return path

    def ask(job, prompt, **more):
        return job.ask("ask", role="writer", prompt=prompt, **more)

    @pipeline
    def once(job, n: int, workers: int):
        ask(job, f"Summarise this.\\n\\n{prose(n, 5000)}")

    @pipeline
    def questions(job, n: int, workers: int):
        files = [document(n, 30_000)]
        each = lambda child, k: ask(child, f"Question {k}?", files=files)
        job.map("each", each, range(20), concurrency=workers)

    def look_up(term: str) -> str:
        return prose(term, 100)
    look_up.__doc__ = prose("tool", 8000)

    @pipeline
    def agent(job, n: int, workers: int):
        job.agent("find", role="writer", prompt=f"Look into {n}.", tools=[look_up], max_turns=9)

    @pipeline
    def system(job, n: int, workers: int):
        ask(job, prose(n, 200), system=prose("style", 6000))

    @pipeline
    def start(job, n: int, workers: int):
        ask(job, f"{prose('guide', 6000)}\\n\\nNow write about this:\\n{prose(n, 200)}")

    @pipeline
    def judged(job, n: int, workers: int):
        fits = checks.rubric("Keeps to the guide", context=prose("guide", 6000))
        ask(job, prose(n, 300), checks=[fits])

    @pipeline
    def own_file(job, n: int, workers: int):
        ask(job, "Summarise the file.", files=[document(n, 8000)])

    @pipeline
    def rejected(job, n: int, workers: int):
        ask(job, f"{'Hard' if n % 2 else 'Easy'}: {prose(n, 5000)}", checks=[checks.words(2, 999)])

    @pipeline
    def accepted(job, n: int, workers: int):
        ask(job, prose(n, 5000), checks=[checks.words(2, 999)])

    @pipeline
    def half_shared(job, n: int, workers: int):
        ask(job, f"{prose('guide', 2700)}\\n\\n{prose(n, 3000)}")
"""


@dataclass(frozen=True)
class Workload:
    pipeline: str
    jobs: int
    through_openrouter: bool = False


WORKLOADS = {
    "a long prompt, sent once": Workload("once", 40),
    "20 questions on one file": Workload("questions", 1),
    "an agent with long tools": Workload("agent", 20),
    "a system prompt, by OpenRouter": Workload("system", 20, through_openrouter=True),
    "a file for each job": Workload("own_file", 20),
    "a shared start, 100 times": Workload("start", 100),
    "a shared start, 20 times": Workload("start", 20),
    "the judge's context": Workload("judged", 100),
    "under half shared, 20 times": Workload("half_shared", 20),
    "half are rejected": Workload("rejected", 100),
    "none are rejected": Workload("accepted", 100),
}


@dataclass
class Biller:
    """A cache entry is a run of whole blocks that ends at a mark, for one model."""

    paid: float = 0
    sent: list[str] = field(default_factory=list)
    _entries: set[int] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def bill(self, body):
        texts, marks = zip(*blocks_of(body), strict=True)
        keys, sizes = [0], [0]
        for text in texts:
            keys.append(hash((keys[-1], text)))
            sizes.append(sizes[-1] + len(text) / 4)
        marked = [at for at, mark in enumerate(marks, 1) if mark]
        assert len(marked) <= MOST_MARKS
        marked = [at for at in marked if sizes[at] >= SHORTEST_TOKENS]
        reach = {at - back for at in marked for back in range(min(at, LOOK_BACK))}
        with self._lock:
            read = max((sizes[at] for at in reach if keys[at] in self._entries), default=0)
            written = max((sizes[at] for at in marked), default=0) - read
            self.paid += READ * read + WRITE * written + sizes[-1] - read - written
            self.paid += OUTPUT * ANSWER_TOKENS
            self.sent.append("".join(texts))
        time.sleep(SECONDS_TO_BEGIN)
        self._entries.update(keys[at] for at in marked)

    def with_no_caching(self):
        return sum(len(text) / 4 + OUTPUT * ANSWER_TOKENS for text in self.sent)

    def meets_the_targets(self):
        most = MOST_OF_NO_CACHING * self.with_no_caching(), MOST_OF_THE_BEST * self.at_best()
        return self.paid <= min(most)

    def at_best(self):
        """With the future known: each call reads all that it shares with an earlier one, and
        writes all that a later one shares with it, to the character.
        """

        def shared(text, others):
            tokens = max((common(text, other) for other in others), default=0) / 4
            return tokens if tokens >= SHORTEST_TOKENS else 0

        total = self.with_no_caching()
        for at, text in enumerate(self.sent):
            read = shared(text, self.sent[:at])
            written = max(0, shared(text, self.sent[at + 1 :]) - read)
            total += (WRITE - 1) * written - (1 - READ) * read
        return total


def common(one, other):
    at = 0
    while at < len(one) and one[at : at + 256] == other[at : at + 256]:
        at += 256
    while at < len(one) and one[at] == other[at : at + 1]:
        at += 1
    return min(at, len(one))


def blocks_of(body):
    """The text of each block in either API, in the order of caching, and whether it is marked."""
    turns = [{"content": body.get("system")}, *body["messages"]]
    blocks = [*body.get("tools", ())]
    if schema := body.get("output_config"):
        blocks.append(schema)
    for turn in turns:
        content = turn.get("content") or []
        blocks += [{"text": content}] if isinstance(content, str) else content
    for block in blocks:
        rest = {name: value for name, value in block.items() if name != "cache_control"}
        yield rest.get("text") or json.dumps(rest), "cache_control" in block


def respond(asked):
    if asked.tools and len(asked.tool_results) < 3:
        return Answer(tool_calls=[("look_up", {"term": f"{asked.prompt} {len(asked.messages)}"})])
    if asked.schema:
        return default_answer(asked)
    is_first_try = "it must have" not in asked.prompt  # That is the check's feedback.
    if asked.prompt.startswith("Hard") and is_first_try:
        return "No."
    return " ".join(random.Random(asked.prompt).choices(["rye", "oat", "nut"], k=ANSWER_TOKENS))


def run(sandbox, simulator, workload, workers):
    """Returns the biller, once every job is done."""
    biller = Biller()
    simulator.respond = respond
    simulator.on_request = biller.bill
    config = {}
    if workload.through_openrouter:
        simulator.dialects[chat.PATH] = OpenRouter()
        model = "router:anthropic/claude-sonnet-4.5"
        config = {
            "providers": {
                "router": {"api": "openrouter", "base_url": f"{simulator.url}/v1", "api_key": "k"}
            },
            "models": {"writer": model},
            "prices": {model: PRICE},
        }
    sandbox.write(
        PIPELINES,
        engine={"workers": workers},
        budget=dict.fromkeys(("day_usd", "month_usd", "job_usd", "job_tokens"), 10**9),
        kill_switch=dict.fromkeys(("cost_spike", "rejections", "drift"), False),
        **config,
    )
    for n in range(workload.jobs):
        sandbox.enqueue(workload.pipeline, {"n": n, "workers": workers})
    wait_for(sandbox.start().is_drained, lambda: sandbox.jobs()[:3], 600)
    assert {job.status for job in sandbox.jobs()} == {"done"}, sandbox.jobs()[:3]
    return biller


def main(*wanted):
    print(
        f"{'':32}{'workers':>8}{'calls':>7}{'of no caching':>15}{'the best':>10}{'of the best':>13}"
    )
    missed = False
    for name, workload in WORKLOADS.items():
        for workers in (1, 16) if not wanted or workload.pipeline in wanted else ():
            with scratch_sandbox() as (sandbox, simulator):
                biller = run(sandbox, simulator, workload, workers)
            plain, best = biller.with_no_caching(), biller.at_best()
            is_met = biller.meets_the_targets()
            missed |= not is_met
            print(
                f"{name:32}{workers:8}{len(biller.sent):7}{biller.paid / plain:15.3f}"
                f"{best / plain:10.3f}{biller.paid / best:13.3f}  {'met' if is_met else 'NOT MET'}",
                flush=True,
            )
    return missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
