"""All that can happen in a sequence: commands, edits, mishaps and the passing of time.

To add one, write a function under `@move`. That takes its weight, and a function that lists the
arguments with which it could be played now. Jobs go by their keys and steps by their names, so
that a move still means the same when others are taken out of the sequence.
"""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from csconsole.demo.simulator import Fault
from tests.simulation.clock import DAY_SECONDS
from tests.simulation.record import CALLS, bare_name
from tests.simulation.stage import KEYS, STEP_TIMEOUT_SECONDS
from tests.simulation.steps import DRAFTS, KINDS, all_steps

TOPICS = ("rye", "oats")
OPEN = ("queued", "running")
STOPPED = ("failed", "cancelled", "quarantined")
MINUTES = 400
MOST_ROUNDS = 200


@dataclass(frozen=True)
class Move:
    play: object
    weight: float
    choices: object


MOVES = {}


def move(weight, choices=lambda stage: [()]):
    def add(play):
        MOVES[play.__name__] = Move(play, weight, choices)
        return play

    return add


def when(condition, *values):
    return lambda stage: list(product(*values)) if condition(stage) else []


def has_open_jobs(stage):
    return any(job["status"] in OPEN for job in stage.all_jobs)


def can_go_on(stage, key):
    return stage.jobs[key]["status"] in OPEN and not stage.jobs[key]["reason"]


def is_at_its_start(stage, key):
    """It is running and has yet to do anything, so most commands would only be refused."""
    return stage.jobs[key]["status"] == "running" and all(
        contact.what == "start" for contact in stage.waiting if contact.job == key
    )


def jobs(*states, each=lambda stage, key: [()]):
    """The jobs whose status or reason is one of these, with the arguments that `each` gives."""
    return lambda stage: [
        (key, *more)
        for key, job in stage.jobs.items()
        if not states or job["status"] in states or job["reason"] in states
        for more in each(stage, key)
    ]


def on_job(stage, action, key, *arguments, met=None, failing=None):
    """Type a command, and note which kinds of step it has met. It is named as in the table."""
    met = stage.show(key)["steps"] if met is None else met
    has_worked = stage.command(
        action.removesuffix("_from"), stage.jobs[key]["id"], *arguments, failing=failing
    )
    note_cells(stage, action, met)
    return has_worked


def note_cells(stage, action, steps):
    stage.cells.update((action, step["kind"]) for step in steps)


# The engine and the world


@move(10, when(lambda stage: any(can_go_on(stage, key) for key in stage.jobs)))
def run(stage):
    stage.tell("The jobs run.")
    stage.run()


MISHAPS = {
    "waits": "takes its time",
    "transient": "fails for now",
    "permanent": "fails",
    "lost": "goes through, but its answer is lost",
    "bad": "gives a bad answer",
    "crash": "is cut off by kill -9",
    "late crash": "goes through, and then comes kill -9",
    "time-out": "times out, and runs on",
}


def contacts_ahead(stage, key):
    """Those that the job is likely to reach before it next waits for a person or a batch."""
    stored = stage.show(key)["steps"]
    done = Counter(bare_name(step["step"]) for step in stored if step["state"] == "done")
    for step, copies in all_steps(stage.plan):
        if done[step.name] >= copies:
            yield from [(step.name, "update")] * ("update" in step.options)
        elif step.kind in ("review", "sleep", "wait_for") or (
            key in stage.batched and step.kind in ("ask", "route")
        ):
            yield from [(step.name, "check")] * (step.kind == "ask")
            return
        else:
            kind = KINDS[step.kind]
            lacking = set(kind.options) - set(step.options)
            yield from ((step.name, what) for what in kind.contacts if what not in lacking)


def mishaps(stage, key):
    reason = stage.jobs[key]["reason"]
    if stage.record.is_paused or reason not in (None, "backoff", "limit", "outage", "settle"):
        return
    for name, what in contacts_ahead(stage, key):
        left_out = {"time-out"} if what in CALLS else {"bad"}
        left_out |= set() if what in ("act", "update", *CALLS) else {"lost", "late crash"}
        for mishap in (each for each in MISHAPS if each not in left_out):
            items = ("", "", "[b]") * (1 + 2 * ((what, mishap) == ("step", "time-out")))
            yield from [(name, what, mishap, item) for item in items]


