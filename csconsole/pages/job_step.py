"""One step of a job, or one attempt at it: all that was stored about it."""

import difflib
import json
import textwrap
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import dropwhile
from typing import Any

from csconsole.pages import review
from csconsole.pages.blocks import BAD, DIM, GOOD, REMOVED, Block, Page, Para, section
from csconsole.pages.wording import tone_of
from csconsole.store.operator.details import AttemptRow, CallRow, JobDetail, StepRow
from csconsole.text import excerpt, one_line
from csconsole.values.money import dollars
from csconsole.values.states import CallState

# Comparing texts takes time that grows with the square of their length.
MAX_DIFF_LENGTH = 40_000
LONGEST_REASON = 600
MOST_RELAYED = 50


def step_page(detail: JobDetail, step: StepRow, attempts: Sequence[AttemptRow]) -> Page:
    blocks: Page = [Para(step.detail)] if step.detail and not attempts else []
    arguments = (step.shown or {}).get("arguments")
    blocks += section("Arguments", *in_full(arguments))
    blocks += review.difference((step.shown or {}).get("difference"))
    if attempts:
        blocks += attempt_page(detail, attempts)
    elif step.path == detail.job.step:
        blocks += section("Traceback", *in_full(detail.traceback))
    if not (attempts and attempts[-1].role):
        blocks += section("Result", *in_full(step.result))
    # A call that met an outage or a fault of the account belongs to no attempt yet.
    loose = [call for call in detail.calls if call.path == step.path and not call.attempt_id]
    relayed = (call for call in loose if call.purpose == "gateway")
    waiting = (call for call in loose if call.trouble and call.purpose != "gateway")
    if not attempts:
        blocks += _files(detail, step.path)
    blocks += section("Calls through the gateway", *map(_call, relayed))
    blocks += section("Prompts through the gateway", *_relayed(detail, step.path))
    blocks += section("Calls that used no attempt", *map(_call, waiting))
    old = "Its output is no longer kept." if detail.job.pruned else "Nothing is stored for it."
    blocks = blocks or [Para(old, DIM)]
    if not arguments and (item := detail.items.get(step.path)):
        return [Para(item, label=("item ", DIM)), *blocks]
    return blocks


def verdict(detail: JobDetail, attempt: AttemptRow) -> Page:
    mark = ", the fallback" if detail.by_fallback(attempt) else ""
    model = f" ({attempt.model}{mark})" if attempt.model else ""
    title = f"{detail.named(attempt.path)}, attempt {attempt.number}{model}: {attempt.outcome}"
    met = (finding for finding in attempt.findings or () if finding["passed"])
    return [
        Para(excerpt(title), tone_of(attempt.outcome)),
        # The criteria that it failed are among the reasons.
        *(
            Para(one_line(reason, LONGEST_REASON), label=("  - ", BAD))
            for reason in attempt.reasons
        ),
        *(
            Para(excerpt(f"{each['criterion']}: {each['reason']}"), label=("  + ", GOOD))
            for each in met
        ),
    ]


def attempt_page(detail: JobDetail, attempts: Sequence[AttemptRow]) -> Page:
    """The page of the last of `attempts`, which are one step's, oldest first."""
    *earlier, attempt = attempts
    judged = ("passed", "rejected")
    blocks = verdict(detail, attempt)
    blocks += section(
        "Output" if attempt.outcome in judged else "Traceback", *in_full(attempt.output)
    )
    blocks += section("Feedback sent next", *in_full(attempt.feedback))
    before = next((each for each in reversed(earlier) if each.outcome in judged), None)
    if before and before.output and attempt.output and attempt.outcome in judged:
        changes = _changes(before.output[:MAX_DIFF_LENGTH], attempt.output[:MAX_DIFF_LENGTH])
        blocks += section(f"Changes since attempt {before.number}", *changes)
    request = next((each.request for each in reversed(attempts) if each.request), {})
    blocks += section("System", *in_full(request.get("system")))
    blocks += section("Prompt", *in_full(request.get("prompt")))
    blocks += _files(detail, attempt.path)
    blocks += section("Turns", *_turns(attempt.transcript or ()))
    calls = (call for call in detail.calls if call.attempt_id == attempt.id)
    return blocks + section("Calls", *map(_call, calls))


@lru_cache(maxsize=4)
def _changes(before: str, after: str) -> tuple[Block, ...]:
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


def _relayed(detail: JobDetail, path: str) -> Iterator[Block]:
    rows, system = [row for row in detail.relayed if row.path == path], None
    if len(rows) > MOST_RELAYED:
        yield Para(f"The last {MOST_RELAYED} of {len(rows):,}. show --json has them all.", DIM)
    for call in filter(None, (row.read() for row in rows[-MOST_RELAYED:])):
        said = [(message["role"], message["text"]) for message in call["messages"]]
        if call["system"] != system:
            said.insert(0, ("system", system := call["system"]))
        for who, text in (*said, ("answer", call["answer"])):
            if text:
                yield Para(text, label=(f"{who:<10} ", DIM))


def in_full(value: Any) -> Page:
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
        dollars(call.cost) + (" (an estimate)" if call.state == CallState.ESTIMATE else ""),
        "batch" in call.price and "in a batch",
        call.saving > 0 and f"saved {dollars(call.saving)}",
        call.trouble,
    )
    return Para(", ".join(str(fact) for fact in facts if fact), label=(f"{call.purpose:<5} ", DIM))
