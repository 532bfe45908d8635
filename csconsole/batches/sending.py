"""Makes one batch: reserve each request, store the intent, create it, and store its id.

Creation takes no idempotency key. So a batch is stored as `unconfirmed` before it is sent, and
from then on its requests go in no other, unless the provider plainly refuses it.
"""

import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from io import BytesIO

from csconsole.batches import booking
from csconsole.batches.bodies import Bodies
from csconsole.batches.booking import CHUNK
from csconsole.batches.pending import stored_answer
from csconsole.batches.prefixes import Order, Prefixes
from csconsole.config import Config
from csconsole.llm.caps import Obstacle, OverCap
from csconsole.llm.client import MeteredClient
from csconsole.llm.failures import CallFailed, Cause, MustWait
from csconsole.llm.providers.provider import BatchApi, RemoteBatch
from csconsole.store.batches import batches, requests
from csconsole.store.batches.backlogs import Backlog
from csconsole.store.database import Store
from csconsole.store.sql import Row, Sql
from csconsole.values.states import BatchState, JobStatus

MOST_REQUESTS = 100_000
MOST_BYTES = 48 * 2**20  # The API takes 256 MB, but a small machine has to hold the body.
OVERLOADED = 529


@dataclass
class _Filling:
    """What has gone into a batch so far."""

    batch_id: int
    provider: str
    order: Order
    requests: int = 0
    size: int = 0
    is_full: bool = False
    jobs_without_room: set[int] = field(default_factory=set)
    sites_without_room: set[str] = field(default_factory=set)


