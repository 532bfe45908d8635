"""The same tests under both runners."""

import os
import re
from contextlib import chdir, closing
from unittest import mock

import pytest

from csconsole.demo.simulator import Simulator
from tests.support.workspaces import KEY, Sandbox, clear_environment

# The test runs once as it is written, and once with every pipeline in a process of its own.
both_runners = pytest.mark.parametrize("sandbox", ["thread", "process"], indirect=True)


class IsolatingSandbox(Sandbox):
    def write(self, code="", **config):
        self.config["pipelines"] = {
            name: {"isolate": True} for name in re.findall(r"@pipeline\s+def (\w+)", code)
        }
        super().write(code, **config)


SANDBOXES = {"thread": Sandbox, "process": IsolatingSandbox}


def shared_sandbox(code, **config):
    """The fixtures `shared` and `sandbox`, for a module whose tests share an engine a runner."""

    @pytest.fixture(scope="module", params=SANDBOXES)
    def shared(request, tmp_path_factory):
        folder = tmp_path_factory.mktemp(request.param)
        with mock.patch.dict(os.environ), chdir(folder), Simulator() as simulator:
            clear_environment()
            with closing(SANDBOXES[request.param](folder, simulator.url)) as sandbox:
                sandbox.simulator = simulator
                sandbox.write(code, **config)
                sandbox.start()
                yield sandbox

    @pytest.fixture
    def sandbox(shared, own_environment):
        os.environ["ANTHROPIC_API_KEY"] = KEY
        return shared

    return shared, sandbox
