"""`[hooks]`: makes an event or a job of what a service posts, as JSON or as a form."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from email.parser import BytesParser
from email.policy import HTTP
from secrets import compare_digest
from typing import Any, cast
from urllib.parse import parse_qsl

from starlette.requests import Request

from csconsole.config.settings import HookTable
from csconsole.engine.pipelines.signature import Signature
from csconsole.errors import BadInput
from csconsole.text import data_without_secrets, one_line
from csconsole.workspace import Workspace
from csconsole.workspace.inputs.columns import Column

MOST_FORM_FIELDS = 1000
_FIELD = re.compile(r"\{([^{}]+)\}")


def has_token(request: Request, hook: HookTable) -> bool:
    """As ?token=, as the password of Basic, or as Bearer."""
    given = request.query_params.getlist("token")[:1]
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        given.append(credentials.strip())
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            given.append(base64.b64decode(credentials).decode().partition(":")[2])
    return any(compare_digest(each.encode(errors="replace"), hook.token.encode()) for each in given)


def form_in(body: bytes, content_type: str) -> dict[str, Any] | None:
    """None if it is no form. A repeated field gives a list, and files are left out."""
    kind = content_type.partition(";")[0].strip().lower()
    try:
        if kind == "multipart/form-data":
            pairs = _parts(body, content_type)
        # curl calls JSON a form too, unless it is told otherwise.
        elif kind == "application/x-www-form-urlencoded" and body.lstrip()[:1] not in (b"{", b"["):
            pairs = parse_qsl(body.decode(), True, max_num_fields=MOST_FORM_FIELDS)
        else:
            return None
    except (ValueError, LookupError, RecursionError) as error:
        raise BadInput(f"The form cannot be read: {one_line(str(error), 120)}.") from None
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: each[0] if len(each) == 1 else each for name, each in values.items()}


def _parts(body: bytes, content_type: str) -> list[tuple[str, str]]:
    head = f"Content-Type: {content_type}\r\n\r\n".encode("latin-1")
    message = BytesParser(policy=HTTP).parsebytes(head + body)
    if message.defects or not message.is_multipart():
        raise ValueError("its parts do not match its boundary")
    pairs = []
    for part in message.iter_parts():
        name = part.get_param("name", header="Content-Disposition")
        text = part.get_payload(decode=True)
        if isinstance(name, str) and isinstance(text, bytes) and part.get_filename() is None:
            pairs.append((name, text.decode(part.get_content_charset("utf-8"), "replace")))
    return pairs


def deliver(workspace: Workspace, hook: HookTable, body: Mapping[str, Any]) -> dict[str, object]:
    """Returns the answer, once the event or the job is on disk."""
    # Some services repeat the token, or the whole address, in the body, which is stored.
    fields = {name: value for name, value in body.items() if value != hook.token}
    try:
        fields = cast(dict[str, Any], data_without_secrets(fields, numbers=False))
    except RecursionError:
        raise BadInput("The body is nested too deeply.") from None
    key = hook.key and _filled(hook.key, fields)
    if hook.pipeline:
        input = _input_for(workspace.resources.pipelines.get(hook.pipeline).signature, fields)
        return {"id": workspace.enqueue(hook.pipeline, input, site=hook.site, key=key)}
    waiting = workspace.actions.send(_filled(hook.event or "", fields), fields, hook.site, key)
    return {"repeat": waiting is None}


def _input_for(signature: Signature, fields: Mapping[str, Any]) -> dict[str, Any]:
    """A service sends what it likes, and a form has only text, which is read as a cell is."""
    input = {name: value for name, value in fields.items() if signature.takes(name)}
    for name in input.keys() & signature.names:
        if isinstance(input[name], str):
            with suppress(ValueError):  # The pipeline's own check says what is wrong with it.
                input[name] = Column(signature.schema(name)).value(input[name], {"."}, ",")
    return input


def _filled(template: str, fields: Mapping[str, Any]) -> str:
    """`{data.id}` takes the field of that name, or else `id` within `data`."""

    def value_of(found: re.Match[str]) -> str:
        value: Any = fields
        for name in [found[1]] if found[1] in fields else found[1].split("."):
            value = value.get(name) if isinstance(value, Mapping) else None
        if not isinstance(value, str | int | float) or value == "":
            raise BadInput(f'The body needs a field "{found[1]}" with text or a number in it.')
        return str(value)

    return _FIELD.sub(value_of, template)
