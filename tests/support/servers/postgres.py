"""A real PostgreSQL on loopback, in a temporary folder, and a proxy that can lose its answers."""

import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path

from tests.support.waiting import wait_for

PASSWORD = "p0stgres-Test-pw"
MISSING = "it needs PostgreSQL (apt install postgresql) and the postgres extra"

# `pytest --postgres` puts a running Server here, and every Sandbox then takes its database from it.
default = None


def programs():
    """The folder of the newest PostgreSQL, or None if it or its driver is missing."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: p.parts[4])
    initdb = found[-1] if found else shutil.which("initdb")
    return Path(initdb).parent if initdb and find_spec("psycopg") else None


class Server:
    """The role `csconsole` owns each database, and is no superuser."""

    def __init__(self, *settings):
        self.folder = Path(tempfile.mkdtemp(prefix="csconsole-postgres-"))
        self._settings = settings or ("fsync=off",)
        self.host = "127.0.0.1"  # as its URLs name it
        self._numbers = itertools.count()
        self._has_template = False
        self.as_owner = {"cwd": self.folder}
        if os.getuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, "nobody")
            self.as_owner["user"] = "nobody"
        with closing(socket.create_server(("127.0.0.1", 0))) as free:
            self.port = free.getsockname()[1]
        options = ["-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync"]
        options += ["--auth-local=trust", "--auth-host=scram-sha-256"]
        initdb = [programs() / "initdb", "-D", "data", *options]
        subprocess.run(initdb, check=True, capture_output=True, **self.as_owner)
        self.start()
        self.run(f"CREATE ROLE csconsole LOGIN PASSWORD '{PASSWORD}'")

    def start(self):
        command = [programs() / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port)]
        command += ["-k", self.folder, *(f"--{setting}" for setting in self._settings)]
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self.as_owner)
        wait_for(self._answers, lambda: f"PostgreSQL: {(self.folder / 'log').read_text()}")

    def stop(self, crash=False):
        """After a crash it has to recover from its log."""
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait()

    def close(self):
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def run(self, statement, url="postgres"):
        """As the superuser. Returns the rows."""
        import psycopg

        place = {"host": str(self.folder), "port": self.port, "dbname": url.rpartition("/")[2]}
        with psycopg.connect(**place, user="admin", autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, with_tables=True):
        """Its URL. Copying the tables is quicker than creating them."""
        from csconsole.store.database import Store

        if with_tables and not self._has_template:
            self.run("CREATE DATABASE with_tables OWNER csconsole")
            Store(self.folder / "unused", url=self._url("with_tables")).close()
            self._forget_lineage("with_tables")
            self._has_template = True
        name = f"test_{next(self._numbers)}"
        template = "with_tables" if with_tables else "template0"
        self.run(f"CREATE DATABASE {name} OWNER csconsole TEMPLATE {template}")
        return self._url(name)

    def give_own_copy(self, config):
        """For a copied workspace, whose config still names the original's database."""
        text, name = config.read_text(), f"test_{next(self._numbers)}"
        original = re.search(r"/(test_\d+)\"", text)[1]
        users = f"pg_stat_activity WHERE datname = '{original}'"
        self.run(f"SELECT pg_terminate_backend(pid, 5000) FROM {users}")
        self.run(f"CREATE DATABASE {name} OWNER csconsole TEMPLATE {original}")
        self._forget_lineage(name)
        config.write_text(text.replace(f'/{original}"', f'/{name}"'))

    def drop_database(self, url):
        self.run(f"DROP DATABASE IF EXISTS {url.rpartition('/')[2]} WITH (FORCE)")

    def drop_connections(self):
        ours = "pg_stat_activity WHERE usename = 'csconsole'"
        self.run(f"SELECT pg_terminate_backend(pid, 5000) FROM {ours}")

    def _forget_lineage(self, name):
        """So that a copy does not open paused."""
        self.run("UPDATE csconsole.store_state SET lineage = NULL", name)

    def _url(self, name):
        return f"postgresql://csconsole:{PASSWORD}@{self.host}:{self.port}/{name}"

    def _answers(self):
        import psycopg

        with suppress(psycopg.OperationalError):
            return self.run("SELECT 1")


class Proxy:
    """Passes bytes to the server. `lose` says what happens to each of the next commits."""

    def __init__(self, server):
        self.lose = []  # "answer": it arrives, but its answer does not. "request": it never does.
        self.is_down = False
        self.goes_down = False  # with the next loss
        self._port = server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, daemon=True).start()

    def url_for(self, url):
        return url.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")

    def close(self):
        _hang_up(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                try:
                    server = socket.create_connection(("127.0.0.1", self._port))
                except OSError:  # The server is being restarted.
                    _hang_up(client)
                    continue
                is_muted = threading.Event()
                for ends in ((client, server, True), (server, client, False)):
                    threading.Thread(target=self._pass, args=[*ends, is_muted], daemon=True).start()

    def _pass(self, source, sink, is_request, is_muted):
        with suppress(OSError):
            while (data := source.recv(65536)) and not self.is_down:
                if is_request and data.endswith(b"COMMIT\0") and self.lose:
                    is_muted.set()
                    if self.lose.pop(0) == "request":
                        break
                elif is_muted.is_set():
                    break
                sink.sendall(data)
        self.is_down |= self.goes_down and is_muted.is_set()
        _hang_up(source)
        _hang_up(sink)


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
