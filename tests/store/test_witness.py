"""A database that is missing is not made anew, and an earlier copy of it opens paused."""

import shlex
import shutil
from pathlib import Path

import pytest

from csconsole.store.witness import Witness
from tests.support.servers import postgres
from tests.support.servers.webhook import webhook
from tests.support.waiting import wait_for

CODE = """
    @pipeline
    def mail(job):
        job.once("send", lambda key: note("sent"))
"""


@pytest.mark.parametrize("loss", ["folder", "contents"])
def test_a_missing_database_is_refused_until_a_fresh_start_is_asked_for(sandbox, loss):
    sandbox.write(CODE)
    sandbox.finish("mail", key="news")
    sandbox.close_workspace()
    if postgres.default:
        postgres.default.run("DROP SCHEMA csconsole CASCADE", sandbox.config["engine"]["database"])
    elif loss == "folder":
        shutil.rmtree(sandbox.database_path.parent)
    else:
        sandbox.database_path.write_bytes(b"")

    for command in (["--daemon", "--drain"], ["enqueue", "mail", "--key", "news"], ["status"]):
        refused = sandbox.cli(*command)
        assert (refused.returncode, "To start afresh" in refused.stderr) == (2, True), refused
    assert sandbox.notes == ["sent"]
    Path(shlex.split(refused.stderr.splitlines()[-1])[-1]).unlink()
    assert sandbox.finish("mail", key="news").job.status == "done"


@pytest.mark.sqlite_only
def test_a_snapshot_of_the_disk_opens_paused_once_and_an_alert_says_what_it_lacks(sandbox):
    with webhook() as hook:
        sandbox.write(CODE, alerts={"urls": [hook.url]})
        job_id = sandbox.enqueue("mail")
        witness = Witness(sandbox.workspace.config)
        sandbox.close_workspace()
        snapshot = sandbox.database_path.read_bytes()
        sandbox.drain()
        wait_for(witness.last_seen)
        sandbox.close_workspace()
        assert sandbox.status().pauses == []
        sandbox.close_workspace()

        sandbox.database_path.write_bytes(snapshot)
        sandbox.drain()
        assert (sandbox.job(job_id).reason, sandbox.notes) == ("pause", ["sent"])
        assert "lacks what was done and spent since" in wait_for(lambda: hook.alerts)[0]
    sandbox.workspace.actions.resume()
    sandbox.close_workspace()
    assert sandbox.status().pauses == []
