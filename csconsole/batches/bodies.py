"""A request's body while it waits for a batch: its JSON, with holes.

One kind of hole names a text or a file that is stored once for all requests. The other stands for
a secret, which only this engine's memory has, so after a restart the job makes its request anew.
JSON escapes the control characters that mark them, so no prompt can hold one.
"""

import re
import threading
from base64 import b64encode
from dataclasses import dataclass
from secrets import token_hex

from csconsole.llm.messages import Request, blocks_of, json_bytes
from csconsole.store.sql import Sql
from csconsole.store.steps import stored_files, texts
from csconsole.text import with_secrets_replaced
from csconsole.values.records import TEXT

_SHARED = re.compile(rb"(\x01(?:text|file|base64) [0-9a-f]{64})")
_SECRET = re.compile("\x02.", re.DOTALL)
_FIRST_NUMBER = 0xF0000  # Characters for private use are in no secret's spelling.


@dataclass(frozen=True)
class Body:
    params: bytes
    shared: list[str]  # the texts to keep with it
    secrets_in: str | None


class Bodies:
    def __init__(self) -> None:
        self.memory = token_hex(8)  # what a request that holds a secret knows this one by
        self._secrets: dict[str, str] = {}  # by hole
        self._holes: dict[str, str] = {}
        self._lock = threading.Lock()

    def to_store(self, params: bytes, request: Request) -> Body:
        for file in request.files:
            kind = "file" if file.media_type == TEXT else "base64"
            if file.size >= texts.SHORTEST:
                hole = f"\x01{kind} {file.sha256}".encode()
                params = params.replace(_as_sent(kind, file.data), hole)
        shared = []
        system = [block["text"] for block in blocks_of(request.system or [])]
        for repeated in map(json_bytes, [*system, request.tools]):
            if len(repeated) >= texts.SHORTEST and repeated in params:
                shared.append(self._without_secrets(repeated))
                params = params.replace(repeated, f"\x01text {texts.digest(shared[-1])}".encode())
        parts = _SHARED.split(params)
        parts[::2] = (self._without_secrets(part).encode() for part in parts[::2])
        params = b"".join(parts)
        has_secret = b"\x02" in params or any("\x02" in text for text in shared)
        return Body(params, shared, self.memory if has_secret else None)

    def to_send(self, sql: Sql, stored: bytes) -> bytes:
        parts = _SHARED.split(stored)
        parts[::2] = (self._with_secrets(part.decode()) for part in parts[::2])
        parts[1::2] = (self._filling(sql, *hole[1:].decode().split()) for hole in parts[1::2])
        return b"".join(parts)

    def _filling(self, sql: Sql, kind: str, sha256: str) -> bytes:
        if kind == "text":
            return self._with_secrets(texts.get(sql, sha256))
        return _as_sent(kind, stored_files.data_of(sql, sha256))

    def _without_secrets(self, part: bytes) -> str:
        def hole_for(secret: str) -> str:
            with self._lock:
                hole = self._holes.setdefault(
                    secret, f"\x02{chr(_FIRST_NUMBER + len(self._holes))}"
                )
                self._secrets[hole] = secret
            return hole

        return with_secrets_replaced(part.decode(), hole_for)

    def _with_secrets(self, text: str) -> bytes:
        return _SECRET.sub(lambda hole: self._secrets[hole[0]], text).encode()


def _as_sent(kind: str, data: bytes) -> bytes:
    return b64encode(data) if kind == "base64" else json_bytes(data.decode())[1:-1]
