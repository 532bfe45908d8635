"""One small mock for each provider: the simulator, with the habits that its docs describe.

Each refuses what its provider is documented or reported to refuse. None was recorded from it.
"""

import json
import re

from csconsole.demo.simulator import Fault, chat
from csconsole.demo.simulator.chat import Dialect, Refusal


def refuse(message, status=400, code=None):
    raise Refusal(Fault(status, message, code))


def said_in(completion):
    return completion["choices"][0]["message"]


def turns_with_calls(body):
    return [message for message in body["messages"] if message.get("tool_calls")]


def without(body, *names):
    return {name: value for name, value in body.items() if name not in names}


def changed(events, change):
    """The stream, with `change` applied to each chunk."""

    def again(event):
        if b"[DONE]" in event:
            return event
        change(chunk := json.loads(event.removeprefix(b"data: ")))
        return chat.event(chunk)

    return tuple([*map(again, part)] for part in events)


def renaming(old, new):
    def change(chunk):
        for choice in chunk["choices"]:
            if old in (said := choice.get("delta") or choice.get("message") or {}):
                said[new] = said.pop(old)
        return chunk

    return change


class OpenAIChat(Dialect):
    def request(self, body):
        if body.get("tools") and body["model"].startswith("gpt-5.6"):
            refuse(f"Function tools are not supported for {body['model']}. Use /v1/responses.")
        if "max_tokens" in body:
            refuse(chat.OLD_LIMIT_REFUSED)
        return body


class OpenRouter(Dialect):
    """Signed thinking comes in fragments, and has to go back whole. A reply names its cost."""

    def __init__(self, times=1):
        self.times = times  # the sandbox's list price

    def request(self, body):
        for turn in turns_with_calls(body):
            for detail in turn.get("reasoning_details", ()):
                if detail.get("signature") != f"signed {detail['text']}":
                    refuse("Invalid `signature` in `thinking` block")
        effort = body.get("reasoning", {}).get("effort")
        unmarked = json.loads(json.dumps(body), object_hook=lambda d: without(d, "cache_control"))
        return without(unmarked, "reasoning") | ({"reasoning_effort": effort} if effort else {})

    def reply(self, completion, request):
        said = said_in(completion)
        if thought := said.get("reasoning_content"):
            said["reasoning_details"] = [self._detail(text=thought, signature=f"signed {thought}")]
        if used := completion.get("usage"):
            cached = used["prompt_tokens_details"]
            nanos = 1000 * used["prompt_tokens"] + 5000 * used["completion_tokens"]
            nanos += 250 * cached["cache_write_tokens"] - 900 * cached["cached_tokens"]
            used["cost"] = self.times * nanos / 10**9
        return completion | {"provider": "Upstream"}

    def events(self, reply):
        said = said_in(reply)
        thought = said.pop("reasoning_content", "")
        deltas = [
            {"reasoning": letter, "reasoning_details": [self._detail(text=letter)]}
            for letter in thought
        ]
        if thought:
            deltas.append({"reasoning_details": [self._detail(signature=f"signed {thought}")]})
        fragments = [chat.event({"choices": [{"index": 0, "delta": each}]}) for each in deltas]
        events, closing = super().events(reply)
        return [b": OPENROUTER PROCESSING\n\n", *fragments, *events], closing

    def error(self, fault):
        status, body = super().error(fault)
        if fault == Fault.empty_credit():
            status = 402
        return status, {
            "error": {"code": body["error"]["code"] or status, **without(body["error"], "code")}
        }

    def _detail(self, **fields):
        return {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0, **fields}


class DeepSeek(Dialect):
    """It takes no schema, wants its thinking back with a tool call, and counts its own way."""

    def __init__(self):
        self._thought_out = set()

    def request(self, body):
        if body.get("response_format", {}).get("type") == "json_schema":
            refuse("This response_format type is unavailable now")
        for turn in turns_with_calls(body):
            if turn["tool_calls"][0]["id"] in self._thought_out and "reasoning_content" not in turn:
                refuse("Missing `reasoning_content` field in the assistant message")
        return without(body, "max_completion_tokens")

    def reply(self, completion, request):
        if "reasoning_content" in (said := said_in(completion)):
            self._thought_out |= {call["id"] for call in said.get("tool_calls", ())}
        if used := completion.get("usage"):
            hits = used["prompt_tokens_details"].pop("cached_tokens")
            used["prompt_cache_hit_tokens"] = hits
        return completion


class Gemini(Dialect):
    """It signs a turn's first tool call, gives every call one index, and lists its errors."""

    def request(self, body):
        for turn in turns_with_calls(body):
            first = turn["tool_calls"][0]
            signature = first.get("extra_content", {}).get("google", {}).get("thought_signature")
            if signature not in (f"signed {first['id']}", "skip_thought_signature_validator"):
                refuse("Function call is missing a thought_signature in functionCall parts.")
        return body

    def reply(self, completion, request):
        (choice,) = completion["choices"]
        said_in(completion).pop("reasoning_content", None)
        for first in said_in(completion).get("tool_calls", ())[:1]:
            first["extra_content"] = {"google": {"thought_signature": f"signed {first['id']}"}}
            choice["finish_reason"] = "stop"
        return completion

    def events(self, reply):
        def change(chunk):
            for choice in chunk["choices"]:
                for call in choice["delta"].get("tool_calls", ()):
                    call["index"] = 0

        return changed(super().events(reply), change)

    def error(self, fault):
        status, body = super().error(fault)
        return status, body if fault.mishap else [body]


