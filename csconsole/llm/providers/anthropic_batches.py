"""Anthropic's Message Batches."""

import hashlib
import json
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from itertools import chain
from typing import Any
from urllib.parse import quote

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import CallFailed, error_in_a_batch
from csconsole.llm.messages import Block, Reply, Request, Upload, blocks_of, json_bytes
from csconsole.llm.providers.anthropic_replies import reply_of
from csconsole.llm.providers.provider import BatchResult, RemoteBatch
from csconsole.llm.providers.transport import Body, Transport, lines_of, moment_of

PATH = "/v1/messages/batches"
PAGE = 100
MARK = "cache_control"


class MessageBatches:
    """A `BatchApi`."""

    def __init__(
        self, transport: Transport, endpoint: Endpoint, body: Callable[..., bytes]
    ) -> None:
        self.is_served = True
        self._transport = transport
        self._endpoint = endpoint
        self._body = body

    def params(self, request: Request) -> bytes:
        return b"".join(Upload(self._body(request, max_tokens=request.max_tokens), request.files))

    @staticmethod
    def prefixes_in(params: bytes) -> list[str]:
        if MARK.encode() not in params:
            return []
        body, found = json.loads(params), []
        settings = ("model", "thinking", "output_config", "tool_choice", "inference_geo")
        so_far = hashlib.sha256(json_bytes([body.get(name) for name in settings]))
        for block in _in_the_caches_order(body):
            is_marked = block.pop(MARK, None)
            so_far.update(json_bytes(block))
            if is_marked:
                found.append(so_far.hexdigest()[:16])
        return found

    @staticmethod
    def with_marks(params: bytes, kept: list[bool], for_an_hour: bool) -> bytes:
        if all(kept) and not for_an_hour:
            return params
        body = json.loads(params)
        marked = [block for block in _in_the_caches_order(body) if MARK in block]
        for block, stays in zip(marked, kept, strict=True):
            if not stays:
                del block[MARK]
            elif for_an_hour:
                block[MARK]["ttl"] = "1h"
        return json_bytes(body)

    @staticmethod
    def body_of(requests: Iterable[tuple[str, bytes]]) -> BytesIO:
        """A stream is sent without copies."""
        body, comma = BytesIO(), b""
        body.write(b'{"requests":[')
        for custom_id, params in requests:
            body.write(b'%b{"custom_id":"%b","params":%b}' % (comma, custom_id.encode(), params))
            comma = b","
        body.write(b"]}")
        body.seek(0)
        return body

    def create(self, body: BytesIO) -> RemoteBatch:
        return self._batch_at(PATH, body)

    def get(self, batch_id: str) -> RemoteBatch:
        return self._batch_at(_path_of(batch_id))

    def cancel(self, batch_id: str) -> None:
        self._batch_at(f"{_path_of(batch_id)}/cancel", b"{}")

    def newest(self) -> RemoteBatch | None:
        return next(self.newest_first(page=1), None)

    def newest_first(self, page: int = PAGE) -> Iterator[RemoteBatch]:
        after: str | None = ""
        while after is not None:
            path = f"{PATH}?limit={page}{after}"
            with self._transport.open(path, "", None) as response, self._transport.reading():
                listed = json.loads(response.read())
                found = [_remote(each) for each in listed["data"]]
                has_more = found and listed["has_more"]
                after = f"&after_id={quote(found[-1].id, safe='')}" if has_more else None
            yield from found

    def results(self, batch_id: str) -> Generator[BatchResult, None, None]:
        """It does not follow `results_url`, so the key goes to no other address."""
        path = f"{_path_of(batch_id)}/results"
        accept = {"Accept": "application/binary"}
        with self._transport.open(path, "", None, accept) as response, self._transport.reading():
            for line in lines_of(chain(response.iter_bytes(), [b"\n"])):
                if line.strip():
                    each = json.loads(line)
                    yield BatchResult(
                        str(each["custom_id"]), each["result"]["type"], each["result"]
                    )

    def reply_in(self, result: BatchResult, model: str) -> Reply:
        if result.kind == "expired":
            raise CallFailed("Its batch expired before the provider got to this request.")
        if result.kind == "canceled":
            raise CallFailed("Its batch was cancelled before the provider got to this request.")
        with self._transport.reading():
            if result.kind == "errored":
                raise error_in_a_batch(result.body["error"], model, self._endpoint)
            reply = replace(reply_of(result.body["message"]), model=model)
        return self._transport.without_the_key(reply)

    def _batch_at(self, path: str, body: Body = None) -> RemoteBatch:
        with self._transport.open(path, "", body) as response, self._transport.reading():
            return _remote(json.loads(response.read()))


def _in_the_caches_order(body: Block) -> Iterator[Block]:
    yield from body.get("tools", ())
    for content in (body.get("system", []), *(each["content"] for each in body["messages"])):
        yield from blocks_of(content)


def _path_of(batch_id: str) -> str:
    return f"{PATH}/{quote(batch_id, safe='')}"


def _remote(batch: dict[str, Any]) -> RemoteBatch:
    if not (created_at := moment_of(batch["created_at"])):
        raise ValueError("a batch has no time")
    requests, status = sum(batch["request_counts"].values()), batch["processing_status"]
    return RemoteBatch(str(batch["id"]), created_at.timestamp(), requests, status == "ended")
