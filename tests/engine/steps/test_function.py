"""Promises 2 and 5 for plain steps: a stored step never runs again; every retry has a ceiling."""

import pytest

from csconsole.errors import Refused
from csconsole.values.records import Seen
from tests.support.runners import both_runners
from tests.support.waiting import wait_for


def test_a_result_passes_through_json_on_the_first_run_too(sandbox):
    sandbox.write("""
        @pipeline
        def p(job, n: int):
            got = job.step("a", lambda x: {1: (x, x)}, n)
            return [got == {"1": [n, n]}, job.id, job.key, job.site]
    """)
    job = sandbox.finish("p", {"n": 2}, key="k", site="blog").job
    assert (job.status, job.attempts, job.result) == ("done", 1, [True, job.id, "k", "blog"])


@both_runners
def test_a_stored_step_and_its_log_lines_are_not_repeated_after_a_backoff(sandbox):
    sandbox.write("""
        def flaky():
            if note("flaky") < 3:
                raise ConnectionResetError("reset")
            return "ok"

        @pipeline
        def p(job):
            job.log(f"starting at {time.time()}")
            job.step("first", note, "first")
            job.log("between")
            return job.step("flaky", flaky)
    """)
    detail = sandbox.finish("p")
    assert (detail.job.status, detail.job.attempts, detail.job.result) == ("done", 3, "ok")
    assert sandbox.notes == ["first", "flaky", "flaky", "flaky"]
    assert [e.message[:7] for e in detail.history if e.kind == "log"] == ["startin", "between"]


def test_attempts_end_at_the_ceiling_and_a_retry_gives_fresh_ones(sandbox):
    sandbox.write("""
        def down():
            if note("down") < 5:
                raise TransientError("busy")

        @pipeline
        def p(job):
            job.step("first", note, "first")
            job.step("down", down)
    """)
    job = sandbox.finish("p").job
    assert (job.status, job.reason, job.attempts) == ("failed", "max_attempts", 3)
    assert job.detail == 'Step "down": busy (3 attempts)'
    sandbox.workspace.actions.retry([job.seen])
    sandbox.drain()
    assert (sandbox.job(job.id).status, sandbox.job(job.id).attempts) == ("done", 2)
    assert sandbox.notes == ["first"] + ["down"] * 5


def test_a_restart_gives_no_attempt_back(sandbox):
    code = """
        @pipeline
        def p(job):
            def down():
                raise TransientError("busy", retry_after=0.3 * note("down"))
            job.step("down", down)
    """
    sandbox.write(code)
    job_id = sandbox.enqueue("p")
    sandbox.start()
    sandbox.wait_until(job_id, "queued", "backoff")
    sandbox.write(code)
    sandbox.drain()
    assert (sandbox.job(job_id).reason, len(sandbox.notes)) == ("max_attempts", 3)


def test_a_job_in_backoff_holds_no_worker_and_honours_retry_after(sandbox):
    sandbox.write(
        """
        @pipeline
        def slow(job):
            def busy():
                raise TransientError("busy", retry_after=600)
            job.step("busy", busy)

        @pipeline
        def quick(job):
            return 1
        """,
        engine={"workers": 1},
    )
    slow, quick = sandbox.enqueue("slow"), sandbox.enqueue("quick")
    sandbox.start()
    sandbox.wait_until(quick, "done")
    waiting = sandbox.job(slow)
    assert (waiting.status, waiting.reason) == ("queued", "backoff")
    assert waiting.wake_at - waiting.updated_at == pytest.approx(600, abs=30)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ('job.step("s", lambda: note("x") / 0)', 'Step "s": ZeroDivisionError'),
        ('job.step("s", lambda: (note("x"), __import__("sys").exit(3)))', "SystemExit: 3"),
        ('job.step("s", lambda: {note("x")})', 'Step "s": Its result is not JSON'),
        ('job.step("s", lambda: note("x") * float("nan"))', 'Step "s": Its result is not JSON'),
        ('job.step("s", lambda: "x" * (2**24 + note("x")))', "is over 16 MB"),
        ('job.step("s", note, "x"); job.step("s", note, "x")', '"s" is used twice'),
        ('job.step("s", lambda: job.step("t", note, note("x")))', "Steps do not nest"),
        ('job.step("s", note, "x", checks=[lambda n: n > 0])', "returned True"),
        ('note("x"); raise PermanentError("No such product")', "No such product"),
        ('note("x"); return object()', 'The result of pipeline "p" is not JSON'),
        ('note("x"); job.ask("s", role="writter", prompt="Hi")', 'the config has "writer"'),
    ],
)
def test_a_bug_fails_the_job_at_once_and_keeps_the_traceback(sandbox, body, said):
    sandbox.write(f"@pipeline\ndef p(job):\n    {body}\n")
    detail = sandbox.finish("p")
    assert (detail.job.status, detail.job.reason, sandbox.notes) == ("failed", "error", ["x"])
    assert said in detail.job.detail
    assert detail.traceback.startswith("Traceback")


