from __future__ import annotations

import enum
import functools
import re
import sys
from datetime import date
from socket import socket
from typing import TYPE_CHECKING, Annotated

import pytest
from pydantic import BaseModel, Field, model_validator

from csconsole.engine.pipelines.signature import Signature
from csconsole.errors import BadInput

if TYPE_CHECKING:
    from csconsole import Job


class Tone(enum.Enum):
    DRY = "dry"


class Order(BaseModel):
    sku: str
    due: date

    @model_validator(mode="before")
    @classmethod
    def untouched(cls, data):
        return data


def describe(
    job: Job,
    sku: str,
    words: Annotated[int, Field(gt=0)] = 80,
    *,
    day: date | None = None,
    tone: Tone = Tone.DRY,
    order: Order | None = None,
    ratio: float = 1.0,
    note=None,
) -> Job: ...


def test_it_lists_the_inputs_without_the_job():
    signature = Signature(describe)
    assert signature.names == ("sku", "words", "day", "tone", "order", "ratio", "note")
    assert signature.required == ("sku",)


def test_text_stays_text_and_defaults_are_not_stored():
    assert Signature(describe).check({"sku": "007"}) == {"sku": "007"}


def test_rich_values_are_stored_as_json_and_built_again():
    signature, day = Signature(describe), date(2024, 2, 1)
    given = {"sku": "a", "day": day, "tone": Tone.DRY, "order": Order(sku="b", due=day), "ratio": 2}
    stored = signature.check(given)
    assert stored["day"] == stored["order"]["due"] == "2024-02-01"
    assert stored["tone"] == "dry"
    assert signature.arguments(stored) == given


def nested(depth):
    return functools.reduce(lambda inner, _: [inner], range(depth), 0)


@pytest.mark.parametrize(
    ("input", "message"),
    [
        (["a"], "should be a JSON object, not a list. describe takes sku: str, words: int"),
        ({}, 'lacks "sku". describe takes'),
        ({"skus": "a"}, 'no input "skus". Did you mean "sku"?'),
        ({"sku": 7}, '"sku" is 7: it should be a valid string'),
        ({"sku": "a", "words": True}, '"words" is true'),
        ({"sku": "a", "words": 0}, "greater than 0"),
        ({"sku": "a", "day": "soon"}, '"day" is "soon"'),
        ({"sku": "a", "order": {"sku": "b"}}, 'lacks "order.due"'),
        ({"sku": "a", "ratio": float("nan")}, "not JSON"),
        ({"sku": "a", "note": object()}, "not JSON"),
        ({"sku": "\ud800"}, "not JSON"),
        ({"sku": "é" * 2**23}, "over 16 MB"),
        ({"sku": "a", "note": nested(100)}, "100 levels"),
        ({"sku": "a", "note": nested(5_000)}, "100 levels"),
    ],
    ids=range(14),
)
def test_a_misfit_is_named_in_one_line(input, message):
    with pytest.raises(BadInput) as refusal:
        Signature(describe).check(input)
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_stored_input_stops_fitting_an_edited_function():
    def edited(job, sku: int): ...

    with pytest.raises(BadInput, match='"sku" is "007"'):
        Signature(edited).arguments(Signature(describe).check({"sku": "007"}))


def test_names_that_pydantic_reserves_are_ordinary():
    def odd(job, model_x: str, json: int, schema: str, copy: bool, _x: float): ...

    input = {"model_x": "a", "json": 1, "schema": "b", "copy": True, "_x": 0.5}
    assert Signature(odd).arguments(Signature(odd).check(input)) == input


def test_kwargs_take_any_name_but_the_jobs():
    def loose(job, **days: date): ...

    assert Signature(loose).arguments({"a": "2024-02-01"}) == {"a": date(2024, 2, 1)}
    with pytest.raises(BadInput, match='no input "job"'):
        Signature(loose).check({"job": "2024-02-01"})


def test_a_decorated_function_keeps_its_types():
    wrapped = functools.lru_cache(describe)
    assert Signature(wrapped).arguments({"sku": "a", "tone": "dry"})["tone"] is Tone.DRY


async def waits(job): ...
def yields(job):
    yield


def takes_nothing(): ...
def forgets_the_job(url: str): ...
def job_comes_second(url, job): ...
def by_position(job, url, /): ...
def unknown_type(job, other: Job): ...
def no_json_type(job, connection: socket): ...


@pytest.mark.parametrize(
    ("fn", "message"),
    [
        (waits, "is async"),
        (yields, "is a generator"),
        (takes_nothing, "must take the job first"),
        (forgets_the_job, "must take the job first"),
        (job_comes_second, "must take the job first"),
        (by_position, "positional-only"),
        (unknown_type, "'Job' is not defined"),
        (no_json_type, '"connection" .* JSON cannot hold it'),
    ],
)
def test_a_function_that_cannot_be_a_pipeline_is_refused(fn, message):
    with pytest.raises(BadInput, match=message):
        Signature(fn)


def test_only_what_is_checked_needs_a_type_that_exists_at_run_time(sandbox):
    """Python 3.14 needs no quotes around a name that only a type checker imports."""
    code = """
        from functools import partial

        def stock(sku: str, shop: "Shop") -> "Stock":
            return 1

        @pipeline
        def p(job: "TypedJob", size: int) -> "Result":
            job.agent("a", role="writer", prompt="Go.", tools=[partial(stock, shop=1)], max_turns=3)
            return size
    """
    unquoted = re.sub(r'"([A-Z]\w+)"', r"\1", code)
    sandbox.write(unquoted if sys.version_info >= (3, 14) else code)
    assert sandbox.finish("p", {"size": 3}).job.result == 3
