"""Every kind of step that a generated pipeline can have. This is the user's side.

A text passes from step to step, and gains a mark in each, so what goes out says what it was made
from. All that touches the world outside is a *contact*, which waits for the simulation's answer.

To add a kind, write a function under `@kind`.
"""

import json
import socket
from dataclasses import dataclass, field, replace
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from csconsole import Irreversible, PermanentError, TransientError, checks
from csconsole.errors import Edited

MAX_TOKENS = 100
WAIT_SECONDS = 700
STARTS_A_MINUTE = 3
ITEMS = ("a", "b")
DRAFTS = ("ask", "agent")
DEEPEST = {"map": 1, "claude_agent": 0}  # how many maps may be around one
CHANCE = {"limit": 0.25, "preparatory": 0.25}  # of an option, where it is not the usual one
RAISED = {"transient": TransientError, "permanent": PermanentError, "lost": RuntimeError}


@dataclass(frozen=True)
class Step:
    kind: str
    name: str
    options: tuple[str, ...] = ()
    body: tuple["Step", ...] = ()


@dataclass(frozen=True)
class Kind:
    run: object
    weight: float
    contacts: tuple[
        str, ...
    ]  # where a mishap can strike it. An option of the same name must be on.
    options: tuple[str, ...] = field(default=())  # Each is there or not.


KINDS = {}


def kind(weight, contacts=(), options=()):
    def add(run):
        KINDS[run.__name__] = Kind(run, weight, contacts, options)
        return run

    return add


class Skip(Exception):
    """Another job has this work, or nobody has approved it, so the rest of it is left out."""


@dataclass(frozen=True)
class Here:
    """A step in one run. Its `place` is its first name and its items' ids, which never change."""

    job: object
    topic: str
    code: int
    renamed: tuple[str, ...]
    items: str = ""
    step: Step = Step("", "")
    first_draft: str | None = None  # the name of the first model step so far, outside any map

    @property
    def name(self):
        return self.step.name + ("-renamed" if self.step.name in self.renamed else "")

    def has(self, option):
        return option in self.step.options

    @property
    def timeout(self):
        return WAIT_SECONDS if self.has("timeout") else None

    @property
    def limit(self):
        """A dry run would wait in the terminal for a turn that nothing gives back."""
        return {"limit": "crm"} if self.has("limit") and not self.job.dry_run else {}

    def about(self, what, **more):
        job = {"job": self.job.key, "dry": self.job.dry_run, "code": self.code}
        step = {"step": self.step.name, "name": self.name, "place": self.place, **self.limit}
        return {**job, **step, "what": what, **more}

    @property
    def place(self):
        return self.step.name + self.items

    def contact(self, what, **more):
        with socket.socket(socket.AF_UNIX) as world:
            world.connect(str(self.job.config_path.with_name("world")))
            world.sendall(f"{json.dumps(self.about(what, **more))}\n".encode())
            with world.makefile() as lines:
                outcome, value = json.loads(lines.readline())
        if outcome == "edited":
            raise Edited("It was edited.", value, lambda: self.contact(what, **more, force=True))
        if outcome in RAISED:
            raise RAISED[outcome](f"A simulated {outcome} error.")
        return value

    def question(self, text):
        prompt = (self.job.config_path.parent / "prompts/write.txt").read_text()
        return {
            "role": "writer",
            "prompt": f"{prompt}\n{json.dumps(self.about('model', text=text))}",
            "max_tokens": MAX_TOKENS,
            "checks": [lambda answer: self.contact("check", text=answer)],
        }


def run(job, topic, plan, code, renamed):
    return _run_all(Here(job, topic, code, renamed), plan, f"input-{topic}.")


def _run_all(here, steps, text):
    here.contact("start")  # Only one thread moves at a time, so the simulation picks their order.
    for step in steps:
        here = replace(here, step=step)
        try:
            text = KINDS[step.kind].run(here, text) or text
        except Skip:
            break
        if step.kind in DRAFTS and not (here.items or here.first_draft):
            here = replace(here, first_draft=here.name)
    return text


@kind(4, ["step"], ["optional", "limit"])
def step(here, text):
    options = {"optional": here.has("optional"), **here.limit}
    return here.job.step(here.name, lambda: here.contact("step", text=text), **options)


@kind(5, ["model", "model", "check", "judge"], ["optional", "judge"])
def ask(here, text):
    question = here.question(text)
    if here.has("judge"):
        question["checks"] += [checks.rubric(json.dumps(here.about("judge", code=None)))]
    return here.job.ask(here.name, **question, optional=here.has("optional"))


@kind(2, ["model", "tool", "act", "check"], ["act", "find"])
def agent(here, text):
    def look() -> str:
        """Look something up."""
        return here.contact("tool")

    def send(text: str, once_key: str) -> str:
        """Send a text."""
        return here.contact("act", key=once_key, text=text, is_tool=True)

    find = (lambda key, text: here.contact("find", key=key)) if here.has("find") else None
    tools = [look, Irreversible(send, find=find)] if here.has("act") else [look]
    return here.job.agent(here.name, **here.question(text), tools=tools, max_turns=4)


@kind(0.3, ["check"])
def claude_agent(here, text):
    """It is rare, since its program takes longer than a whole sequence."""
    question = here.question(text) | {"role": "agent", "max_turns": 2}
    del question["max_tokens"]
    return here.job.claude_agent(here.name, **question)


