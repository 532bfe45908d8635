import shutil
import time


def wait_for(condition, what="the condition", timeout=60):
    """Poll until `condition()` is truthy, and return its value. The timeout only ends a failure."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < timeout, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.02 if waited < 2 else 0.1)  # a long wait leaves the cores to others
    return value


def needs(*programs):
    import pytest  # not for the benchmarks' processes, nor the warm one

    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")
