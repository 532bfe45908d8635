"""What `cheaper` has learned."""

from csconsole.store.orm import FloatField, TextField
from csconsole.store.schema.base import Record


class CheaperSteps(Record):
    site = TextField()
    pipeline = TextField()
    step = TextField()  # a map's children share one
    role = TextField()
    version = TextField()  # a digest of the role's settings, and then one of the step's code
    learned = TextField()  # JSON
    updated_at = FloatField()


_C = CheaperSteps
_C.add_index(_C.index(_C.site, _C.pipeline, _C.step, _C.version, unique=True, name="cheaper_key"))