@kind(1, ["model"])
def route(here, text):
    here.job.route(here.name, here.question(text)["prompt"], {"writer": "Always."})


@kind(1, ["between"])
def code(here, text):
    """Code between two steps, which runs again whenever the job resumes."""
    here.contact("between")


@kind(1, ["model", "step"])
def gateway(here, text):
    def call():
        to = here.job.gateway("writer")
        said = {"role": "user", "content": json.dumps(here.about("model", text=text, own_sdk=True))}
        body = json.dumps({"model": to.model, "max_tokens": MAX_TOKENS, "messages": [said]})
        headers = {"x-api-key": to.api_key, "content-type": "application/json"}
        request = Request(f"{to.base_url}/v1/messages", body.encode(), headers)
        try:
            with build_opener(ProxyHandler({})).open(request) as reply:
                reply.read()
        except HTTPError as error:
            error.msg = error.read().decode()
            raise
        return here.contact("step", text=text)

    return here.job.step(here.name, call)


@kind(7, ["act", "act", "find"], ["find", "update", "undo", "limit", "preparatory"])
def once(here, text):
    offered = {
        "find": lambda key: here.contact("find", key=key),
        "update": lambda key, result: here.contact("update", key=key, text=text),
        "undo": lambda key, result: here.contact("undo", key=key),
    }
    given = {name: offered[name] for name in offered if here.has(name)} | here.limit
    seen = {"preparatory": here.has("preparatory")}
    here.job.once(
        here.name, lambda key: here.contact("act", key=key, text=text, **seen), **given, **seen
    )


@kind(4)
def claim(here, text):
    key = here.topic + here.items
    got = here.job.claim(here.name, [key])
    here.contact("claimed", key=key, got=got)
    if not got:
        raise Skip


@kind(1)
def remember(here, text):
    here.job.remember(here.name, {"last": text})


@kind(1)
def recall(here, text):
    here.job.recall(here.name, ["last"])


@kind(1, ["count"])
def update(here, text):
    here.job.update(here.name, "counted", lambda old: here.contact("count", old=old or []))


@kind(2)
def enqueue(here, text):
    here.contact("queued", id=here.job.enqueue(here.name, "follow", {"text": text}), text=text)


@kind(1)
def sleep(here, text):
    here.contact("sleeps")
    here.job.sleep(here.name, WAIT_SECONDS)
    here.contact("woke")


@kind(2, options=["timeout"])
def wait_for(here, text):
    if data := here.job.wait_for(here.name, "reply", timeout=here.timeout):
        here.contact("took", **data)


@kind(1)
def send(here, text):
    sender = None if here.job.dry_run else here.job.key
    here.job.send(here.name, "reply", {"sender": sender, "event": here.place})
    here.contact("queued", id=here.name + here.items, text=text)


@kind(1.5, options=["timeout"])
def wait_for_job(here, text):
    if here.job.id != 1:
        here.job.wait_for_job(here.name, 1, timeout=here.timeout)


@kind(3, options=["timeout", "redraft"])
def review(here, text):
    given = {"timeout": 10 * WAIT_SECONDS} if here.has("timeout") else {}
    if here.has("redraft"):  # The context tells the person which step a plain `reject` is for.
        given |= {"redraft": here.first_draft, "context": here.first_draft}
    if not (released := here.job.review(here.name, text, title=here.place, **given)):
        raise Skip
    here.contact("reviewed", text=released)
    return released


@kind(5, options=["changing items", "side by side"])
def map(here, text):
    """Changing items are like a feed's, whose view counts differ each time that it is fetched."""

    def child(job, item):
        items = f"{here.items}[{item['id'] if isinstance(item, dict) else item}]"
        return _run_all(replace(here, job=job, items=items), here.step.body, text)

    changing = ({"id": each, "views": here.contact("views")} for each in ITEMS)
    items = changing if here.has("changing items") else ITEMS
    at_once = len(ITEMS) if here.has("side by side") else 1
    texts = here.job.map(here.name, child, items, concurrency=at_once)
    return " ".join(dict.fromkeys(" ".join(texts).split()))


def random_plan(random):
    """Each plan draws on only some of the kinds, so that those meet each other more often."""
    weights = {name: each.weight for name, each in KINDS.items() if random.random() < 0.6}
    weights.setdefault("step", 1)
    numbers = iter(range(1, 1000))

    def some_steps(depth):
        names = [name for name in weights if depth <= DEEPEST.get(name, depth)]
        count = random.randint(1, 3 - depth // 2) if depth else random.randint(1, 4)
        for name in random.choices(names, [weights[name] for name in names], k=count):
            options = tuple(
                each for each in KINDS[name].options if random.random() < CHANCE.get(each, 0.6)
            )
            number = next(numbers)
            body = tuple(some_steps(depth + 1)) if name == "map" else ()
            yield Step(name, f"{name}{number}", options, body)

    # Most real pipelines begin with a draft or end with a post, and many have a review.
    plan = tuple(some_steps(0))
    if random.random() < 0.25:
        plan = (
            Step("ask", "ask0"),
            *plan,
            Step("review", "review0", ("redraft",) * (random.random() < 0.5)),
        )
    return *plan, *[Step("once", "once0", ("find", "update", "undo"))] * (random.random() < 0.4)


def all_steps(plan, copies=1):
    """Each in the order of the code, with how often a job runs it."""
    for each in plan:
        yield each, copies
        yield from all_steps(each.body, copies * len(ITEMS))
