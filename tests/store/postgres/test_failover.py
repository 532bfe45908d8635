"""Whatever may lack the last commits opens paused: a promoted replica, a dump and a clone."""

import shutil
import subprocess
from contextlib import closing

import pytest

from csconsole.store import notes, pauses
from csconsole.store.database import Store
from csconsole.store.sql import Gone
from tests.support.servers import postgres
from tests.support.waiting import wait_for
from tests.support.workspaces import Sandbox

CODE = """
    @pipeline
    def mail(job):
        job.once("send", lambda key: note("sent"))
"""


class Replicated(postgres.Server):
    def fall_behind(self):
        """The replica gets nothing after this."""
        self.stop()
        subprocess.run(["cp", "-a", "data", "replica"], check=True, cwd=self.folder)
        self.start()

    def fail_over(self):
        """The replica is promoted, at the primary's address."""
        self.stop(crash=True)
        shutil.rmtree(self.folder / "data")
        (self.folder / "replica").rename(self.folder / "data")
        (self.folder / "data/standby.signal").touch()
        self.start()
        assert self.run("SELECT pg_promote()") == [(True,)]


@pytest.fixture(scope="module")
def server(postgres_server):
    with closing(Replicated()) as running:
        yield running


def causes(store):
    return [pause["cause"] for pause in store.read(pauses.current)]


def test_a_standby_repeats_nothing_on_a_replica_that_is_behind(server, sandbox, tmp_path_factory):
    database = {"database": server.new_database()}
    sandbox.write(CODE, engine=database)
    job_id = sandbox.enqueue("mail")
    server.fall_behind()
    sandbox.drain()
    sandbox.close_workspace()
    server.fail_over()
    with closing(Sandbox(tmp_path_factory.mktemp("there"), "http://127.0.0.1:9")) as there:
        there.write(CODE, engine=database)
        wait_for(there.start)
        there.wait_until(job_id, "queued", "pause")
        assert (sandbox.notes, there.notes, there.status().healthy) == (["sent"], [], False)
        assert "lacks what was done and spent since" in there.status().pauses[0].detail


def test_only_a_lone_engine_that_has_lost_nothing_goes_on_unpaused(server, tmp_path):
    urls = [server.new_database() for _ in range(3)]
    whole, behind, member = stores = [Store(tmp_path / "here", url=url) for url in urls]
    whole.database.is_only_engine = behind.database.is_only_engine = True
    for store in stores:
        store.write(notes.put, "a", "replicated")
    server.fall_behind()
    behind.write(notes.put, "a", "lost")
    server.fail_over()
    # Other writers may have brought the count of commits up to where it was.
    server.run("UPDATE csconsole.store_state SET version = version + 9", urls[1])

    whole.write(notes.put, "a", "after")
    member.write(notes.put, "a", "after")
    with pytest.raises(Gone, match="set back"):
        behind.write(notes.put, "a", "after")
    for store in stores:
        store.close()
    for url, expected in zip(urls, ([], ["restored"], ["restored"]), strict=True):
        with closing(Store(tmp_path / "here", url=url)) as store:
            assert causes(store) == expected


def test_a_restored_dump_opens_paused_once(postgres_server, store, url, tmp_path):
    dump = subprocess.check_output([postgres.programs() / "pg_dump", url])
    other = postgres_server.new_database(with_tables=False)
    psql = [postgres.programs() / "psql", "-qv", "ON_ERROR_STOP=1", other]
    subprocess.run(psql, input=dump, check=True, capture_output=True)
    for expected in (["restored"], []):
        with closing(Store(tmp_path / "here", url=other)) as restored:
            assert causes(restored) == expected
            restored.write(pauses.lift, 1.0, None)
    assert causes(store) == []