@move(20, jobs(*OPEN, each=mishaps))
def strike(stage, key, name, what, mishap, item):
    """Run one job up to a contact, which then goes wrong. In a map it may pass over an item."""

    def is_there(contact):
        return (contact.step, contact.what) == (name, what) and (
            item in contact.place or "[" not in contact.place
        )

    if stage.jobs[key]["reason"] == "outage" and stage.provider.outage:
        outage(stage)
    if stage.jobs[key]["reason"]:
        minutes_pass(stage)
    stage.tell(f"{key} runs.")
    if not (contact := stage.run(lambda each: each.job == key, is_there)):
        return
    stage.tell(f"{contact} {MISHAPS[mishap]}.")
    if mishap == "time-out":
        stage.run(lambda each: each is not contact)
        stage.record.timed_out(contact)
        stage.tick(STEP_TIMEOUT_SECONDS + 1)
    elif mishap in ("crash", "late crash"):
        stage.crash(goes_through=contact if mishap == "late crash" else None)
    elif mishap != "waits":
        stage.answer(contact, mishap)


@move(3, when(lambda stage: any(contact.is_overdue for contact in stage.waiting)))
def finish_late(stage):
    for contact in [each for each in stage.waiting if each.is_overdue]:
        stage.tell(f"{contact} ends at last.")
        stage.answer(contact)


@move(
    8,
    when(lambda stage: any(job["reason"] and job["status"] in OPEN for job in stage.jobs.values())),
)
def minutes_pass(stage):
    stage.tell("Some minutes pass.")
    stage.start()
    stage.tick(MINUTES)


@move(0.7, when(lambda stage: stage.jobs, (1, 100)))
def days_pass(stage, days):
    """A hundred are enough for pruning."""
    stage.tell(f"The jobs run, and {days} days pass.")
    stage.run()
    stage.look()
    for key, job in stage.jobs.items():
        if days > 1 and job["status"] in ("done", "failed", "cancelled"):
            note_cells(stage, "prune", stage.show(key)["steps"])
            stage.record.pruned(key)
    stage.tick(days * DAY_SECONDS)
    for _ in range(3):
        stage.tick(1)


@move(1, when(lambda stage: stage.engine and has_open_jobs(stage)))
def crash(stage):
    stage.tell("The engine gets kill -9.")
    stage.crash()


@move(1.5, when(lambda stage: stage.provider.outage or has_open_jobs(stage)))
def outage(stage):
    stage.provider.outage = None if stage.provider.outage else Fault(503)
    stage.tell(f"The provider is {'down' if stage.provider.outage else 'back'}.")


@move(10, when(lambda stage: stage.open_batches, ("ok", "ok", "ok", "bad", "transient")))
def batch_ends(stage, outcome):
    ends = {"ok": "ends", "bad": "ends with bad answers", "transient": "expires"}
    stage.tell(f"The batch {ends[outcome]}.")
    if stage.provider.outage:
        outage(stage)
    stage.end_batch(stage.open_batches[0], outcome)
    stage.tick()


@move(1, when(lambda stage: stage.batched and has_open_jobs(stage), (False, True)))
def batch_is_in_doubt(stage, is_made):
    stage.tell(f"The next batch is {'made' if is_made else 'not made'}, and no answer says so.")
    stage.provider.batches.creation_faults.append(Fault.drop() if is_made else Fault(500))


# Edits


@move(1.8)
def edit_prompt(stage):
    stage.prompt += 1
    stage.tell(f"The prompt is edited, to number {stage.prompt}.")
    stage.write_prompt()


def renamable(stage):
    names = [step.name for step, _ in all_steps(stage.plan) if step.kind not in ("map", "code")]
    return [(None,)] * max(1, len(names)) + [(name,) for name in names if name not in stage.renamed]


