import re
from pathlib import Path

import csconsole

PACKAGE = Path(csconsole.__file__).parent
MODEL_ID = re.compile(r"claude-[a-z0-9]+-|\b(opus|sonnet|haiku|gpt)-\d", re.IGNORECASE)


def test_a_model_is_named_only_in_the_starter_config():
    files = (file for file in PACKAGE.rglob("*") if file.is_file() and file.suffix != ".pyc")
    naming = [file for file in files if MODEL_ID.search(file.read_text(errors="replace"))]
    assert naming == [PACKAGE / "starter" / "config.toml"]
