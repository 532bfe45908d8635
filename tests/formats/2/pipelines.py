"""The pipelines of a frozen workspace. Until the file `mended` exists, they fail or hang."""

import os
import threading
from pathlib import Path

from pydantic import BaseModel

from csconsole import Job, PermanentError, TransientError, checks, pipeline

HERE = Path(__file__).parent
OUTSIDE = HERE / "outside.txt"
PIXEL = (
    "89504e470d0a1a0a0000000d49484452000000010000000108000000003a7e9b5500"
    "00000a49444154789c636000000002000148afa4710000000049454e44ae426082"
)


class Label(BaseModel):
    label: str


def record(line):
    """The outside world's record of what was done to it."""
    with OUTSIDE.open("a") as file:
        file.write(f"{line}\n")
    return line


def is_mended():
    return (HERE / "mended").exists()


def hang(job):
    if not is_mended():
        (HERE / f"{job.key}.hangs").touch()
        threading.Event().wait()


def draft(job, subject, role="writer", max_tokens=200, **options):
    prompt = f"Write {subject} in 30 words."
    return job.ask("draft", role=role, prompt=prompt, max_tokens=max_tokens, **options)


def post(job, subject):
    return job.once("post", lambda key: record(f"posted {subject}"))


@pipeline
def note(job: Job, role: str = "writer", max_tokens: int = 200):
    draft(job, job.key, role, max_tokens)
    return post(job, job.key)


@pipeline
def judged(job: Job):
    draft(job, job.key, checks=[checks.words(10, 60), checks.rubric("Is polite")])
    return post(job, job.key)


@pipeline
def troubled(job: Job, trouble: str):
    def download():
        if is_mended():
            return record(f"downloaded {job.key}")
        if trouble == "crash":
            os._exit(1)
        if trouble == "bug":
            raise KeyError("price")
        raise TransientError("The shop is busy.")

    draft(job, job.key)
    job.step("download", download)
    return post(job, job.key)


@pipeline
def doubtful(job: Job, arrives: bool, then: str, has_find: bool):
    def act(key):
        if arrives or is_mended():
            record(f"posted {job.key} as {key}")
        if then == "hang":
            hang(job)
        elif not is_mended():
            raise RuntimeError("The line went dead.")
        return "posted"

    def find(key):
        return "found" if key in OUTSIDE.read_text() else None

    return job.once("post", act, find=find if has_find else None)


@pipeline
def roundup(job: Job, urls: list[str]):
    """Two children finish. The third hangs after its draft, and the fourth before its fetch."""

    def cover(child, url):
        if url == urls[3]:
            child.step("wait", hang, job)
        child.step("fetch", record, f"fetched {url}")
        draft(child, url)
        if url == urls[2]:
            child.step("wait", hang, job)
        return post(child, url)

    return job.map("pages", cover, urls)


@pipeline
def stocktake(job: Job):
    def stock(sku: str) -> str:
        """How many of this product are in the warehouse."""
        if sku == "B2":
            hang(job)
        return record(f"counted {sku}")

    prompt = f"Write {job.key} in 30 words."
    job.agent("count", role="writer", prompt=prompt, tools=[stock], max_turns=3, max_tokens=200)
    return post(job, job.key)


@pipeline
def letter(job: Job):
    def missing():
        record("missed the picture")
        raise PermanentError("There is no picture.")

    job.log("Writing the letter.")
    job.step("picture", missing, optional=True)
    job.ask("label", role="writer", prompt="Write a label.", schema=Label, max_tokens=200)
    job.enqueue("follow up", "note", {})
    text = job.review("read", f"Dragi Đorđe, it's here.\n\n{draft(job, job.key)}", context="A gift")
    post(job, job.key)
    return text


@pipeline
def renamed(job: Job):
    job.once("announce", lambda key: record(f"posted {job.key}"))
    return job.review("read", "It is announced.")


@pipeline
def nightly(job: Job):
    nights = job.recall("recall", ["nights"]).get("nights", 0) + 1
    job.remember("remember", {"nights": nights})
    return nights


@pipeline
def tally(job: Job):
    """An agent on OpenAI's API. It hangs in its second tool."""

    def stock(sku: str) -> str:
        """How many of this product are in the warehouse."""
        if sku == "B2":
            hang(job)
        return record(f"tallied {sku}")

    prompt = f"Write {job.key} in 30 words."
    job.agent("count", role="foreign", prompt=prompt, tools=[stock], max_turns=3, max_tokens=200)
    return post(job, job.key)


@pipeline
def invoice(job: Job):
    draft(job, job.key, files=[HERE / "sources/handbook.md", bytes.fromhex(PIXEL)])
    job.step("wait", hang, job)
    return post(job, job.key)


@pipeline
def mailing(job: Job, items: list[str], waits: bool = False):
    taken = job.claim("new", items)
    if waits:
        job.step("wait", hang, job)
    post(job, job.key)
    return taken


@pipeline
def page(job: Job, hangs: bool = False):
    def update(key, result):
        if hangs:
            hang(job)
        return record(f"updated {job.key}")

    def undo(key, result):
        if hangs:
            hang(job)
        record(f"undid {job.key}")

    draft(job, job.key)
    return job.once("post", lambda key: record(f"posted {job.key}"), update=update, undo=undo)


@pipeline
def sampled(job: Job):
    draft(job, job.key)
    return post(job, job.key)
