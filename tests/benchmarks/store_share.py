"""The CPU that a job of one `ask` spends in the store, beside the last release.

    python -m tests.benchmarks.store_share [ROUNDS [SCALE]]

The calls are those of `calls`. It counts each thread's CPU inside a read or a write: statements,
commits, waking the writers, and all Python that runs in a transaction. An engine with time to
spare commits more often, so today's code is also measured with more calls than it can carry. The
release has that at 500, and allows no more than 512.
"""

import sys
from statistics import median

from tests.benchmarks.calls import NO_CAPS, PIPELINES
from tests.support.checkout import ROOT
from tests.support.measuring import last_release, report, run_in
from tests.support.servers.quick_provider import quick_provider

CALLS = 8000
SCRIPT = """if True:
    import tempfile, time
    from contextlib import closing
    from pathlib import Path
    from csconsole.store.database import Store
    from tests.support import workspaces

    def timed(method):
        def run(*args):
            began = time.thread_time()
            try:
                return method(*args)
            finally:
                spent.append(time.thread_time() - began)
        return run

    spent, Store._submit, Store._read = [], timed(Store._submit), timed(Store._read)
    workspaces.clear_environment()
    with tempfile.TemporaryDirectory() as folder:
        with closing(workspaces.Sandbox(Path(folder), {url!r})) as sandbox:
            sandbox.write({code!r}, engine={{"workers": {workers}}}, budget={caps!r})
            sandbox.finish("one_ask", {{"n": -1}})
            inputs = [({{"n": n}}, None) for n in range({calls})]
            sandbox.workspace.actions.enqueue("one_ask", inputs)
            spent.clear()
            while not sandbox.start().is_drained():
                time.sleep(0.5)
            print(sum(spent) / {calls} * 1000)
            assert sandbox.status().counts["done"] == {calls} + 1
"""


def main(rounds=3, scale=1):
    with last_release() as release, quick_provider() as (url, _):
        found = {side: [] for side in ((release, 500), (ROOT, 500), (ROOT, 2000))}
        for _ in range(int(rounds)):
            for (root, workers), figures in found.items():
                sizes = {"workers": round(workers * scale), "calls": round(CALLS * scale)}
                script = SCRIPT.format(url=url, code=PIPELINES, caps=NO_CAPS, **sizes)
                figures.append(float(run_in(root, script)))
    for (root, workers), figures in found.items():
        name = f"{'today' if root == ROOT else 'the release'}, {workers} in flight"
        print(f"{name:<32}{median(figures):.2f} ms  {', '.join(f'{ms:.2f}' for ms in figures)}")
    then, with_time_to_spare, now = map(median, found.values())
    report("each at its highest rate", f"{now / then:.2f}x", "0.5x", now <= then / 2)
    print(f"{'each with 500 in flight':<46}{with_time_to_spare / then:.2f}x")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
