"""What jobs wait for: a time, an event, another job, or their turn under a limit."""

from csconsole.store.orm import SQL, FloatField, IntegerField, TextField
from csconsole.store.schema.base import Record, flag


class Waits(Record):
    """A step that waits. Its row goes when it ends, unless it has taken an event."""

    job_id = IntegerField()
    path = TextField()
    kind = TextField()  # a StepKind
    site = TextField()
    name = TextField(null=True)  # of the event
    other_id = IntegerField(null=True)  # the job that it waits for
    began_at = FloatField()
    deadline = FloatField(null=True)
    is_span = flag()  # It keeps the time that it has left when the clock jumps.
    fence = IntegerField()  # of the last run that stopped here
    has_news = flag()  # What it waits for has come since that run looked.
    too_late_from = IntegerField(null=True)  # the first event that was sent after the deadline
    event_id = IntegerField(null=True)  # the one that it took


Waits.add_index(Waits.index(Waits.job_id, Waits.path, unique=True, name="waits_path"))
Waits.add_index(
    Waits.index(
        Waits.site,
        Waits.name,
        where=SQL("name IS NOT NULL AND event_id IS NULL"),
        name="waits_name",
    )
)
Waits.add_index(Waits.index(Waits.other_id, where=SQL("other_id IS NOT NULL")))


class SentEvents(Record):
    """What `send` stores. The table `events` is the log."""

    site = TextField()
    name = TextField()
    key = TextField(null=True)
    sent_at = FloatField(index=True)
    last_job_id = IntegerField()  # Later jobs cannot take it, whatever the clock has done.
    data = TextField()  # JSON


SentEvents.add_index(
    SentEvents.index(
        SentEvents.site, SentEvents.name, SentEvents.last_job_id, name="sent_events_name"
    )
)
SentEvents.add_index(
    SentEvents.index(
        SentEvents.site,
        SentEvents.name,
        SentEvents.key,
        unique=True,
        where=SQL("key IS NOT NULL"),
        name="sent_events_key",
    )
)


class LimitTurns(Record):
    """An attempt that counts under a limit, or a place that is kept for a job that was woken."""

    name = TextField()
    job_id = IntegerField()
    state = TextField()  # offered, running or ended
    owner = IntegerField(null=True)  # the process that runs it
    # When an offer lapses, or a time by which the attempt had begun. NULL until that is known.
    counted_at = FloatField(null=True)


LimitTurns.add_index(
    LimitTurns.index(
        LimitTurns.name, LimitTurns.state, LimitTurns.counted_at, name="limit_turns_name"
    )
)
