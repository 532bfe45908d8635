import re
import subprocess
import sys
import threading

import pytest
from pydantic import BaseModel

from csconsole import PermanentError, TransientError, checks, pipeline, testing
from csconsole.testing import crash_test, rehearse, tool_call
from tests.support.checkout import ROOT

MANUAL = (ROOT / "docs/how-to/test-a-pipeline.md").read_text()


class Title(BaseModel):
    text: str


@pipeline
def titled(job):
    return job.ask("title", role="any role", prompt="A title?", system="Be brief.", schema=Title)


@pipeline
def share(job, text: str):
    pass


def test_the_manuals_examples_pass_with_no_config_key_or_sdk(tmp_path):
    examples = "\n\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL))
    tests = re.findall(r"def (test_\w+)", examples)
    calls = "".join(f"{name}()\n" for name in tests)
    script = f"{examples}\n{calls}import sys\nassert 'anthropic' not in sys.modules"
    subprocess.run([sys.executable, "-W", "error", "-c", script], cwd=tmp_path, check=True)
    assert len(tests) == 3
    assert not list(tmp_path.iterdir())


def test_the_public_names_are_documented():
    names = [*testing.__all__, *testing.Rehearsal.__annotations__, *testing.Request.__annotations__]
    assert [name for name in names if f"`{name}" not in MANUAL] == []


@pytest.mark.parametrize(
    "reply",
    [
        '{"text": "Hi"}',
        {"text": "Hi"},
        Title(text="Hi"),
        lambda request: {"text": "Hi" if request.system == "Be brief." else "?"},
        [TransientError("busy", retry_after=3000), TimeoutError, {"text": "Hi"}],
        [{"wrong": 1}, {"text": "Hi"}],
    ],
)
def test_each_kind_of_reply(reply):
    assert rehearse(titled, replies={"title": reply}).result == {"text": "Hi"}


@pytest.mark.parametrize(
    ("reply", "reason", "calls"),
    [(TransientError(), "max_attempts", 2), (PermanentError(), "error", 1), ("no", "rejected", 2)],
)
def test_a_failing_model_fails_the_job(reply, reason, calls):
    job = rehearse(titled, replies={"title": reply}, max_attempts=2)
    assert (job.status, job.reason, len(job.requests)) == ("failed", reason, calls)
    assert reason in repr(job)


@pytest.mark.parametrize(
    ("options", "error", "said"),
    [
        ({}, AssertionError, 'Step "title" asked the writer role, and no reply is scripted'),
        ({"replies": {"titel": "x"}}, AssertionError, 'Did you mean "titel"'),
        ({"replies": [""]}, AssertionError, "(?s)run out.*The answer was empty"),
        ({"replies": [5]}, TypeError, 'The reply for "title" is 5'),
        ({"replies": "text"}, TypeError, "a dict by step name"),
        ({"replies": [lambda request: 1 / 0]}, ZeroDivisionError, "division"),
        ({"replies": ["x"], "verdicts": {"title": False}}, TypeError, "None to pass"),
        ({"replys": []}, TypeError, "no option replys"),
    ],
)
def test_a_mistake_in_the_script_reaches_the_test_past_an_optional_step(options, error, said):
    @pipeline
    def forgiving(job):
        job.ask("title", role="writer", prompt="?", checks=[checks.rubric("Good")], optional=True)

    with pytest.raises(error, match=said):
        rehearse(forgiving, **options)


def test_everything_that_a_job_leaves_behind_is_shown():
    @pipeline
    def nightly(job):
        nights = job.recall("read", ["nights"])["nights"] + job.settings["stride"]
        job.log(f"{job.site} {job.key}")
        role = job.route("who", "A poem", {"poet": "verse", "clerk": "prose"})
        text = job.review("look", job.ask("write", role=role, prompt="Go"))
        job.remember("keep", {"nights": nights})
        job.enqueue("next", share, {"text": text})

    site = {"settings": {"stride": 2}, "memory": {"nights": 1}, "site": "blog", "key": "k"}
    job = rehearse(nightly, replies=["poet", "A rose"], **site)
    assert job.steps == {"read": {"nights": 1}, "who": "poet", "write": "A rose"}
    job.release()
    assert [request.role for request in job.requests] == ["router", "poet"]
    assert (job.logs, job.memory, job.review) == (["blog k"], {"nights": 3}, None)
    assert job.enqueued == [("share", {"text": "A rose"})]
    with pytest.raises(RuntimeError, match="it is done"):
        job.release()


def test_an_agent_calls_its_real_tools():
    def double(number: int) -> int:
        """Twice the number."""
        return 2 * number

    @pipeline
    def reckon(job):
        return job.agent("sum", role="writer", prompt="?", tools=[double], max_turns=3)

    replies = [tool_call("double", number=21), lambda request: request.tool_results[0]]
    assert rehearse(reckon, replies=replies).result == "42"


def test_a_maps_children_are_scripted_by_path_or_name():
    @pipeline
    def parts(job):
        return job.map("parts", lambda child, _: child.ask("w", role="r", prompt="?"), [1, 2, 3])

    job = rehearse(parts, replies={"parts[2]/w": "own", "w": [TransientError(), "shared"]})
    assert job.result == ["shared", "own", "shared"]


