"""Every table, index and trigger, in one module for each subject.

Times are seconds since the epoch, and money is nano-dollars. `store/migrations.py` says how to
change the schema.
"""

from csconsole.store.schema import (  # noqa: F401
    batches,
    golden,
    jobs,
    ledger,
    operations,
    studio,
    watch,
)
from csconsole.store.schema.base import Record
from csconsole.values.states import JOB_STATUSES

STATUSES: tuple[str, ...] = JOB_STATUSES

__all__ = ["STATUSES", "TABLES", "TRIGGERS"]

TABLES = tuple(Record.__subclasses__())
TRIGGERS = (*jobs.TRIGGERS, *batches.TRIGGERS)
