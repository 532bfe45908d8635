"""What the kill switch and the drift detector have counted, and the alerts to send."""

from csconsole.store.orm import SQL, BlobField, CompositeKey, FloatField, IntegerField, TextField
from csconsole.store.schema.base import Record, counter, flag


class Tallies(Record):
    """The kill switch's counters for one site and pipeline."""

    site = TextField()
    pipeline = TextField()
    rejected = TextField()  # JSON: the jobs that have ended rejected in a row
    recent = TextField()  # JSON: the last jobs that spent anything
    usual = TextField()  # JSON: the costs that make the baseline

    class Meta:
        primary_key = CompositeKey("site", "pipeline")
        without_rowid = True


class Excused(Record):
    """Jobs that had begun when their site was resumed. The kill switch does not count them."""

    job_id = IntegerField(primary_key=True)


class Series(Record):
    site = TextField()
    pipeline = TextField()
    step = TextField()  # a map's children share one
    outputs = counter()  # the newest output's number
    counts_after = counter()  # that number at the last resume or new normal
    updated_at = FloatField(index=True)
    baseline = TextField()  # JSON


Series.add_index(
    Series.index(Series.site, Series.pipeline, Series.step, unique=True, name="series_step")
)


class Outputs(Record):
    series_id = IntegerField()
    number = IntegerField()
    job_id = IntegerField()
    attempt_id = IntegerField()
    at = FloatField()
    passed = flag()
    held = flag()
    excused = flag()  # its job had begun before the last resume
    words = IntegerField()
    headings = IntegerField()
    sources = IntegerField()
    repeated = FloatField()
    likeness = FloatField()
    sketch = BlobField()
    relevance = FloatField(null=True)
    reworded = FloatField(null=True)
    input_words = IntegerField(null=True)
    stems = BlobField(null=True)  # a sketch of its vocabulary

    class Meta:
        primary_key = CompositeKey("series_id", "number")


class Marks(Record):
    """Outputs that passed and were then put before the operator, and the verdict on each."""

    job_id = IntegerField(index=True)
    attempt_id = IntegerField()
    site = TextField()
    pipeline = TextField()
    at = FloatField(index=True)
    lot = FloatField(null=True)  # its place in the random sample; none for a rejection in review
    verdict = TextField(null=True)  # pass or fail
    marked_at = FloatField(null=True, index=True)


Marks.add_index(Marks.index(Marks.lot, where=SQL("verdict IS NULL"), name="marks_waiting"))


class Alerts(Record):
    incident = TextField()  # what it is about, so that it is said once
    title = TextField()
    body = TextField()
    created_at = FloatField()
    tries = counter()
    taken_by = TextField()  # JSON: digests of the URLs that have it
    sent_at = FloatField(null=True)  # when the last of them took it


Alerts.add_index(Alerts.index(Alerts.incident, Alerts.created_at, name="alerts_incident"))
Alerts.add_index(Alerts.index(Alerts.tries, where=SQL("sent_at IS NULL"), name="alerts_unsent"))


class Stranded(Record):
    """Failed and quarantined jobs, each kept until it is dealt with or a week old."""

    job_id = IntegerField(primary_key=True)
    status = TextField()
    at = FloatField()
    told_at = FloatField(null=True)  # when an alert reported it


Stranded.add_index(Stranded.index(Stranded.status, Stranded.told_at, name="stranded_told"))
