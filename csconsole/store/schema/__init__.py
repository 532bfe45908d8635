"""Every table, index and trigger, in one module for each subject.

Times are seconds since the epoch, and money is nano-dollars. `store/migrations.py` says how to
change the schema.
"""

from csconsole.store.schema import golden, jobs, ledger, operations, studio, watch  # noqa: F401
from csconsole.store.schema.base import Record
from csconsole.store.schema.jobs import STATUSES, TRIGGERS

__all__ = ["STATUSES", "TABLES", "TRIGGERS"]

TABLES = tuple(Record.__subclasses__())
