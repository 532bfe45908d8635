"""`Job`: all that a pipeline can ask of the engine."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, overload

from pydantic import BaseModel, create_model

from csconsole.engine import asking, follow_ups, mapping, memory_steps, once, simple_steps
from csconsole.engine.asking import Question
from csconsole.engine.attempt import OpenStep
from csconsole.engine.results import describe, failure_from, to_json
from csconsole.engine.run import Halt, Run
from csconsole.engine.strand import Strand
from csconsole.errors import BadInput
from csconsole.judge.verdicts import Check
from csconsole.llm.tools import Tool
from csconsole.store.leases import Ending

M = TypeVar("M", bound=BaseModel)

DEFAULT_MAX_TOKENS = 8192
ROUTER = "router"
ROUTER_MAX_TOKENS = 1024  # one word, and room for a model that always thinks first


class Job:
    """A pipeline's first argument.

    Each call but `log` is a step, known by its name. A stored step never runs again: when the job
    resumes, its function is called from the top and gets the stored results back.
    """

    def __init__(self, strand: Strand) -> None:
        self._strand = strand
        self._claim = strand.run.claim
        self._config = strand.run.runtime.config

    @property
    def id(self) -> int:
        return self._claim.lease.job_id

    @property
    def key(self) -> str:
        return self._claim.key

    @property
    def site(self) -> str:
        return self._claim.site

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
        return self._claim.dry_run

    def step(
        self,
        name: str,
        fn: Callable[..., Any],
        *args: Any,
        checks: Sequence[Check] = (),
        timeout_seconds: float | None = None,
        optional: bool = False,
    ) -> Any:
        """Run `fn(*args)` and store its JSON result. A failed check rejects the job at once."""
        perform = partial(
            simple_steps.run_function, self._strand, lambda: fn(*args), checks, timeout_seconds
        )
        return self._strand.call("step", name, perform, optional)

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
        optional: bool = False,
    ) -> Any:
        """One judged model call. Returns text, or an instance of `schema`."""
        question = Question(role, prompt, system, max_tokens, schema, checks, escalate_to)
        return self._strand.call("ask", name, partial(asking.ask, self._strand, question), optional)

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
        optional: bool = False,
    ) -> Any:
        """`ask`, with typed functions as tools and at most `max_turns` calls for each attempt."""
        question = Question(
            role, prompt, system, max_tokens, schema, checks, escalate_to, tools, max_turns
        )
        perform = partial(asking.ask, self._strand, question)
        return self._strand.call("agent", name, perform, optional)

    def route(self, name: str, task: str, roles: Mapping[str, str]) -> str:
        """The `router` role picks one key of `roles`, which says when to use each."""

        def perform(step: OpenStep) -> Any:
            if not (isinstance(roles, Mapping) and roles):
                raise BadInput(
                    f'"{name}" needs roles to choose from: {{"role": "when to use it"}}.'
                )
            return asking.ask(self._strand, _routing(task, roles), step).role

        return cast(str, self._strand.call("route", name, perform))

    def once(
        self, name: str, act: Callable[[str], Any], *, find: Callable[[str], Any] | None = None
    ) -> Any:
        """An irreversible action. `act(key)` does it; `find(key)` gives its result, or None."""
        return self._strand.call("once", name, partial(once.once, self._strand, act, find))

    def map(
        self,
        name: str,
        fn: Callable[["Job", Any], Any],
        items: Iterable[Any],
        *,
        concurrency: int = mapping.DEFAULT_CONCURRENCY,
    ) -> list[Any]:
        """Run `fn(child, item)` side by side. The results keep the order of the items."""

        def run_child(child: Strand, item: Any) -> Any:
            return fn(Job(child), item)

        perform = partial(mapping.map_items, self._strand, run_child, items, concurrency)
        return cast(list[Any], self._strand.call("map", name, perform))

    def enqueue(
        self,
        name: str,
        pipeline: Callable[..., Any] | str,
        input: Mapping[str, Any],
        *,
        key: str | None = None,
    ) -> int:
        """Start a follow-up job on this site, once, and return its id."""
        perform = partial(follow_ups.enqueue, pipeline, input, key)
        return cast(int, self._strand.call("enqueue", name, perform))

    def review(
        self, name: str, text: str, *, context: str | None = None, markdown: bool = False
    ) -> str:
        """Hold the job until a person releases this text, and return it with their edits.

        `context`, such as the text's sources, is shown beside it. Both are shown exactly as they
        are, unless `markdown` has the console render them.
        """
        perform = partial(simple_steps.review, text, context, markdown=markdown)
        return cast(str, self._strand.call("review", name, perform))

    def recall(self, name: str, keys: Iterable[str]) -> dict[str, Any]:
        """What the site's memory holds under these keys. A key that it lacks is left out."""
        perform = partial(memory_steps.recall, keys)
        return cast(dict[str, Any], self._strand.call("recall", name, perform))

    def remember(self, name: str, values: Mapping[str, Any]) -> None:
        """Write to the site's memory, which outlives its jobs."""
        self._strand.call("remember", name, partial(memory_steps.remember, values))

    def claim(self, name: str, keys: Iterable[str]) -> list[str]:
        """Take those keys that nothing in the site has taken under this name, and return them.

        They keep their order, without repeats. A new name starts afresh.
        """
        perform = partial(memory_steps.claim, name, keys)
        return cast(list[str], self._strand.call("claim", name, perform))

    def update(self, name: str, key: str, fn: Callable[[Any], Any]) -> Any:
        """Atomically store and return `fn(old)` for one key of the site's memory.

        `old` is None at first. `fn` should be pure, since it may be called again.
        """
        perform = partial(memory_steps.update, self._strand, key, fn)
        return self._strand.call("update", name, perform)

    def log(self, message: object) -> None:
        """A line in the job's history, and a sign of progress."""
        self._strand.log(str(message))


def execute(run: Run, on_timeout: Callable[[Ending | None], None]) -> Ending | None:
    """Call the job's function from the top. Raises Replaced if `on_timeout` has taken over."""
    claim = run.claim
    try:
        pipeline = run.runtime.pipelines.get(claim.pipeline)
        arguments = pipeline.signature.arguments(json.loads(claim.input))
    except Exception as error:
        advice = "If the code is newer than the engine, restart the engine. Then release the job."
        return Ending("quarantined", "code_changed", f"{describe(error)} {advice}")
    strand = Strand(run, "", on_timeout)
    what = f'The result of pipeline "{claim.pipeline}"'
    try:
        result = strand.execute(lambda: to_json(pipeline.fn(Job(strand), **arguments), what))
    except Halt as halt:
        return halt.ending
    except Exception as error:  # a fault of the engine's own ends the job, not its worker
        return failure_from(error)
    return Ending("done", result=None if result == "null" else result)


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