@move(1.8, lambda stage: [(*name, now) for name in renamable(stage) for now in (True, True, False)])
def edit_code(stage, name, is_reloaded):
    stage.code += 1
    stage.renamed += (name,) if name else ()
    stage.tell(f"The code is edited, to number {stage.code}{f': {name} is renamed' * bool(name)}.")
    stage.write_code()
    if is_reloaded:
        reload(stage)


@move(1, when(lambda stage: stage.engine))
def reload(stage):
    """What `csconsole reload` has the supervisor do, without the cost of a new interpreter."""
    stage.tell("The engine is reloaded.")
    for key in (key for key, job in stage.jobs.items() if job["status"] != "done"):
        note_cells(stage, "reload", stage.show(key)["steps"])
    stage.stop()
    stage.start()


@move(1, when(has_open_jobs, (None, 1, 2)))
def set_cap(stage, calls):
    stage.record.day_usd = calls and stage.record.spent_today + calls + 0.25
    stage.tell(f"The day's cap leaves room for {calls} calls." if calls else "The cap is lifted.")
    stage.write_config()
    stage.tick(1)


def live_posts(stage):
    return [(key, post.act.place) for key in stage.jobs for post in stage.record.live_posts(key)]


@move(1.5, live_posts)
def edit_post(stage, key, place):
    for post in stage.record.posts.values():
        if (post.act.job, post.act.place) == (key, place):
            post.edit = stage.record.mark("edit")
    stage.tell(f"A person edits the live post of {key}'s {place}.")


# Commands


def new_jobs(stage):
    return list(
        product(
            [key for key in KEYS if key not in stage.jobs],
            (*TOPICS, "rye", "rye"),
            (False, False, True),
        )
    )


@move(3, new_jobs)
def enqueue(stage, key, topic, is_batched):
    stage.record.jobs[key].topic = topic
    stage.batched |= {key} if is_batched else set()
    stage.command(*enqueueing(key, topic), *["--batch"] * is_batched)


def enqueueing(key, topic):
    return "enqueue", "desk", "--key", key, "--input", json.dumps({"topic": topic})


def if_started(stage, key):
    return [()] if stage.show(key)["steps"] and not is_at_its_start(stage, key) else []


@move(4, jobs(*OPEN, "failed", "quarantined", each=if_started))
def update_input(stage, key):
    (topic,) = set(TOPICS) - {stage.record.jobs[key].topic}
    note_cells(stage, "new_input", stage.show(key)["steps"])
    stage.command(*enqueueing(key, topic), "--update")
    if stage.jobs[key]["input"] == {"topic": topic}:
        stage.record.given_input(key, topic)


@move(8, jobs("failed", "cancelled"))
def retry(stage, key):
    steps = stage.show(key)["steps"]
    if on_job(stage, "retry", key):
        stage.record.allow_again(key, steps)


def stored_steps(stage, key):
    """Each as its name, and which of the steps of that name it is."""
    names = [bare_name(step["step"]) for step in stage.show(key)["steps"]]
    return [(name, names[:at].count(name)) for at, name in enumerate(names)]


def early_steps(stage, key):
    """A large map must not crowd out the steps before it."""
    steps = stored_steps(stage, key)
    return [step for step in steps if step[1] < 2] + steps[:2]


def later_in_the_code(stage, chosen, steps):
    """By the pipeline's own order. Steps that an edit has left behind have no place in it."""

    def place(step):
        first = re.match(r"[\w-]*", step["step"])[0]
        return places.get(first, math.nan)

    places = {
        step.name + "-renamed" * (step.name in stage.renamed): at
        for at, step in enumerate(stage.plan)
    }
    is_in_order = chosen["state"] == "done" and not chosen["detail"]
    return [step for step in steps if is_in_order and place(step) > place(chosen)]