def test_a_bug_and_a_time_out_end_the_job_as_in_production():
    never = threading.Event()

    @pipeline
    def broken(job):
        job.step("slow", never.wait, timeout_seconds=0.01, optional=True)
        job.step("sum", lambda: 1 / 0)

    job = rehearse(broken, max_attempts=1)
    never.set()
    assert (job.reason, job.steps) == ("error", {"slow": None})
    assert "ZeroDivisionError" in job.traceback


class Blog(list):
    def post(self, key="post"):
        self.append(key)
        return "url"

    def find(self, key):
        return "url" if key in self else None

    def crash_test(self, publish):
        @pipeline
        def article(job):
            job.ask("write", role="writer", prompt="?")
            return publish(job, self)

        return crash_test(article, replies=["Text"], observe=self.copy, reset=self.clear)


def test_a_sound_pipeline_survives_every_crash_and_buys_its_reply_once():
    trials = Blog().crash_test(lambda job, blog: job.once("post", blog.post, find=blog.find))
    assert list(trials) == [
        'after "write" has run, before it is stored',
        'after "write" is stored',
        'before the act of "post", before its intent is stored',
        'before the act of "post", after its intent is stored',
        'after "post" has run, before it is stored',
        'after "post" is stored',
        "after the function has ended, before the job's end is stored",
    ]
    assert {(job.status, len(job.requests)) for job in trials.values()} == {("done", 1)}


def test_actions_in_a_map_survive_every_crash():
    def publish(job, blog):
        return job.map("all", lambda child, _: child.once("p", blog.post, find=blog.find), [1, 2])

    assert 'after "all[2]/p" has run, before it is stored' in Blog().crash_test(publish)


def test_with_no_find_only_a_crash_around_the_act_needs_a_person():
    trials = Blog().crash_test(lambda job, blog: job.once("post", blog.post))
    assert [job.reason for job in trials.values()].count("unknown_outcome") == 2


def test_a_folder_can_be_observed_as_it_lists_itself(tmp_path):
    @pipeline
    def saves(job):
        job.step("save", lambda: (tmp_path / "same name each time").touch())

    def reset():
        for file in tmp_path.iterdir():
            file.unlink()

    assert len(crash_test(saves, observe=tmp_path.iterdir, reset=reset)) == 3


def in_a_step_of_a_map(job, blog):
    job.map("all", lambda child, item: child.step("post", blog.post, item), ["a", "b"])


def with_a_find_that_trusts_its_own_memory(job, blog):
    def find(key):
        blog.asked = getattr(blog, "asked", 0) + 1
        return "url" if blog.asked > 1 else None

    job.step("start", setattr, blog, "asked", 0)
    return job.once("post", blog.post, find=find)


@pytest.mark.parametrize(
    ("publish", "said"),
    [
        (lambda job, blog: job.step("post", blog.post), '"post" has run, before it is stored'),
        (lambda job, blog: blog.post(), r"job's end is stored, observe\(\) gives \['post', 'post"),
        (in_a_step_of_a_map, "has run, before it is stored"),
        (lambda job, blog: job.once("p", blog.post, find=lambda key: None), '"p" has run'),
        (lambda job, blog: job.once("p", blog.post, find=lambda key: "url"), "nothing was publ"),
        (lambda job, blog: job.once("p", blog.post, find=lambda k: k in blog or None), "is True"),
        (with_a_find_that_trusts_its_own_memory, r"observe\(\) gives \[\]"),
        (lambda job, blog: blog.post(object()), "Two runs with no crash differ"),
        (lambda job, blog: 1 / 0, "(?s)not done.*ZeroDivisionError"),
    ],
)
def test_an_unsound_pipeline_is_caught(publish, said):
    with pytest.raises(AssertionError, match=said):
        Blog().crash_test(publish)


def test_claims_and_updates_are_scripted_shown_and_survive_every_crash():
    sent = {}

    @pipeline
    def newsletter(job):
        def read(child, feed):
            new = child.claim("new", [feed, "both"])
            child.update("count", "items", lambda old: (old or 0) + len(new))
            return new

        new = sorted(key for keys in job.map("feeds", read, ["a", "b"]) for key in keys)
        issue = job.update("number", "issue", lambda old: (old or 0) + 1)
        job.once("send", lambda key: sent.setdefault(key, [issue, new]), find=sent.get)
        return [issue, new]

    first = rehearse(newsletter, claims={"new": ["a"], "other": ["b"]})
    assert (first.result, first.memory) == ([1, ["b", "both"]], {"items": 2, "issue": 1})
    assert (sorted(first.claims["new"]), first.claims["other"]) == (["a", "b", "both"], ["b"])
    assert rehearse(newsletter, claims=first.claims, memory=first.memory).result == [2, []]
    with pytest.raises(TypeError, match="lists of text by name"):
        rehearse(newsletter, claims={"new": "a"})

    trials = crash_test(newsletter, observe=sent.values, reset=sent.clear)
    assert {'after "feeds[a]/new" is stored', 'after "number" is stored'} <= trials.keys()
    assert all(job.memory == {"items": 3, "issue": 1} for job in trials.values())


def test_a_review_with_fields_is_rejected_and_then_released_with_an_edit():
    @pipeline
    def lettered(job):
        return job.review("read", {"body": job.ask("write", role="writer", prompt="Write.")})

    job = rehearse(lettered, replies=["Long.", "Short."]).reject("Be brief.")
    assert job.review == {"body": "Short."}
    assert job.release({"body": "Mine."}).result == {"body": "Mine."}
