"""The [cluster] table, and what `check` says of it."""

import asyncio
import re
import signal
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager, suppress

import pytest

from csconsole.config import load_config
from csconsole.errors import BadInput
from csconsole.store import notes
from csconsole.store.cluster import identity
from csconsole.store.database import Store
from csconsole.studio.site import check_config
from csconsole.workspace.setup.checkup import _cluster
from tests.support.cluster import Cluster, signal_all
from tests.support.waiting import needs, wait_for

URL = "postgresql://me@127.0.0.1:1/desk"


def said(sandbox):
    return {message: level for level, message in _cluster(sandbox.workspace)}


@pytest.mark.parametrize(
    ("database", "table", "problem"),
    [
        ("db/a.sqlite3", {"temporal": "127.0.0.1:7233"}, "several machines need PostgreSQL"),
        (URL, {"temporal": "http://127.0.0.1"}, "a host and a port"),
        (URL, {"temporal": "127.0.0.1:7233", "tls_cert_file": "a.pem"}, "go together"),
    ],
)
def test_a_wrong_table_is_refused_with_its_line(sandbox, database, table, problem):
    sandbox.write(engine={"database": database}, cluster=table)
    with pytest.raises(BadInput, match=problem) as raised:
        load_config(sandbox.config_path)
    assert "config.toml, line" in str(raised.value)


def test_a_queue_needs_a_cluster(sandbox):
    sandbox.write("@pipeline\ndef heavy(job): pass", pipelines={"heavy": {"queue": "gpu"}})
    assert said(sandbox) == {"A pipeline's queue has no effect without [cluster].": "warning"}
    ended = sandbox.cli("--daemon", "--queue", "gpu")
    assert (ended.returncode, "has no [cluster]" in ended.stderr) == (2, True)
    assert sandbox.finish("heavy").job.status == "done"


def test_check_names_a_missing_namespace_and_what_only_one_machine_has(cluster):
    studio = {"topics": ["rye"], "sources": ["notes", "http://127.0.0.1:1/a"]}
    cluster.write(cluster={"namespace": "nowhere"}, sites={"blog": {"studio": studio}})
    (missing, source) = said(cluster.operator).items()
    assert (missing[1], "nowhere is not found" in missing[0]) == ("failed", True)
    assert source == ("blog reads notes from disk, so every machine needs a copy.", "warning")


@pytest.mark.parametrize("publish", [{}, {"publish": {"to": "folder", "folder": "posts"}}])
def test_a_folder_is_refused_unless_it_is_said_to_be_shared(cluster, publish):
    studio = {"url": "http://127.0.0.1:1"}
    cluster.write(sites={"blog": {"studio": studio | publish}})
    refused = cluster.operator.cli("--daemon", "--drain")
    assert (refused.returncode, "shared = true" in refused.stderr) == (2, True), refused.stderr
    shared = {"to": "folder", "folder": "posts", "shared": True}
    cluster.write(sites={"blog": {"studio": {"publish": shared}}})
    check_config(load_config(cluster.operator.config_path))


def test_the_unit_serves_the_queues_that_it_is_given_and_hides_no_device(sandbox):
    assert sandbox.cli("systemd", "--queue", "gpu").returncode == 2
    sandbox.write(engine={"database": URL}, cluster={"temporal": "127.0.0.1:1"})
    unit = sandbox.cli("systemd", "--queue", "gpu", "--queue", "default").stdout
    assert '--daemon "--queue=gpu" "--queue=default"\n' in unit
    assert not re.search(r"^(PrivateDevices|ProtectClock|Device\w+)=", unit, re.MULTILINE)
    assert sandbox.cli("systemd", "--queue", "gpu\nUser=root").returncode == 2


def test_a_daemon_names_a_missing_namespace_and_joins_once_it_is_there(cluster, temporal_server):
    cluster.write("@pipeline\ndef quick(job): pass", cluster={"namespace": "later"})
    operator, daemon = cluster.operator, cluster.machine("a").spawn("--daemon")
    wait_for(lambda: "later is not found" in daemon.log() or "Traceback" in daemon.log())
    assert "Traceback" not in daemon.log()
    wait_for(lambda: cluster.state_of(daemon) == "no Temporal")
    temporal_server.add_namespace("later")
    operator.wait_until(operator.enqueue("quick"), "done")


def test_a_restored_backup_shares_no_name_in_temporal_with_its_original(cluster):
    cluster.write()
    operator, file = cluster.operator, cluster.operator.folder / "copy.sqlite3"
    original = operator.store.write(identity)
    assert operator.cli("backup", file).returncode == 0
    with closing(Store(file)) as restored:
        assert restored.write(identity) != original
    assert operator.store.write(identity) == original


def test_a_copy_that_gets_no_services_is_unhealthy_until_it_does(
    cluster, postgres_server, simulator, tmp_path
):
    cluster.write()
    (original,) = cluster.start("a")
    cluster.with_the_services([original])
    (folder := tmp_path / "copy").mkdir()
    address = cluster.operator.config["cluster"]["temporal"]
    url = postgres_server.new_database()
    with closing(Cluster(folder, simulator.url, url, address)) as copy:
        copy.write("@pipeline\ndef quick(job): pass")
        copy.operator.store.write(notes.put, "cluster", cluster.operator.store.write(identity))
        copy.start("b")
        wait_for(lambda: not copy.operator.status().healthy)
        assert "another cluster.namespace" in " ".join(copy.operator.cli("status").stdout.split())
        signal_all(original, signal.SIGKILL)
        copy.operator.wait_until(copy.operator.enqueue("quick"), "done")
        wait_for(lambda: copy.operator.status().healthy)
    postgres_server.drop_database(url)


@contextmanager
def behind_tls(port, folder):
    """The development server has no TLS, so this stands before it, and asks for a certificate."""

    def openssl(name, *more):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        command = ["openssl", "req", "-x509", *key, *files, *more]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    openssl("ca")
    for name in ("server", "client"):
        leaf = ["-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"]
        openssl(name, "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.transport.abort()

    async def relay(reader, writer):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, to_server), copy(from_server, writer))

    with asyncio.Runner() as runner:
        server = runner.run(asyncio.start_server(relay, "127.0.0.1", 0, ssl=context))
        loop = runner.get_loop()
        (thread := threading.Thread(target=loop.run_forever)).start()
        try:
            yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()


@needs("openssl")
def test_temporal_is_reached_over_tls_with_a_client_certificate(cluster, temporal_server):
    with behind_tls(temporal_server.port, cluster.operator.folder) as address:
        cluster.write(cluster={"temporal": address, "tls_ca_file": "ca.pem"})
        assert "Temporal" in (refused := cluster.operator.cli("check")).stderr
        assert refused.returncode == 1
        cluster.write(cluster={"tls_cert_file": "client.pem", "tls_key_file": "client.key"})
        assert cluster.operator.cli("check").returncode == 0
        cluster.write(cluster={"tls_key_file": "missing.key"})
        assert "tls_key_file: No such file" in cluster.operator.cli("--daemon").stderr
