"""Jobs, their steps and attempts, and what pipelines keep between jobs."""

from csconsole.store.orm import (
    SQL,
    BlobField,
    Check,
    CompositeKey,
    FloatField,
    IntegerField,
    TextField,
)
from csconsole.store.schema.base import Record, counter, flag
from csconsole.values.states import JobStatus

# Not IN: SQLite builds a temporary table for that, at every change of a status.
_KNOWN_STATUS = " OR ".join(f"status = '{status}'" for status in JobStatus)
READY = "status = 'queued' AND owner IS NULL AND wake_at IS NULL AND waits_for IS NULL"
UNPRUNED_FAILURE = "(status = 'failed' OR status = 'cancelled') AND NOT pruned"
PUBLISHED = "kind = 'once' AND state = 'done' AND NOT preparatory"
# A dry run never goes on, so however it ended, it waits for nobody.
STOPPED = "(status = 'failed' OR status = 'quarantined' OR waits_for GLOB 'cap:*') AND NOT dry_run"


class Jobs(Record):
    pipeline = TextField()
    site = TextField()
    key = TextField()
    priority = counter()
    status = TextField(constraints=[Check(_KNOWN_STATUS)])
    reason = TextField(null=True)
    detail = TextField(null=True)  # the reason, in a sentence
    step = TextField(null=True)  # the step that the reason is about
    wake_at = FloatField(null=True)
    waits_for = TextField(null=True)  # a condition that the dispatcher watches
    owner = IntegerField(null=True)  # the process that holds the lease
    fence = counter()  # the lease's fencing token
    crashes = counter()  # deaths of the engine while it ran, since the last stored step
    attempts = counter()  # the most that any step used
    tokens = counter()
    cost = counter()
    tokens_at_retry = counter()  # the job's caps count from here
    cost_at_retry = counter()
    schedule = TextField(null=True)
    parent_id = IntegerField(null=True)
    cycle_id = IntegerField(null=True)  # the scheduled job that this one follows from
    dry_run = flag()
    routine = flag()  # a scheduled job that ended done, having spent and changed nothing
    pruned = flag()  # retention has dropped its outputs
    created_at = FloatField()
    updated_at = FloatField()
    code = TextField(null=True)  # the code version that last wrote a step
    own_crashes = counter()  # deaths of its own process, since the last stored step
    label = TextField(null=True)  # what the operator calls the jobs that were queued together
    batch = flag()  # It was queued with --batch.
    retracted = flag()  # No action begins in it.
    reserved_tokens = counter()  # by its calls in flight or in batches
    reserved_cost = counter()
    booked = TextField(null=True)  # a mark for each step, role and so on that `costs` counts it in


Jobs.add_index(Jobs.index(Jobs.pipeline, Jobs.site, Jobs.key, unique=True, name="jobs_key"))
Jobs.add_index(Jobs.index(Jobs.status, Jobs.routine, name="jobs_status"))
Jobs.add_index(
    Jobs.index(Jobs.site, Jobs.pipeline, Jobs.priority.desc(), where=SQL(READY), name="jobs_ready")
)
Jobs.add_index(Jobs.index(Jobs.wake_at, where=SQL("wake_at IS NOT NULL")))
Jobs.add_index(Jobs.index(Jobs.waits_for, where=SQL("waits_for IS NOT NULL")))
Jobs.add_index(Jobs.index(Jobs.owner, where=SQL("owner IS NOT NULL")))
Jobs.add_index(Jobs.index(Jobs.cycle_id, where=SQL("cycle_id IS NOT NULL")))
Jobs.add_index(
    Jobs.index(Jobs.updated_at, where=SQL("status = 'done' AND NOT pruned"), name="jobs_unpruned")
)
Jobs.add_index(Jobs.index(Jobs.updated_at, where=SQL(UNPRUNED_FAILURE), name="jobs_failures"))
Jobs.add_index(Jobs.index(Jobs.updated_at, where=SQL("pruned"), name="jobs_pruned"))
Jobs.add_index(
    Jobs.index(Jobs.label, Jobs.status, where=SQL("label IS NOT NULL"), name="jobs_label")
)
Jobs.add_index(Jobs.index(Jobs.parent_id, where=SQL("parent_id IS NOT NULL")))
Jobs.add_index(
    Jobs.index(Jobs.status, Jobs.reason, Jobs.site, where=SQL(STOPPED), name="jobs_stopped")
)
Jobs.add_index(
    Jobs.index(
        Jobs.waits_for,
        Jobs.site,
        Jobs.priority.desc(),
        where=SQL("waits_for IS NOT NULL"),
        name="jobs_in_line",
    )
)


class JobData(Record):
    """What can be large, kept apart so that a change of status does not rewrite it."""

    job_id = IntegerField(primary_key=True)
    traceback = TextField(null=True)
    input = TextField()
    result = TextField(null=True)


class Uploads(Record):
    """One `enqueue` command."""

    template = TextField()  # JSON: what its jobs have in common
    updates = flag()  # It had --update.
    layout = TextField(null=True)  # JSON: how its table was read
    accepted = flag()  # All of its rows are stored, and will become jobs.
    touched_at = FloatField()


class UploadParts(Record):
    """Rows that are not jobs yet."""

    upload_id = IntegerField(index=True)
    inputs = TextField()  # JSON


class JobRows(Record):
    """The rows of tables that have a job's input, by which `export --into` finds its place."""

    job_id = IntegerField()
    number = IntegerField()
    digest = TextField()
    upload_id = IntegerField(index=True)

    class Meta:
        primary_key = CompositeKey("job_id", "number", "digest")
        without_rowid = True


class JobCounts(Record):
    """Kept by triggers, so that counting is quick with a million jobs. No dry run counts."""

    site = TextField()
    status = TextField()
    jobs = IntegerField()

    class Meta:
        primary_key = CompositeKey("site", "status")
        without_rowid = True


