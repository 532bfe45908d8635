"""`claim` and `update`, which stay right however many jobs use one key at once."""

import pytest

from csconsole.errors import Refused
from csconsole.store.steps import site_memory
from tests.support.runners import both_runners
from tests.support.waiting import wait_for
from tests.test_manual import examples

COUNTER = """
    def add_one(old):
        note("fn")
        time.sleep(0.002)
        return (old or 0) + 1

    @pipeline
    def count(job):
        job.step("first", note, "first")
        total = job.update("add", "count", add_one)
        job.step("last", note, "last")
        return total
"""
NEWSLETTER = """
    @pipeline
    def send(job, items: list[str], name: str = "new", then: str = ""):
        job.step("fetch", note, "fetch")
        new = job.claim(name, items)
        if then == "enqueue":
            job.enqueue("more", send, {"items": []})
        if then == "once":
            job.once("announce", lambda key: "announced")
        if then == "doubt":
            job.once("announce", lambda key: 1 / 0)
        if then == "gate":
            job.step("wait", gate, "wait")
        if then == "fail":
            raise PermanentError("No.")
        if then:
            job.review("look", "Send these?")
        job.once("send", lambda key: [note(f"sent {item}") for item in new])
        return new
"""


def stored(sandbox, key, site="default"):
    return sandbox.workspace.resources.store.read(site_memory.recall, site, [key]).get(key)


def send(sandbox, items, site="default", **more):
    return sandbox.finish("send", {"items": list(items), **more}, site=site).job


def cancel(sandbox, job_id):
    sandbox.workspace.actions.cancel([sandbox.job(job_id).seen])


def retry(sandbox, job_id, from_step=None):
    sandbox.workspace.actions.retry([sandbox.job(job_id).seen], from_step)
    sandbox.drain()
    return sandbox.job(job_id)


@pytest.mark.parametrize(("jobs", "workers"), [(40, 8), (200, 200)])
def test_jobs_side_by_side_count_exactly_and_call_fn_once_each(sandbox, jobs, workers):
    sandbox.write(COUNTER, engine={"workers": workers})
    for _ in range(jobs):
        sandbox.enqueue("count")
    sandbox.drain()
    assert sorted(job.result for job in sandbox.jobs()) == list(range(1, jobs + 1))
    assert (stored(sandbox, "count"), sandbox.notes.count("fn")) == (str(jobs), jobs)


def test_fn_runs_outside_any_transaction_and_again_if_another_process_came_first(sandbox):
    sandbox.write("""
        @pipeline
        def add(job, amount: int):
            def plus(old):
                if note(f"{amount} to {old}") and amount == 1:
                    gate("fn")
                return (old or 0) + amount

            return job.update("add", "count", plus)
    """)
    slow = sandbox.enqueue("add", {"amount": 1})
    sandbox.start()
    sandbox.wait_at("fn")
    assert sandbox.cli("run", "add", "--input", '{"amount": 10}').returncode == 0
    sandbox.open("fn")
    assert sandbox.wait_until(slow, "done").result == 11
    assert [note for note in sandbox.notes if " to " in note] == [
        "1 to None",
        "10 to None",
        "1 to 10",
    ]


def test_update_shares_the_sites_memory_with_recall_and_remember(sandbox):
    sandbox.write("""
        @pipeline
        def p(job):
            first = job.update("first", "fresh", lambda old: [old])
            job.remember("set", {"seen": ["a"]})
            added = job.update("add", "seen", lambda old: (*old, "b"))
            return [first, added, job.recall("get", ["seen"])]
    """)
    expected = [[None], ["a", "b"], {"seen": ["a", "b"]}]
    assert [sandbox.finish("p", site=site).job.result for site in "xy"] == [expected] * 2


@pytest.mark.parametrize("from_step", ["first", "add"])
def test_retry_from_does_not_add_twice(sandbox, from_step):
    sandbox.write(COUNTER)
    job = retry(sandbox, sandbox.finish("count").job.id, from_step)
    assert (job.result, stored(sandbox, "count"), sandbox.notes.count("last")) == (1, "1", 2)


def test_a_kept_update_keeps_its_place_for_the_next_redo(sandbox):
    sandbox.write(COUNTER)
    job_id = retry(sandbox, sandbox.finish("count").job.id, "first").id
    assert [step.path for step in sandbox.detail(job_id).steps] == ["first", "add", "last"]
    assert (retry(sandbox, job_id, "add").result, sandbox.notes.count("first")) == (1, 2)


def test_a_job_killed_after_its_claim_and_update_repeats_neither(sandbox):
    sandbox.write("""
        @pipeline
        def p(job):
            got = [job.claim("new", ["a"]), job.update("add", "count", lambda old: (old or 0) + 1)]
            job.step("wait", gate, "wait")
            return got
    """)
    job_id = sandbox.enqueue("p")
    daemon = sandbox.daemon()
    sandbox.wait_at("wait")
    daemon.kill()
    daemon.wait()
    sandbox.open("wait")
    sandbox.drain()
    assert (sandbox.job(job_id).result, stored(sandbox, "count")) == ([["a"], 1], "1")
    shown = [line.split()[:3] for line in sandbox.cli("show", job_id).stdout.splitlines()]
    assert ["new", "claim", "done"] in shown
    assert ["add", "update", "done"] in shown


