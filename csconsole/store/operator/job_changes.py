"""What an operator can do to a job, and when."""

import json

from csconsole.errors import BadInput, Refused
from csconsole.store import cost_sums, events, site_searches
from csconsole.store.jobs import queue, schedules
from csconsole.store.publishing import retractions
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import action_steps, claims, redos, redrafts
from csconsole.store.waits import step_waits
from csconsole.store.watch import marks
from csconsole.text import state_of
from csconsole.values.records import LARGEST_ID, UPDATE_SUFFIX, Seen
from csconsole.values.states import PARKED, JobStatus, Reason, StepState
from csconsole.values.step_paths import without_items
from csconsole.values.step_rules import Action, Fate, fate_of, kinds_with

LONGEST_NOTE = 10_000


def allowed(status: str, reason: str | None) -> set[str]:
    """The actions that apply to a job in this state."""
    if status == JobStatus.QUARANTINED:
        return {
            "cancel",
            "retry_from",
            "resolve" if reason == Reason.UNKNOWN_OUTCOME else "release",
        }
    return {
        JobStatus.QUEUED: {"cancel", "quarantine", *(["wake"] if reason in PARKED else [])},
        JobStatus.RUNNING: {"cancel", "quarantine"},
        JobStatus.DONE: {"retry_from"},
        JobStatus.FAILED: {"retry", "retry_from", "cancel"},
        JobStatus.CANCELLED: {"retry", "retry_from"},
    }[JobStatus(status)]


def get(sql: Sql, job_id: int) -> Row:
    job = 0 < job_id <= LARGEST_ID and sql.row("SELECT * FROM jobs WHERE id = ?", (job_id,))
    if not job:
        raise BadInput(f"There is no job {job_id}. `csconsole jobs` lists them.")
    return job


def cancel(sql: Sql, now: float, seen: Seen) -> None:
    job, message = _job_for(sql, "cancel", seen), "Cancelled by hand."
    for action in action_steps.begun(sql, job["id"]):
        if action["state"] == StepState.ACTING and not job["owner"]:
            message += f' "{action["path"]}" may or may not have happened.'
            break
    _move(sql, now, job, "cancel", message, JobStatus.CANCELLED)


def quarantine(sql: Sql, now: float, seen: Seen) -> None:
    job = _job_for(sql, "quarantine", seen)
    _move(
        sql, now, job, "quarantine", "Quarantined by hand.", JobStatus.QUARANTINED, Reason.OPERATOR
    )


def wake(sql: Sql, now: float, seen: Seen) -> None:
    """End a sleep now, or a wait as if it had timed out."""
    job = _job_for(sql, "wake", seen)
    if job["reason"] != Reason.NOT_BEFORE:
        step_waits.time_out(sql, now, job["id"])
    _move(sql, now, job, "wake", "Woken by hand.")


def retry(sql: Sql, now: float, seen: Seen, from_step: str | None = None) -> None:
    job = _job_for(sql, "retry" if from_step is None else "retry_from", seen)
    if job["retracted"] and redos.in_vain(sql, [job["id"]], from_step):
        raise Refused(why_in_vain(job["id"]))
    claims.take_again(sql, job["id"])
    if from_step is not None:
        from_step = from_step.removesuffix(UPDATE_SUFFIX)
        redos.apply(sql, job["id"], Action.RETRY_FROM, redos.paths_from(sql, job["id"], from_step))
    elif forgotten := kinds_with(Action.RETRY, Fate.FORGET):
        redos.apply(sql, job["id"], Action.RETRY, redos.paths(sql, job["id"], forgotten))
    _start_afresh(sql, job)
    _move(sql, now, job, "retry", f'Retried from "{from_step}".' if from_step else "Retried.")


def why_in_vain(job_id: int) -> str:
    return (
        f"Job {job_id} was retracted, so a retry would publish nothing. "
        "To publish it again, enqueue a new job with another key."
    )


