from contextlib import closing

import pytest

from csconsole.store.database import Store


@pytest.fixture
def url(postgres_server):
    made = postgres_server.new_database()
    yield made
    postgres_server.drop_database(made)


@pytest.fixture
def store(url, tmp_path):
    with closing(Store(tmp_path / "here", url=url)) as opened:
        yield opened
