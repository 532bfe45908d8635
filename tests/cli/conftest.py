import json
from dataclasses import dataclass

import pytest

from csconsole.cli.app import execute

PIPELINES = """
    @pipeline
    def echo(job, text: str = "hello", times: int = 1):
        return job.step("repeat", lambda: text * times)

    @pipeline
    def shaky(job):
        job.step("first", note, "first")
        return job.step("second", lambda: 1 / noted("mended"))

    @pipeline
    def write(job):
        job.log("Writing.")
        rules = [checks.contains("tea"), checks.rubric("Is polite")]
        return job.ask("draft", role="writer", prompt="Say tea.", max_tokens=50, checks=rules)

    @pipeline
    def reviewed(job):
        return job.review("read", "A first draft.", context="The sources.")

    @pipeline
    def mail(job):
        def send(key):
            if note("sent") == 1:
                raise RuntimeError("The line went dead.")
            return "sent again"
        return job.once("send", send)

    @pipeline
    def busy(job):
        def later():
            raise TransientError("Come back later.", retry_after=3000)
        job.step("fetch", later)

    @pipeline
    def gated(job):
        job.step("wait", gate, "door")
        job.step("after", note, "after")
"""


@dataclass
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def prose(self):
        """Both streams, unfolded."""
        return " ".join(f"{self.out} {self.err}".split())


@pytest.fixture
def call(capsys, monkeypatch):
    """Run a command line in this process, on an 80-column screen, and check its exit code."""
    monkeypatch.setenv("COLUMNS", "80")

    def run(*arguments, code=0):
        capsys.readouterr()
        ended = Ended(execute([*map(str, arguments)]), *capsys.readouterr())
        assert ended.code == code, ended
        return ended

    return run


@pytest.fixture
def cli(sandbox, call):
    """`call`, on the sandbox, which has the pipelines above."""
    sandbox.write(PIPELINES)
    return lambda *arguments, code=0: call("-c", sandbox.config_path, *arguments, code=code)
