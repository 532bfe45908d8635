"""The replies that a step has bought, which it gets for nothing when it starts again."""

import hashlib
import json
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from csconsole.llm.messages import Block, Relay, json_bytes
from csconsole.llm.providers.transport import MALFORMED
from csconsole.store.steps.relayed import REPLY

LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")
# They say who asks, and not what. A framework may make them up anew for each run.
_LABELS = ("metadata", "user", "safety_identifier", "prompt_cache_key", "user_profile_id")


@dataclass
class Recording:
    """One reply, as the provider gave it."""

    events: list[str] = field(default_factory=list)
    whole: str | None = None
    # By the id of a response or one of its items, the most tokens that naming it brings in.
    sizes: dict[str, int] = field(default_factory=dict)
    _said: list[str] = field(default_factory=list)

    @property
    def answer(self) -> str:
        return "".join(self._said)

    def as_turn(self) -> dict[str, Any]:
        return {"events": self.events, "whole": self.whole}

    def add_whole(self, data: str) -> None:
        self.whole = data
        with suppress(*MALFORMED):
            self._read(json.loads(data))

    def add_event(self, data: str, event: Block) -> None:
        self.events.append(data)
        with suppress(*MALFORMED):
            if "response" in event:
                self._read(event["response"])
            elif "choices" in event:
                delta = event["choices"][0]["delta"]
                self._said.append(delta.get("content") or "")
                for call in delta.get("tool_calls") or ():
                    self._said.append(_call(call["function"]))
            elif event["type"] == "content_block_delta":
                delta = event["delta"]
                self._said.append(delta.get("text") or delta.get("partial_json") or "")
            elif event["type"] == "content_block_start" and "name" in event["content_block"]:
                self._said.append(f"\n{event['content_block']['name']} ")

    def _read(self, body: Block) -> None:
        said = body["choices"][0]["message"] if "choices" in body else body
        self._said = [_text_of([said.get(name) for name in ("content", "output", "tool_calls")])]
        if "output" in body and (used := body["usage"]):
            self.sizes = {item["id"]: used["output_tokens"] for item in body["output"]}
            self.sizes[body["id"]] = used["input_tokens"] + used["output_tokens"]


class Slots:
    """Gives the nth sending of a request, in one attempt, the slot of its nth stored reply."""

    def __init__(self, stored: list[str]) -> None:
        self._taken = set(stored)
        self._unused: dict[str, list[str]] = defaultdict(list)  # by request, the next one last
        for slot in sorted(stored, key=lambda slot: -int(slot.split()[2])):
            self._unused[slot.split()[1]].append(slot)
        self._lock = threading.Lock()

    @property
    def has_unused(self) -> bool:
        with self._lock:
            return any(self._unused.values())

    @contextmanager
    def take(self, role: str, relay: Relay, max_tokens: int) -> Iterator[tuple[str, bool]]:
        """The slot, and whether its reply is stored. A sending that fails does not count."""
        asked = {name: value for name, value in relay.body.items() if name not in _LABELS}
        written = json.dumps([role, relay.route, asked, max_tokens], sort_keys=True)
        digest = hashlib.sha256(written.encode()).hexdigest()[:32]
        with self._lock:
            if is_stored := bool(self._unused.get(digest)):
                slot = self._unused[digest].pop()
            else:
                slots = (f"{REPLY} {digest} {number}" for number in count(1))
                self._taken.add(slot := next(each for each in slots if each not in self._taken))
        try:
            yield slot, is_stored
        except BaseException:
            with self._lock:
                if is_stored:
                    self._unused[digest].append(slot)
                else:
                    self._taken.discard(slot)
            raise


class Prompts:
    """What a person reads of each request. A conversation is not repeated with each turn."""

    def __init__(self) -> None:
        self._conversations: set[int] = set()

    def of(self, relay: Relay) -> dict[str, Any]:
        body = relay.body
        given = body.get("messages") or body.get("input") or []
        listed = given if isinstance(given, list) and type(given[0]) is not int else [given]
        messages = [_message(each) for each in listed]
        system = [body.get("system"), body.get("instructions")]
        while messages and messages[0]["role"] in ("system", "developer"):
            system.append(messages.pop(0)["text"])
        so_far = known = 0
        for number, message in enumerate(messages):
            if so_far in self._conversations and message["role"] == "assistant":
                known = number
            so_far = hash((so_far, message["text"]))
        self._conversations.add(so_far)
        return {"system": _text_of(system) or None, "messages": messages[known:]}


def _message(item: Any) -> dict[str, str]:
    if not isinstance(item, dict):
        return {"role": "user", "text": item if isinstance(item, str) else _json(item)}
    usual = "tool" if str(item.get("type")).endswith("_output") else "assistant"
    return {"role": str(item.get("role") or usual), "text": _text_of(item)}


def _text_of(value: Any) -> str:
    """Of a message or its parts, in any of the APIs. A file is only named by its kind."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text_of, value)))
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    call = value.get("function") or value
    if isinstance(call, dict) and call.keys() & {"arguments", "input"}:
        return _call(call).lstrip()
    parts = [value.get(name) for name in ("text", "content", "output", "tool_calls")]
    return _text_of(parts) or ("" if "role" in value else f"[{value.get('type')}]")


def _call(call: Block) -> str:
    arguments = call.get("arguments") or call.get("input") or ""
    name = f"\n{call['name']} " if call.get("name") else ""
    return name + (arguments if isinstance(arguments, str) else _json(arguments))


def _json(value: object) -> str:
    return json_bytes(value).decode()
