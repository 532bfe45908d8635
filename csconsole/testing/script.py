"""A Provider that answers from a script."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from csconsole.engine.execution.retry import is_transient
from csconsole.errors import nearest
from csconsole.llm import messages
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Block, Reply, Route, ToolCall, Usage, blocks_of
from csconsole.testing.gateway_script import as_own_request, deliver, embed
from csconsole.text import describe
from csconsole.values.records import File, LeaseLost
from csconsole.values.step_paths import last_name, without_items

Replies = Mapping[str, Any] | Sequence[Any]
INPUT_LIMIT = 1_000_000
# The studio asks these only if the site has pages, which a script need not know about.
_STUDIO_REPLIES = {
    "reword": {"wordings": []},
    "overlap": {"reason": "Not scripted.", "same_as": None},
}


@dataclass(frozen=True)
class Request:
    """One call to a model. After a rejection, `prompt` ends with the reasons."""

    step: str
    role: str
    system: str | None
    prompt: str
    tool_results: list[str]
    files: tuple[File, ...] = ()  # each with its name, media_type and data


def tool_call(name: str, /, **arguments: Any) -> object:
    """A reply in which the model calls one of an agent's tools."""
    return ToolCall("", name, arguments)


class Script:
    batches = None

    def __init__(self, replies: Replies, verdicts: Mapping[str, Any]) -> None:
        if not isinstance(replies, Mapping | list | tuple):
            raise TypeError("replies should be a dict by step name, or a list in order of call.")
        if not isinstance(verdicts, Mapping):
            raise TypeError("verdicts should be a dict by step name.")
        self.requests: list[Request] = []
        # an error of the test, which no pipeline may catch
        self.mistake: BaseException | None = None
        self._replies = replies
        self._verdicts = verdicts
        self._used: Counter[tuple[str, str]] = Counter()
        self._lock = threading.Lock()

    def rewind(self) -> None:
        """Lists of replies and verdicts start again."""
        self._used.clear()

    def send(
        self, sent: messages.Request, /, on_progress: Callable[[], None] = lambda: None
    ) -> Reply:
        if sent.relay and sent.relay.route is Route.EMBEDDINGS:
            return embed(sent.relay)
        sent = as_own_request(sent, sent.relay) if sent.relay else sent
        request, judging = _as_seen(sent), sent.origin.purpose == "judge"
        try:
            with self._lock:
                self.requests.append(request)
                said = self._next_verdict(request) if judging else self._next_reply(request)
            if callable(said) and not isinstance(said, type):
                said = said(request)
            if not _is_error(said):
                reply = _verdict(said, sent) if judging else _reply(said, request, sent)
                if sent.relay:
                    deliver(reply, sent.relay)
                return reply
        except BaseException as error:  # pytest.fail() raises no Exception
            self.mistake = self.mistake or error
            raise LeaseLost from None  # That ends the run, and stores nothing.
        failure = said() if isinstance(said, type) else said
        cause = Cause.TRANSIENT if is_transient(failure) else Cause.BAD_REQUEST
        raise CallFailed(describe(failure), cause)

    def ending_of(self, path: str) -> list[Any]:
        """What the script has for a wait, as a list of one or none."""
        replies = self._replies if isinstance(self._replies, Mapping) else {}
        return [] if (name := _name_in(replies, path)) is None else [replies[name]]

    def count_tokens(self, request: messages.Request) -> None:
        return None

    def input_limit(self, model: str) -> int:
        return INPUT_LIMIT

    def _next_reply(self, request: Request) -> Any:
        is_named = isinstance(self._replies, Mapping) and request.step in self._replies
        is_the_studios = request.prompt.startswith(f'{{\n "task": "{request.step}",\n "subject"')
        if request.step in _STUDIO_REPLIES and is_the_studios and not is_named:
            return _STUDIO_REPLIES[request.step]
        if not isinstance(self._replies, Mapping):
            return self._take("replies", "", self._replies, request)
        if (name := _name_in(self._replies, request.step)) is None:
            hint = nearest(request.step, self._replies) if self._replies else ""
            raise AssertionError(
                f'Step "{request.step}" asked the {request.role} role, and no reply is scripted. '
                f"Add it to replies. {hint}".strip()
            )
        return self._take("replies", request.step, self._replies[name], request)

    def _next_verdict(self, request: Request) -> Any:
        if (name := _name_in(self._verdicts, request.step)) is None:
            return None
        return self._take("verdicts", request.step, self._verdicts[name], request)

    def _take(self, what: str, owner: str, scripted: Any, request: Request) -> Any:
        """A list is used up in order. Anything else answers every call."""
        if not isinstance(scripted, list | tuple):
            return scripted
        used = self._used[what, owner]
        self._used[what, owner] += 1
        if used >= len(scripted):
            raise AssertionError(
                f'The {what} have run out at step "{request.step}": {len(scripted)} scripted. '
                f"The prompt ends: {request.prompt[-300:]!r}"
            )
        return scripted[used]


def _name_in(scripted: Mapping[str, Any], path: str) -> str | None:
    """`parts[a]/write` also answers to `parts/write` and to `write`."""
    names = (path, without_items(path), last_name(path))
    return next((name for name in names if name in scripted), None)


def _is_error(said: Any) -> bool:
    return issubclass(said if isinstance(said, type) else type(said), Exception)


def _as_seen(sent: messages.Request) -> Request:
    from_user = [message["content"] for message in sent.messages if message["role"] == "user"]
    blocks = [block for content in from_user for block in blocks_of(content)]
    return Request(
        sent.origin.step or "",
        sent.origin.role,
        _text_of(blocks_of(sent.system)) if sent.system else None,
        _text_of(blocks),
        [block["content"] for block in blocks if block["type"] == "tool_result"],
        sent.files,
    )


def _text_of(blocks: list[Block]) -> str:
    return "\n\n".join(
        block["text"].removeprefix("\n\n") for block in blocks if block["type"] == "text"
    )


def _reply(said: Any, request: Request, sent: messages.Request) -> Reply:
    if isinstance(said, ToolCall):
        call = {**vars(said), "type": "tool_use", "id": f"call-{len(sent.messages)}"}
        return Reply([call], "tool_use", Usage(1, 1))
    if isinstance(said, BaseModel):
        return _saying(said.model_dump_json(by_alias=True))
    if isinstance(said, Mapping):
        return _saying(json.dumps(dict(said), ensure_ascii=False, default=_plain))
    if isinstance(said, str):
        return _saying(said)
    raise TypeError(
        f'The reply for "{request.step}" is {said!r}. Script text, a dict, a pydantic instance, '
        "a tool_call, an exception, or a function that returns one of these."
    )


def _plain(value: Any) -> Any:
    return (
        value.model_dump(mode="json", by_alias=True) if isinstance(value, BaseModel) else str(value)
    )


def _verdict(reason: Any, sent: messages.Request) -> Reply:
    if not (reason is None or (isinstance(reason, str) and reason.strip())):
        raise TypeError(f"A verdict is None to pass, or the reason to reject, not {reason!r}.")
    finding = {"reason": reason or "It does.", "verdict": "fail" if reason else "pass"}
    return _saying(json.dumps(dict.fromkeys((sent.schema or {})["properties"], finding)))


def _saying(text: str) -> Reply:
    return Reply([{"type": "text", "text": text}], "end_turn", Usage(1, 1))
