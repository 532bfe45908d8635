import shutil
import time


def wait_for(condition, what="the condition", timeout=60):
    """Poll until `condition()` is truthy, and return its value. The timeout only ends a failure."""
    deadline, gap = time.monotonic() + timeout, 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, (
            f"gave up waiting for {what() if callable(what) else what}"
        )
        time.sleep(gap := min(gap * 1.2, 0.05))  # a long wait leaves the cores to others
    return value


def needs(*programs):
    import pytest  # not for the benchmarks' processes, nor the warm one

    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")
