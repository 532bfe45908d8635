"""What has really happened, kept outside the product, and the six rules that it must keep.

1. An action happens at most once, and none begins in a job that was retracted.
2. What goes out was made from the job's present input, by the prompt and code that `show` names.
3. A redo gets its own claims back. No two jobs ever hold one key.
4. A stored reply is bought again only on a person's word, and no call is sent whose reservation
   does not fit. A retry waits for the earlier attempt to end.
5. A job ends, waits for something that can still come, or is listed under Needs you.
6. What a person wrote is never dropped without their word.

`begin_WHAT` hears that a contact has begun, and `do_WHAT` has its effect and gives its result.
"""

import json
import re
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count

from tests.simulation.clock import DAY_SECONDS
from tests.simulation.steps import STARTS_A_MINUTE, WAIT_SECONDS

BAD = "bad."
CALL_USD = 1.0
HELD = ("failed", "quarantined")
WORK = ("step", "tool", "act", "update")
CALLS = ("model", "judge")


class Violation(Exception):
    """`kind` is the same for every sequence that shows the same fault."""

    def __init__(self, rule, kind, evidence):
        super().__init__(f"Rule {rule}: {kind}. {evidence}")
        self.kind = f"Rule {rule}: {kind}"


class Contact:
    """A pipeline's call to the world outside. It has the fields that `Here.about` gave it."""

    text, turn, prompt, limit = "", 0, None, None
    force = own_sdk = batched = preparatory = is_tool = is_overdue = False

    def __init__(self, **fields):
        vars(self).update(fields)
        self.answered, self.answer = threading.Event(), None

    def __str__(self):
        return f"{self.job}'s {self.what} in {self.place}"

    @property
    def work(self):
        return self.job, self.place, self.what, self.turn

    @property
    def purchase(self):
        """A renamed step is a new one, and the gateway knows a request by all of its text."""
        turn = (self.code, self.text) if self.own_sdk else self.turn
        return self.job, (self.place, self.name), self.what, turn


@dataclass
class Post:
    act: Contact
    mark: str
    is_undone: bool = False
    edit: str | None = None  # by a person, on the live site
    may_overwrite: str | None = None


@dataclass
class JobRecord:
    topic: str = ""
    status: str = "queued"
    is_retracted: bool = False
    may_repeat: bool = False  # A person has released it from a hold about its actions.
    has_acted: bool = False
    is_pruned: bool = False
    undos_in_doubt: int = 0
    stale: set = field(default_factory=set)  # the marks of outputs that a person has had redone
    to_update: set = field(default_factory=set)  # the keys of posts that a redo has yet to correct
    follow_ups: dict = field(default_factory=dict)  # by place
    sleeps: dict = field(default_factory=dict)  # by place: when it may end
    was_woken: bool = False
    events: set = field(default_factory=set)  # those that a person has sent, and it has yet to take
    taken: dict = field(default_factory=dict)  # by sender and event: the place that took it
    edits: dict = field(default_factory=dict)  # by the place of the review


