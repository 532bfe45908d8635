"""Three-step no-op jobs on huey and DBOS, each set up to its best advantage.

    python -m tests.benchmarks.peers huey|dbos FOLDER JOBS WORKERS

Prints the seconds and the CPU seconds from the start of a queued backlog to its last job's end.
"""

import itertools
import sqlite3
import sys
import threading
import time
from contextlib import closing, contextmanager

DURABLE = ["wal", 2]
PRAGMAS = ("PRAGMA journal_mode", "PRAGMA synchronous")


@contextmanager
def timed():
    began, cpu = time.perf_counter(), time.process_time()
    yield
    print(time.perf_counter() - began, time.process_time() - cpu)


def huey(database, jobs, workers):
    """No result is stored and nothing is logged."""
    from huey import SqliteHuey

    queue = SqliteHuey(filename=database, journal_mode="wal", fsync=True, timeout=60)
    assert [queue.storage.conn.execute(pragma).fetchone()[0] for pragma in PRAGMAS] == DURABLE
    ended, all_ended = itertools.count(1), threading.Event()

    @queue.task()
    def step():
        pass

    @queue.task()
    def last_step():
        if next(ended) == jobs:
            all_ended.set()

    for _ in range(jobs):
        queue.enqueue(step.s().then(step).then(last_step))
    consumer = queue.create_consumer(workers=workers, periodic=False, initial_delay=0.01)
    with timed():
        consumer.start()
        assert all_ended.wait(600)
    consumer.stop(graceful=True)


def dbos(database, jobs, workers):
    """Its queue has no limit but the threads, which spares it the waits between polls."""
    from dbos import DBOS

    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    url = f"sqlite:///{database}"
    config = {"name": "peer", "system_database_url": url, "log_level": "ERROR"}
    instance = DBOS(config={**config, "max_executor_threads": workers})
    all_queued, ended, all_ended = threading.Event(), itertools.count(1), threading.Event()

    @DBOS.step()
    def step():
        pass

    @DBOS.workflow()
    def three_steps(number):
        all_queued.wait()
        for _ in range(3):
            step()
        if next(ended) == jobs:
            all_ended.set()

    DBOS.launch()
    with instance._sys_db.engine.connect() as connection:
        assert [connection.exec_driver_sql(pragma).scalar() for pragma in PRAGMAS] == DURABLE
    queue = DBOS.register_queue("backlog", polling_interval_sec=0.1)
    for number in range(jobs):
        queue.enqueue(three_steps, number)
    with timed():
        all_queued.set()
        assert all_ended.wait(600)
    DBOS.destroy()


if __name__ == "__main__":
    name, folder, *numbers = sys.argv[1:]
    {"huey": huey, "dbos": dbos}[name](f"{folder}/{name}.sqlite3", *map(int, numbers))
