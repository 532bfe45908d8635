"""Model calls, and the sums that caps and reports read."""

from csconsole.store.orm import SQL, CompositeKey, FloatField, IntegerField, TextField
from csconsole.store.schema.base import Record, counter, flag


class Calls(Record):
    """The ledger: one row for each request to a model."""

    job_id = IntegerField(null=True)
    path = TextField(null=True)
    attempt_id = IntegerField(null=True)
    purpose = TextField()  # ask, agent, route, gateway, judge, probe, golden, cheaper, side
    site = TextField()  # empty when charged to no site
    role = TextField()
    model = TextField()
    day = TextField()
    owner = IntegerField()  # a process, or 0 for a call in a batch
    state = TextField()  # a CallState
    tokens = IntegerField()  # tokens and cost are the worst case unless settled or free
    cost = IntegerField()
    saving = counter()  # what the prompt cache saved
    input_tokens = counter()
    output_tokens = counter()
    cache_read_tokens = counter()
    cache_write_tokens = counter()
    cache_write_1h_tokens = counter()
    web_searches = counter()
    stop_reason = TextField(null=True)
    error = TextField(null=True)
    price = TextField()  # JSON
    started_at = FloatField(index=True)
    finished_at = FloatField(null=True)
    request_id = TextField(null=True)  # what the provider's support asks for
    stop_details = TextField(null=True)  # JSON: a refusal's category and explanation
    fallback = flag()  # The role's fallback took the call.
    batch_saving = counter()  # what it would have cost more outside a batch


Calls.add_index(Calls.index(Calls.job_id, Calls.path, name="calls_step"))
Calls.add_index(Calls.index(Calls.owner, where=SQL("state = 'reserved'"), name="calls_reserved"))


class PrunedCalls(Record):
    """What the calls that retention has dropped had cost, for a report that reaches back so far."""

    day = TextField()
    site = TextField()
    cost = IntegerField()
    estimated = IntegerField()
    last_at = FloatField()  # when the last of them started

    class Meta:
        primary_key = CompositeKey("day", "site")
        without_rowid = True


class Totals(Record):
    """What each cap has used: a day or a month, for a site or (empty) for everything."""

    period = TextField()
    site = TextField()
    cost = IntegerField()
    reserved = counter()

    class Meta:
        primary_key = CompositeKey("period", "site")
        without_rowid = True


class Costs(Record):
    """Where each day's money went."""

    day = TextField()
    site = TextField()
    pipeline = TextField()  # empty for a call of no job, which has its purpose for a step
    step = TextField()  # a map's children share one
    code = TextField()
    role = TextField()
    model = TextField()
    calls = counter()
    tokens = counter()
    cost = counter()
    cache_saving = counter()
    batch_saving = counter()
    cheaper_saving = counter()  # less what learning and audits have cost
    retry_cost = counter()  # of later attempts, and of calls that gave no answer
    input_tokens = counter()  # These three leave out what `retry_cost` has.
    output_tokens = counter()
    output_cost = counter()
    first_tries = counter()  # the steps that had their first answer
    first_rejected = counter()
    jobs = counter()  # the jobs whose first call is in this row
    step_jobs = counter()  # those whose first call of this step is, and so on
    code_jobs = counter()
    role_jobs = counter()
    model_jobs = counter()

    class Meta:
        primary_key = CompositeKey("day", "site", "pipeline", "step", "code", "role", "model")
        without_rowid = True


class ReviewVerdicts(Record):
    """What a person said to each draft."""

    at = FloatField(index=True)
    site = TextField()
    pipeline = TextField()
    code = TextField()
    verdict = TextField()  # approved, edited or declined