class Sender:
    def __init__(
        self,
        store: Store,
        client: MeteredClient,
        bodies: Bodies,
        stopping: threading.Event,
    ) -> None:
        self.is_creating = False
        # The unconfirmed batches whose creation was answered with "overloaded".
        self.overloaded: set[int] = set()
        self.prefixes = Prefixes()
        self._store = store
        self._client = client
        self._bodies = bodies
        self._stopping = stopping
        self._most_requests = MOST_REQUESTS

    def send(
        self, config: Config, api: BatchApi, model: str, wanted: Mapping[Backlog, list[int]]
    ) -> bool:
        """Send as many of these requests as fit, if they are for this model's provider.

        False if none could go. CallFailed means that the provider is in trouble.
        """
        peek = self._store.peek
        marked: dict[int, list[str]] = {}
        for ids in wanted.values():
            for start in range(0, len(ids), CHUNK):
                marked |= peek(requests.prefixes_of, ids[start : start + CHUNK])
        being_written = peek(requests.being_written) if marked else ()
        order, was_sent = self.prefixes.order(marked, being_written, time.time()), False
        # Writers have a batch of their own, which ends while what they wrote can still be read.
        for are_writers in (True, False):
            part = {
                backlog: [
                    each
                    for each in ids
                    if (each in order.writers) == are_writers and each not in order.waiting
                ]
                for backlog, ids in wanted.items()
            }
            if any(part.values()):
                was_sent |= self._send_batch(config, api, model, part, order)
        return was_sent

    def _send_batch(
        self,
        config: Config,
        api: BatchApi,
        model: str,
        wanted: Mapping[Backlog, list[int]],
        order: Order,
    ) -> bool:
        persist, newest = self._store.persist, api.newest()
        provider = config.provider_of(model)
        filling = _Filling(persist(batches.begin, time.time(), provider, model), provider, order)
        for backlog, ids in wanted.items():
            for start in range(0, len(ids), CHUNK):
                if filling.is_full or backlog.site in filling.sites_without_room:
                    break
                persist(self._fill, config, filling, backlog, ids[start : start + CHUNK])
        batch = self._store.peek(batches.get, filling.batch_id)
        body = api.body_of(self._bodies_of(api, batch, order))
        self.is_creating = True
        try:
            if filling.requests and persist(self._intend, filling, newest):
                self._create(api, filling, body)
                return True
        finally:
            self.is_creating = False
        self.undo(filling.batch_id)
        return False

    def undo(self, batch_id: int, refusal: CallFailed | None = None) -> None:
        """The batch was not bought. Its requests wait for another, or fail with the `refusal`."""
        unsent = refusal or CallFailed("Its batch was not created.")

        def release(sql: Sql) -> bool:
            batches.change(sql, batch_id, state=BatchState.FILLING)
            some = requests.of_batch(sql, batch_id, CHUNK)
            for request in some:
                booking.settle(sql, request, unsent)
                if refusal:
                    requests.answer(sql, request, stored_answer(refusal))
                else:
                    requests.take_out(sql, request)
            if not some:
                batches.delete(sql, batch_id)
            return bool(some)

        self.overloaded.discard(batch_id)
        while self._store.persist(release):
            pass

    def _fill(
        self, sql: Sql, config: Config, filling: _Filling, backlog: Backlog, ids: list[int]
    ) -> None:
        for request_id in ids:
            request = requests.unsent(sql, request_id)
            # The id of a request that was forgotten meanwhile may belong to another by now.
            if not request or Backlog(*(request[name] for name in Backlog._fields)) != backlog:
                continue
            if request["provider"] != filling.provider:
                continue
            if not self._is_sendable(request):
                requests.drop(sql, [request])
                continue
            too_large = filling.requests and filling.size + request["size"] > MOST_BYTES
            filling.is_full = bool(too_large or filling.requests >= self._most_requests)
            if filling.is_full or backlog.site in filling.sites_without_room:
                return
            if request["job_id"] not in filling.jobs_without_room:
                self._reserve(sql, config, filling, request)

    def _is_sendable(self, request: Row) -> bool:
        try:
            self._client.breaker.require_closed(request["role"], request["model"])
        except MustWait:
            return False
        has_body = request["is_stored"] and request["secrets_in"] in (None, self._bodies.memory)
        return has_body and request["status"] in (JobStatus.QUEUED, JobStatus.RUNNING)

    def _reserve(self, sql: Sql, config: Config, filling: _Filling, request: Row) -> None:
        writes = filling.order.writers.get(request["id"], [])
        reserved = booking.reserve(sql, self._client, config, request, bool(writes))
        if not isinstance(reserved, OverCap):
            requests.put_in(
                sql, request["id"], filling.batch_id, reserved, " ".join(writes) or None
            )
            filling.requests += 1
            filling.size += request["size"]
        elif reserved.obstacle is Obstacle.OWN_CALLS:
            filling.jobs_without_room.add(request["job_id"])
        elif reserved.obstacle is Obstacle.CALLS_IN_FLIGHT:
            filling.sites_without_room.add(request["site"])
        elif writes:  # It may still fit with the cheaper marks, so all go without a writer.
            self.prefixes.note_written(writes, 0, time.time())
        else:  # The job itself waits for the cap or fails, as with any other call.
            requests.drop(sql, [request])

    def _bodies_of(self, api: BatchApi, batch: Row, order: Order) -> Iterator[tuple[str, bytes]]:
        last = 0
        while some := self._store.peek(requests.bodies, batch["id"], CHUNK, last):
            for last, stored, prefixes, writes in some:
                params = self._store.peek(self._bodies.to_send, stored)
                own = (writes or "").split()
                kept = [each in order.readable or each in own for each in (prefixes or "").split()]
                yield batches.custom_id(batch, last), api.with_marks(params, kept, bool(own))

    def _intend(self, sql: Sql, filling: _Filling, newest: RemoteBatch | None) -> bool:
        if self._stopping.is_set() or batches.touches_a_pause(sql, filling.batch_id):
            return False
        after = {"after_id": newest.id, "after_time": newest.created_at} if newest else {}
        batches.note_sending(sql, time.time(), filling.batch_id, **after)
        return True

    def _create(self, api: BatchApi, filling: _Filling, body: BytesIO) -> None:
        try:
            created = api.create(body)
        except CallFailed as failure:
            if failure.status == OVERLOADED:
                self.overloaded.add(filling.batch_id)
            if failure.maybe_billed or (failure.status or 0) >= 500 or failure.status == 408:
                raise
            if failure.cause is not Cause.BAD_REQUEST:
                self.undo(filling.batch_id)
                raise
            # Halving finds the request that is at fault, or the size that the server takes.
            self._most_requests = max(1, filling.requests // 2)
            self.undo(filling.batch_id, failure if filling.requests == 1 else None)
            return
        self._store.persist(batches.confirm, time.time(), filling.batch_id, created.id)
        self._most_requests = min(MOST_REQUESTS, 2 * self._most_requests)
