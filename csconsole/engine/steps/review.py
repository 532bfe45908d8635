"""`review`: the job is held until a person releases a text."""

import json
from typing import Any

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.results import to_json
from csconsole.errors import BadInput
from csconsole.text import title_of


def review(text: str, context: str | None, step: OpenStep, markdown: bool = False) -> Any:
    if not (isinstance(text, str) and isinstance(context, str | None)):
        raise BadInput(f'The review "{step.path}" takes text.')
    # A release covers the text that was shown, so another text needs another release.
    if step.done and json.loads(step.step.shown or "{}").get("text") == text:
        return step.result
    result = to_json(text, f'The text of "{step.path}"')
    display = {"markdown": True} if markdown else {}
    shown = to_json({"text": text, "context": context, **display}, f'The text of "{step.path}"')
    step.journal.admit()
    if step.run.job.dry_run:
        return step.succeed(result)
    changed = "The text has changed since it was released. " if step.done else ""
    step.save(state="held", shown=shown, result=result, attempts=1)
    detail = f'{changed}"{title_of(text) or step.path}" waits for review. {step.run.drift_evidence}'
    step.quarantine("review", detail.strip())
