import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from anthropic import transform_schema
from pydantic import AnyUrl, BaseModel, Field, RootModel, create_model

from csconsole.judge.verdicts import parse
from csconsole.llm.output_schemas import AS_TEXT, PAIRS, for_anthropic, with_dicts, with_pairs
from csconsole.llm.providers.transport import MALFORMED


class Size(Enum):
    SMALL = "s"


class Counted(BaseModel):
    counts: dict[str, int]


class Tree(BaseModel):
    children: dict[str, "Tree"]


def example(node, definitions):
    """The fullest answer that the API's grammar allows, with one of everything."""
    if "$ref" in node:
        return example(definitions[node["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in node:
        return example(node["anyOf"][0], definitions)
    if "enum" in node:
        return node["enum"][0]
    if node["type"] == "object":
        return {key: example(each, definitions) for key, each in node["properties"].items()}
    if node["type"] == "array":
        return [example(node["items"], definitions)]
    return {"string": "1", "integer": 2}[node["type"]]


def read(model, answer):
    text = json.dumps(answer)
    instance, reasons = parse(with_dicts(text) or text, model)
    return reasons or instance.model_dump(mode="json")


def answered(model):
    sent = for_anthropic(with_pairs(model.model_json_schema()))
    return read(model, example(sent, sent.get("$defs")))


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (dict[str, int], {"1": 2}),
        (dict[int, str] | None, {"1": "1"}),
        (dict[str, dict[str, list[int]]], {"1": {"1": [2]}}),
        (list[Counted], [{"counts": {"1": 2}}]),
        (dict[Size, Counted], {"s": {"counts": {"1": 2}}}),
        (dict[Literal["a", "b"], int], {"a": 2}),
        (dict[Annotated[str, Field(pattern=r"^\d$")], int], {"1": 2}),
        (dict, {"1": "1"}),
        (dict[str, Any], {"1": "1"}),
        (dict[str, list[Any]], {"1": ["1"]}),
        (dict[str, dict[str, Any]], {"1": {"1": "1"}}),
        (Any, "1"),
    ],
)
def test_a_dict_is_filled(annotation, value):
    assert answered(create_model("M", field=(annotation, ...))) == {"field": value}


def test_the_whole_answer_may_be_a_dict():
    assert answered(RootModel[dict[str, int]]) == {"1": 2}


def test_a_value_of_any_type_may_be_nested_and_is_rejected_if_it_cannot_be_read():
    def answer(text):
        return {PAIRS: [{"key": "sizes", "value": {AS_TEXT: text}}]}

    model = RootModel[dict[str, Any]]
    assert read(model, answer('[1, {"eu": 2}]')) == {"sizes": [1, {"eu": 2}]}
    assert "not valid JSON" in read(model, answer("[1,"))[0]


def test_a_dict_that_would_make_the_schema_recursive_is_filled_too():
    sent = for_anthropic(with_pairs(Tree.model_json_schema()))
    pair = sent["$defs"]["Tree"]["properties"]["children"]["properties"][PAIRS]["items"]
    assert list(pair["properties"]["value"]["properties"]) == [AS_TEXT]
    answer = {"children": {PAIRS: [{"key": "a", "value": {AS_TEXT: '{"children": {}}'}}]}}
    assert read(Tree, answer) == {"children": {"a": {"children": {}}}}


def test_a_schema_with_no_dict_is_sent_byte_for_byte():
    schema = create_model("M", size=(Size | None, None), names=(list[str], ...)).model_json_schema()
    assert json.dumps(with_pairs(schema)) == json.dumps(schema)


@pytest.mark.parametrize("pairs", ["3", '[{"key": "a"}]', '[{"key": [], "value": 1}]', "["])
def test_malformed_pairs_are_left_for_validation_to_reject(pairs):
    text = f'{{"{PAIRS}": {pairs}}}'
    assert with_dicts(text) in (None, text)


def test_a_model_of_extra_fields_alone_is_asked_for_as_a_dict():
    class Specs(BaseModel, extra="allow"): ...

    class Nothing(BaseModel): ...

    assert [*with_pairs(Specs.model_json_schema())["properties"]] == [PAIRS]
    assert with_pairs(Nothing.model_json_schema()) == Nothing.model_json_schema()


def sent_by(transform, schema):
    """The bytes, or None for a schema that is refused."""
    before = json.dumps(schema)
    try:
        return json.dumps(transform(schema))
    except MALFORMED:
        return None
    finally:
        assert json.dumps(schema) == before


class Cat(BaseModel):
    """It purrs."""

    kind: Literal["cat"]
    kittens: list["Cat"] = []


class Dog(BaseModel, extra="forbid"):
    kind: Literal["dog"]


FIELD_TYPES = [
    *(str, int, float, bool, None, bytes, Any, Decimal, Path, UUID, AnyUrl, Size, Tree, Cat),
    *(date, datetime, time, timedelta, IPv4Address, IPv6Address, Literal[1, "a", None]),
    Annotated[int, Field(ge=1, lt=10, multiple_of=2)],
    Annotated[str, Field(min_length=2, pattern="^é")],
    Annotated[Cat | Dog, Field(discriminator="kind")],
]


def random_type(random, depth):
    if not depth:
        return random.choice(FIELD_TYPES)
    one, other = (random_type(random, random.randrange(depth)) for _ in range(2))
    sized = Annotated[list[one], Field(min_length=random.randrange(3), max_length=5)]
    nested = create_model(f"Part{random.randrange(10**9)}", one=(one, ...), other=(other, None))
    return random.choice([sized, list[one] | other, tuple[one, other], dict[str, one], nested])


def test_a_model_goes_to_anthropic_as_its_sdk_would_send_it():
    random = Random(1)
    for kind in [*FIELD_TYPES, *(random_type(random, 3) for _ in range(100))]:
        field = random.choice([..., None, Field(description="Say why.", examples=[1])])
        for model in (RootModel[kind], create_model("M", field=(kind, field))):
            schema = model.model_json_schema()
            for each in (schema, with_pairs(schema)):
                assert sent_by(for_anthropic, each) == sent_by(transform_schema, each), each


def random_schema(random, depth):
    """As one might write it for a golden case, mistakes included."""

    def part():
        return random_schema(random, depth - 1) if depth else {"type": "null"}

    def one_of(*values):
        return lambda: random.choice(values)

    makers = {
        "$ref": one_of("#/$defs/a"),
        "enum": one_of([], ["a", 1, 0.5, True, None], [["a"]]),
        "const": one_of("a", 0, None, {}),
        "format": one_of("", "email", "hostname", "uri", "regex"),
        "minItems": one_of(0, 1, 2),
        "required": one_of([], ["a"]),
        "additionalProperties": one_of(True, False, {"type": "string"}),
        "items": part,
        **dict.fromkeys(("title", "description", "default"), one_of("", "Words")),
        **dict.fromkeys(("$defs", "properties"), lambda: {"b": part(), "a": part()}),
        **dict.fromkeys(("anyOf", "oneOf", "allOf"), lambda: [part(), part()]),
    }
    words = random.sample([*makers], random.randrange(6))
    makers["type"] = one_of("object", "array", "string", "integer", ["array", "string", "object"])
    words += ["type"] * (random.random() < 0.95)
    mistake = one_of(None, 3, "a", [], True)
    return {word: (mistake if random.random() < 0.05 else makers[word])() for word in words}


def test_a_written_schema_goes_to_anthropic_or_is_refused_as_by_its_sdk():
    random, refused = Random(1), 0
    for _ in range(5000):
        schema = random_schema(random, 2)
        sent = sent_by(for_anthropic, schema)
        assert sent == sent_by(transform_schema, schema), schema
        refused += sent is None
    assert 500 < refused < 2500
