"""The text beside a job's timeline: the job itself, a step, or one attempt."""

import difflib
import json
import textwrap
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from functools import lru_cache
from itertools import dropwhile
from typing import Any

from csconsole.pages import review
from csconsole.pages.blocks import BAD, DIM, GOOD, REMOVED, Block, Para, section
from csconsole.pages.wording import clock, tone_of
from csconsole.values.money import dollars
from csconsole.workspace.jobs import AttemptRow, CallRow, JobDetail, StepRow

# Comparing texts takes time that grows with the square of their length.
MAX_DIFF_LENGTH = 40_000


def job_page(detail: JobDetail, zone: tzinfo) -> list[Block]:
    job = detail.job
    history = (
        Para(event.message, label=(f"{clock(event.at, zone, True)} {event.kind:<11} ", DIM))
        for event in detail.history
    )
    return [
        *review.difference(detail.difference),
        *section("Traceback", *_text(detail.traceback)),
        *section("Result", *_text(job.result)),
        *section("Input", *_text(job.input), Para(job.key, DIM, ("key ", DIM))),
        *section("History", *history),
    ]


def step_page(detail: JobDetail, step: StepRow, attempts: Sequence[AttemptRow]) -> list[Block]:
    blocks: list[Block] = [Para(step.detail)] if step.detail and not attempts else []
    arguments = (step.shown or {}).get("arguments")
    blocks += section("Arguments", *_text(arguments))
    blocks += review.difference((step.shown or {}).get("difference"))
    if attempts:
        blocks += attempt_page(detail, attempts)
    elif step.path == detail.job.step:
        blocks += section("Traceback", *_text(detail.traceback))
    if not (attempts and attempts[-1].role):
        blocks += section("Result", *_text(step.result))
    # A call that met an outage or a fault of the account belongs to no attempt yet.
    loose = [call for call in detail.calls if call.path == step.path and not call.attempt_id]
    relayed = (call for call in loose if call.purpose == "gateway")
    waiting = (call for call in loose if call.trouble and call.purpose != "gateway")
    if not attempts:
        blocks += _files(detail, step.path)
    blocks += section("Calls through the gateway", *map(_call, relayed))
    blocks += section("Calls that used no attempt", *map(_call, waiting))
    old = "Its output is no longer kept." if detail.job.pruned else "Nothing is stored for it."
    blocks = blocks or [Para(old, DIM)]
    if not arguments and (item := detail.items.get(step.path)):
        return [Para(item, label=("item ", DIM)), *blocks]
    return blocks


def attempt_page(detail: JobDetail, attempts: Sequence[AttemptRow]) -> list[Block]:
    """The page of the last of `attempts`, which are one step's, oldest first."""
    *earlier, attempt = attempts
    judged = ("passed", "rejected")
    verdict = (f"Attempt {attempt.number} {attempt.outcome}", tone_of(attempt.outcome))
    model = f"  {attempt.model} as {attempt.role}" if attempt.model else ""
    if detail.by_fallback(attempt):
        model += ", by its fallback"
    blocks: list[Block] = [(verdict, model)]
    blocks += (Para(reason, label="- ") for reason in attempt.reasons)
    for finding in attempt.findings or ():
        label = ("met     ", GOOD) if finding["passed"] else ("not met ", BAD)
        blocks.append(Para(f"{finding['criterion']}: {finding['reason']}", label=label))
    blocks += section(
        "Output" if attempt.outcome in judged else "Traceback", *_text(attempt.output)
    )
    blocks += section("Feedback sent next", *_text(attempt.feedback))
    before = next((each for each in reversed(earlier) if each.outcome in judged), None)
    if before and before.output and attempt.output and attempt.outcome in judged:
        changes = difference(before.output[:MAX_DIFF_LENGTH], attempt.output[:MAX_DIFF_LENGTH])
        blocks += section(f"Changes since attempt {before.number}", *changes)
    request = next((each.request for each in reversed(attempts) if each.request), {})
    blocks += section("System", *_text(request.get("system")))
    blocks += section("Prompt", *_text(request.get("prompt")))
    blocks += _files(detail, attempt.path)
    blocks += section("Turns", *_turns(attempt.transcript or ()))
    calls = (call for call in detail.calls if call.attempt_id == attempt.id)
    return blocks + section("Calls", *map(_call, calls))


@lru_cache(maxsize=4)
def difference(before: str, after: str) -> tuple[Block, ...]:
    def lines(text: str) -> list[str]:
        """By sentence, since a paragraph is one line."""
        return text.replace(". ", ".\n").splitlines()

    shown = {"+": ("+ ", GOOD), "-": ("- ", REMOVED), " ": ("  ", DIM), "@": ("…", DIM)}
    changes = [*difflib.unified_diff(lines(before), lines(after), n=1, lineterm="")][3:]
    return tuple(
        Para("" if line[0] == "@" else line[1:], shown[line[0]][1], shown[line[0]])
        for line in changes
    ) or (Para("The output is the same.", DIM),)


def _files(detail: JobDetail, path: str) -> Sequence[Block]:
    sent = (file for file in detail.files if file.path == path)
    lines = (Para(f"{file.name} ({file.media_type}, {file.shown_size})") for file in sent)
    return section("Files", *lines)


def _text(value: Any) -> list[Block]:
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    return [] if value is None else [Para(text)]


def _turns(transcript: Sequence[dict[str, Any]]) -> Iterator[Block]:
    for message in dropwhile(lambda opening: opening["role"] == "user", transcript):
        content = message["content"]
        for part in [{"text": content}] if isinstance(content, str) else content:
            body = part.get("text") or part.get("content") or part.get("input") or ""
            kind = part.get("name") or {"tool_result": "result"}.get(part.get("type", ""))
            text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
            label = (f"{kind or message['role']:<10} ", DIM)
            yield Para(textwrap.shorten(text[:4000], 1000) or text[:1000], label=label)


def _call(call: CallRow) -> Block:
    written = call.cache_write_tokens + call.cache_write_1h_tokens
    facts = (
        f"{call.model}: {call.input_tokens:,} in, {call.output_tokens:,} out",
        call.cache_read_tokens and f"{call.cache_read_tokens:,} from the cache",
        written and f"{written:,} to the cache",
        dollars(call.cost) + (" (an estimate)" if call.state == "estimate" else ""),
        "batch" in call.price and "in a batch",
        call.saving > 0 and f"saved {dollars(call.saving)}",
        call.trouble,
    )
    return Para(", ".join(str(fact) for fact in facts if fact), label=(f"{call.purpose:<5} ", DIM))
