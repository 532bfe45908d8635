"""Our client of Message Batches, held to the SDK's requests, types and parsers."""

import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args

import anthropic
import pytest
from anthropic.types import shared
from anthropic.types.messages import MessageBatch, MessageBatchIndividualResponse
from anthropic.types.messages.batch_create_params import Request as SdkRequest
from pydantic import TypeAdapter

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Request, Usage
from csconsole.llm.providers.anthropic import AnthropicProvider
from tests.support.providers import KEY

NOON = datetime(2027, 1, 31, 12, tzinfo=UTC)
BATCH = MessageBatch(
    id="msgbatch_1",
    type="message_batch",
    created_at=NOON,
    expires_at=NOON,
    processing_status="ended",
    request_counts={"processing": 0, "succeeded": 4, "errored": 3, "canceled": 2, "expired": 1},
)
MESSAGE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "m",
    "content": [{"type": "text", "text": "One\u2028line."}],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 7, "output_tokens": 3, "cache_read_input_tokens": 2},
}
CAUSES = {
    "invalid_request_error": Cause.BAD_REQUEST,
    "authentication_error": Cause.ACCOUNT,
    "billing_error": Cause.ACCOUNT,
    "permission_error": Cause.ACCOUNT,
    "not_found_error": Cause.MODEL_GONE,
    "rate_limit_error": Cause.RATE_LIMITED,
    "timeout_error": Cause.TRANSIENT,
    "api_error": Cause.TRANSIENT,
    "overloaded_error": Cause.TRANSIENT,
}


def line(result):
    """As the SDK's own type writes it."""
    typed = MessageBatchIndividualResponse.model_validate({"custom_id": "a-1", "result": result})
    return f"{typed.to_json(indent=None, exclude_unset=False)}\n".encode()


class Recorder(BaseHTTPRequestHandler):
    """Answers with what the SDK's types give. A result waits until the last one has been read."""

    def do_GET(self):
        server, raw = self.server, self.rfile.read(int(self.headers["content-length"] or 0))
        sent = (self.command, self.path, json.loads(raw or "{}"), self.headers["accept"])
        server.seen.append((*sent, self.headers["anthropic-version"]))
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        url = f"{server.url}/v1/messages/batches/msgbatch_1/results"
        batch = BATCH.to_dict(mode="json") | {"results_url": url}
        if not self.path.endswith("results"):
            page = {"data": [batch], "has_more": False}
            self.wfile.write(json.dumps(page if "?" in self.path else batch).encode())
            return
        for each in server.lines:
            self.wfile.write(each)
            if not server.taken.acquire(timeout=30):
                return

    do_POST = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as http:
        http.url, http.seen, http.lines = f"http://127.0.0.1:{http.server_port}", [], []
        http.taken = threading.Semaphore(0)
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield http
        http.shutdown()


@pytest.fixture
def ours(server):
    return AnthropicProvider(Endpoint("anthropic", server.url, KEY)).batches


def test_each_request_is_the_one_that_the_sdk_sends(server, ours):
    schema = {"type": "object", "properties": {"a": {"type": "string"}}}
    asked = Request("m", [{"role": "user", "content": "Hi"}], 9, "Be brief.", schema, effort="low")
    params = ours.params(asked)
    request = {"custom_id": "a-1", "params": json.loads(params)}
    assert TypeAdapter(SdkRequest).validate_python(request)["params"].keys() == {*request["params"]}

    created = ours.create(ours.body_of([("a-1", params)]))
    ours.cancel("msgbatch_1"), ours.newest(), ours.get("msgbatch_1")
    list(ours.results("msgbatch_1"))
    by_us, server.seen = server.seen, []
    with anthropic.Anthropic(base_url=server.url, api_key=KEY) as client:
        theirs = client.messages.batches
        theirs.create(requests=[request]), theirs.cancel("msgbatch_1"), theirs.list(limit=1)
        list(theirs.results("msgbatch_1"))

    assert by_us == server.seen
    assert (created.created_at, created.requests, created.has_ended) == (NOON.timestamp(), 10, True)


def test_every_result_of_the_sdk_is_read_as_it_arrives(server, ours):
    errors = get_args(get_args(shared.ErrorObject)[0])
    assert {get_args(each.model_fields["type"].annotation)[0] for each in errors} == {*CAUSES}
    server.lines = [line({"type": "succeeded", "message": MESSAGE})]
    server.lines += [line({"type": kind}) for kind in ("expired", "canceled")]
    for kind in CAUSES:
        error = {"type": kind, "message": "model: m" if kind == "not_found_error" else "No"}
        server.lines.append(line({"type": "errored", "error": {"type": "error", "error": error}}))

    read = []
    for result in ours.results("msgbatch_1"):
        try:
            reply = ours.reply_in(result, "m")
            read.append((reply.text, reply.usage))
        except CallFailed as failure:
            read.append("billed" if failure.maybe_billed else failure.cause)
        server.taken.release()

    assert read[0] == ("One\u2028line.", Usage(7, 3, cache_read_tokens=2))
    assert read[1:] == [Cause.TRANSIENT, Cause.TRANSIENT, *CAUSES.values()]