def test_an_fn_that_hangs_holds_up_its_key_only_until_it_times_out(sandbox):
    sandbox.write(
        """
        @pipeline
        def p(job, hang: bool):
            return job.update("add", "count", lambda old: [gate("fn"), 99][1] if hang else 1)
        """,
        engine={"step_timeout_seconds": 1},
        retry={"max_attempts": 1},
    )
    hung = sandbox.enqueue("p", {"hang": True})
    sandbox.start()
    sandbox.wait_at("fn")
    try:
        assert sandbox.wait_until(sandbox.enqueue("p", {"hang": False}), "done").result == 1
        assert "timed out" in sandbox.wait_until(hung, "failed").detail
    finally:
        sandbox.open("fn")
    assert stored(sandbox, "count") == "1"


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ("job.update('u', 'k', lambda old: old + 1)", "TypeError"),
        ("job.update('u', 'k', lambda old: {1})", "is not JSON"),
        ("job.update('u', 'k', lambda old: job.claim('c', ['k']))", "Steps do not nest"),
        ("job.update('u', ['k'], str)", "takes one key, as text"),
        ("job.update('u', 'k', 1)", "a function from its old value"),
        ("job.claim('c', ['k', 2])", "should be text"),
        ("job.claim('c', None)", "should be text"),
        ("job.claim('c', ['k', '\\ud800'])", "is not JSON"),
    ],
)
def test_a_wrong_call_fails_its_job_and_stores_nothing(sandbox, call, said):
    sandbox.write(f"""
        @pipeline
        def wrong(job):
            {call}

        @pipeline
        def right(job):
            return [job.claim("c", "k"), job.update("u", "k", repr)]
    """)
    job = sandbox.finish("wrong").job
    assert job.status == "failed"
    assert said in job.detail
    assert sandbox.finish("right").job.result == [["k"], "None"]


def test_a_held_newsletter_is_not_sent_twice(sandbox):
    sandbox.write(NEWSLETTER)
    held = send(sandbox, "ab", then="review")
    assert send(sandbox, "abc").result == ["c"]
    sandbox.workspace.actions.release([held.seen])
    assert sandbox.wait_until(held.id, "done").result == ["a", "b"]
    assert [note for note in sandbox.notes if "sent" in note] == ["sent c", "sent a", "sent b"]


def test_claims_keep_their_order_have_no_repeats_and_are_kept_by_name_and_site(sandbox):
    sandbox.write(NEWSLETTER)
    assert send(sandbox, "cabca").result == ["c", "a", "b"]
    assert send(sandbox, "zbyz").result == ["z", "y"]
    assert send(sandbox, "ab", name="renamed").result == ["a", "b"]
    assert send(sandbox, "ab", site="other").result == ["a", "b"]


def rename(sandbox, name):
    sandbox.write(NEWSLETTER.replace("job.claim(name,", f"job.claim({name!r},"))


def release(sandbox, job_id):
    sandbox.workspace.actions.release([sandbox.job(job_id).seen])
    sandbox.drain()
    return sandbox.job(job_id)


@both_runners
def test_a_renamed_claim_is_held_until_its_keys_are_carried_over(sandbox):
    sandbox.write(NEWSLETTER)
    send(sandbox, "ab")
    in_review = send(sandbox, "c", then="review")
    rename(sandbox, "unsent")
    assert send(sandbox, "d").result == ["d"]
    held = send(sandbox, "abcde")
    assert (held.reason, "memory --carry-over new unsent" in held.detail) == ("code_changed", True)
    assert "Carried 3 claims" in sandbox.cli("memory", "--carry-over", "new", "unsent").stderr
    assert release(sandbox, held.id).result == ["e"]
    assert release(sandbox, in_review.id).result == ["c"]
    assert sorted(note[-1] for note in sandbox.notes if "sent" in note) == list("abcde")
    sandbox.write(NEWSLETTER)  # The deploy is rolled back.
    assert send(sandbox, "e").reason == "code_changed"


def test_a_redo_is_no_word_that_a_held_claim_was_not_renamed(sandbox):
    sandbox.write(NEWSLETTER)
    send(sandbox, "a")
    rename(sandbox, "unsent")
    held = send(sandbox, "a")
    assert sandbox.cli("retry", held.id, "--from", "unsent", "--yes").returncode == 0
    sandbox.drain()
    assert sandbox.detail(held.id).job.reason == "code_changed"


def test_a_release_starts_a_renamed_claim_afresh_and_it_is_held_no_more(sandbox):
    sandbox.write(NEWSLETTER)
    send(sandbox, "abc")
    rename(sandbox, "unsent")
    assert release(sandbox, send(sandbox, "a").id).result == ["a"]
    assert send(sandbox, "ab").result == ["b"]
    sandbox.write(NEWSLETTER.replace("job.claim(name,", "job.claim('un' + 'sent',"))
    assert send(sandbox, "abc").result == ["c"]