_COUNT_NEW = """INSERT INTO job_counts VALUES (new.site, new.status, 1)
    ON CONFLICT (site, status) DO UPDATE SET jobs = jobs + 1;"""
TRIGGERS = (
    f"""CREATE TRIGGER count_new_job AFTER INSERT ON jobs WHEN NOT new.dry_run BEGIN
  {_COUNT_NEW}
END""",
    f"""CREATE TRIGGER count_changed_job AFTER UPDATE OF status ON jobs
  WHEN NOT new.dry_run BEGIN
  UPDATE job_counts SET jobs = jobs - 1 WHERE site = old.site AND status = old.status;
  {_COUNT_NEW}
END""",
)


class Steps(Record):
    job_id = IntegerField()
    path = TextField()  # the step's name, behind those of the maps around it
    kind = TextField()  # a StepKind
    state = TextField()  # a StepState
    attempts = counter()  # since the last retry
    # Why it failed, or why an optional step gave None. Also `drift` on an odd output,
    # or a StepMark on an action.
    reason = TextField(null=True)
    detail = TextField(null=True)
    started_at = FloatField()
    finished_at = FloatField(null=True)
    shown = TextField(null=True)  # JSON: what a review puts before the operator
    result = TextField(null=True)
    code = TextField(null=True)  # the version of the code and prompts that ran it
    # These are for a `once`.
    updatable = flag()  # it had an `update` when it last ran
    update_due = flag()  # set by `retry --from`
    corrected = TextField(null=True)  # updated or retracted
    machine = TextField(null=True)  # on PostgreSQL: where its `act` last began
    # The rest is for any step.
    kept = counter()  # the number of the redo that kept it, until the job reaches it again
    prompts = TextField(null=True)  # JSON: the prompt files that its `code` covers, with digests
    preparatory = flag()  # a `once` that readers never see, such as a draft


Steps.add_index(Steps.index(Steps.job_id, Steps.path, unique=True, name="steps_path"))
Steps.add_index(
    Steps.index(Steps.code, Steps.job_id, where=SQL("code IS NOT NULL"), name="steps_code")
)
Steps.add_index(
    Steps.index(Steps.finished_at, Steps.job_id, where=SQL(PUBLISHED), name="steps_published")
)


class EarlierSteps(Record):
    """The results that a redo replaced. An `undo` is reached by those that led to its action."""

    job_id = IntegerField(index=True)
    redo = IntegerField()  # They are numbered from 1 in each job.
    path = TextField()
    kind = TextField()
    shown = TextField(null=True)
    result = TextField(null=True)


class Retractions(Record):
    """Each `once` that `retract` is to undo, or has had to leave."""

    job_id = IntegerField(index=True)
    path = TextField()
    owner = IntegerField(null=True)  # a process; the engine steps in for one that has ended
    tries = counter()
    wake_at = FloatField(constraints=[SQL("DEFAULT 0")])
    why_left = TextField(null=True)


class Turns(Record):
    """What an unfinished step has already paid for or done: replies, tool results, feedback."""

    job_id = IntegerField()
    path = TextField()
    slot = TextField()
    body = TextField()


Turns.add_index(Turns.index(Turns.job_id, Turns.path, Turns.slot, unique=True, name="turns_slot"))


class StepFiles(Record):
    """The files that a step has sent to a model."""

    job_id = IntegerField()
    path = TextField()
    name = TextField()
    media_type = TextField()
    size = IntegerField()
    sha256 = TextField(index=True)


StepFiles.add_index(
    StepFiles.index(
        StepFiles.job_id,
        StepFiles.path,
        StepFiles.name,
        StepFiles.sha256,
        unique=True,
        name="step_files_key",
    )
)


class FileData(Record):
    sha256 = TextField(primary_key=True)
    data = BlobField()


class Texts(Record):
    """A long part of a request that jobs repeat."""

    sha256 = TextField(primary_key=True)
    text = TextField()  # JSON


class JobTexts(Record):
    job_id = IntegerField()
    sha256 = TextField(index=True)

    class Meta:
        primary_key = CompositeKey("job_id", "sha256")
        without_rowid = True


class Attempts(Record):
    """Every attempt that was judged or went wrong."""

    job_id = IntegerField(index=True)
    path = TextField()
    number = IntegerField()
    outcome = TextField()  # passed, rejected, transient, error, unknown
    role = TextField(null=True)
    model = TextField(null=True)
    started_at = FloatField()
    finished_at = FloatField(index=True)
    reasons = TextField()  # JSON array of sentences
    findings = TextField(null=True)  # JSON array of a rubric's criterion, passed, reason
    feedback = TextField(null=True)  # what the next attempt was told
    output = TextField(null=True)
    request = TextField(null=True)  # JSON: prompt, system, schema, checks. See steps/texts.py.
    transcript = TextField(null=True)  # JSON: an agent's messages


class Schedules(Record):
    name = TextField(primary_key=True)
    cron = TextField()
    due_at = FloatField()  # nothing due at or before this is left to fire
    job_id = IntegerField(null=True)


class Memory(Record):
    site = TextField()
    key = TextField()
    value = TextField()

    class Meta:
        primary_key = CompositeKey("site", "key")


class Claims(Record):
    """The keys that `job.claim` has taken, and the step that took each."""

    site = TextField()
    name = TextField()
    key = TextField()
    job_id = IntegerField(index=True)
    path = TextField()
    given_back = flag()  # its job was cancelled, and another has taken the key since


Claims.add_index(
    Claims.index(
        Claims.site,
        Claims.name,
        Claims.key,
        unique=True,
        where=SQL("NOT given_back"),
        name="claims_key",
    )
)
