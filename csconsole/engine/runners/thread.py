"""Runs a job on the worker's own thread."""

import json

from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.execution.journal import EndRun, Journal
from csconsole.engine.execution.plain_code import PlainCode
from csconsole.engine.execution.results import failure_from, shortage_from, to_json
from csconsole.engine.execution.run import Environment, Run
from csconsole.engine.runners.runner import OnTimeout
from csconsole.engine.steps.job_api import Job
from csconsole.errors import Refused
from csconsole.text import describe
from csconsole.values.records import HANDED_BACK, LeasedJob, Outcome
from csconsole.values.states import JobStatus, Reason


class ThreadRunner:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def run(self, job: LeasedJob, journal: Journal, on_timeout: OnTimeout) -> Outcome | None:
        try:
            pipeline = self._environment.pipelines.get(job.pipeline)
            arguments = pipeline.signature.arguments(json.loads(job.input))
        except Exception as error:
            return shortage_from(error) or Outcome(
                JobStatus.QUARANTINED, Reason.CODE_CHANGED, why_not_taken(error)
            )
        what = f'The result of pipeline "{job.pipeline}"'
        try:
            context = ExecutionContext(Run(self._environment, job, journal), "", on_timeout)
            if context.run.is_long:
                context.code = PlainCode(pipeline.fn, len(context.run.stored))
            result = context.execute(lambda: to_json(pipeline.fn(Job(context), **arguments), what))
            if not job.undoing:
                context.run.hold_if_uncorrected()
        except EndRun as end:
            return end.outcome
        except Refused:  # The stored steps cannot be read, which is the disk's fault.
            return HANDED_BACK
        except Exception as error:  # A fault of the engine's own ends the job, not its worker.
            return failure_from(error)
        return Outcome(JobStatus.DONE, result=None if result == "null" else result)


def why_not_taken(error: Exception) -> str:
    return (
        f"{describe(error)} If the code is newer than the engine, run `csconsole reload`. "
        "The job goes on by itself when an engine has a pipeline that takes its input."
    )