@pytest.mark.parametrize(
    "line", ['job.step("s", lambda: 1 / 0)', 'job.ask("s", role="x", prompt="Hi")']
)
def test_a_traceback_leads_to_the_pipelines_own_line(sandbox, line):
    sandbox.write(f"@pipeline\ndef p(job):\n    {line}\n")
    assert line in sandbox.finish("p").traceback


def test_a_failed_check_rejects_a_plain_step_at_once(sandbox):
    sandbox.write("""
        @pipeline
        def p(job):
            job.step("s", lambda: f"run {note('s')}", checks=[checks.contains("SQLite")])
    """)
    job = sandbox.finish("p").job
    assert (job.status, job.reason, job.attempts, sandbox.notes) == ("failed", "rejected", 1, ["s"])
    assert "SQLite" in job.detail


@both_runners
def test_a_pipeline_can_catch_neither_a_final_failure_nor_a_wait(sandbox):
    sandbox.write("""
        def down():
            raise TransientError("busy")

        @pipeline
        def p(job):
            try:
                try:
                    job.step("down", down)
                except Exception:
                    note("caught")
                finally:
                    job.step("clean up", note, "cleaned")
            except BaseException:
                return "swallowed"
    """)
    job = sandbox.finish("p").job
    assert (job.status, job.reason, job.result, sandbox.notes) == (
        "failed",
        "max_attempts",
        None,
        [],
    )


def test_an_optional_step_stores_none_and_the_reason(sandbox):
    sandbox.write("""
        def down():
            raise TransientError(f"busy {note('down')}")

        @pipeline
        def p(job):
            return [
                job.step("bug", lambda: 1 / 0, optional=True),
                job.step("bad", lambda: "x", checks=[lambda text: "Too short."], optional=True),
                job.step("down", down, optional=True),
                job.step("hung", time.sleep, 0.6, timeout_seconds=0.05, optional=True),
                job.step("last", lambda: "went on"),
            ]
    """)
    detail = sandbox.finish("p")
    sandbox.open("never")
    assert detail.job.result == [None, None, None, None, "went on"]
    reasons = [step.reason for step in detail.steps]
    assert reasons == ["error", "rejected", "max_attempts", "max_attempts", None]
    assert sandbox.notes.count("down") == 3


def test_a_hung_step_is_shown_as_stuck_its_retry_waits_for_it_and_its_result_is_dropped(sandbox):
    sandbox.write(
        """
        def hang(job):
            if note("try") == 1:
                gate("late")
                try:
                    job.log("late line")
                finally:
                    note("woke")
                return "late"
            return "in time"

        @pipeline
        def p(job):
            result = job.step("hang", hang, job, timeout_seconds=0.3)
            note(f"after {result}")
            return result
        """,
        engine={"workers": 1},
    )
    job_id = sandbox.enqueue("p")
    sandbox.start()
    wait_for(lambda: "still running" in (sandbox.job(job_id).detail or ""))

    def stuck():
        return [(beat.job_id, beat.step) for beat in sandbox.status().heartbeats if not beat.worker]

    assert wait_for(stuck) == [(job_id, "hang")]
    sandbox.open("late")
    sandbox.wait_until(job_id, "done")
    assert sandbox.notes[:4] == ["try", "at late", "woke", "try"]
    wait_for(lambda: not stuck())
    detail = sandbox.detail(job_id)
    assert (detail.job.result, detail.job.attempts) == ("in time", 2)
    assert "after late" not in sandbox.notes
    assert "late line" not in [event.message for event in detail.history]


@both_runners
def test_the_code_between_steps_times_out_too(sandbox):
    sandbox.write(
        """
        @pipeline
        def p(job):
            job.step("first", lambda: 1, timeout_seconds=60)
            gate("never")
        """,
        engine={"step_timeout_seconds": 0.2},
        retry={"max_attempts": 2},
    )
    job = sandbox.finish("p").job
    sandbox.open("never")
    assert (job.status, job.reason) == ("failed", "max_attempts")
    assert "timed out after 0.2 s" in job.detail


