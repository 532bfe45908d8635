"""`review`: the job is held until a person releases a text, or a draft that has fields.

The step's `shown` has what the person sees. A draft with fields is shown and edited as JSON.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, EnumType
from types import NoneType, UnionType
from typing import Any, Literal, Union, cast, get_args, get_origin

from pydantic import BaseModel, ValidationError

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.results import to_json
from csconsole.engine.steps.waiting import wait_until
from csconsole.errors import BadInput, nearest
from csconsole.text import excerpt, one_line, title_of
from csconsole.text.times import When
from csconsole.values.records import Wait, edit_of
from csconsole.values.states import Reason, StepKind, StepState
from csconsole.values.step_paths import maps_around, without_items
from csconsole.values.step_rules import Fate

Draft = str | dict[str, Any] | BaseModel

BETWEEN = "\n\n---\n\n"
MOST_STRANDED_EDITS = 20  # `show` has them all.


def review(
    draft: Draft,
    context: str | None,
    title: str | None,
    markdown: bool,
    redraft: str | None,
    timeout: When | None,
    step: OpenStep,
) -> Any:
    if not (isinstance(draft, str | dict | BaseModel) and isinstance(context, str | None)):
        raise BadInput(
            f'The review "{step.path}" takes text, a dict or a pydantic model, and text as context.'
        )
    if not isinstance(title, str | None):
        raise BadInput(f'The title of "{step.path}" should be text.')
    what = f'The text of "{step.path}"'
    result = to_json(_plain(draft), what)
    shown = {**_shown(draft, result), "context": context}
    given = {"markdown": markdown, "title": title, "redraft": redraft}
    shown |= {name: value for name, value in given.items() if value}
    # A release covers the text that was shown, so another text needs another release.
    stored = json.loads(step.row.shown or "{}")
    is_same = bool(stored) and _is_same(shown, stored)
    if step.done and is_same:
        return _released(draft, shown, step)
    wait = None
    # A person whose edit did not fit has answered, so that review waits for them.
    if timeout is not None and not (is_same and "unedited" in stored):
        is_held = is_same and step.row.state == StepState.HELD
        wait = replace(wait_until(timeout, step), afresh=not is_held)
    step.journal.admit()
    if step.dry_fate == Fate.SKIP:
        step.succeed(result, shown=to_json(shown, what))
        return _released(draft, shown, step)
    why = (
        "The text has changed since it was released. "
        if step.done and step.result is not None
        else ""
    )
    if edit := edit_of(step.row.state, step.row.shown, step.row.result) or _stranded_edits(step):
        beside = filter(None, (f"Your edit of an earlier draft:\n\n{edit}", context))
        shown |= {"earlier_edit": edit, "context": BETWEEN.join(beside)}
        why += "Your edit of an earlier draft is shown beside this one. "
    _hold(step, shown, result, why, wait)
    return None


def _stranded_edits(review: OpenStep) -> str:
    """The edits at reviews that the job no longer reaches, and that this one may stand in for.

    Those are under an item that a redo has changed, or under the name that this step used to have.
    """
    run, its_map, maps = review.run, _map_of(review.path), maps_around(review.path)
    edits = []
    for step in run.stored.values():
        if step.kind != StepKind.REVIEW or run.has_visited(step.path):
            continue
        around = maps_around(step.path)
        # A redo has reopened the later reviews too, so those count only for a name that is new.
        is_new = review.path not in run.stored
        is_renamed = around == maps and (is_new or step.state == StepState.DONE)
        has_lost_its_item = _map_of(step.path) == its_map and any(
            child not in run.open_maps.get(parent, [child]) for parent, child in around
        )
        if is_renamed or has_lost_its_item:
            edits.append(edit_of(step.state, step.shown, run.whole(step).result))
    return BETWEEN.join([edit for edit in edits if edit][-MOST_STRANDED_EDITS:])


def _map_of(path: str) -> list[str]:
    return [without_items(name) for name, _ in maps_around(path)]


def edit_as_json(shown: Mapping[str, Any], text: str) -> str:
    """The result of a review that is released with this text."""
    if not shown.get("structured"):
        return to_json(text, "The edited text")
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The edit is not valid JSON: {one_line(str(error), 120)}.") from None
    if not isinstance(fields, dict):
        raise BadInput('The edit should be a JSON object, as the draft was: {"name": "value"}')
    return to_json(fields, "The edit")


def read_edit(result: str, schema: type[BaseModel]) -> BaseModel:
    """A field with a misspelt name is refused, since pydantic would drop it for the default."""
    if schema.model_config.get("extra") != "allow" and not schema.__pydantic_root_model__:
        for name in json.loads(result).keys() - schema.model_fields.keys():
            hint = nearest(name, schema.model_fields)
            raise BadInput(f'The edit does not fit: it has no field "{one_line(name, 40)}". {hint}')
    try:
        return schema.model_validate_json(result, by_alias=False, by_name=True)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    field = ".".join(map(str, error["loc"])) or schema.__name__
    raise BadInput(one_line(f'The edit does not fit: "{field}": {error["msg"].rstrip(".")}.'))


def _plain(draft: Draft) -> object:
    if isinstance(draft, BaseModel):
        return draft.model_dump(mode="json", by_alias=False, round_trip=True)
    return draft


def _shown(draft: Draft, result: str) -> dict[str, Any]:
    if isinstance(draft, str):
        return {"text": draft}
    if not isinstance(json.loads(result), dict):
        raise BadInput(f"A review cannot show a {type(draft).__name__}. Put it in a field.")
    shown = {"text": _indented(result), "structured": True}
    if isinstance(draft, BaseModel):
        shown["schema_class"] = f"{type(draft).__module__}:{type(draft).__qualname__}"
        fields = type(draft).model_fields.items()
        if choices := {
            name: found for name, each in fields if (found := _choices(each.annotation))
        }:
            shown["choices"] = choices
    return shown


def _choices(annotation: Any) -> list[str | None]:
    """What a field, or each item of a list, may be, so that a form can offer it. Empty if free."""
    values: list[Any] = []
    if annotation is NoneType:
        values = [None]
    elif get_origin(annotation) is Literal:
        values = [*get_args(annotation)]
    elif isinstance(annotation, EnumType):
        values = [each.value for each in cast(type[Enum], annotation)]
    elif get_origin(annotation) in (list, Union, UnionType):
        parts = [*map(_choices, get_args(annotation))]
        values = [value for part in parts for value in part] if all(parts) else []
    return values if all(isinstance(value, str | None) for value in values) else []


def _indented(result: str) -> str:
    return json.dumps(json.loads(result), ensure_ascii=False, indent=2)


def _is_same(shown: Mapping[str, Any], stored: Mapping[str, Any]) -> bool:
    old = stored.get("unedited", stored.get("text"))
    if shown.get("structured") and stored.get("structured"):  # The order of fields may differ.
        return bool(json.loads(shown["text"]) == json.loads(old))
    return shown.get("structured") == stored.get("structured") and shown["text"] == old


def _released(draft: Draft, shown: dict[str, Any], step: OpenStep) -> Any:
    if not isinstance(draft, BaseModel) or step.result is None:
        return step.result
    if step.result == json.loads(shown["text"]):
        return draft
    edit = step.row.result or "{}"
    try:
        return read_edit(edit, type(draft))
    except BadInput as error:
        _hold(step, shown | {"text": _indented(edit), "unedited": shown["text"]}, edit, f"{error} ")


def _hold(
    step: OpenStep, shown: dict[str, Any], result: str, why: str, wait: Wait | None = None
) -> None:
    """Returns only if the `wait` has timed out."""
    stored = to_json(shown, f'The text of "{step.path}"')
    step.save(state=StepState.HELD, shown=stored, result=result, attempts=1, effect=wait)
    if step.done:
        return
    name = title_of_review(shown) or step.path
    detail = f'{why}"{name}" waits for review. {step.run.drift_evidence}'
    step.quarantine(Reason.REVIEW, detail.strip())


def title_of_review(shown: Mapping[str, Any]) -> str:
    """The pipeline's title, or else the first line of the text or of the first field with text."""
    if title := shown.get("title"):
        return excerpt(title, 120)
    texts = json.loads(shown["text"]).values() if shown.get("structured") else [shown["text"]]
    return next((title_of(text) for text in texts if isinstance(text, str)), "")
