"""From DBOS's `send` in one process to the step after `recv` in another, on SQLite.

    python -m tests.benchmarks.peers.receiving FOLDER ROUNDS POLL_SECONDS

Prints the seconds of each round.
"""

import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

from dbos import DBOS, DBOSClient, SetWorkflowID


def receive(url, rounds, poll_seconds):
    config = {"name": "peer", "system_database_url": url, "log_level": "ERROR"}
    DBOS(config={**config, "notification_listener_polling_interval_sec": poll_seconds})

    @DBOS.step()
    def arrive():
        return time.time()

    @DBOS.workflow()
    def listen():
        print("waiting", flush=True)
        DBOS.recv("ping", timeout_seconds=60)
        return arrive()

    DBOS.launch()
    for number in range(rounds):
        with SetWorkflowID(str(number)):
            print(listen(), flush=True)
    DBOS.destroy()


def send(folder, rounds, poll_seconds):
    with closing(sqlite3.connect(f"{folder}/dbos.sqlite3")) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    url, client, dice = f"sqlite:///{folder}/dbos.sqlite3", None, random.Random(1)
    command = [sys.executable, "-m", __spec__.name, url, str(rounds), str(poll_seconds)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as receiver:
        for number in range(rounds):
            assert receiver.stdout.readline() == "waiting\n"
            client = client or DBOSClient(system_database_url=url)
            time.sleep(dice.uniform(0.02, 0.06))
            sent_at = time.time()
            client.send(str(number), {}, "ping")
            print(float(receiver.stdout.readline()) - sent_at)
    client.destroy()


if __name__ == "__main__":
    place, rounds, poll = sys.argv[1:]
    (receive if "://" in place else send)(place, int(rounds), float(poll))
