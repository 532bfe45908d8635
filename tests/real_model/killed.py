"""The starter's `digest` over a folder of documents, in the console under tmux, killed twice.

Some jobs are redone after the first kill, and one is retracted after the second.

    python -m tests.real_model.killed --url http://127.0.0.1:8080 --log FILE --documents FOLDER

Start llama.cpp's server with --metrics and its output sent to FILE, and let nothing else use it
meanwhile: each stored call is held to the token counts that it logs there.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from csconsole import Workspace
from csconsole.store.jobs.listing import JobFilter
from tests.real_model.server import fetch, metrics, write_starter
from tests.support.tmux import Tmux
from tests.support.waiting import wait_for
from tests.support.workspaces import clear_environment

CHARACTERS = 6000  # of each document, which a small model's context can hold
KILLS = 2
REDOS = 3  # A small model's second answer may well be rejected.
CORRECTIONS = "find=find, update=lambda key, _: save(key), undo=lambda _, file: Path(file).unlink()"
PATIENCE_SECONDS = 3600
# The server logs this for each request that it finishes. Cached prompt tokens are not in it.
TIMINGS = re.compile(r"prompt eval time =.*?/ +(\d+) tokens.*\n.*?eval time =.*?/ +(\d+) tokens")


def command(folder, *arguments):
    return [sys.executable, "-m", "csconsole", "-c", str(folder), *arguments]


def jobs_of(workspace):
    return list(workspace.jobs.with_data(JobFilter()))[::-1]


def run_console(workspace, url, until_ended, *, kill):
    """Hosts the engine until that many jobs have ended. A kill comes while a call is in flight."""
    folder = workspace.config.folder

    def is_time():
        time.sleep(0.5)  # the server needs the cores
        ended = sum(job.status not in ("queued", "running") for job in jobs_of(workspace))
        if kill and ended == len(jobs_of(workspace)):
            sys.exit("Every job ended before it could be killed. Give more documents.")
        return ended >= until_ended and (not kill or metrics(url)["requests_processing"])

    with closing(Tmux()) as tmux:
        tmux.start(command(folder), size=(100, 30))
        tmux.see("hosting the engine")
        status = subprocess.run(command(folder, "status", "--json"), capture_output=True)
        wait_for(is_time, tmux.screen, PATIENCE_SECONDS)
        print(tmux.screen(), flush=True)
        if kill:
            os.kill(json.loads(status.stdout)["pid"], signal.SIGKILL)
            tmux.see("exit code 137")
        else:
            tmux.press("q")
            tmux.see("exit code 0")
    wait_for(lambda: not metrics(url)["requests_processing"], "the server to be idle")


def correct(workspace, command_name, count, *options, besides=()):
    """Gives that command to the first jobs that are done. Returns their results, by id."""
    done = [job for job in jobs_of(workspace) if job.status == "done" and job.id not in besides]
    ids = [str(job.id) for job in done[:count]]
    subprocess.run(command(workspace.config.folder, command_name, *ids, *options), check=True)
    return {job.id: job.result for job in done[:count]}


def totals(calls):
    return [sum(pair[side] for pair in calls.elements()) for side in (0, 1)]


def judge_run(workspace, log, slots, redone, retracted):
    """Prints each claim, and returns whether all hold."""
    folder = workspace.config.folder
    details = [workspace.jobs.detail(job.id) for job in jobs_of(workspace)]
    endings = Counter(detail.job.reason or detail.job.status for detail in details)
    calls = [call for detail in details for call in detail.calls]
    states = Counter(call.state for call in calls)
    stored = Counter(
        (call.input_tokens, call.output_tokens) for call in calls if call.state == "settled"
    )
    served = Counter((int(read), int(written)) for read, written in TIMINGS.findall(log))
    lost = (served - stored).total()
    saved = sorted(
        (file.stem.rpartition("-")[0], file.read_text(encoding="utf-8"))
        for file in folder.glob("summaries/*")
    )
    passed = sorted(
        (Path(job.input["source"]).stem, job.result if job.status == "done" else redone[job.id])
        for job in jobs_of(workspace)
        if (job.status == "done" or job.id in redone) and job.id not in retracted
    )
    corrected = Counter(step.corrected for detail in details for step in detail.steps)
    listed = subprocess.run(command(folder, "log", "died", "--json"), capture_output=True)
    deaths = sum(event["event"] == "died" for event in json.loads(listed.stdout))
    claims = {
        f"the engine died {deaths} times": deaths == KILLS,
        f"every document is done or rejected by its checks, and some are done: {dict(endings)}": (
            endings["done"] > 0 and endings["done"] + endings["rejected"] == len(details)
        ),
        f"{len(saved)} files: the result of each job that passed, once": saved == passed,
        f"{corrected['updated']} were updated by a redo, and {corrected['retracted']} retracted": (
            corrected["updated"] > 0 and corrected["retracted"] == len(retracted) == 1
        ),
        f"only calls in flight at a kill are not settled: {dict(states)}": (
            states.keys() <= {"settled", "estimate"} and states["estimate"] <= KILLS * slots
        ),
        f"each settled call has the server's own counts: {totals(stored)} tokens in and out are "
        f"stored, and it logged {totals(served)}": stored and stored <= served,
        f"the server finished {lost} other calls, no more than are marked as estimates": (
            lost <= states["estimate"]
        ),
    }
    for claim, holds in claims.items():
        print(f"{'met' if holds else 'NOT MET':8}{claim}")
    return all(claims.values())


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.real_model.killed", description=__doc__)
    parser.add_argument("--url", required=True, help="the server's root, without /v1")
    parser.add_argument("--log", required=True, type=Path, help="the server's output")
    parser.add_argument("--documents", required=True, type=Path, help="a folder of text files")
    parser.add_argument("--keep", type=Path, help="a new folder to leave the workspace in")
    options = parser.parse_args()
    url = options.url.rstrip("/")
    clear_environment()
    try:
        documents = sorted(options.documents.absolute().iterdir())
        logged_before = options.log.stat().st_size
        slots = json.loads(fetch(f"{url}/props"))["total_slots"]
        metrics(url)
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"It needs documents, and a llama.cpp server with --metrics: {error}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        write_starter(folder, url, workers=slots)
        code = folder / "pipelines.py"
        code.write_text(code.read_text().replace("find=find", CORRECTIONS))
        with Workspace(folder / "config.toml") as workspace:
            for document in documents:
                start = folder / "documents" / document.name
                start.parent.mkdir(exist_ok=True)
                start.write_text(document.read_text(errors="replace")[:CHARACTERS])
                workspace.enqueue("digest", {"source": str(start)})
            run_console(workspace, url, len(documents) // 3, kill=True)
            redone = correct(workspace, "retry", REDOS, "--from", "summarise", "--yes")
            run_console(workspace, url, len(documents) * 2 // 3, kill=True)
            retracted = correct(workspace, "retract", 1, "--yes", besides=redone)
            run_console(workspace, url, len(documents), kill=False)
            log = options.log.read_bytes()[logged_before:].decode(errors="replace")
            return 0 if judge_run(workspace, log, slots, redone, retracted) else 1


if __name__ == "__main__":
    sys.exit(main())
