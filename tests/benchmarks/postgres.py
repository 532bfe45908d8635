"""The same work on SQLite and on a PostgreSQL on loopback, which syncs to the same disk."""

import sys
import time
from contextlib import closing

from csconsole.workspace.setup.moving import move
from tests.support.big_database import add_finished_jobs
from tests.support.measuring import enqueue_many, wait_for_all
from tests.support.servers import postgres
from tests.support.workspaces import scratch_sandbox

CODE = """
    @pipeline
    def three_steps(job):
        for name in ("one", "two", "three"):
            job.step(name, lambda: 1)
"""


def seconds(action, *args):
    began = time.monotonic()
    action(*args)
    return time.monotonic() - began


def work(desk, name, jobs):
    queueing = seconds(enqueue_many, desk, "three_steps", jobs)
    daemon = desk.daemon()
    running = seconds(wait_for_all, desk, daemon)
    status = min(seconds(desk.cli, "status") for _ in range(3))
    daemon.terminate()
    daemon.wait()
    print(
        f"{name:<12}{jobs / queueing:,.0f} jobs queued a second, {jobs / running:,.0f} run a "
        f"second, status in {status:.2f} s"
    )


def main(jobs=1000, past=50_000):
    with closing(postgres.Server("fsync=on")) as server, scratch_sandbox() as (desk, _):
        url = server.new_database(with_tables=False).replace(postgres.PASSWORD, "${DB_PASSWORD}")
        (desk.folder / ".env").write_text(f"DB_PASSWORD={postgres.PASSWORD}\n")
        add_finished_jobs(desk.database_path, past)
        desk.write(CODE, engine={"workers": 8})
        for name, target in (("SQLite", url), ("PostgreSQL", "db/back.sqlite3")):
            work(desk, name, jobs)
            print(f"{'':<12}moved away in {seconds(move, desk.workspace.resources, target):.1f} s")
            desk.close_workspace()
            desk.config["engine"]["database"] = target


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