@move(8, jobs("done", *STOPPED, each=early_steps))
def retry_from(stage, key, *chosen):
    steps, at = stage.show(key)["steps"], stored_steps(stage, key).index(chosen)
    if on_job(stage, "retry_from", key, "--from", steps[at]["step"], met=steps[at:]):
        stage.record.allow_again(key, steps[:at])
        updatable = {step.name for step, _ in all_steps(stage.plan) if "update" in step.options}
        for step in [steps[at], *later_in_the_code(stage, steps[at], steps)]:
            stage.record.redone(key, step, bare_name(step["step"]) in updatable)


@move(3, jobs(*OPEN, "failed", "quarantined"))
def cancel(stage, key):
    on_job(stage, "cancel", key)


@move(3, jobs("sleep", "event", "job", "not_before"))
def wake(stage, key):
    stage.record.jobs[key].was_woken |= on_job(stage, "wake", key)


@move(10, when(lambda stage: any(job["reason"] == "event" for job in stage.jobs.values())))
def send(stage):
    event = stage.record.mark("event")
    for key in stage.jobs:
        stage.record.jobs[key].events.add(event)
    stage.command("send", "reply", "--data", json.dumps({"sender": "a person", "event": event}))


@move(0.7, jobs(*OPEN))
def quarantine(stage, key):
    on_job(stage, "quarantine", key)


def ways_to_release(stage, key):
    return {"review": [(False,), (True,)], "unknown_outcome": []}.get(
        stage.jobs[key]["reason"], [(False,)]
    )


@move(14, jobs("quarantined", each=ways_to_release))
def release(stage, key, edits):
    shown, job, options = stage.show(key), stage.record.jobs[key], []
    if edit := edits and stage.record.mark("edit"):
        Path("edited.txt").write_text(f"{shown['review']['text']} {edit}")
        options = ["--file", "edited.txt"]
    for step, _ in all_steps(stage.plan) if shown["reason"] == "code_changed" else ():
        if step.kind == "claim" and (shown["step"] or "").endswith(new := f"{step.name}-renamed"):
            stage.command("memory", "--carry-over", step.name, new)
    if not on_job(stage, "release", key, *options):
        return
    job.may_repeat |= shown["reason"] == "code_changed"
    if shown["review"]:
        job.edits[shown["review"]["title"]] = edit
    for post in stage.record.posts.values():
        if post.edit and post.edit == shown["difference"]:
            post.may_overwrite = post.edit


def drafts(stage, key):
    steps = stage.show(key)["steps"]
    return sorted({(bare_name(step["step"]),) for step in steps if step["kind"] in DRAFTS})


@move(14, jobs("review", each=drafts))
def reject(stage, key, name):
    shown = stage.show(key)
    steps = shown["steps"]
    at = next(at for at, step in enumerate(steps) if bare_name(step["step"]) == name)
    is_named = (shown["review"]["context"] or "").rpartition("\n")[2] == steps[at]["step"]
    options = "--note", "Again.", *["--from", steps[at]["step"]] * (not is_named)
    if on_job(stage, "reject", key, *options, met=steps[at:]):
        stage.record.allow_again(key, steps[:at])
        stage.record.redone(key, steps[at])
        stage.record.jobs[key].edits.pop(shown["review"]["title"], None)


@move(10, jobs("unknown_outcome"))
def resolve(stage, key):
    """The person looks, and tells the truth. If two actions of one name differ, they wait."""
    record, name = stage.record, bare_name(stage.show(key)["step"] or "")
    acts = [once for once, act in record.in_doubt.items() if (act.job, act.step) == (key, name)]
    found = {once in record.posts for once in acts}
    if len(found) < 2:
        verdict = "--happened" if True in found else "--did-not-happen"
        if on_job(stage, "resolve", key, verdict) and len(acts) == 1:
            del record.in_doubt[acts[0]]


def ways_to_retract(stage, key):
    outcomes = ("ok", "ok", "permanent", "killed") if stage.record.live_posts(key) else ("ok",)
    return [(outcome,) for outcome in outcomes for _ in if_started(stage, key)]


