"""A stored request in the terms of the metered client, which reserves and settles it."""

import json
from functools import lru_cache

from csconsole.config import Config
from csconsole.llm import margins, settlements
from csconsole.llm.bounds import WorstCase
from csconsole.llm.caps import OverCap
from csconsole.llm.client import Call, MeteredClient
from csconsole.llm.counting import Refusal
from csconsole.llm.failures import CallFailed
from csconsole.llm.messages import Reply, Request
from csconsole.llm.prices import MILLION, Price
from csconsole.store import ledger
from csconsole.store.ledger import NO_OWNER, Charge
from csconsole.store.sql import Row, Sql
from csconsole.values.states import CallState

# How many requests one transaction handles, so that other writers never wait for long.
CHUNK = 200


def call_of(config: Config, request: Row) -> Call:
    """Enough of the call to reserve it or to classify its failure. Its body is not read."""
    return Call(config, Request(request["model"], [], 0), _charge(request), lambda sql: None)


def call_about(config: Config, model: str) -> Call:
    """For a failure that belongs to no one request."""
    return Call(config, Request(model, [], 0), Charge("batch", "", NO_OWNER), lambda sql: None)


def reserve(
    sql: Sql, client: MeteredClient, config: Config, request: Row, is_writer: bool
) -> int | OverCap:
    call, price = call_of(config, request), _price(request["price"])
    reserved = client.reserve(sql, call, price, _worst(request, is_writer))
    return reserved.over if isinstance(reserved, Refusal) else reserved


def settle(sql: Sql, request: Row, answer: Reply | CallFailed) -> None:
    """At the price under which it was reserved, whatever the config says by now."""
    call_id, price = request["call_id"], _price(request["price"])
    if (state := ledger.state_of(sql, call_id)) is None:  # It was an estimate, and is pruned.
        return
    if isinstance(answer, CallFailed):
        if state == CallState.RESERVED or not answer.maybe_billed:
            settlements.book_failure(sql, call_id, answer, price)
        return
    margin = margins.name_in_batches(request["model"])
    worst = _worst(request, bool(request["writes"]))
    settlements.Bill(answer, price, worst).book(sql, call_id, _charge(request), margin)


def _charge(request: Row) -> Charge:
    whose = (request["site"], request["job_id"], request["path"])
    return Charge(request["purpose"], request["role"], NO_OWNER, *whose, bool(request["fallback"]))


def _worst(request: Row, is_writer: bool) -> WorstCase:
    """The stored one allows for marks of five minutes, and a writer's last an hour."""
    tokens, price = request["tokens"], _price(request["price"])
    if not is_writer:
        return WorstCase(tokens, request["cost"])
    more = max(0, *(each.cache_write_1h - each.cache_write for each in price.tiers_up_to(tokens)))
    extra = price.in_region(-(-tokens * more // MILLION), price.region)
    return WorstCase(tokens, request["cost"] + extra)


@lru_cache(maxsize=64)
def _price(stored: str) -> Price:
    return Price.from_json(json.loads(stored))
