import os
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from csconsole.config import reading
from csconsole.demo.simulator import Simulator
from tests.support.runners import SANDBOXES
from tests.support.servers import postgres
from tests.support.servers.warm import warm_server
from tests.support.workspaces import clear_environment

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="put every sandbox on PostgreSQL")


def pytest_collection_modifyitems(config, items):
    if config.option.postgres:
        left_out = [item for item in items if item.get_closest_marker("sqlite_only")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def postgres_server():
    if not postgres.programs():
        pytest.skip(postgres.MISSING)
    with closing(postgres.Server()) as server:
        yield server


@pytest.fixture(scope="session", autouse=True)
def default_database(request):
    if request.config.option.postgres:
        postgres.default = request.getfixturevalue("postgres_server")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        stack = ExitStack()
        stack.enter_context(warm_server())
        config.add_cleanup(stack.close)


@pytest.fixture(autouse=True)
def own_environment():
    """No test sees a real key or a proxy, or leaves its .env or folder to the next one."""
    saved, folder = dict(os.environ), os.getcwd()  # noqa: PTH109
    clear_environment()
    yield
    os.environ.clear()
    os.environ.update(saved)
    reading._from_dotenv.clear()
    os.chdir(folder)


@pytest.fixture
def simulator():
    with Simulator() as running:
        yield running


@pytest.fixture
def sandbox(request, tmp_path, simulator, own_environment):
    made = SANDBOXES[getattr(request, "param", "thread")](tmp_path, simulator.url)
    yield made
    made.close()


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("FAIL_ON_SKIP") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