def replace_input(sql: Sql, now: float, job_id: int, input: str, not_before: float | None) -> None:
    """Forget what the job made of its old input. A change to the site's memory is not repeated."""
    if why := why_input_stays(sql, job_id):
        raise Refused(why)
    job = get(sql, job_id)
    redos.apply(sql, job_id, Action.NEW_INPUT, redos.paths(sql, job_id))
    sql.run("UPDATE job_data SET input = ? WHERE job_id = ?", (input, job_id))
    sql.run("DELETE FROM job_rows WHERE job_id = ?", (job_id,))  # They had the old input.
    _start_afresh(sql, job)
    _move(sql, now, job, "new_input", "Given a corrected input.")
    if not_before is not None:
        queue.put_off(sql, job_id, not_before)


def why_input_stays(sql: Sql, job_id: int) -> str | None:
    """A word or two on why the job cannot take another input, or None if it can."""
    job = get(sql, job_id)
    if job["status"] in (JobStatus.DONE, JobStatus.CANCELLED):
        return str(job["status"])
    if job["owner"]:
        return "running"
    if job["pruned"]:
        return "pruned"
    begun = action_steps.begun(sql, job_id, kinds_with(Action.NEW_INPUT, Fate.REFUSE))
    return "past the start of an action" if begun else None


def release(
    sql: Sql, now: float, seen: Seen, edited: str | None = None, at: float | None = None
) -> None:
    """`edited` is JSON: a review's text as the operator changed it. The job goes on `at`."""
    if at is not None and (job := get(sql, seen.id))["reason"] in (Reason.SLEEP, Reason.NOT_BEFORE):
        _move_its_time(sql, now, job, at)
        return
    job = _job_for(sql, "release", seen)
    reason, key = job["reason"], (job["id"],)
    if edited is not None and reason != Reason.REVIEW:
        raise Refused(f"Job {job['id']} is held as {reason}, so it has no text to edit.")
    held = sql.value(
        "SELECT kind FROM steps WHERE job_id = ? AND path = ? AND state = 'held'",
        (job["id"], job["step"]),
    )
    # A job that is held for something else there has not shown the step to anyone.
    is_shown = held and reason in (Reason.REVIEW, Reason.EDITED)
    fate = fate_of(held, Action.RELEASE) if is_shown else Fate.KEEP
    if fate == Fate.APPROVE:
        sql.run(
            """UPDATE steps SET state = 'done', finished_at = ?, result = coalesce(?, result)
            WHERE job_id = ? AND path = ?""",
            (now, edited, job["id"], job["step"]),
        )
    if reason == Reason.REVIEW:
        cost_sums.add_review(sql, now, job, "approved" if edited is None else "edited")
    if reason in (Reason.REVIEW, Reason.DRIFT):  # a review shows the evidence of drift too
        sql.run("UPDATE steps SET reason = NULL WHERE job_id = ? AND reason = 'drift'", key)
    if fate == Fate.OVERWRITE:
        action_steps.allow_overwrite(sql, job["id"], job["step"])
    if reason == Reason.CODE_CHANGED:
        sql.run("UPDATE steps SET reason = 'waived' WHERE job_id = ? AND reason = 'skipped'", key)
    _ask_the_judge_again(sql, job)
    _move(
        sql, now, job, "release", "Released." if edited is None else "Edited and released.", at=at
    )
    if at is not None:
        queue.put_off(sql, job["id"], at, "released")
        site_searches.pick_time(sql, now, job["site"], job["id"], at)


def _move_its_time(sql: Sql, now: float, job: Row, at: float) -> None:
    """The job is asleep, or was put off, and now goes on at another time."""
    message, about = "Given another time to go on.", {"job_id": job["id"], "site": job["site"]}
    events.add(sql, now, "release", message, by_operator=True, data={"at": at}, **about)
    if job["reason"] == Reason.SLEEP:
        step_waits.move_sleeps(sql, job["id"], at)
    else:
        queue.put_off(sql, job["id"], at, "released")
    site_searches.pick_time(sql, now, job["site"], job["id"], at)


def in_review(sql: Sql, job_id: int) -> Row:
    job = get(sql, job_id)
    if job["reason"] != Reason.REVIEW:
        state = state_of(job["status"], job["reason"])
        raise Refused(f"Job {job_id} waits for no review: it is {state}.")
    return job


