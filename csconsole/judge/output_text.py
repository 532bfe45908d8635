"""Finds the text in an output, which may be a string, a pydantic instance or plain JSON."""

from collections.abc import Iterator, Mapping

from csconsole.errors import BadInput, nearest


def select(output: object, field: str | None) -> object:
    """The output, or one field of it, as plain values. A key that a dict lacks is `None`."""
    is_model = hasattr(output, "model_dump")
    value = output.model_dump(mode="json") if hasattr(output, "model_dump") else output
    if field is None:
        return value
    if not isinstance(value, Mapping):
        raise BadInput(
            f'field="{field}" needs an output with fields, and this one is a '
            f"{type(output).__name__}. Give the step a schema, or drop field=."
        )
    if is_model and field not in value:
        raise BadInput(f'{type(output).__name__} has no field "{field}". {nearest(field, value)}')
    return value.get(field)


def leaves(value: object) -> Iterator[object]:
    """Every value that is not a container or `None`, in order, however deep the nesting."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, Mapping):
            waiting.extend(reversed(list(item.values())))
        elif isinstance(item, list | tuple):
            waiting.extend(reversed(item))
        elif hasattr(item, "model_dump"):
            waiting.append(select(item, None))
        elif item is not None:
            yield item


def text_of(value: object) -> str:
    """The value as one text, with a paragraph for each of its parts."""
    return "\n\n".join(map(str, leaves(value)))
