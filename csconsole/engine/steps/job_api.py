"""`Job`: all that a pipeline can ask of the engine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, overload

from pydantic import BaseModel, create_model

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.execution.journal import Gateway
from csconsole.engine.steps import remembering, waiting
from csconsole.engine.steps.ask import Question, ask
from csconsole.engine.steps.claude_agent import claude_agent
from csconsole.engine.steps.claude_agent.task import Task
from csconsole.engine.steps.enqueue import enqueue
from csconsole.engine.steps.function import run_function
from csconsole.engine.steps.gateway import OUTSIDE_A_STEP
from csconsole.engine.steps.map import DEFAULT_CONCURRENCY, map_items
from csconsole.engine.steps.once import once
from csconsole.engine.steps.review import Draft, review
from csconsole.errors import BadInput
from csconsole.judge.verdicts import Check
from csconsole.llm.messages import DEFAULT_MAX_TOKENS
from csconsole.llm.tools import Tool
from csconsole.text.times import When
from csconsole.values.states import StepKind

M = TypeVar("M", bound=BaseModel)
D = TypeVar("D", bound=Draft)

ROUTER = "router"
ROUTER_MAX_TOKENS = 1024  # one word, and room for a model that always thinks first


class Job:
    """A pipeline's first argument.

    Each call but `log` and `gateway` is a step, known by its name. A stored step never runs again:
    when the job resumes, its function is called from the top and gets the stored results back.
    """

    def __init__(self, context: ExecutionContext) -> None:
        self._context = context
        self._leased = context.run.job
        self._config = context.run.config

    @property
    def id(self) -> int:
        return self._leased.id

    @property
    def key(self) -> str:
        return self._leased.key

    @property
    def site(self) -> str:
        return self._leased.site

    @property
    def settings(self) -> dict[str, Any]:
        """The site's `settings` table, as config.toml has it now. It is never stored."""
        return deepcopy(self._config.current().site(self.site).settings)

    @property
    def config_path(self) -> Path:
        """The workspace's config.toml. Steps run in its folder."""
        return self._config.latest.path

    @property
    def dry_run(self) -> bool:
        """True under `run --dry-run`, for a step that would leave a trace of its own."""
        return self._leased.dry_run

    def step(
        self,
        name: str,
        fn: Callable[..., Any],
        *args: Any,
        checks: Sequence[Check] = (),
        timeout_seconds: float | None = None,
        optional: bool = False,
        limit: str | None = None,
    ) -> Any:
        """Run `fn(*args)` and store its JSON result. A failed check rejects the job at once.

        With a `limit`, each attempt takes its turn under the config's `[limits.NAME]`.
        """
        perform = partial(
            run_function, self._context, lambda: fn(*args), checks, timeout_seconds, limit
        )
        return self._context.call(StepKind.STEP, name, perform, optional)

    @overload
    def ask(
        self,
        name: str,
        *,
        role: str,
        prompt: str,
        system: str | None = None,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        schema: type[M],
        checks: Sequence[Check] = (),
        escalate_to: str | None = None,
        files: Iterable[Path | bytes] = (),
        compare: str | Sequence[str] | None = None,
        optional: Literal[False] = False,
    ) -> M: ...
    @overload
    def ask(
        self,
        name: str,
        *,
        role: str,
        prompt: str,
        system: str | None = None,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        schema: type[BaseModel] | None = None,
        checks: Sequence[Check] = (),
        escalate_to: str | None = None,
        files: Iterable[Path | bytes] = (),
        compare: str | Sequence[str] | None = None,
        optional: bool = False,
    ) -> Any: ...
    def ask(
        self,
        name: str,
        *,
        role: str,
        prompt: str,
        system: str | None = None,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        schema: type[BaseModel] | None = None,
        checks: Sequence[Check] = (),
        escalate_to: str | None = None,
        files: Iterable[Path | bytes] = (),
        compare: str | Sequence[str] | None = None,
        optional: bool = False,
    ) -> Any:
        """One judged model call. Returns text, or an instance of `schema`.

        `files` are PDFs, images and text files, which its rubrics see too. `compare` names the
        fields of `schema` that decide whether a `cheaper` model has given the same answer.
        """
        question = Question(
            role,
            prompt,
            system,
            max_tokens,
            schema,
            checks,
            escalate_to,
            files=files,
            compare=compare,
        )
        return self._context.call(
            StepKind.ASK, name, partial(ask, self._context, question), optional
        )

    def agent(
        self,
        name: str,
        *,
        tools: Sequence[Tool],
        max_turns: int,
        role: str,
        prompt: str,
        system: str | None = None,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        schema: type[BaseModel] | None = None,
        checks: Sequence[Check] = (),
        escalate_to: str | None = None,
        files: Iterable[Path | bytes] = (),
        optional: bool = False,
    ) -> Any:
        """`ask`, with typed functions as tools and at most `max_turns` calls for each attempt."""
        question = Question(
            role,
            prompt,
            system,
            max_tokens,
            schema,
            checks,
            escalate_to,
            tools,
            max_turns,
            files=files,
        )
        perform = partial(ask, self._context, question)
        return self._context.call(StepKind.AGENT, name, perform, optional)

    def claude_agent(
        self,
        name: str,
        *,
        role: str,
        prompt: str,
        max_turns: int,
        options: Any = None,
        checks: Sequence[Check] = (),
        optional: bool = False,
    ) -> Any:
        """The Claude Agent SDK as one judged step. `options` is its `ClaudeAgentOptions`."""
        task = Task(role, prompt, max_turns, options, checks)
        perform = partial(claude_agent, self._context, task)
        return self._context.call(StepKind.CLAUDE_AGENT, name, perform, optional)

    def gateway(self, role: str) -> Gateway:
        """Inside a step: a `base_url`, `api_key` and `model` for any SDK or framework.

        It speaks the API of the role's provider, and meters each call like an `ask`.
        """
        if not self._context.open_gateway:
            raise BadInput(OUTSIDE_A_STEP)
        return self._context.open_gateway(role)

    def route(self, name: str, task: str, roles: Mapping[str, str]) -> str:
        """The `router` role picks one key of `roles`, which says when to use each."""

        def perform(step: OpenStep) -> Any:
            if not (isinstance(roles, Mapping) and roles):
                raise BadInput(
                    f'"{name}" needs roles to choose from: {{"role": "when to use it"}}.'
                )
            return ask(self._context, _routing(task, roles), step).role

        return cast(str, self._context.call(StepKind.ROUTE, name, perform))

    def once(
        self,
        name: str,
        act: Callable[[str], Any],
        *,
        find: Callable[[str], Any] | None = None,
        update: Callable[[str, Any], Any] | None = None,
        undo: Callable[[str, Any], Any] | None = None,
        limit: str | None = None,
        preparatory: bool = False,
    ) -> Any:
        """An irreversible action. `act(key)` does it; `find(key)` gives its result, or None.

        `update(key, result)` corrects it after `retry --from`, and gives the new result or None.
        `undo(key, result)` takes it back on `retract`. Both must be safe to repeat.
        `limit` is as for `step`.
        A `preparatory` one, such as making a draft, is not listed as published.
        """
        perform = partial(
            once,
            self._context,
            act,
            find,
            update=update,
            undo=undo,
            limit=limit,
            preparatory=preparatory,
        )
        return self._context.call(StepKind.ONCE, name, perform)

    def map(
        self,
        name: str,
        fn: Callable[["Job", Any], Any],
        items: Iterable[Any],
        *,
        concurrency: int = DEFAULT_CONCURRENCY,
    ) -> list[Any]:
        """Run `fn(child, item)` side by side. The results keep the order of the items."""

        def run_child(child: ExecutionContext, item: Any) -> Any:
            return fn(Job(child), item)

        perform = partial(map_items, self._context, run_child, items, concurrency)
        return cast(list[Any], self._context.call(StepKind.MAP, name, perform))

    def enqueue(
        self,
        name: str,
        pipeline: Callable[..., Any] | str,
        input: Mapping[str, Any],
        *,
        key: str | None = None,
        at: When | None = None,
    ) -> int:
        """Start a follow-up job on this site, once, and return its id. `at` is as for `sleep`."""
        perform = partial(enqueue, pipeline, input, key, at)
        return cast(int, self._context.call(StepKind.ENQUEUE, name, perform))

    def sleep(self, name: str, until: When) -> None:
        """Wait, holding no worker. `until` is seconds, a timedelta or an aware datetime."""
        self._context.call(StepKind.SLEEP, name, partial(waiting.sleep, until))

    def wait_for(self, name: str, event: str, *, timeout: When | None) -> dict[str, Any] | None:
        """The data of the site's next event of this name, or None at the time-out.

        An event counts if it was sent after the job was queued. A `timeout` of None is for ever.
        """
        perform = partial(waiting.wait_for, event, timeout)
        return self._context.call(StepKind.WAIT_FOR, name, perform)

    def wait_for_job(self, name: str, job_id: int, *, timeout: When | None = None) -> Any:
        """The result of another job of the site. It fails if that is cancelled, or too late."""
        perform = partial(waiting.wait_for_job, job_id, timeout)
        return self._context.call(StepKind.WAIT_FOR_JOB, name, perform)

    def send(self, name: str, event: str, data: Mapping[str, Any] | None = None) -> None:
        """Send an event to the site, once."""
        self._context.call(StepKind.SEND, name, partial(waiting.send, event, data))

    @overload
    def review(
        self,
        name: str,
        text: D,
        *,
        context: str | None = None,
        title: str | None = None,
        markdown: bool = False,
        redraft: str | None = None,
        timeout: None = None,
    ) -> D: ...
    @overload
    def review(
        self,
        name: str,
        text: D,
        *,
        context: str | None = None,
        title: str | None = None,
        markdown: bool = False,
        redraft: str | None = None,
        timeout: When | None,
    ) -> D | None: ...
    def review(
        self,
        name: str,
        text: D,
        *,
        context: str | None = None,
        title: str | None = None,
        markdown: bool = False,
        redraft: str | None = None,
        timeout: When | None = None,
    ) -> D | None:
        """Hold the job until a person releases this text, and return it with their edits.

        A dict or a pydantic instance comes back as the same type. `title` names it in lists, and
        `context`, such as its sources, is shown beside it. Both texts are shown exactly as they
        are, unless `markdown` has the console render them. `redraft` is the model step that
        `reject` asks again, if not the last. It returns None if nobody answers by the `timeout`.
        """
        perform = partial(review, text, context, title, markdown, redraft, timeout)
        return cast(D | None, self._context.call(StepKind.REVIEW, name, perform))

    def recall(self, name: str, keys: Iterable[str]) -> dict[str, Any]:
        """What the site's memory holds under these keys. A key that it lacks is left out."""
        perform = partial(remembering.recall, keys)
        return cast(dict[str, Any], self._context.call(StepKind.RECALL, name, perform))

    def remember(self, name: str, values: Mapping[str, Any]) -> None:
        """Write to the site's memory, which outlives its jobs."""
        self._context.call(StepKind.REMEMBER, name, partial(remembering.remember, values))

    def claim(self, name: str, keys: Iterable[str]) -> list[str]:
        """Take those keys that nothing in the site has taken under this name, and return them.

        They keep their order, without repeats. A new name starts afresh.
        """
        perform = partial(remembering.claim, name, keys)
        return cast(list[str], self._context.call(StepKind.CLAIM, name, perform))

    def update(self, name: str, key: str, fn: Callable[[Any], Any]) -> Any:
        """Atomically store and return `fn(old)` for one key of the site's memory.

        `old` is None at first. `fn` should be pure, since it may be called again.
        """
        perform = partial(remembering.update, self._context, key, fn)
        return self._context.call(StepKind.UPDATE, name, perform)

    def log(self, message: object) -> None:
        """A line in the job's history, and a sign of progress."""
        self._context.log(str(message))


def _routing(task: str, roles: Mapping[str, str]) -> Question:
    options = "\n".join(f"- {role}: {when}" for role, when in roles.items())
    prompt = (
        f"Choose the role that suits this task best.\n\nRoles:\n{options}\n\nTask:\n{task}\n\n"
        'Do not do the task. Answer with JSON alone: {"role": "…"}'
    )
    choices = tuple(roles)
    schema = _route_schema(choices)
    return Question(ROUTER, prompt, None, ROUTER_MAX_TOKENS, schema, (), None, choices=choices)


@lru_cache(maxsize=64)
def _route_schema(choices: tuple[str, ...]) -> type[BaseModel]:
    one_of: Any = Literal[choices]
    return create_model("Route", role=(one_of, ...))
