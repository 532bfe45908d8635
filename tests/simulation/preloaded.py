"""Imported once, by the process of which every engine is a fork."""

import gc
import pkgutil
from importlib import import_module

import anthropic  # noqa: F401

import csconsole
from csconsole.config import Config

NEEDED = ("batches", "engine", "gateway", "llm", "store", "watch", "workspace")
HEAVY = ("cluster", "postgres", "mcp", "openai", "pydantic", "setup")


def _import_all(package):
    for found in pkgutil.iter_modules(package.__path__):
        is_needed = package is not csconsole or found.name in NEEDED
        if is_needed and not found.name.startswith(HEAVY):
            module = import_module(f"{package.__name__}.{found.name}")
            if found.ispkg:
                _import_all(module)


_import_all(csconsole)
import_module("tests.simulation.steps")
Config.model_validate({})  # Its validators are built on first use.
gc.freeze()
