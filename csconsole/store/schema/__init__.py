"""Every table, index and trigger, in one module for each subject.

Times are seconds since the epoch, and money is nano-dollars. `store/migrations.py` says how to
change the schema.

No table grows without a stated bound. A test holds this list to the tables.

- `jobs`, `job_data`: each job's key, status, totals, input and result. Kept: for ever, since a key
  is unique for ever.
- `steps`, `attempts`: results, prompts, outputs and verdicts. Kept: the texts until the job is
  pruned; names, verdicts and `once` records for ever.
- `step_files`, `file_data`: the files sent to models. Kept: until the last job that sent a file is
  pruned.
- `turns`: what an unfinished step has paid for, and the prompts of calls through the gateway. Kept:
  until the step is done or the job is pruned; those prompts until it is pruned.
- `waits`: the deadlines of steps that wait, and which events they took. Kept: until the job is
  pruned.
- `sent_events`: events, with their keys. Kept: `keep_outputs_days`, and while a job that could take
  them has neither ended nor been pruned.
- `limit_turns`: the attempts that count under a limit. Kept: while they count.
- `texts`, `job_texts`: long system prompts, tool lists and schemas, each stored once. Kept: until
  every job that used it is pruned.
- `calls`: each request to a model. Kept: `keep_outputs_days`, and until its job is pruned. An open
  reservation always stays, and so does an estimate while its process could correct it.
- `batch_requests`: calls that wait for a batch, and their answers. Kept: until the job takes the
  answer, or is pruned.
- `batches`: each batch that was sent. Kept: 30 days, and then until the next is sent.
- `totals`, `costs`, `pruned_calls`: spending. Kept: for ever: a row for each day and site, and in
  `costs` for each step, code version, role and model.
- `review_verdicts`: whether each draft was approved, edited or turned down. Kept: for ever.
- `cheaper_steps`: what `cheaper` has learned of each step. Kept: an older version's row goes when a
  new one begins, if it has not been used for 7 days.
- `events`: the log. Kept: a job's lines until it is pruned, and the engine's for
  `keep_outputs_days`. Your own actions, trips and the last downtime stay.
- `processes`: each start of an engine, a `run` or a comparison. Kept: `keep_outputs_days` after its
  end. The first and the last engine stay, and the first start of today's code.
- `memory`, `claims`: what pipelines remember and claim. Kept: for ever: a row for each key.
- `uploads`, `upload_parts`, `job_rows`: rows on their way to being jobs, and each job's row in its
  file. Kept: a job's row stays with the job. The rows of an `enqueue` that was killed before it had
  stored them all go after a day.
- `series`, `outputs`: the signals for drift. Kept: the last 1,000 outputs of each step. A step with
  too few for a baseline is forgotten after `keep_outputs_days` with no new output.
- `marks`: spot checks, and your verdict on each. Kept: for ever once marked. One that still waits
  goes when its job is pruned.
- `alerts`, `stranded`: alerts, and the jobs that they tell of. Kept: 7 days.
- `comparisons`: golden comparisons. Kept: the last 20 of each role.
- `golden_replies`: the replies bought for comparisons. Kept: 7 days, and then until the next
  comparison.
- `swaps`: changes of a role's model. Kept: for ever: a row for each swap.
- `search_snapshots`, `search_rows`: search data. Kept: the last 3 imports of each site, and a
  digest of every earlier one.
- `pieces`, `refreshes`: the studio's articles, and their refreshes. Kept: for ever: a row for each.
  The `once` that published one keeps its text.
- `earlier_steps`: the results that a redo replaced, if the job has published, so that `retract` can
  reach each `undo`. Kept: until the job is pruned.
- `retractions`: each `once` that `retract` is to undo. Kept: until it is undone. One that was left
  keeps its reason.
- `job_counts`, `batch_totals`, `backlogs`, `tallies`, `excused`, `pauses`, `conditions`,
  `schedules`, `model_facts`, `notes`: the present state. Kept: overwritten or removed as it
  changes.
"""

from contextlib import closing
from functools import cache

from csconsole.store.orm import SchemaManager, SqliteDatabase
from csconsole.store.schema import (  # noqa: F401
    batch_tables,
    cheaper_tables,
    golden_tables,
    job_tables,
    ledger_tables,
    operation_tables,
    studio_tables,
    wait_tables,
    watch_tables,
)
from csconsole.store.schema.base import Record

__all__ = ["TABLES", "TRIGGERS", "definitions"]

TABLES = tuple(Record.__subclasses__())
TRIGGERS = (*job_tables.TRIGGERS, *batch_tables.TRIGGERS)


@cache
def definitions() -> tuple[str, ...]:
    """The CREATE statements, in SQLite's SQL. Both kinds of database are made from them."""
    with closing(SqliteDatabase(":memory:")) as database:
        for table in TABLES:
            # Binding a model would tie it to one database for the whole process.
            SchemaManager(table, database).create_all(safe=False)
        made = database.execute_sql(
            "SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid"
        )
        return (*(statement for (statement,) in made), *TRIGGERS)
