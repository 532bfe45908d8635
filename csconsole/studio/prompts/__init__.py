"""The studio's instructions to its models: the files beside this one, or a site's own."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from csconsole.errors import BadInput, nearest

SHIPPED = Path(__file__).parent
NAMES = sorted(file.stem for file in SHIPPED.glob("*.md"))
LARGEST_BYTES = 2**20
_PLACEHOLDER = re.compile(r"\{\{ *(\w+) *\}\}")


def read_prompts(own_folder: Path | None, values: Mapping[str, object]) -> dict[str, str]:
    """Each prompt by its name, with every {{placeholder}} filled in."""
    files = {name: SHIPPED / f"{name}.md" for name in NAMES}
    if own_folder:
        if not own_folder.is_dir():
            raise BadInput(f"there is no folder {own_folder}.")
        for file in sorted(own_folder.glob("[!.]*.md")):
            if (name := file.stem.lower()) in files:
                files[name] = file
            elif name != "readme":
                known = [f"{each}.md" for each in NAMES]
                raise BadInput(f"{file} replaces no prompt. {nearest(file.name, known)}")
    return {name: _filled_in(file, values) for name, file in files.items()}


def material(task: str, **parts: object) -> str:
    """What a model works on. As JSON, outside text cannot pose as a part of the prompt."""
    return json.dumps({"task": task, **parts}, ensure_ascii=False, indent=1)


def _filled_in(file: Path, values: Mapping[str, object]) -> str:
    def value_of(found: re.Match[str]) -> str:
        if found[1] not in values:
            raise BadInput(f"{file} has the placeholder {found[0]}. {nearest(found[1], values)}")
        return str(values[found[1]])

    try:
        if file.stat().st_size > LARGEST_BYTES:
            raise BadInput(f"{file} is over {LARGEST_BYTES // 2**20} MB. Is it the right file?")
        text = file.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise BadInput(f"cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    if not text:
        raise BadInput(f"{file} is empty. Write the prompt, or delete the file.")
    return _PLACEHOLDER.sub(value_of, text)
