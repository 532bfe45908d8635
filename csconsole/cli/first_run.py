"""`make run`: the console if a key is set, or else the demo. With arguments, just csconsole."""

import os
import sys

from csconsole.cli import main
from csconsole.cli.opening import DEFAULT_CONFIG, has_terminal, named_config
from csconsole.cli.printing import say
from csconsole.config import API_KEY_VARIABLE, api_key, load_config
from csconsole.errors import BadInput


def arguments_for_a_first_run() -> list[str]:
    if not has_terminal():
        return ["--demo"]
    try:
        config = load_config(named_config(os.environ.get("CSCONSOLE_CONFIG") or DEFAULT_CONFIG))
    except BadInput:
        return []  # csconsole will say what is wrong
    if api_key() or config.provider.simulated or (config.models and not config.needs_api_key):
        return []
    say(f"{API_KEY_VARIABLE} is not set, so this is the demo.\nFor real work, put a key in .env.")
    return ["--demo"]


if __name__ == "__main__":
    sys.argv[1:] = sys.argv[1:] or arguments_for_a_first_run()
    main()
