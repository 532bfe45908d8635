"""Follows a batch: finds one that is in doubt, cancels one that is unwanted, and books results."""

import threading
import time
from collections import Counter
from contextlib import closing
from itertools import islice, takewhile

from csconsole.batches import booking
from csconsole.batches.booking import CHUNK
from csconsole.batches.pending import stored_answer
from csconsole.batches.sending import Sender
from csconsole.config import Config
from csconsole.llm.client import MeteredClient
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Reply
from csconsole.llm.providers.provider import BatchApi, BatchResult, is_not_there
from csconsole.store import events
from csconsole.store.batches import batches, missing, requests
from csconsole.store.database import Store
from csconsole.store.sql import Row, Sql
from csconsole.text import count
from csconsole.values.states import BatchState

LOST = CallFailed("Its batch cannot be found.", maybe_billed=True)

# By model, cause, and whether the account is suspected: whether the request itself is at fault.
_Verdicts = dict[tuple[str, Cause, bool], bool]


class Collector:
    def __init__(
        self, store: Store, client: MeteredClient, sender: Sender, stopping: threading.Event
    ) -> None:
        self._store = store
        self._client = client
        self._sender = sender
        self._stopping = stopping
        self._not_ours: set[tuple[str, str]] = set()  # each a token of ours, and another's batch
        self._sought_since: dict[str, float] = {}  # by token; monotonic
        self._short_reads = Counter[str]()  # by token

    def follow(self, config: Config, api: BatchApi, batch: Row) -> None:
        """One look at the provider. CallFailed means that it should be tried again."""
        if not (remote_id := batch["remote_id"] or self._find_unconfirmed(config, api, batch)):
            return
        try:
            has_ended = api.get(remote_id).has_ended
            if batch["state"] == BatchState.MISSING and not self._short_reads[batch["token"]]:
                self._store.persist(_note_found, batch["id"], remote_id)
            if has_ended:
                self._collect(config, api, batch, remote_id)
            elif not (batch["cancelled"] or self._store.peek(batches.is_wanted, batch["id"])):
                api.cancel(remote_id)
                self._store.persist(batches.change, batch["id"], cancelled=True)
        except CallFailed as failure:
            if not is_not_there(failure):
                raise
            self._note_missing(
                batch,
                f"The provider does not know its batch {remote_id}. Only the workspace that sent "
                "a batch sees it, for 29 days: if the key has changed, put the old one back.",
            )

    def hold(self, batch: Row) -> None:
        """Hold the jobs of a missing batch, or give it up once they are all cancelled."""
        if not self._store.peek(batches.is_wanted, batch["id"]):
            self.give_up(batch)
        while self._store.peek(missing.has_jobs_to_hold, batch["id"]):
            self._store.persist(missing.hold_jobs, time.time(), batch, CHUNK)

    def give_up(self, batch: Row) -> None:
        """It stays booked at its worst case."""

        def drop(sql: Sql) -> bool:
            some = requests.of_batch(sql, batch["id"], CHUNK)
            for request in some:
                booking.settle(sql, request, LOST)
            requests.drop(sql, some)
            if not some:
                batches.end(sql, time.time(), batch["id"])
            return bool(some)

        while self._store.persist(drop):
            pass

    def _find_unconfirmed(self, config: Config, api: BatchApi, batch: Row) -> str | None:
        """The provider's id for a batch whose creation went unanswered, once that is certain.

        A candidate is as large, and no older. Only its results show whose it is.
        """
        token, since = batch["token"], batch["after_time"] or 0
        sought_for = time.monotonic() - self._sought_since.setdefault(token, time.monotonic())
        known = self._store.peek(batches.remote_ids) | {batch["after_id"]}
        is_undecided = False
        for each in takewhile(lambda each: each.created_at >= since, api.newest_first()):
            is_other = each.id in known or (token, each.id) in self._not_ours
            if is_other or each.requests != batch["requests"]:
                continue
            if not each.has_ended:
                is_undecided = True
                continue
            with closing(api.results(each.id)) as results:
                if not (first := next(results, None)):
                    raise CallFailed(f"The results of batch {each.id} are empty.")
            if batches.request_id(batch, first.custom_id) is not None:
                self._store.persist(_note_found, batch["id"], each.id)
                return each.id
            self._not_ours.add((token, each.id))
        # The provider may still be taking in a batch whose sender has given up.
        if is_undecided or sought_for < config.engine.settle_seconds:
            return None
        if batch["id"] in self._sender.overloaded:  # It said no, and its list agrees.
            self._sender.undo(batch["id"])
        else:
            self._note_missing(
                batch,
                f"A batch of {count(batch['requests'], 'request')} may or may not have been "
                "bought: its creation was not confirmed, and the provider lists none like it.",
            )
        return None

    def _note_missing(self, batch: Row, why: str) -> None:
        """Its calls are booked at their worst case, so that they keep no other call waiting."""
        if batch["state"] == BatchState.MISSING:
            return

        def write_off(sql: Sql, after: int) -> int | None:
            some = requests.of_batch(sql, batch["id"], CHUNK, after)
            for request in some:
                booking.settle(sql, request, LOST)
            return some[-1]["id"] if some else None

        last: int | None = 0
        while last is not None:
            last = self._store.persist(write_off, last)
        detail = f"{why} {missing.ADVICE}"
        self._store.persist(batches.change, batch["id"], state=BatchState.MISSING, detail=detail)

    def _collect(self, config: Config, api: BatchApi, batch: Row, remote_id: str) -> None:
        """After a crash it reads the results again, and passes over those that are booked."""
        kinds, verdicts = Counter[str](), _Verdicts()
        with closing(api.results(remote_id)) as results:
            while some := list(islice(results, CHUNK)):
                if self._stopping.is_set():
                    return
                kinds.update(result.kind for result in some)
                read = (self._read(config, api, batch, result, verdicts) for result in some)
                self._store.persist(_book, batch["id"], [each for each in read if each])
        if not self._store.peek(requests.of_batch, batch["id"], 1):
            tally = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
            news = f"Batch {remote_id} has ended: {tally}."
            self._store.persist(batches.end, time.time(), batch["id"], news)
            return
        said = f"The results of batch {remote_id} leave out some of its requests."
        self._short_reads[batch["token"]] += 1
        if self._short_reads[batch["token"]] < config.retry.max_attempts:
            raise CallFailed(said)
        self._note_missing(batch, said)

    def _read(
        self, config: Config, api: BatchApi, batch: Row, result: BatchResult, verdicts: _Verdicts
    ) -> tuple[int, Reply | CallFailed, bool] | None:
        """The request's id, its answer, and whether its job is to be given that answer."""
        request_id = batches.request_id(batch, result.custom_id) or 0
        if not (request := self._store.peek(requests.in_batch, batch["id"], request_id)):
            return None
        prefixes, sent_at = self._sender.prefixes, batch["sent_at"]
        if request["writes"] and result.kind != "canceled":
            prefixes.note_written(request["writes"].split(), sent_at, time.time())
        try:
            reply = api.reply_in(result, request["model"])
        except CallFailed as raised:
            failure = raised
        else:
            if reply.usage and request["prefixes"] and not request["writes"]:
                prefixes.note_read(request["prefixes"].split(), sent_at, reply.usage)
            return request_id, reply, True
        if result.kind != "errored":
            return request_id, failure, not (result.kind == "canceled" and batch["cancelled"])
        if failure.cause is Cause.RATE_LIMITED:
            return request_id, failure, False
        # Thousands may fail alike, so one of them is classified for all: one probe, or one pause.
        kind = (request["model"], failure.cause, failure.if_answering is not None)
        if kind not in verdicts:
            verdicts[kind] = self._client.is_at_fault(booking.call_of(config, request), failure)
        return request_id, (verdicts[kind] and failure.if_answering) or failure, verdicts[kind]


def _book(sql: Sql, batch_id: int, answers: list[tuple[int, Reply | CallFailed, bool]]) -> None:
    """An answer is stored exactly when its cost is."""
    for request_id, answer, is_for_the_job in answers:
        if request := requests.in_batch(sql, batch_id, request_id):
            booking.settle(sql, request, answer)
            missing.release_job(sql, time.time(), request)
            if is_for_the_job:
                requests.answer(sql, request, stored_answer(answer))
            else:
                requests.drop(sql, [request])


def _note_found(sql: Sql, batch_id: int, remote_id: str) -> None:
    now = time.time()
    batches.change(sql, batch_id, state=BatchState.OPEN, remote_id=remote_id, detail=None)
    missing.release_jobs(sql, now, batch_id)
    events.add(sql, now, "batch", f"Found batch {remote_id} at the provider. Nothing is resent.")
