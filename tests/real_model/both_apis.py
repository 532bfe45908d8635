"""Each of llama.cpp's APIs in one workspace, with no Anthropic key.

    python -m tests.real_model.both_apis --url http://127.0.0.1:8080

Start the server with --metrics and --jinja, and let nothing else use it meanwhile.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from csconsole.demo.simulator import Fault, Simulator
from tests.real_model.__main__ import server_counts, tool_results
from tests.real_model.server import fetch
from tests.support.files import pdf
from tests.support.waiting import wait_for
from tests.support.workspaces import Sandbox, clear_environment

PATIENCE_SECONDS = 900
PIPELINES = """
    from typing import Literal

    class Answer(BaseModel):
        colour: Literal["red", "green"]

    @pipeline
    def text(job, role: str, file: str = ""):
        files = [Path(file)] if file else []
        prompt = "What is the capital of France? Answer in one sentence."
        return job.ask("ask", role=role, prompt=prompt, files=files, max_tokens=32)

    @pipeline
    def schema(job, role: str):
        prompt = "What colour is grass?"
        return job.ask("ask", role=role, prompt=prompt, schema=Answer, max_tokens=32).colour
"""
JOBS = {
    "messages": ("text", {"role": "messages"}),
    "chat": ("text", {"role": "writer"}),
    "responses": ("text", {"role": "responses"}),
    "schema": ("schema", {"role": "writer"}),
    "tool": ("measure", {"licence": "BSD"}),
    "text file": ("text", {"role": "writer", "file": "documents/BSD"}),
    "messages PDF": ("text", {"role": "messages", "file": "page.pdf"}),
    "chat PDF": ("text", {"role": "writer", "file": "page.pdf"}),
    "fallback": ("text", {"role": "covered"}),
}


def prepare(sandbox, url, down_url):
    model = json.loads(fetch(f"{url}/v1/models"))["data"][0]["id"]
    messages, chat = f"messages:{model}", f"chat:{model}"
    del os.environ["ANTHROPIC_API_KEY"]
    sandbox.config["models"] = {"writer": chat, "messages": messages, "covered": "down:m"}
    responses = sandbox.config["models"]["responses"] = f"responses:{model}"
    sandbox.write(
        PIPELINES,
        engine={"workers": 1, "modules": ["pipelines.py", "agent.py"]},
        retry={"backoff_seconds": 30},
        providers={
            "messages": {"api": "anthropic", "base_url": url},
            "chat": {"api": "openai", "base_url": f"{url}/v1"},
            "responses": {"api": "openai-responses", "base_url": f"{url}/v1"},
            "down": {"api": "anthropic", "base_url": down_url},
        },
        roles={"covered": {"fallback": chat}},
        prices={name: {"input": 0, "output": 0} for name in (messages, chat, responses, "down:m")},
        kill_switch={"rejections": False, "drift": False},
    )
    shutil.copy(Path(__file__).with_name("agent.py"), sandbox.folder)
    (sandbox.folder / "documents").mkdir()
    (sandbox.folder / "documents/BSD").write_text("Paris is the capital of France.")
    (sandbox.folder / "page.pdf").write_bytes(pdf("Paris"))


def judge_run(done, checked, counted):
    for name, detail in done.items():
        job = detail.job
        print(f"{name:14}{job.status:8}{job.tokens:6} tokens  {job.result or job.detail!r}")
    calls = [call for detail in done.values() for call in detail.calls]
    stored = [sum(call.input_tokens for call in calls), sum(call.output_tokens for call in calls)]
    answered = {name for name, detail in done.items() if detail.job.tokens}
    refused = {name for name, detail in done.items() if detail.job.reason == "error"}
    claims = {
        "check passes": checked.returncode == 0,
        "check says that it takes no PDFs": "takes no PDFs" in checked.stdout + checked.stderr,
        "each API answers": {"messages", "chat", "responses"} <= answered,
        "a text file is taken": "text file" in answered,
        "the schema is enforced": done["schema"].job.result in ("red", "green"),
        "the agent got its tool's result": "6" in tool_results(done["tool"]),
        "a PDF is refused unpaid on both": refused - answered == {"messages PDF", "chat PDF"},
        "the fallback answered": done["fallback"].by_fallback(done["fallback"].attempts[-1]),
        f"tokens in and out: stored {stored}, the server's {counted}": stored == counted,
    }
    for claim, holds in claims.items():
        print(f"{'met' if holds else 'NOT MET':8}{claim}")
    return all(claims.values())


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.real_model.both_apis")
    parser.add_argument("--url", required=True, help="the server's root, without /v1")
    url = parser.parse_args().url.rstrip("/")
    clear_environment()
    before = server_counts(url)
    with (
        tempfile.TemporaryDirectory() as folder,
        Simulator() as down,
        closing(Sandbox(Path(folder), url)) as sandbox,
    ):
        prepare(sandbox, url, down.url)
        checked = sandbox.cli("check")
        print(checked.stdout, checked.stderr)
        down.outage = Fault.overloaded()
        ids = {name: sandbox.enqueue(*job) for name, job in JOBS.items()}
        wait_for(sandbox.start().is_drained, lambda: sandbox.jobs(), PATIENCE_SECONDS)
        done = {name: sandbox.detail(job_id) for name, job_id in ids.items()}
        counted = [now - then for now, then in zip(server_counts(url), before, strict=True)]
        return 0 if judge_run(done, checked, counted) else 1


if __name__ == "__main__":
    sys.exit(main())