class Mistral(Dialect):
    """It forbids unknown fields and other ids of tool calls, and its content may be a list."""

    def request(self, body):
        if extra := body.keys() & {"stream_options", "max_completion_tokens", "store"}:
            refuse(min(extra), 422)
        for turn in turns_with_calls(body):
            if not all(re.fullmatch("[a-zA-Z0-9]{9}", call["id"]) for call in turn["tool_calls"]):
                refuse("Tool call id must be a-z, A-Z, 0-9, with a length of 9.")
        return body | {"stream_options": {"include_usage": True}}

    def reply(self, completion, request):
        for call in said_in(completion).get("tool_calls", ()):
            call["id"] = call["id"][-9:]
        return completion

    def events(self, reply):
        def change(chunk):
            for delta in (choice["delta"] for choice in chunk["choices"]):
                if thought := delta.pop("reasoning_content", None):
                    thinking = [{"type": "text", "text": thought}]
                    delta["content"] = [{"type": "thinking", "thinking": thinking}]
                elif delta.get("content"):
                    delta["content"] = [{"type": "text", "text": delta["content"]}]

        return changed(super().events(reply), change)

    def error(self, fault):
        if fault.status != 422:
            status, body = super().error(fault)
            return status, body if fault.mishap else {"object": "error", **body["error"]}
        detail = {"loc": ["body", fault.message], "msg": "Extra inputs are not permitted"}
        return 422, {"object": "error", "message": {"detail": [detail]}}


class Groq(Dialect):
    """Thinking comes in tags, a schema goes with no tools, and a stream's usage has its own key."""

    def request(self, body):
        if body.get("tools") and "response_format" in body:
            refuse("json mode cannot be combined with tool/function calling")
        return body

    def reply(self, completion, request):
        said = said_in(completion)
        if thought := said.pop("reasoning_content", None):
            said["content"] = f"<think>\n{thought}\n</think>\n\n{said['content'] or ''}"
        return completion | {"service_tier": "on_demand"}

    def events(self, reply):
        def change(chunk):
            if "usage" in chunk:
                chunk["x_groq"] = {"usage": chunk.pop("usage")}

        return changed(super().events(reply), change)

    def error(self, fault):
        if fault.status == 404 and fault.message:
            said = "The model `m` has been decommissioned and is no longer supported."
            fault = Fault(400, said, "model_decommissioned")
        return super().error(fault)


class Ollama(Dialect):
    """It ignores the new name of the limit, and cuts a long prompt to half of its context."""

    def __init__(self, context=10**6):
        self.context = context

    def request(self, body):
        last = body["messages"][-1]
        if isinstance(last["content"], str) and len(last["content"]) > 4 * self.context:
            last["content"] = last["content"][-2 * self.context :]
        return without(body, "max_completion_tokens")

    def events(self, reply):
        return changed(super().events(reply), renaming("reasoning_content", "reasoning"))


class Vllm(Dialect):
    """With no parser for it, thinking ends with a tag that the chat template has opened."""

    def reply(self, completion, request):
        said = said_in(completion)
        if thought := said.pop("reasoning_content", None):
            said["content"] = f"{thought}\n</think>\n\n{said['content'] or ''}"
        return completion

    def error(self, fault):
        status, body = super().error(fault)
        return status, {"error": body["error"] | {"code": body["error"]["code"] or status}}


class Xai(Dialect):
    """Its limit and its `completion_tokens` leave out reasoning, and it reports a cost in ticks."""

    def __init__(self, reasoning=0):
        self.reasoning = reasoning

    def request(self, body):
        return body | {"max_tokens": body["max_tokens"] + self.reasoning}

    def reply(self, completion, request):
        if used := completion.get("usage"):
            cost = OpenRouter().reply({**completion, "choices": [{"message": {}}]}, request)
            used["cost_in_usd_ticks"] = round(cost["usage"].pop("cost") * 10**10)
            used["completion_tokens"] -= min(self.reasoning, used["completion_tokens"])
        return completion


# By `api`. "openai" is any server that copies the Chat Completions API.
MOCKS = {
    "openai": Dialect,
    "openai-chat": OpenAIChat,
    "openrouter": OpenRouter,
    "deepseek": DeepSeek,
    "google": Gemini,
    "mistral": Mistral,
    "groq": Groq,
    "ollama": Ollama,
    "vllm": Vllm,
    "xai": Xai,
}


def imitate(simulator, api, **options):
    """The simulator has Anthropic's API and the Responses API as it is."""
    if api in MOCKS:
        simulator.dialects[chat.PATH] = MOCKS[api](**options)
