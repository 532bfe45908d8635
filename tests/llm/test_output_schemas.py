import json
from enum import Enum
from typing import Annotated, Any, Literal

import pytest
from anthropic import transform_schema
from pydantic import BaseModel, Field, RootModel, create_model

from csconsole.llm.output_schemas import PAIRS, with_dicts, with_pairs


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


def answered(model):
    adapted = with_pairs(model.model_json_schema())
    sent = transform_schema(adapted.schema)
    text = json.dumps(example(sent, sent.get("$defs")))
    instance = model.model_validate_json(with_dicts(text) or text)
    return instance.model_dump(mode="json"), adapted.always_empty


@pytest.mark.parametrize(
    ("annotation", "value", "is_warned_of"),
    [
        (dict[str, int], {"1": 2}, False),
        (dict[int, str] | None, {"1": "1"}, False),
        (dict[str, dict[str, list[int]]], {"1": {"1": [2]}}, False),
        (list[Counted], [{"counts": {"1": 2}}], False),
        (dict[Size, Counted], {"s": {"counts": {"1": 2}}}, False),
        (dict[Literal["a", "b"], int], {"a": 2}, False),
        (dict[Annotated[str, Field(pattern=r"^\d$")], int], {"1": 2}, False),
        (dict, {}, True),
        (dict[str, Any], {}, True),
        (dict[str, list[Any]], {}, True),
        (dict[str, dict[str, Any]], {"1": {}}, True),
    ],
)
def test_a_dict_is_filled_wherever_its_values_have_a_type(annotation, value, is_warned_of):
    warned = ["field"] if is_warned_of else []
    assert answered(create_model("M", field=(annotation, ...))) == ({"field": value}, warned)


def test_the_whole_answer_may_be_a_dict():
    assert answered(RootModel[dict[str, int]]) == ({"1": 2}, [])


def test_a_dict_that_would_make_the_schema_recursive_stays_empty():
    assert answered(Tree) == ({"children": {}}, ["children"])


def test_a_schema_with_no_dict_is_sent_byte_for_byte():
    schema = create_model("M", size=(Size | None, None), names=(list[str], ...)).model_json_schema()
    assert json.dumps(with_pairs(schema).schema) == json.dumps(schema)


@pytest.mark.parametrize("pairs", ["3", '[{"key": "a"}]', '[{"key": [], "value": 1}]', "["])
def test_malformed_pairs_are_left_for_validation_to_reject(pairs):
    text = f'{{"{PAIRS}": {pairs}}}'
    assert with_dicts(text) in (None, text)
