import json
from enum import Enum
from typing import Annotated, Any, Literal

import pytest
from anthropic import transform_schema
from pydantic import BaseModel, Field, RootModel, create_model

from csconsole.judge.verdicts import parse
from csconsole.llm.output_schemas import AS_TEXT, PAIRS, with_dicts, with_pairs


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
    sent = transform_schema(with_pairs(model.model_json_schema()))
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
    sent = transform_schema(with_pairs(Tree.model_json_schema()))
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
