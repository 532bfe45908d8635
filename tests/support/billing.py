"""The bill as the simulated provider would write it, with none of csconsole's arithmetic."""

from datetime import UTC, datetime

from csconsole.store.sql import Sql


def nanos(entry):
    """At the sandbox's price for the model "small"."""
    of_tokens = (
        entry.input_tokens * 1000
        + entry.output_tokens * 5000
        + entry.cache_read_tokens * 100
        + entry.cache_write_tokens * 1250
        + entry.cache_write_1h_tokens * 2000
    )
    return entry.billed * (of_tokens // (2 if entry.batch_id else 1) + entry.web_searches * 10**7)


def tokens(entry):
    """What counts against `job_tokens`."""
    writes = entry.cache_write_tokens + entry.cache_write_1h_tokens
    return entry.input_tokens + entry.output_tokens + writes


def bill(entries):
    return sum(map(nanos, entries))


def is_probe(request):
    """For an `Asked` or a ledger entry."""
    return request.prompt == "ping"


def rows(sandbox, query):
    return [dict(row) for row in sandbox.workspace.resources.store.peek(Sql.rows, query)]


def zone_at_noon():
    """A time zone whose day will not turn during a test."""
    return f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
