import time

import pytest

from csconsole.demo.simulator import Fault
from csconsole.values.step_paths import labels
from tests.support.runners import both_runners
from tests.support.waiting import wait_for


def test_children_run_side_by_side_and_results_keep_their_order(sandbox):
    sandbox.write(
        """
        from threading import Barrier
        together = Barrier(3)

        def child(job, n):
            job.step("meet", lambda: together.wait(30))
            return job.map("inner", lambda inner, m: inner.step("times", lambda: n * m), [1, 10])

        @pipeline
        def p(job):
            return job.map("outer", child, (n for n in (3, 1, 3))), job.map("none", child, [])
        """,
        engine={"workers": 1},
    )
    assert sandbox.finish("p").job.result == [[[3, 30], [1, 10], [3, 30]], []]


@both_runners
def test_a_resumed_map_keeps_the_items_that_it_stored(sandbox):
    sandbox.write("""
        def child(job, who):
            if who == "c" and note("hiccup") == 1:
                raise TransientError("later")
            job.once("mail", lambda key: note(f"mailed {who}"))
            return who

        @pipeline
        def p(job):
            return job.map("mail", child, ["a", "b", "c"] if note("run") == 1 else ["d", "c", "b"])
    """)
    assert sandbox.finish("p").job.result == ["a", "b", "c"]
    assert sorted(line for line in sandbox.notes if "mailed" in line) == [
        f"mailed {x}" for x in "abc"
    ]


@both_runners
def test_started_siblings_finish_before_the_parent_fails(sandbox):
    sandbox.write("""
        def child(job, name):
            if name == "bad":
                job.step("wait", gate, "bad")
                return job.step("bug", lambda: 1 / (note("bug") - 1))
            job.step("slow", gate, "slow")
            return job.step("after", note, "after")

        @pipeline
        def p(job):
            return job.map("m", child, ["slow", "bad"])
    """)
    job_id = sandbox.enqueue("p")
    sandbox.start()
    sandbox.wait_at("slow")
    sandbox.open("bad")
    wait_for(lambda: any(step.state == "failed" for step in sandbox.detail(job_id).steps))
    assert sandbox.job(job_id).status == "running"
    sandbox.open("slow")
    job = sandbox.wait_until(job_id, "failed", "error")
    assert (job.step, sandbox.notes.count("after")) == ("m[bad]/bug", 1)
    sandbox.workspace.actions.retry([job.seen])
    assert sandbox.wait_until(job_id, "done").result == [1, 1.0]


def test_a_child_that_times_out_costs_its_siblings_nothing(sandbox):
    sandbox.write("""
        def child(job, name):
            if name == "hung":
                work = lambda: gate("never") if note("hung") == 1 else "second try"
                return job.step("work", work, timeout_seconds=0.2)
            return job.step("work", gate, "slow")

        @pipeline
        def p(job):
            return job.map("m", child, ["hung", "slow"])
    """)
    job_id = sandbox.enqueue("p")
    sandbox.start()
    wait_for(lambda: sandbox.detail(job_id).attempts)
    sandbox.open("slow")
    sandbox.open("never")
    assert sandbox.wait_until(job_id, "done").result == ["second try", None]
    assert sandbox.notes.count("at slow") == 1


def test_a_childs_backoff_outlasts_a_run_that_ends_without_storing_its_outcome(sandbox):
    sandbox.write("""
        def busy():
            note("busy")
            raise TransientError("Later", retry_after=600)

        @pipeline
        def p(job):
            work = {"a": busy, "b": lambda: gate("slow")}
            job.map("m", lambda child, name: child.step("work", work[name]), "a b".split())
    """)
    job_id = sandbox.enqueue("p")
    engine = sandbox.daemon()
    wait_for(lambda: sandbox.detail(job_id).attempts)
    engine.kill()
    engine.wait()
    sandbox.open("slow")
    sandbox.daemon()
    sandbox.wait_until(job_id, "queued", "backoff")
    assert sandbox.notes.count("busy") == 1


def test_each_review_in_a_map_needs_its_own_release(sandbox):
    sandbox.write("""
        @pipeline
        def p(job):
            return job.map("m", lambda child, text: child.review("look", text), ["one", "two"])
    """)
    job_id = sandbox.finish("p").job.id
    shown = []
    while (detail := sandbox.detail(job_id)).review:
        shown.append(detail.review["text"])
        sandbox.workspace.reviews.release(detail.job.seen, shown[-1].upper())
        sandbox.drain()
    assert (sorted(shown), sandbox.job(job_id).result) == (["one", "two"], ["ONE", "TWO"])


def test_a_child_is_named_after_its_item():
    assert labels(["a", 7, "a"]) == ["a", "7", "a#2"]
    assert labels([{"x": 1, "y": 2}]) == labels([{"y": 2, "x": 1}]) != labels([{"x": 2, "y": 2}])
    assert not set("[]/") & set("".join(labels(["a]/b", "https://x.example/[1]"])))


def test_children_that_must_wait_let_the_others_go_on_and_wait_together(sandbox):
    sandbox.write("""
        def work(n):
            if n % 10 == 0 and note(f"tried {n}") == 1:
                raise TransientError("later")
            return n

        @pipeline
        def p(job):
            note("run")
            each = lambda child, n: child.step("work", work, n)
            return job.map("m", each, range(100), concurrency=2)
    """)
    assert sandbox.finish("p").job.result == list(range(100))
    assert sandbox.notes.count("run") == 2


@both_runners
def test_a_childs_retry_after_stands_beside_a_sibling_that_waits_for_an_outage(sandbox, simulator):
    simulator.outage = Fault.overloaded()
    sandbox.write("""
        def refuse():
            raise TransientError("later", retry_after=3000)

        def child(job, kind):
            if kind == "ask":
                return job.ask("write", role="writer", prompt="Write.")
            return job.step("fetch", refuse)

        @pipeline
        def p(job):
            return job.map("m", child, ["fetch", "ask"])
    """)
    job_id = sandbox.enqueue("p")
    sandbox.start()
    assert sandbox.wait_until(job_id, "queued", "backoff").wake_at > time.time() + 2900


@pytest.mark.parametrize("concurrency", [1, 40])
def test_so_many_children_run_at_once_and_no_more(sandbox, concurrency):
    sandbox.write(f"""
        from threading import Barrier, get_ident
        together = Barrier({concurrency})

        def child(job, n):
            return job.step("meet", lambda: [together.wait(30), get_ident()][1])

        @pipeline
        def p(job):
            return len(set(job.map("m", child, range(80), concurrency={concurrency})))
    """)
    assert sandbox.finish("p").job.result == concurrency


@pytest.mark.parametrize("concurrency", [0, 2049, 1.5, None])
def test_a_wrong_concurrency_is_named(sandbox, concurrency):
    sandbox.write(f"""
        @pipeline
        def p(job):
            job.map("m", lambda child, n: n, [1], concurrency={concurrency})
    """)
    assert "a whole number from 1 to 2,048" in sandbox.finish("p").job.detail
