"""`claim` and `update`, which stay right however many jobs use one key at once."""

import pytest

from csconsole.errors import Refused
from csconsole.store.jobs import memory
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


def stored(desk, key, site="default"):
    return desk.workspace.resources.store.read(memory.recall, site, [key]).get(key)


def send(desk, items, site="default", **more):
    return desk.finish("send", {"items": list(items), **more}, site=site).job


def cancel(desk, job_id):
    desk.workspace.actions.cancel([desk.job(job_id).seen])


def retry(desk, job_id, from_step=None):
    desk.workspace.actions.retry([desk.job(job_id).seen], from_step)
    desk.drain()
    return desk.job(job_id)


@pytest.mark.parametrize(("jobs", "workers"), [(40, 8), (200, 200)])
def test_jobs_side_by_side_count_exactly_and_call_fn_once_each(desk, jobs, workers):
    desk.write(COUNTER, engine={"workers": workers})
    for _ in range(jobs):
        desk.enqueue("count")
    desk.drain()
    assert sorted(job.result for job in desk.jobs()) == list(range(1, jobs + 1))
    assert (stored(desk, "count"), desk.notes.count("fn")) == (str(jobs), jobs)


def test_fn_runs_outside_any_transaction_and_again_if_another_process_came_first(desk):
    desk.write("""
        @pipeline
        def add(job, amount: int):
            def plus(old):
                if note(f"{amount} to {old}") and amount == 1:
                    gate("fn")
                return (old or 0) + amount

            return job.update("add", "count", plus)
    """)
    slow = desk.enqueue("add", {"amount": 1})
    desk.start()
    desk.wait_at("fn")
    assert desk.cli("run", "add", "--input", '{"amount": 10}').returncode == 0
    desk.open("fn")
    assert desk.wait_until(slow, "done").result == 11
    assert [note for note in desk.notes if " to " in note] == ["1 to None", "10 to None", "1 to 10"]


def test_update_shares_the_sites_memory_with_recall_and_remember(desk):
    desk.write("""
        @pipeline
        def p(job):
            first = job.update("first", "fresh", lambda old: [old])
            job.remember("set", {"seen": ["a"]})
            added = job.update("add", "seen", lambda old: (*old, "b"))
            return [first, added, job.recall("get", ["seen"])]
    """)
    expected = [[None], ["a", "b"], {"seen": ["a", "b"]}]
    assert [desk.finish("p", site=site).job.result for site in "xy"] == [expected] * 2


@pytest.mark.parametrize("from_step", ["first", "add"])
def test_retry_from_does_not_add_twice(desk, from_step):
    desk.write(COUNTER)
    job = retry(desk, desk.finish("count").job.id, from_step)
    assert (job.result, stored(desk, "count"), desk.notes.count("last")) == (1, "1", 2)


def test_a_kept_update_keeps_its_place_for_the_next_redo(desk):
    desk.write(COUNTER)
    job_id = retry(desk, desk.finish("count").job.id, "first").id
    assert [step.path for step in desk.detail(job_id).steps] == ["first", "add", "last"]
    assert (retry(desk, job_id, "add").result, desk.notes.count("first")) == (1, 2)


def test_a_job_killed_after_its_claim_and_update_repeats_neither(desk):
    desk.write("""
        @pipeline
        def p(job):
            got = [job.claim("new", ["a"]), job.update("add", "count", lambda old: (old or 0) + 1)]
            job.step("wait", gate, "wait")
            return got
    """)
    job_id = desk.enqueue("p")
    daemon = desk.daemon()
    desk.wait_at("wait")
    daemon.kill()
    daemon.wait()
    desk.open("wait")
    desk.drain()
    assert (desk.job(job_id).result, stored(desk, "count")) == ([["a"], 1], "1")
    shown = [line.split()[:3] for line in desk.cli("show", job_id).stdout.splitlines()]
    assert ["new", "claim", "done"] in shown
    assert ["add", "update", "done"] in shown


def test_an_fn_that_hangs_holds_up_its_key_only_until_it_times_out(desk):
    desk.write(
        """
        @pipeline
        def p(job, hang: bool):
            return job.update("add", "count", lambda old: [gate("fn"), 99][1] if hang else 1)
        """,
        engine={"step_timeout_seconds": 1},
        retry={"max_attempts": 1},
    )
    hung = desk.enqueue("p", {"hang": True})
    desk.start()
    desk.wait_at("fn")
    try:
        assert desk.wait_until(desk.enqueue("p", {"hang": False}), "done").result == 1
        assert "timed out" in desk.wait_until(hung, "failed").detail
    finally:
        desk.open("fn")
    assert stored(desk, "count") == "1"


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
def test_a_wrong_call_fails_its_job_and_stores_nothing(desk, call, said):
    desk.write(f"""
        @pipeline
        def wrong(job):
            {call}

        @pipeline
        def right(job):
            return [job.claim("c", "k"), job.update("u", "k", repr)]
    """)
    job = desk.finish("wrong").job
    assert job.status == "failed"
    assert said in job.detail
    assert desk.finish("right").job.result == [["k"], "None"]


