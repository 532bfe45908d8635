"""Which of schemas, tools and files a server says that a model takes. Asking costs nothing."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import CallFailed
from csconsole.llm.messages import json_bytes
from csconsole.llm.providers.transport import MALFORMED, Transport


def features_in(facts: Any, endpoint: Endpoint, model: str) -> dict[str, bool]:
    """`facts` is the model's entry in the server's list. What nobody states is left out."""
    owner = facts.get("owned_by") if isinstance(facts, dict) else None
    if endpoint.kind == "ollama" or owner == "library":
        asked = json_bytes({"model": endpoint.model_id(model)})
        return _read(_ollama, _from_the_root(endpoint, "/api/show", model, asked)) | {"PDFs": False}
    if owner == "llamacpp":
        found = _read(_llama_cpp, _from_the_root(endpoint, "/props", model, None))
        return found | {"schemas": endpoint.api != "anthropic", "PDFs": False}
    return _read(_anthropic, facts) or _read(_openrouter, facts) or _read(_mistral, facts)


def _from_the_root(endpoint: Endpoint, path: str, model: str, body: bytes | None) -> Any:
    root = replace(endpoint, base_url=endpoint.base_url.rstrip("/").removesuffix("/v1"))
    with suppress(CallFailed):
        return Transport(root, {}).fetch(path, model, body)


def _read(reader: Callable[[Any], dict[str, Any]], facts: Any) -> dict[str, bool]:
    try:
        return {feature: bool(has) for feature, has in reader(facts).items()}
    except MALFORMED:
        return {}


def _anthropic(facts: Any) -> dict[str, Any]:
    names = {"schemas": "structured_outputs", "images": "image_input", "PDFs": "pdf_input"}
    stated = {feature: facts["capabilities"][name]["supported"] for feature, name in names.items()}
    return stated | {"tools": True}


def _openrouter(facts: Any) -> dict[str, Any]:
    """It reads a PDF out to a model that takes none."""
    taken, inputs = facts["supported_parameters"], facts["architecture"]["input_modalities"]
    schemas, tools = "structured_outputs" in taken, "tools" in taken
    return {"schemas": schemas, "tools": tools, "images": "image" in inputs, "PDFs": True}


def _mistral(facts: Any) -> dict[str, Any]:
    stated = facts["capabilities"]
    return {"tools": stated["function_calling"], "images": stated["vision"]}


def _ollama(facts: Any) -> dict[str, Any]:
    stated = facts["capabilities"]
    return {"tools": "tools" in stated, "images": "vision" in stated}


def _llama_cpp(facts: Any) -> dict[str, Any]:
    tools = facts["chat_template_caps"]["supports_tool_calls"]
    return {"tools": tools, "images": facts["modalities"]["vision"]}
