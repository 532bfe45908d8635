"""A want of memory, files or threads fails no job."""

import pytest

from csconsole.system import shortage
from tests.support.runners import both_runners
from tests.support.waiting import wait_for

CODE = """
    import errno, resource

    def wrapped():
        try:
            raise OSError(errno.EMFILE, "Too many open files")
        except OSError as error:
            raise ConnectionError("Could not connect") from error

    def no_thread():
        raise RuntimeError("can't start new thread")

    WANTS = {"memory": lambda: bytearray(2**60), "open files": wrapped, "threads": no_thread}

    @pipeline
    def p(job, want: str, times: int):
        job.step("work", lambda: note("ran") <= times and WANTS[want]())

    leaked = []

    def leak(what):
        # It lowers the limit to a little over what is in use, and then uses that up.
        if what == "memory":
            used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            limit, most, take = resource.RLIMIT_AS, used + 2**28, lambda: bytes(2**26)
        else:
            limit, most, take = resource.RLIMIT_NOFILE, 128, lambda: os.open(os.devnull, 0)
        resource.setrlimit(limit, (most, resource.getrlimit(limit)[1]))
        try:
            while True:
                leaked.append(take())
        except (MemoryError, OSError):
            if what == "files":
                for _ in range(8):
                    os.close(leaked.pop())

    @pipeline
    def leaks(job, what: str):
        job.step("leak", leak, what)

    @pipeline
    def neighbour(job):
        job.step("work", lambda: len(bytes(2**27)) + len([open(os.devnull) for _ in range(16)]))
"""


@pytest.mark.parametrize("want", ["memory", "open files", "threads"])
def test_a_shortage_is_named_and_uses_no_attempt(sandbox, want):
    sandbox.write(CODE)
    job = sandbox.finish("p", {"want": want, "times": 4}).job
    assert (job.status, job.attempts) == ("done", 1)
    assert f'It ran out of {want} in "work"' in sandbox.events("waiting")[0].message


def test_an_error_of_python_itself_is_a_shortage_only_if_memory_is_short(monkeypatch):
    error = SystemError("error return without exception set")
    assert shortage.shortage_behind(error) is None
    monkeypatch.setattr(shortage, "LEAST_BYTES", 2**60)
    assert shortage.shortage_behind(error) == "memory"


@both_runners
def test_a_job_that_never_has_enough_is_held_in_the_end(sandbox):
    sandbox.write(CODE, retry={"max_attempts": 1})
    job = sandbox.finish("p", {"want": "memory", "times": 99}).job
    assert (job.status, job.reason, len(sandbox.notes)) == ("quarantined", "crashed", 3)


@pytest.mark.parametrize("what", ["memory", "files"])
def test_an_engine_that_one_site_has_used_up_is_replaced_and_the_others_finish(sandbox, what):
    sandbox.write(CODE, retry={"backoff_seconds": 0.3})
    daemon = sandbox.daemon()
    sandbox.wait_until(sandbox.enqueue("leaks", {"what": what}, site="leaky"), "done")
    others = [sandbox.enqueue("neighbour") for _ in range(5)]
    wait_for(lambda: all(sandbox.job(each).status == "done" for each in others), daemon.log)
    assert "has run out of" in sandbox.events("replacing")[0].message
    assert (sandbox.events("died"), sandbox.status().pauses) == ([], [])
