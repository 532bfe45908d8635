"""Each site's search data, and the pieces that the studio has written."""

from csconsole.store.orm import CompositeKey, FloatField, IntegerField, TextField
from csconsole.store.schema.base import Record, flag


class SearchSnapshots(Record):
    """One import. It outlives its rows, so that the same data is recognised for ever."""

    site = TextField(index=True)
    digest = TextField()
    last_day = TextField()
    days = IntegerField()
    dated = flag()  # the period came with the data, and is no guess
    pruned = flag()


class SearchRows(Record):
    snapshot_id = IntegerField()
    query = TextField()
    clicks = IntegerField()
    impressions = IntegerField()
    position = FloatField()
    page = TextField(null=True)  # the address that ranks for it, which only the API tells

    class Meta:
        primary_key = CompositeKey("snapshot_id", "query")
        without_rowid = True


class Pieces(Record):
    site = TextField()
    subject = TextField()
    title = TextField(null=True)
    url = TextField(null=True)
    job_id = IntegerField(null=True)
    claimed_at = FloatField()
    published_at = FloatField(null=True)
    clicks_before = FloatField(null=True)
    clicks_after = FloatField(null=True)
    tripped = flag()
    phrases = TextField(null=True)  # JSON: a sample of its body's phrases, as hashes
    image = TextField(null=True)  # its name in the site's folder of images
    due_at = FloatField(null=True)  # its time in the calendar
    is_picked = flag()  # A person gave it that time.

    class Meta:
        primary_key = CompositeKey("site", "subject")


class Refreshes(Record):
    """Each time that the studio has set out to improve or retitle one of its pieces."""

    site = TextField(index=True)
    subject = TextField()  # the piece's
    action = TextField()
    query = TextField()
    job_id = IntegerField()
    claimed_at = FloatField()
    published_at = FloatField(null=True)
    clicks_before = FloatField(null=True)
    clicks_after = FloatField(null=True)
