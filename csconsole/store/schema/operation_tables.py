"""The state of the installation: pauses, conditions, the event log and processes."""

from csconsole.store.orm import SQL, FloatField, IntegerField, TextField
from csconsole.store.schema.base import Record, flag

# The engine's own events, which retention drops by age. Trips stay, since the studio reads them.
ENGINE_EVENTS = "job_id IS NULL AND NOT by_operator AND kind != 'tripped'"
# The events that restart the count of unattended days. Undoing one's own pause or quarantine does
# not, and neither does answering a review.
ATTENDED = """(kind = 'downtime' OR by_operator AND (
    kind IN ('resolve', 'new_normal')
    OR kind = 'resumed' AND json_extract(data, '$.cause') != 'operator'
    OR kind IN ('retry', 'release', 'cancel')
        AND json_extract(data, '$.status') IN ('failed', 'quarantined')
        AND json_extract(data, '$.reason') NOT IN ('review', 'operator')))"""


class Pauses(Record):
    site = TextField(primary_key=True)  # empty for everything
    cause = TextField()  # operator, restored, account, or a trip: rejections, cost_spike, drift
    detail = TextField()
    evidence = TextField()  # JSON
    since = FloatField()


class Conditions(Record):
    """What is wrong right now, such as an outage. An alarm also makes `status` unhealthy."""

    name = TextField(primary_key=True)
    message = TextField()
    alarm = flag()
    since = FloatField()


class Events(Record):
    """The log: each job's history, the operator's actions and the engine's own events."""

    at = FloatField()
    kind = TextField()
    job_id = IntegerField(null=True)
    site = TextField(null=True)
    step = TextField(null=True)
    mark = TextField(null=True)  # where in the pipeline a `job.log` line was written
    by_operator = flag()
    message = TextField()
    data = TextField(null=True)  # JSON


Events.add_index(Events.index(Events.job_id, name="events_job"))
Events.add_index(
    Events.index(Events.job_id, Events.mark, unique=True, where=SQL("mark IS NOT NULL"))
)
Events.add_index(Events.index(Events.at, where=SQL("by_operator"), name="events_by_operator"))
Events.add_index(Events.index(Events.at, where=SQL(ENGINE_EVENTS), name="events_news"))
Events.add_index(Events.index(Events.at, where=SQL(ATTENDED), name="events_attended"))
Events.add_index(Events.index(Events.at, where=SQL("kind = 'overrun'"), name="events_overrun"))
Events.add_index(Events.index(Events.at, where=SQL("kind = 'optional'"), name="events_optional"))


class Processes(Record):
    """Each engine, `run` and comparison. Renewing its row renews the leases of all its jobs."""

    kind = TextField()  # engine, or direct for one that runs its own work
    pid = IntegerField()
    state = TextField()  # running, stopping, stopped, died
    started_at = FloatField()
    renewed_at = FloatField()
    code = TextField()  # JSON: the digest of each pipeline file as it was loaded
    heartbeats = TextField()  # JSON
    machine = TextField(null=True)  # on PostgreSQL: where it runs
    member = TextField(null=True)  # JSON, in a cluster: its queues and pipelines


Processes.add_index(Processes.index(Processes.state))


class Notes(Record):
    """Single facts about the database, such as whether its jobs are simulated."""

    name = TextField(primary_key=True)
    value = TextField()
