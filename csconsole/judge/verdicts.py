"""Turns a reply into an output or into reasons to reject it, and reasons into feedback."""

import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any

from pydantic import BaseModel, ValidationError

from csconsole.errors import BadInput
from csconsole.judge.checks.builtin import Check as Check
from csconsole.judge.rubric import Finding, Rubric
from csconsole.judge.specs import describe
from csconsole.llm import searches
from csconsole.llm.messages import Block, Reply, json_bytes
from csconsole.llm.output_schemas import stand_in_of, with_dicts, with_pairs
from csconsole.system.awaiting import awaited
from csconsole.text import one_line

JUDGE = "judge"  # the role
# The verdict itself is short; the rest is room for a model that always thinks first.
JUDGE_MAX_TOKENS = 4096
LONGEST_REASON = 2000
WHOLE = ("end_turn", "stop_sequence")
OUT_OF_ROOM = "Thinking used up max_tokens before the answer was finished."
STOPPED_SHORT = {
    "max_tokens": "The answer was cut off at the token limit. Make it shorter, and finish it.",
    "model_context_window_exceeded": "The answer was cut off by the context window. Be briefer.",
    "refusal": "The model refused to answer.",
    "schema_enforcement_failed": "The answer could not be made to fit the JSON schema.",
}


def unusable(reply: Reply) -> str | None:
    """Why this reply is no answer at all."""
    if reply.stop_reason == "max_tokens" and not (reply.text.strip() or reply.tool_calls):
        return OUT_OF_ROOM
    if reply.stop_reason == "refusal" and reply.stop_details:
        details = (reply.stop_details.get(key) for key in ("category", "explanation"))
        if said := ": ".join(str(detail) for detail in details if detail):
            return f"The model refused to answer ({one_line(said)})."
    if reply.stop_reason not in WHOLE:
        unexpected = f'The answer stopped for an unexpected reason, "{reply.stop_reason}".'
        return STOPPED_SHORT.get(reply.stop_reason, unexpected)
    return None if reply.text.strip() else "The answer was empty."


def thinking_ran_out(reply: Reply, max_tokens: int) -> bool:
    """Whether a reply was cut off by its thinking, so that a shorter answer would not help."""
    if reply.stop_reason != "max_tokens":
        return False
    shown = [block for block in reply.content if not block["type"].endswith("thinking")]
    if len(shown) == len(reply.content):
        return not shown
    # Hidden thinking has no size. At four bytes a token, this answer had under half the room.
    written = [block.get("text") or block.get("input") for block in shown]
    return len(json_bytes(written)) < 2 * max_tokens or not shown


def answer_of(reply: Reply, has_schema: bool, history: Sequence[Block] = ()) -> str:
    """The reply's text, in the form of the user's own schema."""
    if has_schema:
        return with_dicts(bare_json(reply.text)) or reply.text
    # The provider pauses a long turn of searches, and the reply is then only the last part of it.
    paused = list(takewhile(lambda turn: turn["role"] == "assistant", reversed(history)))
    return searches.whole_answer([*(turn["content"] for turn in reversed(paused)), reply.content])


@lru_cache(maxsize=256)
def schema_to_send(schema: type[BaseModel]) -> dict[str, Any]:
    return with_pairs(json_schema(schema))


@lru_cache(maxsize=256)
def json_schema(schema: type[BaseModel]) -> dict[str, Any]:
    return schema.model_json_schema()


def bare_json(text: str) -> str:
    """Without the code fence that models add when their server does not enforce a schema."""
    text = text.strip()
    if text.startswith("```") and text.endswith("```"):
        return text[3:-3].removeprefix("json").strip()
    return text


def bare_word(text: str) -> str:
    """Without the marks around a one-word answer, which is how a small router may give its role."""
    return text.strip(" \n.\"'`*")


def parse(text: str, schema: type[BaseModel]) -> tuple[BaseModel | None, list[str]]:
    """The instance, or the reasons why there is none."""
    # Left in the text, such a key would pass for one of a dict that takes anything.
    if (key := stand_in_of(text)) and key not in json.dumps(json_schema(schema)):
        return None, [f'A "{key}" in the answer is not valid JSON of the form that was asked for.']
    try:
        return schema.model_validate_json(bare_json(text)), []
    except ValidationError as invalid:
        errors = invalid.errors()
    if not errors[0]["loc"] and errors[0]["type"] in ("json_invalid", "model_type"):
        wanted = json.dumps(json_schema(schema), ensure_ascii=False)
        return None, [f"The answer is not a JSON object. Give only JSON of this schema: {wanted}"]
    return None, [
        one_line(f'JSON field "{".".join(map(str, error["loc"]))}": {error["msg"]}.')
        for error in errors[:10]
    ]


def code_reasons(output: Any, checks: Sequence[Check]) -> list[str]:
    """Run every code check, so that one more attempt can mend all the faults."""
    reasons = []
    for check in checks:
        if isinstance(check, Rubric) or (reason := awaited(check(output))) is None:
            continue
        # False could mean "no complaint" or "not good", and a guess might pass bad output.
        if not isinstance(reason, str) or not reason.strip():
            raise BadInput(
                f"The check {describe(check)} returned {one_line(repr(reason), 40)}. "
                "A check returns None to pass, or the reason to reject as text."
            )
        reasons.append(reason[:LONGEST_REASON])
    return reasons


def read_findings(rubric: Rubric, reply: Reply) -> list[Finding] | None:
    """None when there is no verdict, which is never a pass."""
    return None if unusable(reply) else rubric.read(reply.text)


def rubric_reasons(findings: Sequence[Finding]) -> list[str]:
    return [
        f'It fails "{finding.criterion}": {finding.reason}'[:LONGEST_REASON]
        for finding in findings
        if not finding.passed
    ]


def redraft(draft: str | None, notes: Sequence[str]) -> str:
    """What a step is told after a person has turned its answer down. The newest note is last."""
    earlier = f"Your earlier answer was:\n<draft>\n{draft}\n</draft>\n\n" if draft else ""
    listed = "\n".join(f"- {note}" for note in notes)
    return f"{earlier}A reviewer asks for these changes:\n{listed}\n\nAnswer again in full."


def feedback(rejections: Sequence[Sequence[str]]) -> str | None:
    """What the next attempt is told. Earlier reasons stay, so that old faults do not come back."""
    if not rejections:
        return None
    parts = [
        f"Attempt {number} was rejected:\n" + "\n".join(f"- {reason}" for reason in reasons)
        for number, reasons in enumerate(rejections, 1)
    ]
    return "\n\n".join([*parts[-3:], "Answer again in full, without these faults."])
