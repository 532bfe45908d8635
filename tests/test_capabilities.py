import subprocess
import sys

PROGRAM = """
import sys
from csconsole import Workspace

with Workspace(sys.argv[1]) as workspace:
    job_id = workspace.enqueue("one", {})
    engine = workspace.hosting.start()
    while not engine.is_drained():
        engine.runtime.stopping.wait(0.02)
    print(workspace.health.status().counts["done"], *sys.modules)
"""


def test_an_engine_that_uses_no_capability_loads_only_its_plug(sandbox):
    sandbox.write('@pipeline\ndef one(job): job.ask("say", role="writer", prompt="Hello")')
    command = [sys.executable, "-c", PROGRAM, sandbox.config_path]
    done, *modules = subprocess.check_output(command, text=True, timeout=60).split()
    folders = (
        "csconsole.batches.",
        "csconsole.gateway",
        "csconsole.cluster",
        "temporalio",
        "uvicorn",
    )
    loaded = [name for name in modules if name.startswith(folders)]
    assert (done, loaded) == ("1", ["csconsole.batches.batch_service"])