class Record:
    def __init__(self):
        self.violations = []
        self.jobs = defaultdict(JobRecord)
        self.posts = {}  # by the key of the action
        self.in_doubt = {}  # by the same: the acts whose outcome their job never learnt
        self.going_out = []  # contacts that have yet to be held against `show`
        self.day_usd = None
        self.is_paused = False
        self._numbers = count(1)
        self._makers = {}  # by mark: the contact that made it
        self._versions = {}  # by the code version that `show` names: the outputs that have it
        self._under_way = []
        self._starts = []  # under the shared limit
        self._bought = set()
        self._spent = Counter()  # by day. The product may count more, but never less.
        self._holders = {}  # by claim and key

    def require(self, condition, rule, kind, evidence):
        if not condition:
            self.violations.append(Violation(rule, kind, evidence))

    def mark(self, name, maker=None):
        mark = f"{name}-{next(self._numbers)}."
        if maker:
            self._makers[mark] = maker
        return mark

    @property
    def spent_today(self):
        return self._spent[time.time() // DAY_SECONDS]

    # What the pipelines do

    def begin(self, contact):
        if contact.what in WORK:
            # A dry run or a trial is another job, though it may have the same key.
            its_own = (each for each in self._under_way if each.dry == contact.dry)
            earlier = any(each.work == contact.work for each in its_own)
            self.require(not earlier, 4, "a retry began beside the earlier attempt", contact)
            if contact.limit and not contact.force:
                self._take_turn(contact)
        self._under_way.append(contact)
        if contact.dry and contact.what in ("act", "update", "undo"):
            self.require(False, 1, "a dry run acted", contact)
        getattr(self, f"begin_{contact.what}", lambda _: None)(contact)

    def _take_turn(self, contact):
        now = time.time()
        self._starts = [*(at for at in self._starts if at > now - 59), now]
        others = any(
            each.limit and each.what in WORK and not each.is_overdue for each in self._under_way
        )
        is_within = len(self._starts) <= STARTS_A_MINUTE and not others
        self.require(is_within, 4, "a shared limit was passed", contact)

    def end(self, contact, outcome):
        """Returns the outcome and the result. A `lost` contact has its effect, and then fails."""
        self._under_way.remove(contact)
        if outcome != "ok" or contact.is_overdue:
            self._not_stored(contact, outcome)
        elif contact.what == "act":
            self.in_doubt.pop(contact.key, None)
        if outcome == "bad":
            return "ok", BAD
        if outcome not in ("ok", "lost"):
            return outcome, None
        if contact.what in ("update", "undo") and (edit := self._edit_in_the_way(contact)):
            return "edited", edit
        return outcome, getattr(self, f"do_{contact.what}", lambda _: None)(contact)

    def timed_out(self, contact):
        contact.is_overdue = True
        self._bought.discard(contact.purchase)

    def _not_stored(self, contact, outcome):
        if not contact.is_overdue:
            self._bought.discard(contact.purchase)
        if contact.what == "step" and outcome in ("transient", "permanent"):
            # Its own exception may be due to the reply that it got through the gateway.
            self._bought = {each for each in self._bought if each[:2] != contact.purchase[:2]}
        if contact.what in CALLS and outcome in ("transient", "permanent"):
            self._spent[contact.day] -= contact.usd
        self.jobs[contact.job].undos_in_doubt += contact.what == "undo" and outcome == "lost"
        if contact.what == "act" and outcome == "transient" and not contact.is_overdue:
            self.in_doubt.pop(contact.key, None)

    def begin_step(self, contact):
        if not contact.dry:
            kind = "a stored step or reply was bought again unasked"
            self.require(contact.purchase not in self._bought, 4, kind, contact)
            self._bought.add(contact.purchase)

    def do_step(self, contact):
        return f"{contact.text} {self.mark(contact.step, contact)}"

    def begin_model(self, contact):
        self.begin_step(contact)
        contact.day, contact.usd = time.time() // DAY_SECONDS, CALL_USD / (1 + contact.batched)
        self._spent[contact.day] += contact.usd
        fits = self.day_usd is None or self.spent_today <= self.day_usd
        self.require(fits, 4, "a call was sent that does not fit under the cap", contact)

    begin_judge, do_model = begin_model, do_step

    def do_check(self, contact):
        return "It is bad." if contact.text == BAD else None

    def do_views(self, contact):
        return next(self._numbers)

    def do_tool(self, contact):
        return "Found."

    def begin_act(self, contact):
        done = [post for post in self.posts.values() if post.act.work == contact.work]
        is_first = contact.key not in self.posts and (self._may_repeat(contact) or not done)
        self.require(is_first, 1, "an action happened twice", contact)
        self._begin_action(contact)
        self.in_doubt[contact.key] = contact

    def _may_repeat(self, contact):
        """Only a new name, item or argument of a tool makes the same step look like another."""
        looks_new = contact.name != contact.step or contact.place != contact.step or contact.is_tool
        return looks_new and self.jobs[contact.job].may_repeat

    def do_act(self, contact):
        self.jobs[contact.job].has_acted = True
        self.posts[contact.key] = Post(contact, self.mark("post", contact))
        return self.posts[contact.key].mark

    def do_find(self, contact):
        return "Found." if contact.key in self.posts else None

    def begin_update(self, contact):
        post = self.posts.get(contact.key)
        self.require(post and not post.is_undone, 1, "a post that is not out was updated", contact)
        self.going_out.append(contact)

    def do_update(self, contact):
        self.jobs[contact.job].to_update.discard(contact.key)
        return self.mark("post", contact)

    def do_undo(self, contact):
        self.jobs[contact.job].is_retracted = True
        self.require(contact.key in self.posts, 1, "a post that is not out was undone", contact)
        if post := self.posts.get(contact.key):
            post.is_undone = True

    def _edit_in_the_way(self, contact):
        post = self.posts.get(contact.key)
        if post and post.edit and contact.force:
            kind = "an edit to a live post was overwritten unasked"
            self.require(post.may_overwrite == post.edit, 6, kind, contact)
            post.edit = None
        return post and post.edit

    def do_count(self, contact):
        counted = f"{contact.job} {contact.place}"
        is_first = counted not in contact.old or self._may_repeat(contact)
        self.require(is_first, 1, "the memory was updated twice", contact)
        return [*contact.old, counted]

    def do_queued(self, contact):
        job = self.jobs[contact.job]
        if not contact.dry and contact.id not in job.follow_ups.values():
            is_first = contact.place not in job.follow_ups or job.may_repeat
            self.require(is_first, 1, "a follow-up was queued twice", contact)
            job.follow_ups[contact.place + "+" * len(job.follow_ups) * job.may_repeat] = contact.id
            job.has_acted = True
            self._begin_action(contact)

    def _begin_action(self, contact):
        job = self.jobs[contact.job]
        self.require(not job.is_retracted, 1, "an action began in a retracted job", contact)
        is_stopped = self.is_paused or job.status in ("cancelled", "quarantined")
        self.require(not is_stopped, 1, "an action began after a person had stopped it", contact)
        self.going_out.append(contact)

    def do_claimed(self, contact):
        if contact.dry:
            return
        key = contact.step, contact.key
        holder = self._holders.get(key)
        if not contact.got and self._has_acted_in(contact):
            return  # A second child with this key would do again what the first has done.
        if not contact.got:
            self.require(holder != contact.job, 3, "a job did not get its own claim back", contact)
            return
        if holder not in (None, contact.job):
            is_free = self.jobs[holder].status == "cancelled" and not self.jobs[holder].has_acted
            self.require(is_free, 3, "two jobs hold one key", f"{contact}, and job {holder}")
        self._holders[key] = contact.job

    def _has_acted_in(self, claim):
        """Whether the job may have acted in the child of a map that this claim is in."""
        item = claim.place.removeprefix(claim.step)
        acts = [*self.in_doubt.values(), *(post.act for post in self.posts.values())]
        places = [act.place for act in acts if act.job == claim.job]
        return item and any(item in each for each in (*places, *self.jobs[claim.job].follow_ups))

    def do_sleeps(self, contact):
        self.jobs[contact.job].sleeps.setdefault(contact.place, time.time() + WAIT_SECONDS)

    def do_woke(self, contact):
        job = self.jobs[contact.job]
        is_time = time.time() >= job.sleeps[contact.place] or job.was_woken or contact.dry
        self.require(is_time, 5, "a sleep ended early", contact)

    def do_took(self, contact):
        self.require(contact.sender, 1, "a dry run sent an event", contact)
        job = self.jobs[contact.job]
        place = job.taken.setdefault((contact.sender, contact.event), contact.place)
        may_repeat = self.jobs[contact.sender].may_repeat or job.may_repeat
        self.require(place == contact.place or may_repeat, 1, "an event came twice", contact)
        job.events.discard(contact.event)

    def do_reviewed(self, contact):
        if not contact.dry and (edit := self.jobs[contact.job].edits.get(contact.place)):
            self.require(edit in contact.text, 6, "an edit at review was dropped", contact)

    # What a person has said

    def allow_again(self, key, kept_steps):
        """A retry, a redo or a rejection: only these steps of `show` may not be run again."""
        makers = filter(None, map(self._maker_of, kept_steps))
        kept = {maker.purchase[:2] for maker in makers if maker.what in ("step", "model")}
        self._bought = {each for each in self._bought if each[0] != key or each[:2] in kept}

    def redone(self, key, step, has_update=False):
        if not (maker := self._maker_of(step)):
            return
        if maker.what in ("step", "model"):
            self.jobs[key].stale.add(_last_mark(step["result"]))
        elif has_update and not self.posts[maker.key].is_undone:
            self.jobs[key].to_update.add(maker.key)

    def given_input(self, key, topic):
        self.jobs[key].topic = topic
        self.jobs[key].taken.clear()
        self.allow_again(key, [])
        self._holders = {claim: job for claim, job in self._holders.items() if job != key}

    def pruned(self, key):
        """Only a job that has ended loses its outputs, and the events that it has yet to take."""
        self.jobs[key].is_pruned = True
        self.jobs[key].events.clear()

    # What the product says

    def check_job(self, shown):
        """Hold `show --json` against the record."""
        key = shown["key"]
        job = self.jobs[key]
        if (shown["status"], shown["reason"]) == ("failed", "error"):
            causes = ["A simulated", "Job 1 was cancelled", "Job 1 was not done in time"]
            causes += ["has no job 1"] * any(each.is_pruned for each in self.jobs.values())
            kind = "a job failed by no fault of its pipeline or the provider"
            self.require(any(each in shown["detail"] for each in causes), 5, kind, shown["detail"])
        if shown["status"] == "done" and not job.may_repeat:
            self.require(not job.to_update, 2, "a redo is done, and its old post is still out", key)
        for step in shown["steps"]:
            if maker := self._maker_of(step):
                self._check_version(step, maker)
        for verdict in shown["verdicts"]:
            if maker := self._makers.get(_last_mark(verdict["output"])):
                is_true = not maker.prompt or maker.prompt in json.dumps(verdict["request"])
                self.require(is_true, 2, "`show` has another prompt than was sent", maker)
        stored = {_last_mark(step["result"]) for step in shown["steps"]}
        going_out = {each: each.text for each in self.going_out if each.job == key}
        self.going_out = [each for each in self.going_out if each.job != key]
        if shown["result"] and not job.is_pruned:
            going_out[f"{key}'s result"] = shown["result"]
        for contact, text in going_out.items():
            marks = set(text.split())
            inputs = {mark for mark in marks if mark.startswith("input-")}
            self.require(inputs == {f"input-{job.topic}."}, 2, "an old input went out", contact)
            old = marks & job.stale or (marks & self._makers.keys()) - stored
            self.require(not old, 2, "an output that was redone went out", f"{contact}: {old}")
        if (review := shown["review"]) and (edit := job.edits.get(review["title"])):
            kind = "an edit at review was dropped"
            self.require(edit in json.dumps(review), 6, kind, f"{key}'s new draft hides {edit}")

    def _check_version(self, step, maker):
        """One version never names two editions of the code, or two of a prompt that was sent."""
        editions = self._versions.setdefault(step["code"], {})
        for part, edition in (("code", maker.code), ("prompt", maker.prompt)):
            if edition is not None:
                first, other = editions.setdefault(part, (edition, maker))
                evidence = f"{maker} had {part} {edition!r}, and {other} had {first!r}"
                self.require(first == edition, 2, "`show` names the wrong code version", evidence)

    def live_posts(self, key):
        posts = self.posts.values()
        return [post for post in posts if post.act.job == key and not post.is_undone]

    def check_published(self, key, rows):
        """A post whose job never heard of it may be missing, and a preparatory one must be."""
        live = [post for post in self.live_posts(key) if not post.act.preparatory]
        known = [post for post in live if post.act.key not in self.in_doubt]
        listed = sum(row["state"] != "retracted" for row in rows)
        is_true = len(known) <= listed <= len(live) + self.jobs[key].undos_in_doubt
        self.require(is_true, 1, "`published` is not what is out", key)

    def check_the_end(self, jobs, needs):
        """Nothing is in any job's way any more, and much time has passed."""
        listed = Counter()
        for need in needs:
            listed[need["kind"]] += need["jobs"]
        is_first_held = any(job["id"] == 1 and job["status"] in HELD for job in jobs)
        jobs = [job for job in jobs if not (job["reason"] == "job" and is_first_held)]
        for status, found in Counter(job["status"] for job in jobs).items():
            keys = [job["key"] for job in jobs if job["status"] == status]
            if status in ("queued", "running"):
                self.require(False, 5, "a job waits for nothing that can come", keys)
            elif status in HELD:
                self.require(listed[status] >= found, 5, "a job is not under Needs you", keys)

    def _maker_of(self, step):
        """The contact whose result this step of `show` holds."""
        maker = self._makers.get(_last_mark(step["result"]))
        is_its_own = maker and maker.step == bare_name(step["step"]) and step["kind"] != "item"
        return maker if is_its_own else None


def bare_name(path):
    """The first name of the step at this path. An update or a tool call counts as its step."""
    return (re.findall(r"(?:^|/)([a-z_]+\d+)", path) or [""])[-1]


def _last_mark(result):
    return result.rpartition(" ")[2] if isinstance(result, str) else None
