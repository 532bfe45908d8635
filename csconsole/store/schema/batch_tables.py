"""Batches at a provider, the requests that go in them, and the room that they hold under caps."""

from csconsole.store.orm import SQL, BlobField, CompositeKey, FloatField, IntegerField, TextField
from csconsole.store.schema.base import Record, counter, flag

UNSENT = "batch_id IS NULL AND answer IS NULL"


class Batches(Record):
    provider = TextField()  # its [providers] table; empty for [provider]
    model = TextField()  # one of its models, by which the provider is found
    token = TextField()  # Each `custom_id` is this and the request's id.
    # filling (nothing was sent); unconfirmed (it may have been created); open; ended;
    # missing (its jobs are held); given_up (by the operator, after it was missing).
    state = TextField()
    remote_id = TextField(null=True)  # the provider's id for it
    # The provider's newest batch just before this one was sent, with its time by their clock.
    after_id = TextField(null=True)
    after_time = FloatField(null=True)
    requests = counter()
    reserved = counter()
    cancelled = flag()  # by us, since nobody wanted its answers
    detail = TextField(null=True)  # why it is missing
    sent_at = FloatField()


Batches.add_index(Batches.index(Batches.id, where=SQL("state != 'ended'"), name="batches_open"))


class BatchRequests(Record):
    """A call that waits for a batch, is in one, or has an answer that its job has yet to take."""

    job_id = IntegerField()
    path = TextField(null=True)  # NULL once the step is forgotten, so that no redo gets the answer
    slot = TextField()
    pipeline = TextField()
    site = TextField()
    version = TextField()  # of the code and config that made it
    provider = TextField()
    purpose = TextField()
    role = TextField()
    model = TextField()
    fallback = flag()
    tokens = IntegerField()  # tokens and cost are the worst case
    cost = IntegerField()
    price = TextField()  # JSON
    size = IntegerField()  # of `params`, as it is sent
    batch_id = IntegerField(null=True)
    call_id = IntegerField(null=True)
    answer = TextField(null=True)  # JSON: the reply, or the failure
    context = TextField()  # JSON: what is stored together with the reply
    params = BlobField(null=True)  # as batches/bodies.py stores it; NULL once it is answered
    secrets_in = TextField(null=True)  # whose memory has the secrets that `params` lacks
    # Lists of digests: of what it marks for the cache, and of what it went ahead to write.
    prefixes = TextField(null=True)
    writes = TextField(null=True)


_R = BatchRequests
_R.add_index(_R.index(_R.job_id, _R.path, _R.slot, unique=True, name="batch_requests_slot"))
_R.add_index(_R.index(_R.job_id, where=SQL("answer IS NULL"), name="batch_requests_pending"))
_R.add_index(_R.index(_R.batch_id, where=SQL("batch_id IS NOT NULL"), name="batch_requests_sent"))
_R.add_index(
    _R.index(
        _R.pipeline, _R.site, _R.version, _R.job_id, where=SQL(UNSENT), name="batch_requests_unsent"
    )
)

# However a step comes to be forgotten, the answer to its old question must not reach its new one.
TRIGGERS = (
    """CREATE TRIGGER forget_batch_requests AFTER DELETE ON steps BEGIN
  DELETE FROM batch_requests WHERE job_id = old.job_id AND path = old.path AND batch_id IS NULL;
  UPDATE batch_requests SET path = NULL WHERE job_id = old.job_id AND path = old.path;
END""",
)


class Backlogs(Record):
    """How far a pipeline's batched jobs are trusted, in one site and under one version."""

    pipeline = TextField()
    site = TextField()
    version = TextField()
    first_jobs = TextField()  # JSON: the ids of those that go alone now
    cleared_to = IntegerField()  # Jobs up to this id no longer wait for others.

    class Meta:
        primary_key = CompositeKey("pipeline", "site")
        without_rowid = True


class BatchTotals(Record):
    """The reservations of batched calls, which are too many to add up for each new call."""

    period = TextField()  # a day, a month, or a job as "#7"
    site = TextField()  # empty for everything, and for a job
    tokens = IntegerField()
    cost = IntegerField()

    class Meta:
        primary_key = CompositeKey("period", "site")
        without_rowid = True