def test_a_held_newsletter_is_not_sent_twice(desk):
    desk.write(NEWSLETTER)
    held = send(desk, "ab", then="review")
    assert send(desk, "abc").result == ["c"]
    desk.workspace.actions.release([held.seen])
    assert desk.wait_until(held.id, "done").result == ["a", "b"]
    assert [note for note in desk.notes if "sent" in note] == ["sent c", "sent a", "sent b"]


def test_claims_keep_their_order_have_no_repeats_and_are_kept_by_name_and_site(desk):
    desk.write(NEWSLETTER)
    assert send(desk, "cabca").result == ["c", "a", "b"]
    assert send(desk, "zbyz").result == ["z", "y"]
    assert send(desk, "ab", name="renamed").result == ["a", "b"]
    assert send(desk, "ab", site="other").result == ["a", "b"]


MAP = """
    @pipeline
    def p(job):
        def feed(child, number):
            child.update("add", "count", lambda old: (old or 0) + 1)
            return child.claim("new", [f"item {n:02}" for n in range(number, number + 5)])

        return sorted(key for keys in job.map("feeds", feed, range(20)) for key in keys)
"""
ITEMS = [f"item {n:02}" for n in range(24)]


def test_two_children_of_a_map_never_share_a_key(desk):
    desk.write(MAP)
    assert (desk.finish("p").job.result, stored(desk, "count")) == (ITEMS, "20")
    assert desk.finish("p").job.result == []


def test_a_dry_run_sees_what_a_real_one_would_and_stores_nothing(desk):
    desk.write(MAP)
    for expected, count in ((ITEMS, None), ([], "20")):
        assert desk.cli("run", "p", "--dry-run").returncode == 0
        assert (desk.jobs()[-1].result, stored(desk, "count")) == (expected, count)
        assert desk.finish("p").job.result == expected


def test_retry_from_keeps_a_claim(desk):
    desk.write(NEWSLETTER)
    job = retry(desk, send(desk, "ab").id, "fetch")
    assert (job.result, desk.notes.count("fetch")) == (["a", "b"], 2)


def test_a_failed_job_keeps_its_claims_until_it_is_cancelled(desk):
    desk.write(NEWSLETTER)
    failed = send(desk, "ab", then="fail")
    assert (failed.status, send(desk, "ab").result) == ("failed", [])
    cancel(desk, failed.id)
    assert send(desk, "ab").result == ["a", "b"]
    assert send(desk, "ab").result == []


def test_a_cancelled_job_gives_its_claims_back_only_once_its_run_has_ended(desk):
    desk.write(NEWSLETTER)
    running = desk.enqueue("send", {"items": ["a"], "then": "gate"})
    desk.start()
    desk.wait_at("wait")
    cancel(desk, running)
    assert desk.wait_until(desk.enqueue("send", {"items": ["a"]}), "done").result == []
    desk.open("wait")
    wait_for(desk.start().is_drained)
    assert send(desk, "a").result == ["a"]


@pytest.mark.parametrize("began", ["once", "doubt", "enqueue"])
@pytest.mark.parametrize("redone", [False, True])
def test_a_cancelled_job_that_began_an_action_keeps_its_claims(desk, began, redone):
    desk.write(NEWSLETTER)
    held = send(desk, "a", then=began)
    if redone:
        desk.workspace.actions.pause()
        retry(desk, held.id, "fetch")
    cancel(desk, held.id)
    if redone:
        desk.workspace.actions.resume()
    assert send(desk, "ab").result == ["b"]


def test_the_retry_of_a_cancelled_job_takes_the_same_keys_again(desk):
    desk.write(NEWSLETTER)
    first = send(desk, "ab", then="review")
    cancel(desk, first.id)
    second = send(desk, "b", then="review")
    cancel(desk, second.id)
    held_again = retry(desk, first.id)
    assert send(desk, "abc").result == ["c"]
    with pytest.raises(Refused, match=f"job {first.id} now has"):
        retry(desk, second.id)
    desk.workspace.actions.release([held_again.seen])
    assert desk.wait_until(first.id, "done").result == ["a", "b"]


@pytest.mark.parametrize("from_step", [None, "fetch"])
def test_a_retry_is_refused_with_the_job_that_has_the_keys(desk, from_step):
    desk.write(NEWSLETTER)
    cancelled = send(desk, "ab", then="review")
    cancel(desk, cancelled.id)
    other = send(desk, "b")
    with pytest.raises(Refused, match=f'job {other.id} now has "b" under "new"'):
        retry(desk, cancelled.id, from_step)
    assert (desk.job(cancelled.id).status, send(desk, "ab").result) == ("cancelled", ["a"])


def test_the_manuals_newsletter_sends_each_link_once(desk):
    (example,) = (
        code for code in examples("docs/how-to/write-a-pipeline.md") if "job.claim" in code
    )
    desk.write(example)
    nights = (["a", "b"], ["b"], ["b", "c"])
    issues = [desk.finish("newsletter", {"links": links}).job.result for links in nights]
    assert (issues, (desk.folder / "issue-2.txt").read_text()) == ([1, None, 2], "c")
