"""What becomes of a job whose model call cannot be made."""

import time

from csconsole.llm.failures import CallFailed, CapExceeded, MustWait
from csconsole.values.records import Outcome
from csconsole.values.states import JobStatus, Reason


def outcome_of_refusal(refusal: MustWait | CapExceeded | CallFailed, path: str) -> Outcome:
    if isinstance(refusal, MustWait):
        wake_at = None if refusal.seconds is None else time.time() + refusal.seconds
        return Outcome(
            JobStatus.QUEUED, refusal.reason, refusal.detail, path, wake_at, refusal.condition
        )
    if isinstance(refusal, CapExceeded):
        advice = "Raise that cap or lower max_tokens, then retry."
        return Outcome(
            JobStatus.FAILED, Reason.BUDGET, f'Step "{path}": {refusal.shortfall} {advice}', path
        )
    return Outcome(JobStatus.FAILED, Reason.ERROR, f'Step "{path}": {refusal}', path)
