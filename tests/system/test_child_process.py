import os
import sys
import threading
import time
from pathlib import Path

import pytest

from csconsole.errors import BadInput, Refused
from csconsole.system.child_process import NoAnswer, call_in_child
from csconsole.system.process_tree import is_alive

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}


def noisy(parent, text):
    print("This is no answer.", flush=True)
    threading.Thread(target=time.sleep, args=[600]).start()
    parent.tell([1, "a\nb"])
    return [text, sys.stdin.read(), str(Path.cwd())]


def fails(parent, how):
    if how == "exit":
        if not os.fork():  # It must not keep the parent waiting.
            parent.stop.wait(3)
        os._exit(7)
    if how == "sys.exit":
        sys.exit(3)
    raise {"bad": BadInput, "refused": Refused, "bug": KeyError}[how]("no good")


def waits(parent, obeys):
    parent.tell(os.getpid())
    (parent.stop if obeys else threading.Event()).wait()
    return "stopped"


def test_the_answer_comes_whole_whatever_the_code_prints_or_starts(tmp_path):
    news, text = [], "ž\n" * 200_000
    answer = call_in_child(
        noisy, text, environment=ENVIRONMENT, folder=tmp_path, on_news=news.append
    )
    assert (answer, news) == ([text, "", str(tmp_path)], [[1, "a\nb"]])


@pytest.mark.parametrize(
    ("how", "error", "said"),
    [
        ("bad", BadInput, "^no good$"),
        ("refused", Refused, "^no good$"),
        ("bug", NoAnswer, "KeyError"),
        ("exit", NoAnswer, "ended with code 7"),
        ("sys.exit", NoAnswer, "ended with code 1"),
    ],
)
def test_every_other_end_is_raised_in_the_parent(how, error, said):
    with pytest.raises(error, match=said) as raised:
        call_in_child(fails, how, environment=ENVIRONMENT)
    assert raised.type is error


def test_a_child_is_asked_to_stop_and_killed_if_it_does_not():
    pids = []

    def stopped(obeys, grace_seconds):
        stop = threading.Event()

        def note(pid):
            pids.append(pid)
            stop.set()

        return call_in_child(
            waits,
            obeys,
            environment=ENVIRONMENT,
            on_news=note,
            stop=stop,
            grace_seconds=grace_seconds,
        )

    assert stopped(True, None) == "stopped"
    with pytest.raises(NoAnswer, match="It was stopped"):
        stopped(False, 0.1)
    assert [is_alive(pid) for pid in pids] == [False, False]


def test_a_child_has_a_time_limit():
    with pytest.raises(NoAnswer, match=r"over 0\.2 s"):
        call_in_child(waits, False, environment=ENVIRONMENT, seconds=0.2)