def reject(sql: Sql, now: float, seen: Seen, note: str, from_step: str | None = None) -> str:
    """Have a model step redraft what is in review. Returns that step's name."""
    if not (note.strip() and len(note) <= LONGEST_NOTE):
        raise BadInput(f"A note is text of 1 to {LONGEST_NOTE:,} characters.")
    in_review(sql, seen.id)
    job = _job_for(sql, "release", seen)
    drafts = redrafts.chosen(sql, job, from_step)
    following = redrafts.following(sql, job["id"], drafts)
    redos.apply(sql, job["id"], Action.REJECT, following, [draft["path"] for draft in drafts])
    for draft in drafts:
        redrafts.reopen(sql, draft["id"], note.strip())
    _start_afresh(sql, job)
    name: str = drafts[0]["path"] if len(drafts) == 1 else without_items(drafts[0]["path"])
    _move(sql, now, job, "reject", f'Rejected, and "{name}" is asked again: {note.strip()}')
    return name


def resolve(sql: Sql, now: float, seen: Seen, happened: bool, result: str = "null") -> None:
    job = _job_for(sql, "resolve", seen)
    sql.run(
        """UPDATE steps SET state = iif(?1, 'done', 'open'), result = iif(?1, ?2, NULL),
            finished_at = iif(?1, ?3, NULL), attempts = iif(?1, max(attempts, 1), 0),
            reason = NULL, detail = NULL
        WHERE job_id = ?4 AND path = ?5""",
        (happened, result, now, job["id"], job["step"]),
    )
    message = f'Resolved: "{job["step"]}" {"happened" if happened else "did not happen"}.'
    _move(sql, now, job, "resolve", message)
    if job["retracted"]:
        _stop_retracted(sql, now, get(sql, job["id"]))


def retract(sql: Sql, now: float, job_id: int, owner: int | None = None) -> None:
    """Stop the job for good, and store the intent to undo what it has published.

    The engine carries out a retraction that has no `owner`.
    """
    job = get(sql, job_id)
    if job["owner"] or job["status"] == JobStatus.RUNNING:
        raise Refused(
            f"Cannot retract job {job_id}: it is still at work. Let it end, or cancel it first."
        )
    if not job["dry_run"]:
        sql.run("UPDATE jobs SET retracted = 1 WHERE id = ?", (job_id,))
        # An update that an earlier redo has yet to make would go out after the retraction.
        sql.run("UPDATE steps SET update_due = 0 WHERE job_id = ?", (job_id,))
        _stop_retracted(sql, now, job)
        retractions.ask(sql, now, job, owner)


def _stop_retracted(sql: Sql, now: float, job: Row) -> None:
    """Cancel it, unless an action is in doubt: only a job that is held can be resolved."""
    begun = action_steps.begun(sql, job["id"])
    if doubted := next((each["path"] for each in begun if each["state"] == StepState.ACTING), None):
        if (job["reason"], job["step"]) != (Reason.UNKNOWN_OUTCOME, doubted):
            said = f'"{doubted}" may or may not have happened. Resolve it, and retract again.'
            held = (JobStatus.QUARANTINED, Reason.UNKNOWN_OUTCOME, doubted)
            _move(sql, now, job, "quarantine", said, *held)
    elif job["status"] not in (JobStatus.DONE, JobStatus.CANCELLED):
        _move(sql, now, job, "cancel", "Cancelled, since it is retracted.", JobStatus.CANCELLED)


