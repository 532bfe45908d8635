"""A provider that costs almost no CPU, in a process of its own, for measuring its callers.

It parses no request, and keeps none in memory. Every reply is new text, so that it is measured for
drift as a real one is. On the Chat Completions API it comes a word at a time.
"""

import asyncio
import json
import multiprocessing
import random
import re
import resource
import ssl
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import cache

PIECES = 10
WORDS_A_PIECE = 15
CHAT_PIECES = 400
TICK_SECONDS = 0.005
SPAWN = multiprocessing.get_context("spawn")

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def _chunk(*events):
    data = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
    return b"%x\r\n%b\r\n" % (len(data), data.encode())


def _chat_chunk(choice=None, **more):
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "small"}
    choices = [{"index": 0, "delta": {}, "finish_reason": None} | choice] if choice else []
    data = f"data: {json.dumps(head | {'choices': choices} | more)}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(data), data)


_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
_CHAT_END = (
    _chat_chunk({"finish_reason": "stop"})
    + _chat_chunk(usage={"prompt_tokens": 450, "completion_tokens": 400, "total_tokens": 850})
    + b"e\r\ndata: [DONE]\n\n\r\n0\r\n\r\n"
)
_MESSAGE = {"id": "msg", "type": "message", "role": "assistant", "model": "small", "content": []}
_END = (
    _chunk(
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn", "stop_sequence": None},
            "usage": {"output_tokens": 200},
        },
        {"type": "message_stop"},
    )
    + b"0\r\n\r\n"
)


@cache
def _start(input_tokens):
    usage = {"input_tokens": input_tokens, "output_tokens": 1}
    return _HEAD + _chunk(
        {"type": "message_start", "message": _MESSAGE | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    )


class _Server:
    def __init__(self, shortest, longest):
        self.arrivals = []
        self._seconds = shortest, longest
        self._dice = dice = random.Random(1)
        self._due = defaultdict(list)  # by tick: a timer for each piece would cost more
        self._tick = int(time.monotonic() / TICK_SECONDS)
        words = ["".join(dice.choices("aeioulmnrstdkp", k=dice.randint(3, 9))) for _ in range(3000)]
        texts = (f"{' '.join(dice.choices(words, k=WORDS_A_PIECE))}. " for _ in range(20_000))
        self._pieces = [
            _chunk({"type": "content_block_delta", "index": 0, "delta": delta})
            for delta in ({"type": "text_delta", "text": text.capitalize()} for text in texts)
        ]
        self._words = [_chat_chunk({"delta": {"content": f"{word} "}}) for word in words]

    def answer(self, wire, is_chat, size):
        now, seconds = time.monotonic(), self._dice.uniform(*self._seconds)
        self.arrivals.append(now)
        # Too few tokens for a long prompt would be taken for a server that has cut it.
        wire.write(_HEAD if is_chat else _start(450 if size < 20_000 else 25_000))
        if is_chat:
            pieces = self._dice.choices(self._words, k=CHAT_PIECES)
        else:
            pieces = self._dice.sample(self._pieces, PIECES)
        pieces[-1] += _CHAT_END if is_chat else _END
        writes = defaultdict(bytes)
        for number, piece in enumerate(pieces, 1):
            writes[round((now + seconds * number / len(pieces)) / TICK_SECONDS)] += piece
        for tick, data in writes.items():
            self._due[max(tick, self._tick)].append((wire, data))

    async def send_what_is_due(self):
        while True:
            while self._tick * TICK_SECONDS <= time.monotonic():
                for wire, piece in self._due.pop(self._tick, ()):
                    if not wire.is_closing():
                        wire.write(piece)
                self._tick += 1
            await asyncio.sleep(self._tick * TICK_SECONDS - time.monotonic())


class _Connection(asyncio.Protocol):
    def __init__(self, server):
        self._server = server
        self._head, self._size, self._left = b"", 0, None

    def connection_made(self, transport):
        self._wire = transport

    def data_received(self, data):
        if self._left is None:
            self._head, ended, data = (self._head + data).partition(b"\r\n\r\n")
            if not ended:
                return
            length = _LENGTH.search(self._head)
            self._left = self._size = int(length[1]) if length else 0
        self._left -= len(data)
        if self._left:
            return
        line, self._head, self._left = self._head.partition(b"\r\n")[0], b"", None
        if (is_chat := b"/v1/chat/completions " in line) or b"/v1/messages " in line:
            self._server.answer(self._wire, is_chat, self._size)
            return
        status = b"200 OK" if b"count_tokens" in line else b"404 Not Found"
        body = b'{"input_tokens": %d}' % (10 + self._size // 1000)
        self._wire.write(b"HTTP/1.1 %b\r\ncontent-length: %d\r\n\r\n%b" % (status, len(body), body))


def allow_many_sockets():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000), most))


def certificate_in(folder):
    """A file with a key and its certificate for 127.0.0.1. SSL_CERT_FILE may name it too."""
    file = folder / "server.pem"
    options = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    command = [
        "openssl",
        "req",
        "-x509",
        *options.split(),
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    file.write_bytes(
        subprocess.run([*command, "-keyout", "-"], check=True, capture_output=True).stdout
    )
    return file


def _serve(pipe, shortest, longest, certificate):
    def hand_over_arrivals():
        pipe.recv()
        pipe.send(server.arrivals)
        server.arrivals = []

    async def serve():
        loop = asyncio.get_running_loop()
        listener = await loop.create_server(
            lambda: _Connection(server), "127.0.0.1", 0, backlog=4096, ssl=tls
        )
        loop.add_reader(pipe.fileno(), hand_over_arrivals)
        pipe.send(f"{scheme}://127.0.0.1:{listener.sockets[0].getsockname()[1]}")
        await server.send_what_is_due()

    scheme, tls = "http", None
    if certificate:
        scheme, tls = "https", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate)
    allow_many_sockets()
    server = _Server(shortest, longest)
    asyncio.run(serve())


@contextmanager
def quick_provider(shortest=0.7, longest=1.3, certificate=None):
    """Gives its URL, and a function that says when each call has arrived since it last did."""
    ours, theirs = SPAWN.Pipe()
    server = SPAWN.Process(
        target=_serve, args=[theirs, shortest, longest, certificate], daemon=True
    )
    server.start()
    try:
        yield ours.recv(), lambda: ours.send(None) or ours.recv()
    finally:
        server.kill()
        server.join()
