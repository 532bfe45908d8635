"""llama.cpp's server, and a starter workspace that talks to it."""

import json
import re
import subprocess
import sys
import urllib.request

import tomlkit

# A small model rambles on to its limit, and one core is slow.
MAX_TOKENS = 200


def fetch(url):
    with urllib.request.urlopen(url, timeout=120) as response:
        return response.read().decode()


def metrics(url):
    lines = (line for line in fetch(f"{url}/metrics").splitlines() if not line.startswith("#"))
    return {name.removeprefix("llamacpp:"): float(value) for name, value in map(str.split, lines)}


def csconsole(folder, *arguments):
    command = [sys.executable, "-m", "csconsole", *arguments]
    subprocess.run(command, cwd=folder, check=True, stdout=sys.stderr)


def write_starter(folder, url, **engine):
    """The starter workspace, pointed at the server, with shorter answers."""
    model = json.loads(fetch(f"{url}/v1/models"))["data"][0]["id"]
    folder.mkdir(parents=True, exist_ok=True)
    csconsole(folder, "init")
    config = tomlkit.parse((folder / "config.toml").read_text())
    config["engine"].update(engine)
    config["models"].update(dict.fromkeys(config["models"], model))
    config["provider"] = {"base_url": url}
    config["prices"] = {model: {"input": 0, "output": 0}}
    # A small model is erratic and often rejected, and every document should have its turn.
    config["kill_switch"] = {"rejections": False, "drift": False}
    (folder / "config.toml").write_text(tomlkit.dumps(config))
    (folder / ".env").write_text("ANTHROPIC_API_KEY=none\n")
    code = folder / "pipelines.py"
    code.write_text(re.sub(r"max_tokens=\d+", f"max_tokens={MAX_TOKENS}", code.read_text()))
