"""Turns results into JSON and errors into tracebacks.

A result passes through JSON on the first run too, so a resumed run gets the same value.
"""

import json
import traceback
from itertools import dropwhile
from pathlib import Path

from csconsole.errors import BadInput, PermanentError
from csconsole.system.shortage import shortage_behind
from csconsole.text import describe, one_line, redact
from csconsole.values.records import Outcome
from csconsole.values.states import JobStatus, Reason

LARGEST_RESULT_BYTES = 16 * 2**20
LONGEST_TRACEBACK = 20_000
_PACKAGE = str(Path(__file__).parents[1])


def to_json(value: object, what: str) -> str:
    try:
        text = _ENCODER.encode(value)
        size = len(text) if text.isascii() else len(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInput(
            f"{what} is not JSON: {one_line(str(error), 120)}. "
            "Use text, numbers, lists, dicts or pydantic models."
        ) from None
    if size > LARGEST_RESULT_BYTES:
        raise BadInput(
            f"{what} is over {LARGEST_RESULT_BYTES // 2**20} MB. "
            "Write it to a file, and pass on the path."
        )
    return text


def failure_from(error: BaseException) -> Outcome:
    return shortage_from(error) or Outcome(
        JobStatus.FAILED, Reason.ERROR, describe(error), traceback=traceback_of(error)
    )


def shortage_from(error: BaseException, path: str | None = None) -> Outcome | None:
    """Another job may have used up what this one lacked, so it counts as a crash and no attempt."""
    if isinstance(error, PermanentError) or not (short := shortage_behind(error)):
        return None
    where = f' in "{path}"' if path else ""
    detail = f"It ran out of {short}{where}: {describe(error).rstrip('.')}."
    trace = traceback_of(error)
    return Outcome(
        JobStatus.QUARANTINED, Reason.CRASHED, detail, path, traceback=trace, is_shortage=True
    )


def traceback_of(error: BaseException) -> str:
    """Without the engine's own frames at the top, and without local variables."""
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        frames = frames.tb_next
    return _last_part(traceback.format_exception(type(error), error, frames))


def traceback_of_call(error: BaseException) -> str:
    """The pipeline's frames that led to a wrong call to the Job. They are still on the stack."""
    frames = dropwhile(
        lambda frame: not frame.filename.startswith(_PACKAGE), traceback.extract_stack()
    )
    own = [frame for frame in frames if not frame.filename.startswith(_PACKAGE)]
    if not isinstance(error, BadInput):
        own += traceback.extract_tb(error.__traceback__)
    lines = [*traceback.format_list(own), *traceback.format_exception_only(error)]
    return _last_part(["Traceback (most recent call last):\n", *lines])


def _last_part(lines: list[str]) -> str:
    """Secrets are removed before the cut, since half of one would not be recognised."""
    return redact("".join(lines))[-LONGEST_TRACEBACK:]


def _from_model(value: object) -> object:
    if dump := getattr(value, "model_dump", None):
        return dump(mode="json")
    raise TypeError(f"it holds a value of type {type(value).__name__}")


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_from_model)
