import re
from pathlib import Path

import csconsole

PACKAGE = Path(csconsole.__file__).parent
MODEL_ID = re.compile(r"claude-(?!agent-sdk)[a-z0-9]+-|\b(opus|sonnet|haiku|gpt)-\d", re.IGNORECASE)


def test_no_model_is_chosen_outside_the_starter_config():
    files = (file for file in PACKAGE.rglob("*") if file.is_file() and file.suffix != ".pyc")
    naming = [file for file in files if MODEL_ID.search(file.read_text(errors="replace"))]
    # One model bills images in a way of its own, which a cap must allow for.
    assert sorted(naming) == [PACKAGE / "llm" / "files.py", PACKAGE / "starter" / "config.toml"]
