"""Ten licence texts and an agent step, against a real model on llama.cpp's server.

    python -m tests.real_model --url http://127.0.0.1:8080 [--keep FOLDER]

Start the server with --metrics and --jinja, and let nothing else use it meanwhile: its own
counters are what the stored token counts are held to. docs/figures.md has the results.
"""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from csconsole import Workspace
from csconsole.store.jobs.listing import JobFilter
from tests.real_model.server import csconsole, metrics, write_starter
from tests.support.workspaces import clear_environment

LICENCES = Path("/usr/share/common-licenses")
DOCUMENTS = (
    *("Apache-2.0", "Artistic", "BSD", "CC0-1.0", "GFDL-1.3"),
    *("GPL-2", "GPL-3", "LGPL-2.1", "LGPL-3", "MPL-2.0"),
)
CHARACTERS = 1200
MEASURED = ("BSD", "Artistic", "GPL-3")


def server_counts(url):
    """The prompt tokens that it has computed, so not the cached ones, and those it has written."""
    return [int(metrics(url)[name]) for name in ("prompt_tokens_total", "tokens_predicted_total")]


def prepare(folder, url):
    write_starter(folder, url, workers=1, modules=["pipelines.py", "agent.py"])
    shutil.copy(Path(__file__).with_name("agent.py"), folder)
    (folder / "documents").mkdir()
    for name in DOCUMENTS:
        text = (LICENCES / name).read_text(encoding="utf-8")
        (folder / "documents" / name).write_text(text[:CHARACTERS], encoding="utf-8")
    sources = [f"documents/{name}" for name in DOCUMENTS]
    (folder / "digest.csv").write_text("\n".join(["source", *sources, ""]))
    (folder / "measure.csv").write_text("\n".join(["licence", *MEASURED, ""]))


def tool_results(detail):
    return [
        block["content"]
        for attempt in detail.attempts
        for message in attempt.transcript or ()
        if isinstance(message["content"], list)
        for block in message["content"]
        if block["type"] == "tool_result" and not block["is_error"]
    ]


def judge_run(folder, counted):
    """Prints what happened, and returns whether every claim holds."""
    with Workspace(folder / "config.toml") as workspace:
        jobs = list(workspace.jobs.with_data(JobFilter()))[::-1]
        details = [workspace.jobs.detail(job.id) for job in jobs]
    for detail in details:
        job, outcomes = detail.job, ", ".join(each.outcome for each in detail.attempts)
        subject = next(iter(job.input.values()))
        print(f"{job.pipeline:8}{subject:22}{job.status:7}{job.tokens:6} tokens  {outcomes}")
    calls = [call for detail in details for call in detail.calls]
    stored = [sum(call.input_tokens for call in calls), sum(call.output_tokens for call in calls)]
    digests = [job for job in jobs if job.pipeline == "digest"]
    endings = Counter(job.reason or job.status for job in digests)
    agents = [detail for detail in details if detail.job.pipeline == "measure"]
    served = [
        detail.job.status
        for detail in agents
        if str(len((folder / "documents" / detail.job.input["licence"]).read_text().split()))
        in tool_results(detail)
    ]
    claims = {
        f"every document is done or rejected by its checks, and some are done: {dict(endings)}": (
            endings["done"] > 0 and endings["done"] + endings["rejected"] == len(DOCUMENTS)
        ),
        f"a summary is saved for each of the {endings['done']} that passed, and for no other": (
            len(list(folder.glob("summaries/*"))) == endings["done"]
        ),
        f"tokens in and out of {len(calls)} calls, stored {stored}, the server's {counted}": (
            stored == counted
        ),
        f"{len(served)} of {len(agents)} agents called their tool and got its result, "
        f"and {served.count('done')} of them then answered": "done" in served,
    }
    for claim, holds in claims.items():
        print(f"{'met' if holds else 'NOT MET':8}{claim}")
    return all(claims.values())


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.real_model", description=__doc__)
    parser.add_argument("--url", required=True, help="the server's root, without /v1")
    parser.add_argument("--keep", type=Path, help="a new folder to leave the workspace in")
    options = parser.parse_args()
    url = options.url.rstrip("/")
    clear_environment()
    try:
        before = server_counts(url)
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"{url} is no llama.cpp server with --metrics: {error}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        prepare(folder, url)
        for name in ("digest", "measure"):
            csconsole(folder, "enqueue", name, "--from", f"{name}.csv")
        csconsole(folder, "--daemon", "--drain")
        counted = [now - then for now, then in zip(server_counts(url), before, strict=True)]
        return 0 if judge_run(folder, counted) else 1


if __name__ == "__main__":
    sys.exit(main())
