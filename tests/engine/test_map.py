from csconsole.engine.mapping import labels
from tests.support.waiting import wait_for


def test_children_run_side_by_side_and_results_keep_their_order(desk):
    desk.write(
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
    assert desk.finish("p").job.result == [[[3, 30], [1, 10], [3, 30]], []]


def test_a_resumed_map_keeps_the_items_that_it_stored(desk):
    desk.write("""
        def child(job, who):
            if who == "c" and note("hiccup") == 1:
                raise TransientError("later")
            job.once("mail", lambda key: note(f"mailed {who}"))
            return who

        @pipeline
        def p(job):
            return job.map("mail", child, ["a", "b", "c"] if note("run") == 1 else ["d", "c", "b"])
    """)
    assert desk.finish("p").job.result == ["a", "b", "c"]
    assert sorted(line for line in desk.notes if "mailed" in line) == [f"mailed {x}" for x in "abc"]


def test_started_siblings_finish_before_the_parent_fails(desk):
    desk.write("""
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
    job_id = desk.enqueue("p")
    desk.start()
    desk.wait_at("slow")
    desk.open("bad")
    wait_for(lambda: any(step.state == "failed" for step in desk.detail(job_id).steps))
    assert desk.job(job_id).status == "running"
    desk.open("slow")
    job = desk.wait_until(job_id, "failed", "error")
    assert (job.step, desk.notes.count("after")) == ("m[bad]/bug", 1)
    desk.workspace.actions.retry([job.seen])
    assert desk.wait_until(job_id, "done").result == [1, 1.0]


def test_a_child_that_times_out_costs_its_siblings_nothing(desk):
    desk.write("""
        def child(job, name):
            if name == "hung":
                work = lambda: gate("never") if note("hung") == 1 else "second try"
                return job.step("work", work, timeout_seconds=0.2)
            return job.step("work", gate, "slow")

        @pipeline
        def p(job):
            return job.map("m", child, ["hung", "slow"])
    """)
    job_id = desk.enqueue("p")
    desk.start()
    wait_for(lambda: desk.detail(job_id).attempts)
    desk.open("slow")
    assert desk.wait_until(job_id, "done").result == ["second try", None]
    desk.open("never")
    assert desk.notes.count("at slow") == 1


def test_each_review_in_a_map_needs_its_own_release(desk):
    desk.write("""
        @pipeline
        def p(job):
            return job.map("m", lambda child, text: child.review("look", text), ["one", "two"])
    """)
    job_id = desk.finish("p").job.id
    shown = []
    while (detail := desk.detail(job_id)).review:
        shown.append(detail.review["text"])
        desk.workspace.actions.release([detail.job.seen], shown[-1].upper())
        desk.drain()
    assert (sorted(shown), desk.job(job_id).result) == (["one", "two"], ["ONE", "TWO"])


def test_a_child_is_named_after_its_item():
    assert labels(["a", 7, "a"]) == ["a", "7", "a#2"]
    assert labels([{"x": 1, "y": 2}]) == labels([{"y": 2, "x": 1}]) != labels([{"x": 2, "y": 2}])
    assert not set("[]/") & set("".join(labels(["a]/b", "https://x.example/[1]"])))