def test_settings_are_read_from_the_config_and_never_stored(sandbox):
    sandbox.write(
        """
        @pipeline
        def p(job):
            job.log(f"using {job.settings['token']}")
            raise ValueError(job.settings["token"] + job.settings["colour"])
        """,
        sites={"blog": {"settings": {"token": "hunter2-hunter2", "colour": "!"}}},
    )
    assert sandbox.finish("p", site="blog").job.detail == "ValueError: [secret]!"
    sandbox.close_workspace()
    assert b"hunter2" not in b"".join(file.read_bytes() for file in sandbox.folder.glob("db/*"))


@both_runners
def test_memory_belongs_to_the_site_and_a_recall_is_a_stored_step(sandbox):
    sandbox.write("""
        @pipeline
        def p(job):
            before = job.recall("before", ["count", "other"])
            job.remember("save", {"count": before.get("count", 0) + 1})
            if note(job.id) == 1:
                raise TransientError("resume me")
            return before
    """)
    results = [sandbox.finish("p", site=site).job.result for site in ("a", "a", "b", "a")]
    assert results == [{}, {"count": 1}, {}, {"count": 2}]


@both_runners
def test_a_follow_up_starts_once_even_when_its_step_is_forgotten(sandbox):
    sandbox.write("""
        @pipeline(name="child")
        def follow_up(job, n: int):
            return [n, job.site]

        @pipeline
        def p(job):
            return job.enqueue("next", "child", {"n": 7})
    """)
    parent = sandbox.finish("p", site="blog").job
    sandbox.workspace.actions.retry([Seen(parent.id)], from_step="next")
    sandbox.drain()
    (child,) = sandbox.jobs(pipeline="child")
    assert (child.id, child.result) == (sandbox.job(parent.id).result, [7, "blog"])


def test_retry_from_forgets_that_step_and_later_ones_but_never_a_once(sandbox):
    sandbox.write("""
        @pipeline
        def p(job):
            job.step("a", note, "a")
            job.step("b", note, "b")
            job.once("mail", lambda key: note("mail"))
            return job.step("c", note, "c")
    """)
    job = sandbox.finish("p").job
    sandbox.workspace.actions.retry([job.seen], from_step="b")
    sandbox.drain()
    assert (sandbox.notes, sandbox.job(job.id).result) == (["a", "b", "mail", "c", "b", "c"], 2)


REVIEWED = """
    @pipeline
    def p(job):
        text = job.review("look", (HERE / "draft.txt").read_text(), context="Sources")
        return job.once("post", lambda key: [note("post"), text])
"""


def test_a_review_returns_the_text_as_the_operator_released_it(sandbox):
    sandbox.write(REVIEWED)
    (sandbox.folder / "draft.txt").write_text("Draft")
    detail = sandbox.finish("p")
    assert (detail.job.status, detail.job.reason, sandbox.notes) == ("quarantined", "review", [])
    assert detail.review == {"text": "Draft", "context": "Sources"}
    sandbox.workspace.reviews.release(detail.job.seen, "Edited")
    sandbox.drain()
    assert sandbox.job(detail.job.id).result == [1, "Edited"]


@both_runners
def test_a_release_covers_only_the_text_that_was_shown(sandbox):
    sandbox.write(REVIEWED)
    (sandbox.folder / "draft.txt").write_text("Shown")
    job = sandbox.finish("p").job
    (sandbox.folder / "draft.txt").write_text("Never shown")
    sandbox.workspace.actions.release([job.seen])
    sandbox.drain()
    assert (sandbox.detail(job.id).review["text"], sandbox.notes) == ("Never shown", [])
    with pytest.raises(Refused, match="has changed since you looked"):
        sandbox.workspace.actions.release([job.seen])


def test_a_log_line_is_a_sign_of_progress(sandbox):
    sandbox.write("""
        def work(job):
            gate("before")
            job.log("Half way.")
            gate("after")

        @pipeline
        def p(job):
            job.step("work", work, job)
    """)
    sandbox.enqueue("p")
    engine = sandbox.start()
    sandbox.wait_at("before")
    (run,) = filter(None, engine.pool.runs.values())
    silent_since = run.worker.progress_at
    sandbox.open("before")
    sandbox.wait_at("after")
    assert run.worker.progress_at > silent_since
    sandbox.open("after")


def test_a_dry_run_starts_remembers_and_does_nothing(sandbox):
    sandbox.write("""
        @pipeline
        def p(job):
            note(job.recall("before", ["seen"]))
            job.remember("save", {"seen": True})
            job.enqueue("next", "p", {})
            job.once("post", lambda key: note("posted"))
    """)
    for _ in range(2):
        sandbox.workspace.hosting.run("p", {}, dry_run=True)
    assert ([job.status for job in sandbox.jobs()], sandbox.notes) == (
        ["cancelled"] * 2,
        ["{}"] * 2,
    )
