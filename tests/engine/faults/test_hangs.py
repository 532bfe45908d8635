"""Steps that never return, under the real daemon."""

from tests.engine.faults.gated import CODE
from tests.support.waiting import wait_for


def stuck_steps(sandbox):
    return [beat.step for beat in sandbox.status().heartbeats if beat.worker is None]


def test_a_hung_step_is_replaced_and_an_edited_config_followed_with_no_restart(sandbox):
    sandbox.write(
        CODE
        + """
    @pipeline
    def hangs(job):
        job.step("hang", gate, "hang", timeout_seconds=0.1)
        note("went on")
    """,
        engine={"workers": 1},
        retry={"max_attempts": 1},
    )
    hung = sandbox.enqueue("hangs")
    engine = sandbox.daemon()
    sandbox.wait_until(sandbox.enqueue("quick"), "done")
    assert wait_for(lambda: stuck_steps(sandbox)) == ["hang"]
    sandbox.open("hang")
    wait_for(lambda: not stuck_steps(sandbox))
    assert (sandbox.job(hung).reason, "went on" in sandbox.notes) == ("max_attempts", False)

    sandbox.configure(engine={"workers": 2, "modules": ["pipelines.py", "json"]})
    wait_for(lambda: "engine.modules needs a restart" in engine.log())
    sandbox.config_path.write_text("[engine]\nworkers = two\n")
    wait_for(lambda: "The last good config stays in force" in engine.log())
    sandbox.enqueue("gated")
    sandbox.enqueue("gated")
    sandbox.wait_at("second", times=2)


def test_a_hung_step_on_a_thread_pool_of_its_own_keeps_no_drain_from_exiting(sandbox):
    sandbox.write(
        """
        from concurrent.futures import ThreadPoolExecutor

        def hang():
            ThreadPoolExecutor(1).submit(time.sleep, 3600).result()

        @pipeline
        def p(job):
            job.step("hang", hang, timeout_seconds=0.1)
        """,
        retry={"max_attempts": 1},
    )
    job_id = sandbox.enqueue("p")
    assert sandbox.cli("--daemon", "--drain").returncode == 0
    assert sandbox.job(job_id).reason == "max_attempts"