@move(2, jobs(each=ways_to_retract))
def retract(stage, key, undo_outcome):
    stage.record.jobs[key].to_update.clear()
    if undo_outcome == "killed":
        stage.killed_command("retract", stage.jobs[key]["id"])
    elif on_job(stage, "retract", key, failing="undo" if undo_outcome == "permanent" else None):
        stage.record.jobs[key].is_retracted = True
        left = stage.record.live_posts(key)
        stage.record.require(not left, 1, "`retract` left a post and did not say so", key)


@move(1, when(lambda stage: has_open_jobs(stage) and not stage.record.is_paused))
def pause(stage):
    stage.record.is_paused = stage.command("pause")


@move(4, when(lambda stage: has_open_jobs(stage) and stage.ask("status")["paused"]))
def resume(stage):
    stage.record.is_paused = False
    for paused in stage.ask("status")["paused"]:
        stage.command("resume", *(["--site", paused["site"]] if paused["site"] else []))


def would_not_wait(stage):
    """A command waits for an outage or for room under a cap, and nothing would end that here."""
    return not (stage.provider.outage or stage.record.day_usd)


IN_A_DRY_RUN = (None, None, "between")  # the contact that fails


@move(0.8, when(would_not_wait, TOPICS, IN_A_DRY_RUN))
def dry_run(stage, topic, failing):
    given = json.dumps({"topic": topic})
    run_dry(stage, "dry_run", failing, "run", "desk", "--input", given, "--dry-run")


def ways_to_try(stage, key):
    has_called = stage.jobs[key]["tokens"] and would_not_wait(stage)
    return [(failing,) for failing in IN_A_DRY_RUN if has_called]


@move(3, jobs("done", "failed", each=ways_to_try))
def try_again(stage, key, failing):
    status = stage.jobs[key]["status"]
    run_dry(stage, "trial", failing, "try", "desk", "--last", 1, "--status", status)


def run_dry(stage, action, failing, *command):
    memory, known = stage.ask("memory"), len(stage.all_jobs)
    stage.command(*command, failing=failing)
    new = stage.all_jobs[: len(stage.all_jobs) - known]
    stage.dry_runs.update(job["id"] for job in new)
    is_harmless = stage.ask("memory") == memory and len(new) <= 1
    stage.record.require(is_harmless, 1, "a dry run left a trace", command)
    for shown in (stage.ask("show", job["id"]) for job in new):
        note_cells(stage, action, shown["steps"])
        if stopped_before := bare_name(shown["step"] or ""):  # That one is not stored.
            stage.cells.add((action, stopped_before.rstrip("0123456789")))


def wind_down(stage):
    """Take away all that is in a job's way, except a person's decision, and see where each ends."""
    stage.tell("In the end the provider works, nothing is paused or capped, and time passes.")
    stage.provider.outage = None
    stage.provider.batches.creation_faults.clear()
    if stage.record.day_usd:
        set_cap(stage, None)
    if any(contact.is_overdue for contact in stage.waiting):
        minutes_pass(stage)
        run(stage)
        finish_late(stage)
    for _ in range(MOST_ROUNDS):
        stage.run()
        stage.look()
        reasons = {job["reason"] for job in stage.all_jobs if job["status"] in OPEN}
        if stage.open_batches:
            batch_ends(stage, "ok")
        elif reasons and stage.ask("status")["paused"]:
            resume(stage)
        elif reasons <= {"job"}:
            break
        elif reasons <= {"event", "job"}:
            for key in (key for key, job in stage.jobs.items() if job["reason"] == "event"):
                untaken = stage.record.jobs[key].events
                stage.record.require(not untaken, 5, "a job waits for an event that has come", key)
            send(stage)
        else:
            stage.tick(MINUTES)
    published = stage.ask("published")
    for key, job in stage.jobs.items():
        stage.show(key)
        stage.record.check_published(key, [row for row in published if row["job"] == job["id"]])
    real = [job for job in stage.all_jobs if job["id"] not in stage.dry_runs]
    stage.record.check_the_end(real, stage.ask("status")["needs"])
    stage.raise_any_violation()