def test_a_second_claim_of_the_same_keys_is_no_rename(sandbox):
    sandbox.write(NEWSLETTER)
    send(sandbox, "ab")
    sandbox.write(NEWSLETTER.replace("return new", "return job.claim('tweeted', items)"))
    assert send(sandbox, "ab").result == ["a", "b"]


MAP = """
    @pipeline
    def p(job):
        def feed(child, number):
            child.update("add", "count", lambda old: (old or 0) + 1)
            return child.claim("new", [f"item {n:02}" for n in range(number, number + 5)])

        return sorted(key for keys in job.map("feeds", feed, range(20)) for key in keys)
"""
ITEMS = [f"item {n:02}" for n in range(24)]


def test_two_children_of_a_map_never_share_a_key(sandbox):
    sandbox.write(MAP)
    assert (sandbox.finish("p").job.result, stored(sandbox, "count")) == (ITEMS, "20")
    assert sandbox.finish("p").job.result == []


def test_a_dry_run_sees_what_a_real_one_would_and_stores_nothing(sandbox):
    sandbox.write(MAP)
    for expected, count in ((ITEMS, None), ([], "20")):
        assert sandbox.cli("run", "p", "--dry-run").returncode == 0
        assert (sandbox.jobs()[-1].result, stored(sandbox, "count")) == (expected, count)
        assert sandbox.finish("p").job.result == expected


def test_retry_from_keeps_a_claim(sandbox):
    sandbox.write(NEWSLETTER)
    job = retry(sandbox, send(sandbox, "ab").id, "fetch")
    assert (job.result, sandbox.notes.count("fetch")) == (["a", "b"], 2)


def test_a_failed_job_keeps_its_claims_until_it_is_cancelled(sandbox):
    sandbox.write(NEWSLETTER)
    failed = send(sandbox, "ab", then="fail")
    assert (failed.status, send(sandbox, "ab").result) == ("failed", [])
    cancel(sandbox, failed.id)
    assert send(sandbox, "ab").result == ["a", "b"]
    assert send(sandbox, "ab").result == []


def test_a_cancelled_job_gives_its_claims_back_only_once_its_run_has_ended(sandbox):
    sandbox.write(NEWSLETTER)
    running = sandbox.enqueue("send", {"items": ["a"], "then": "gate"})
    sandbox.start()
    sandbox.wait_at("wait")
    cancel(sandbox, running)
    assert sandbox.wait_until(sandbox.enqueue("send", {"items": ["a"]}), "done").result == []
    sandbox.open("wait")
    wait_for(sandbox.start().is_drained)
    assert send(sandbox, "a").result == ["a"]


@pytest.mark.parametrize("began", ["once", "doubt", "enqueue"])
@pytest.mark.parametrize("redone", [False, True])
def test_a_cancelled_job_that_began_an_action_keeps_its_claims(sandbox, began, redone):
    sandbox.write(NEWSLETTER)
    held = send(sandbox, "a", then=began)
    if redone:
        sandbox.workspace.actions.pause()
        retry(sandbox, held.id, "fetch")
    cancel(sandbox, held.id)
    if redone:
        sandbox.workspace.actions.resume()
    assert send(sandbox, "ab").result == ["b"]


def test_the_retry_of_a_cancelled_job_takes_the_same_keys_again(sandbox):
    sandbox.write(NEWSLETTER)
    first = send(sandbox, "ab", then="review")
    cancel(sandbox, first.id)
    second = send(sandbox, "b", then="review")
    cancel(sandbox, second.id)
    held_again = retry(sandbox, first.id)
    assert send(sandbox, "abc").result == ["c"]
    with pytest.raises(Refused, match=f"job {first.id} now has"):
        retry(sandbox, second.id)
    sandbox.workspace.actions.release([held_again.seen])
    assert sandbox.wait_until(first.id, "done").result == ["a", "b"]


@pytest.mark.parametrize("from_step", [None, "fetch"])
def test_a_retry_is_refused_with_the_job_that_has_the_keys(sandbox, from_step):
    sandbox.write(NEWSLETTER)
    cancelled = send(sandbox, "ab", then="review")
    cancel(sandbox, cancelled.id)
    other = send(sandbox, "b")
    with pytest.raises(Refused, match=f'job {other.id} now has "b" under "new"'):
        retry(sandbox, cancelled.id, from_step)
    assert (sandbox.job(cancelled.id).status, send(sandbox, "ab").result) == ("cancelled", ["a"])


def test_the_manuals_newsletter_sends_each_link_once(sandbox):
    (example,) = (
        code for code in examples("docs/how-to/write-a-pipeline.md") if "job.claim" in code
    )
    sandbox.write(example)
    nights = (["a", "b"], ["b"], ["b", "c"])
    issues = [sandbox.finish("newsletter", {"links": links}).job.result for links in nights]
    assert (issues, (sandbox.folder / "issue-2.txt").read_text()) == ([1, None, 2], "c")
