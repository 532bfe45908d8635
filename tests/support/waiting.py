import shutil
import time

import pytest


def wait_for(condition, what="the condition", timeout=60):
    """Poll until `condition()` is truthy, and return its value. The timeout only ends a failure."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, (
            f"gave up waiting for {what() if callable(what) else what}"
        )
        time.sleep(0.02)
    return value


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")
