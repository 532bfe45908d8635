from contextlib import closing

import pytest

from tests.support.cluster import Cluster
from tests.support.servers import temporal


@pytest.fixture(scope="session")
def temporal_server():
    if not temporal.program():
        pytest.skip(temporal.MISSING)
    with closing(temporal.Server()) as server:
        yield server


@pytest.fixture
def cluster(tmp_path, simulator, postgres_server, temporal_server):
    url = postgres_server.new_database()
    with closing(Cluster(tmp_path, simulator.url, url, temporal_server.address)) as made:
        yield made
    postgres_server.drop_database(url)
