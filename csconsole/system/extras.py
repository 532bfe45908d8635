"""The optional parts of the install."""

import json
import shlex
import sys
from contextlib import suppress
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit

from csconsole.errors import BadInput


def require_extra(extra: str, module: str, needed_by: str) -> None:
    """Raises BadInput with the install command, unless the extra's `module` can be imported."""
    if find_spec(module) is None:
        raise BadInput(f"{needed_by} needs the {extra} extra. Install it: {_command(extra)}")


def _command(extra: str) -> str:
    """By the clone's path, since the name on PyPI belongs to another project."""
    from importlib.metadata import PackageNotFoundError, distribution

    clone = "/path/to/your/clone"
    with suppress(PackageNotFoundError):
        origin = json.loads(distribution("csconsole").read_text("direct_url.json") or "{}")
        if "dir_info" in origin:
            clone = unquote(urlsplit(origin["url"]).path)
    return shlex.join([sys.executable, "-m", "pip", "install", f"{clone}[{extra}]"])
