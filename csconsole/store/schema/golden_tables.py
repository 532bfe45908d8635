"""Golden comparisons, model swaps, and what is known of each model."""

from csconsole.store.orm import FloatField, IntegerField, TextField
from csconsole.store.schema.base import Record, flag


class GoldenReplies(Record):
    """What a comparison has paid for. Verdicts are not kept here: they follow from the checks."""

    key = TextField(primary_key=True)  # a digest of the server, the case's name and the request
    text = TextField()
    stop_reason = TextField()
    cost = IntegerField()
    seconds = FloatField()
    bought_at = FloatField()


class Comparisons(Record):
    role = TextField()
    body = TextField()  # JSON


class Swaps(Record):
    at = FloatField()
    role = TextField()
    old = TextField()
    new = TextField()
    old_literal = TextField()  # as config.toml spelled it, which may be "${NAME}"
    forced = flag()
    evidence = TextField()  # the comparison's conclusion
    undone_at = FloatField(null=True)


class ModelFacts(Record):
    """The Models API's last answer."""

    model = TextField(primary_key=True)
    lifecycle = TextField()  # the server's word, or else unknown or gone
    retires_at = FloatField(null=True)
    checked_at = FloatField()