def _job_for(sql: Sql, action: str, seen: Seen) -> Row:
    job = get(sql, seen.id)
    status, reason = job["status"], job["reason"]
    state = state_of(status, reason)
    held_anew = status == JobStatus.QUARANTINED and seen.updated_at not in (None, job["updated_at"])
    if seen.status not in (None, status) or held_anew:
        raise Refused(f"Job {seen.id} has changed since you looked: it is {state} now.")
    if action not in (possible := allowed(status, reason)):
        others = ", ".join(sorted(name.replace("_from", " --from STEP") for name in possible))
        name = action.removesuffix("_from")
        raise Refused(f"Cannot {name} job {seen.id}: it is {state}. What applies: {others}.")
    if job["dry_run"] and action not in ("cancel", "quarantine"):
        raise Refused(
            f"Job {seen.id} was a dry run, which never goes on. Run or enqueue a new one."
        )
    if job["pruned"] and action in ("retry", "retry_from"):
        raise Refused(
            f"Job {seen.id} is so old that its steps' outputs are gone, and it cannot be retried. "
            "Enqueue a new one, with another key."
        )
    if job["owner"] and action in ("retry", "retry_from"):
        raise Refused(f"Job {seen.id} is still finishing a step. Try again when that has ended.")
    if action != "cancel" and retractions.is_pending(sql, seen.id):
        raise Refused(
            f"Job {seen.id} is being retracted. The engine finishes that, "
            f"and so does `csconsole retract {seen.id}`."
        )
    return job


def _move(
    sql: Sql,
    now: float,
    job: Row,
    action: str,
    message: str,
    status: str = JobStatus.QUEUED,
    reason: str | None = None,
    step: str | None = None,
    **noted: object,
) -> None:
    not_before = None if action == "wake" else _put_off_until(sql, job)
    if not_before and status != JobStatus.QUEUED:
        noted["not_before"] = not_before
    sql.run(
        """UPDATE jobs SET status = ?1, reason = ?2, detail = iif(?1 = 'queued', NULL, ?3),
        step = ?6, wake_at = NULL, waits_for = NULL, crashes = 0, own_crashes = 0,
        updated_at = ?4 WHERE id = ?5""",
        (status, reason, message, now, job["id"], step),
    )
    if job["reason"] == Reason.REVIEW and action in ("cancel", "reject"):
        marks.add_rejection(sql, now, job)
        cost_sums.add_review(sql, now, job, "declined")
    was = {"status": job["status"], "reason": job["reason"], **noted}
    events.add(
        sql, now, action, message, job_id=job["id"], site=job["site"], by_operator=True, data=was
    )
    if status == JobStatus.QUEUED:
        step_waits.look_again(sql, job["id"])
        schedules.wait_for_turn(sql, now, job["id"], job["schedule"])
        if not_before and not_before > now:
            queue.put_off(sql, job["id"], not_before)
    elif status == JobStatus.CANCELLED:
        step_waits.job_has_ended(sql, job["id"])


def _put_off_until(sql: Sql, job: Row) -> float | None:
    """The time that `at` gave it. While it is held or cancelled, the log's line on that has it."""
    until: float | None = job["wake_at"] if job["reason"] == Reason.NOT_BEFORE else None
    if job["status"] == JobStatus.CANCELLED or job["reason"] == Reason.OPERATOR:
        last_move = """SELECT data FROM events WHERE job_id = ? AND by_operator
            AND json_extract(data, '$.status') IS NOT NULL ORDER BY id DESC LIMIT 1"""
        until = json.loads(sql.value(last_move, (job["id"],)) or "{}").get("not_before")
    return until


def _start_afresh(sql: Sql, job: Row) -> None:
    """Fresh attempts and a fresh job budget."""
    # An `acting` step keeps its state: a retry does not make its outcome known.
    sql.run(
        """UPDATE steps SET attempts = 0, detail = NULL, finished_at = NULL,
        reason = iif(reason = 'outdated', reason, NULL),
        state = iif(state = 'failed', 'open', state) WHERE job_id = ? AND state != 'done'""",
        (job["id"],),
    )
    _ask_the_judge_again(sql, job)
    sql.run(
        """UPDATE jobs SET tokens_at_retry = tokens, cost_at_retry = cost, routine = 0,
        attempts = (SELECT coalesce(max(attempts), 0) FROM steps WHERE job_id = ?1)
        WHERE id = ?1""",
        (job["id"],),
    )
    sql.run("UPDATE job_data SET result = NULL, traceback = NULL WHERE job_id = ?", (job["id"],))


def _ask_the_judge_again(sql: Sql, job: Row) -> None:
    """Drop the judge's tries that gave no verdict. A verdict that was read has another slot."""
    sql.run("DELETE FROM turns WHERE job_id = ? AND slot LIKE '%/unread'", (job["id"],))
