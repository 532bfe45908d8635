"""The step around the SDK's loop: its attempts, its verdicts and its folder."""

import shutil
from contextlib import suppress
from dataclasses import replace
from subprocess import CalledProcessError
from typing import Any, NoReturn

from claude_agent_sdk import ResultMessage

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.execution.results import to_json
from csconsole.engine.steps.claude_agent.conversation import Conversation
from csconsole.engine.steps.claude_agent.launch import Launch, usable_options
from csconsole.engine.steps.claude_agent.sdk_run import SdkRun
from csconsole.engine.steps.claude_agent.task import Task
from csconsole.engine.steps.gateway import StepGateways
from csconsole.engine.steps.judging import Verdict, judge, usable_checks
from csconsole.errors import BadInput, PermanentError, TransientError
from csconsole.judge import specs, verdicts
from csconsole.llm.endpoints import endpoint_of
from csconsole.llm.messages import Reply
from csconsole.system.awaiting import awaited
from csconsole.text import count, one_line
from csconsole.values.states import Reason

ANSWER = "answer"  # the turn that keeps the SDK's result while it is being judged


def run_agent(context: ExecutionContext, task: Task, step: OpenStep) -> Any:
    task = _usable(step, task)
    system = task.options.system_prompt
    step.about["role"] = task.role
    step.about["request"] = {
        "prompt": Conversation(step).begin(task.prompt, system),
        "system": system if isinstance(system, str) else None,
        "checks": [specs.to_spec(check) or specs.describe(check) for check in task.checks],
    }
    agent = _Agent(context, step, task)
    try:
        return agent.answer()
    finally:
        agent.clean_up()


def _usable(step: OpenStep, task: Task) -> Task:
    if not (isinstance(task.prompt, str) and task.prompt.strip()):
        raise BadInput(f'Step "{step.path}": prompt should be text.')
    if not (isinstance(task.max_turns, int) and task.max_turns >= 1):
        raise BadInput(f'Step "{step.path}": max_turns should be a whole number from 1.')
    config = step.run.config.current()
    if endpoint_of(config, model := config.model_for(task.role)).api != "anthropic":
        raise BadInput(
            f'Step "{step.path}": the Claude Agent SDK needs the Messages API, which {model} is '
            "not on. Give it another role."
        )
    options = usable_options(task.options, step.path)
    return replace(task, options=options, checks=usable_checks(step, task.checks))


class _Agent:
    def __init__(self, context: ExecutionContext, step: OpenStep, task: Task) -> None:
        self._context = context
        self._step = step
        self._task = task
        run = step.run
        name = f"{run.job.id}-{run.key_for(step.path)[-12:]}"
        self._folder = run.environment.database.absolute().parent / "agents" / name

    def answer(self) -> Any:
        step = self._step
        while True:
            conversation = Conversation(step)
            step.about["model"] = step.run.config.latest.models.get(self._task.role)
            if ANSWER not in step.turns:
                step.keep_turn(ANSWER, self._read(self._run_sdk(conversation)))
            answer = step.turns[ANSWER]
            output = answer["output"]
            result = to_json(output, f'The answer to "{step.path}"')
            if answer["problem"]:
                verdict = Verdict([answer["problem"]])
            else:
                verdict = judge(self._context, step, output, self._task.checks)
            attempt = step.attempt(
                "rejected" if verdict.reasons else "passed",
                *verdict.reasons,
                findings=verdict.findings,
                output=output if isinstance(output, str) else result,
                transcript=conversation.transcript,
            )
            if not verdict.reasons:
                return step.succeed(result, attempt)
            used = step.row.attempts + 1
            if answer["is_final"] or used >= step.max_attempts:
                step.give_up(Reason.REJECTED, " ".join(verdict.reasons), attempt)
            feedback = verdicts.feedback([*conversation.rejections, verdict.reasons])
            carried = conversation.after_rejection(verdict.reasons)
            step.save(replace(attempt, feedback=feedback), turns=carried, attempts=used)

    def clean_up(self) -> None:
        """What the agent has written stays for as long as its conversation may be resumed."""
        if self._step.done:
            shutil.rmtree(self._folder, ignore_errors=True)
        with suppress(OSError):
            (self._folder / "work").rmdir()
            self._folder.rmdir()

    def _run_sdk(self, conversation: Conversation) -> ResultMessage:
        step, task, config = self._step, self._task, self._step.run.config.latest
        step.journal.admit()
        if not conversation.session_id:  # A redone step must not find the files of the last try.
            shutil.rmtree(self._folder, ignore_errors=True)
        launch = Launch(self._folder, task.options)
        run = SdkRun(step, conversation, launch)
        gateways = StepGateways(step, repeats_calls=False)

        def fail_with(error: BaseException) -> NoReturn:
            run.end()
            if isinstance(error, CalledProcessError):  # A signal has ended it.
                gateways.close()
                step.hand_back_if_stopped_by(error)
                error = TransientError(
                    f"The SDK's program was killed by signal {-error.returncode}."
                )
            gateways.fail_with(error)

        def until_its_result() -> ResultMessage:
            options = launch.options(
                gateways.open(task.role),
                config.engine.step_timeout_seconds,
                effort=task.options.effort or config.effort_for(task.role),
                max_turns=max(1, task.max_turns - conversation.turns_used),
                resume=conversation.session_id,
                session_store=run,
            )
            result: ResultMessage = awaited(
                run.result(conversation.next_prompt(task.prompt), options)
            )
            if result.is_error and not _stopped_short(result):
                raise _error_of(result)
            return result

        try:
            return self._context.timed(until_its_result, step, on_error=fail_with)
        finally:
            run.end()
            gateways.close()

    def _read(self, result: ResultMessage) -> dict[str, Any]:
        """The output, and why it is no answer at all, if it is none."""
        is_structured = self._task.options.output_format is not None
        output = result.structured_output if is_structured else result.result
        problem = None
        if result.subtype == "error_max_turns":
            limit = count(self._task.max_turns, "turn")
            problem = f"The agent gave no answer within its limit of {limit}."
        elif is_structured and output is None and result.stop_reason != "refusal":
            problem = verdicts.STOPPED_SHORT["schema_enforcement_failed"]
        elif not is_structured or output is None:
            text = [{"type": "text", "text": result.result or ""}]
            problem = verdicts.unusable(Reply(text, result.stop_reason or "end_turn", None))
        is_final = result.subtype == "error_max_turns"
        return {
            "output": "" if output is None else output,
            "problem": problem,
            "is_final": is_final,
        }


def _stopped_short(result: ResultMessage) -> bool:
    """Whether the model is to blame for an error, which makes it a rejection."""
    limits = ("error_max_turns", "error_max_structured_output_retries")
    return result.subtype in limits or result.stop_reason == "refusal"


def _error_of(result: ResultMessage) -> Exception:
    """The gateway knows best whether trying again can help, and a PermanentError overrules it."""
    said = one_line(" ".join(result.errors or ()) or result.result or result.subtype, 600)
    kind = PermanentError if result.subtype == "error_max_budget_usd" else RuntimeError
    return kind(f"The agent stopped. {said}")
