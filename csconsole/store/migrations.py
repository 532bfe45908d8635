"""The database's format, and the way from each older one to today's, on both databases.

To change the schema: edit the models in store/schema, add the steps that make the same change to
the newest upgrade unless that has been released, and run `make schema`.

A step is one of these. All the steps of an upgrade share one transaction.

- A statement in SQLite's SQL. `postgres/tables.py` has the forms of CREATE, ALTER and DROP that
  PostgreSQL is given. A new column is nullable or has a default.
- A function of `conversions.py`, for stored data. It must work on its own format for ever, so it
  spells out its own SQL, and uses no model and no query of the store.
- `OnPostgres`, for what only that database has.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from csconsole.errors import BadInput
from csconsole.store import conversions
from csconsole.store.sql import Sql

OLDER_ENGINE = (
    "{} needs an upgrade, but an engine of an older release is running on it.\n"
    "Stop that engine, and start it again with this release."
)


@dataclass(frozen=True)
class OnPostgres:
    """It is sent as it is, and SQLite passes over it."""

    statement: str


Step = str | Callable[[Sql], None] | OnPostgres

TO_FORMAT_2: list[Step] = [
    """CREATE TABLE claims (id INTEGER NOT NULL PRIMARY KEY, site TEXT NOT NULL,
        name TEXT NOT NULL, key TEXT NOT NULL, job_id INTEGER NOT NULL, path TEXT NOT NULL,
        given_back INTEGER NOT NULL DEFAULT 0)""",
    "CREATE INDEX claims_job_id ON claims (job_id)",
    "CREATE UNIQUE INDEX claims_key ON claims (site, name, key) WHERE NOT given_back",
    """CREATE TABLE pruned_calls (day TEXT NOT NULL, site TEXT NOT NULL, cost INTEGER NOT NULL,
        estimated INTEGER NOT NULL, last_at REAL NOT NULL, PRIMARY KEY (day, site))
        WITHOUT ROWID""",
    "CREATE INDEX jobs_parent_id ON jobs (parent_id) WHERE parent_id IS NOT NULL",
    """CREATE INDEX jobs_failures ON jobs (updated_at)
        WHERE (status = 'failed' OR status = 'cancelled') AND NOT pruned""",
    """CREATE INDEX events_news ON events (at)
        WHERE job_id IS NULL AND NOT by_operator AND kind != 'tripped'""",
    "CREATE INDEX events_optional ON events (at) WHERE kind = 'optional'",
    """CREATE INDEX jobs_stopped ON jobs (status, reason, site)
        WHERE (status = 'failed' OR status = 'quarantined' OR waits_for GLOB 'cap:*')
        AND NOT dry_run""",
    "ALTER TABLE outputs ADD COLUMN relevance REAL",
    "ALTER TABLE outputs ADD COLUMN reworded REAL",
    "ALTER TABLE outputs ADD COLUMN input_words INTEGER",
    "ALTER TABLE outputs ADD COLUMN stems BLOB",
    "ALTER TABLE calls ADD COLUMN request_id TEXT",
    "ALTER TABLE calls ADD COLUMN stop_details TEXT",
    "ALTER TABLE calls ADD COLUMN fallback INTEGER NOT NULL DEFAULT 0",
    "CREATE TABLE file_data (sha256 TEXT NOT NULL PRIMARY KEY, data BLOB NOT NULL)",
    """CREATE TABLE step_files (id INTEGER NOT NULL PRIMARY KEY, job_id INTEGER NOT NULL,
        path TEXT NOT NULL, name TEXT NOT NULL, media_type TEXT NOT NULL,
        size INTEGER NOT NULL, sha256 TEXT NOT NULL)""",
    "CREATE INDEX step_files_sha256 ON step_files (sha256)",
    "CREATE UNIQUE INDEX step_files_key ON step_files (job_id, path, name, sha256)",
    "ALTER TABLE jobs ADD COLUMN code TEXT",
    "ALTER TABLE steps ADD COLUMN code TEXT",
    "ALTER TABLE jobs ADD COLUMN own_crashes INTEGER NOT NULL DEFAULT 0",
    "DROP INDEX jobs_ready",
    """CREATE INDEX jobs_ready ON jobs (site, pipeline, priority DESC)
        WHERE status = 'queued' AND owner IS NULL AND wake_at IS NULL AND waits_for IS NULL""",
    "ALTER TABLE jobs ADD COLUMN label TEXT",
    "CREATE INDEX jobs_label ON jobs (label, status) WHERE label IS NOT NULL",
    """CREATE TABLE marks (id INTEGER NOT NULL PRIMARY KEY, job_id INTEGER NOT NULL,
        attempt_id INTEGER NOT NULL, site TEXT NOT NULL, pipeline TEXT NOT NULL,
        at REAL NOT NULL, lot REAL, verdict TEXT, marked_at REAL)""",
    "CREATE INDEX marks_job_id ON marks (job_id)",
    "CREATE INDEX marks_at ON marks (at)",
    "CREATE INDEX marks_marked_at ON marks (marked_at)",
    "CREATE INDEX marks_waiting ON marks (lot) WHERE verdict IS NULL",
    "CREATE INDEX jobs_pruned ON jobs (updated_at) WHERE pruned",
    "CREATE INDEX steps_code ON steps (code, job_id) WHERE code IS NOT NULL",
    "ALTER TABLE jobs ADD COLUMN batch INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE calls ADD COLUMN batch_saving INTEGER NOT NULL DEFAULT 0",
    """CREATE TABLE batches (id INTEGER NOT NULL PRIMARY KEY, provider TEXT NOT NULL,
        model TEXT NOT NULL, token TEXT NOT NULL, state TEXT NOT NULL, remote_id TEXT,
        after_id TEXT, after_time REAL, requests INTEGER NOT NULL DEFAULT 0,
        reserved INTEGER NOT NULL DEFAULT 0, cancelled INTEGER NOT NULL DEFAULT 0,
        detail TEXT, sent_at REAL NOT NULL)""",
    "CREATE INDEX batches_open ON batches (id) WHERE state != 'ended'",
    """CREATE TABLE batch_requests (id INTEGER NOT NULL PRIMARY KEY, job_id INTEGER NOT NULL,
        path TEXT, slot TEXT NOT NULL, pipeline TEXT NOT NULL, site TEXT NOT NULL,
        version TEXT NOT NULL, provider TEXT NOT NULL, purpose TEXT NOT NULL,
        role TEXT NOT NULL, model TEXT NOT NULL, fallback INTEGER NOT NULL DEFAULT 0,
        tokens INTEGER NOT NULL, cost INTEGER NOT NULL, price TEXT NOT NULL,
        size INTEGER NOT NULL, batch_id INTEGER, call_id INTEGER, answer TEXT,
        context TEXT NOT NULL, params BLOB)""",
    "CREATE UNIQUE INDEX batch_requests_slot ON batch_requests (job_id, path, slot)",
    "CREATE INDEX batch_requests_pending ON batch_requests (job_id) WHERE answer IS NULL",
    "CREATE INDEX batch_requests_sent ON batch_requests (batch_id) WHERE batch_id IS NOT NULL",
    """CREATE INDEX batch_requests_unsent ON batch_requests (pipeline, site, version, job_id)
        WHERE batch_id IS NULL AND answer IS NULL""",
    """CREATE TABLE backlogs (pipeline TEXT NOT NULL, site TEXT NOT NULL, version TEXT NOT NULL,
        first_jobs TEXT NOT NULL, cleared_to INTEGER NOT NULL, PRIMARY KEY (pipeline, site))
        WITHOUT ROWID""",
    """CREATE TABLE batch_totals (period TEXT NOT NULL, site TEXT NOT NULL,
        tokens INTEGER NOT NULL, cost INTEGER NOT NULL, PRIMARY KEY (period, site))
        WITHOUT ROWID""",
    """CREATE TRIGGER forget_batch_requests AFTER DELETE ON steps BEGIN
        DELETE FROM batch_requests
            WHERE job_id = old.job_id AND path = old.path AND batch_id IS NULL;
        UPDATE batch_requests SET path = NULL WHERE job_id = old.job_id AND path = old.path;
        END""",
    "ALTER TABLE steps ADD COLUMN updatable INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE steps ADD COLUMN update_due INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE steps ADD COLUMN corrected TEXT",
    """CREATE INDEX steps_published ON steps (finished_at, job_id)
        WHERE kind = 'once' AND state = 'done'""",
    """CREATE TABLE retractions (id INTEGER NOT NULL PRIMARY KEY, job_id INTEGER NOT NULL,
        path TEXT NOT NULL, owner INTEGER, tries INTEGER NOT NULL DEFAULT 0,
        wake_at REAL NOT NULL DEFAULT 0, why_left TEXT)""",
    "CREATE INDEX retractions_job_id ON retractions (job_id)",
    """CREATE TABLE refreshes (id INTEGER NOT NULL PRIMARY KEY, site TEXT NOT NULL,
        subject TEXT NOT NULL, action TEXT NOT NULL, query TEXT NOT NULL,
        job_id INTEGER NOT NULL, claimed_at REAL NOT NULL, published_at REAL,
        clicks_before REAL, clicks_after REAL)""",
    "CREATE INDEX refreshes_site ON refreshes (site)",
    "ALTER TABLE steps ADD COLUMN machine TEXT",
    "ALTER TABLE processes ADD COLUMN machine TEXT",
    "ALTER TABLE processes ADD COLUMN member TEXT",
]

TO_FORMAT_3: list[Step] = [
    conversions.name_signals,
    conversions.give_costs_a_size,
    """CREATE TABLE uploads (id INTEGER NOT NULL PRIMARY KEY, template TEXT NOT NULL,
        updates INTEGER NOT NULL DEFAULT 0, layout TEXT, accepted INTEGER NOT NULL DEFAULT 0,
        touched_at REAL NOT NULL)""",
    """CREATE TABLE upload_parts (id INTEGER NOT NULL PRIMARY KEY, upload_id INTEGER NOT NULL,
        inputs TEXT NOT NULL)""",
    "CREATE INDEX upload_parts_upload_id ON upload_parts (upload_id)",
    """CREATE TABLE job_rows (job_id INTEGER NOT NULL, number INTEGER NOT NULL,
        digest TEXT NOT NULL, upload_id INTEGER NOT NULL, PRIMARY KEY (job_id, number, digest))
        WITHOUT ROWID""",
    "CREATE INDEX job_rows_upload_id ON job_rows (upload_id)",
    OnPostgres("ALTER TABLE store_state ADD COLUMN lineage text"),
    # pg_dump wrote the older body in a way that could not be restored.
    OnPostgres(
        """CREATE OR REPLACE FUNCTION json_items(text) RETURNS TABLE (value text)
        LANGUAGE sql IMMUTABLE AS 'SELECT * FROM json_array_elements_text(csconsole.json_of($1))'"""
    ),
    # Logical replication refuses to update or delete in a table that has no primary key.
    *(
        OnPostgres(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
        for table in (
            *("conditions", "engine_lease", "golden_replies", "memory"),
            *("notes", "pieces", "schedules", "search_rows", "store_state"),
        )
    ),
    "ALTER TABLE steps ADD COLUMN kept INTEGER NOT NULL DEFAULT 0",
    "UPDATE steps SET kept = 1 WHERE detail = 'Kept when the job was redone.'",
    "ALTER TABLE steps ADD COLUMN prompts TEXT",
    "ALTER TABLE jobs ADD COLUMN retracted INTEGER NOT NULL DEFAULT 0",
    """UPDATE jobs SET retracted = 1 WHERE id IN (SELECT job_id FROM retractions)
        OR id IN (SELECT job_id FROM steps WHERE corrected = 'retracted')""",
    """CREATE TABLE earlier_steps (id INTEGER NOT NULL PRIMARY KEY, job_id INTEGER NOT NULL,
        redo INTEGER NOT NULL, path TEXT NOT NULL, kind TEXT NOT NULL, shown TEXT, result TEXT)""",
    "CREATE INDEX earlier_steps_job_id ON earlier_steps (job_id)",
    "CREATE TABLE texts (sha256 TEXT NOT NULL PRIMARY KEY, text TEXT NOT NULL)",
    """CREATE TABLE job_texts (job_id INTEGER NOT NULL, sha256 TEXT NOT NULL,
        PRIMARY KEY (job_id, sha256)) WITHOUT ROWID""",
    "CREATE INDEX job_texts_sha256 ON job_texts (sha256)",
    "ALTER TABLE batch_requests ADD COLUMN secrets_in TEXT",
    conversions.convert_studio_steps,
    "DROP INDEX calls_job_id",
    "CREATE INDEX calls_step ON calls (job_id, path)",
    "ALTER TABLE jobs ADD COLUMN reserved_tokens INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE jobs ADD COLUMN reserved_cost INTEGER NOT NULL DEFAULT 0",
    """UPDATE jobs SET
        reserved_tokens = (
            SELECT sum(tokens) FROM calls WHERE job_id = jobs.id AND state = 'reserved'),
        reserved_cost = (SELECT sum(cost) FROM calls WHERE job_id = jobs.id AND state = 'reserved')
        WHERE id IN (SELECT job_id FROM calls WHERE state = 'reserved')""",
    "ALTER TABLE totals ADD COLUMN reserved INTEGER NOT NULL DEFAULT 0",
    *(
        f"""INSERT INTO totals (period, site, cost, reserved)
        SELECT {period}, {site}, 0, sum(cost) FROM calls WHERE state = 'reserved' GROUP BY 1, 2
        ON CONFLICT (period, site) DO UPDATE SET reserved = excluded.reserved"""
        for site in ("site", "substr(site, 1, 0)")  # The second is every site together.
        for period in ("day", "substr(day, 1, 7)")
    ),
    """CREATE INDEX jobs_in_line ON jobs (waits_for, site, priority DESC)
        WHERE waits_for IS NOT NULL""",
    """CREATE TABLE waits (id INTEGER NOT NULL PRIMARY KEY, job_id INTEGER NOT NULL,
        path TEXT NOT NULL, kind TEXT NOT NULL, site TEXT NOT NULL, name TEXT, other_id INTEGER,
        began_at REAL NOT NULL, deadline REAL, is_span INTEGER NOT NULL DEFAULT 0,
        fence INTEGER NOT NULL, has_news INTEGER NOT NULL DEFAULT 0, too_late_from INTEGER,
        event_id INTEGER)""",
    "CREATE UNIQUE INDEX waits_path ON waits (job_id, path)",
    "CREATE INDEX waits_name ON waits (site, name) WHERE name IS NOT NULL AND event_id IS NULL",
    "CREATE INDEX waits_other_id ON waits (other_id) WHERE other_id IS NOT NULL",
    """CREATE TABLE sent_events (id INTEGER NOT NULL PRIMARY KEY, site TEXT NOT NULL,
        name TEXT NOT NULL, key TEXT, sent_at REAL NOT NULL, last_job_id INTEGER NOT NULL,
        data TEXT NOT NULL)""",
    "CREATE INDEX sent_events_sent_at ON sent_events (sent_at)",
    "CREATE INDEX sent_events_name ON sent_events (site, name, last_job_id)",
    "CREATE UNIQUE INDEX sent_events_key ON sent_events (site, name, key) WHERE key IS NOT NULL",
    """CREATE TABLE limit_turns (id INTEGER NOT NULL PRIMARY KEY, name TEXT NOT NULL,
        job_id INTEGER NOT NULL, state TEXT NOT NULL, owner INTEGER, counted_at REAL)""",
    "CREATE INDEX limit_turns_name ON limit_turns (name, state, counted_at)",
    "ALTER TABLE search_rows ADD COLUMN page TEXT",
    "ALTER TABLE pieces ADD COLUMN phrases TEXT",
    "ALTER TABLE pieces ADD COLUMN image TEXT",
    "ALTER TABLE pieces ADD COLUMN due_at REAL",
    "ALTER TABLE pieces ADD COLUMN is_picked INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE steps ADD COLUMN preparatory INTEGER NOT NULL DEFAULT 0",
    """UPDATE steps SET preparatory = 1 WHERE kind = 'once' AND path = 'create draft'
        AND job_id IN (SELECT job_id FROM pieces)""",
    "DROP INDEX steps_published",
    """CREATE INDEX steps_published ON steps (finished_at, job_id)
        WHERE kind = 'once' AND state = 'done' AND NOT preparatory""",
    conversions.name_the_studios_drafts,
    conversions.split_thinking,
    """CREATE TABLE costs (day TEXT NOT NULL, site TEXT NOT NULL, pipeline TEXT NOT NULL,
        step TEXT NOT NULL, code TEXT NOT NULL, role TEXT NOT NULL, model TEXT NOT NULL,
        calls INTEGER NOT NULL DEFAULT 0, tokens INTEGER NOT NULL DEFAULT 0,
        cost INTEGER NOT NULL DEFAULT 0, cache_saving INTEGER NOT NULL DEFAULT 0,
        batch_saving INTEGER NOT NULL DEFAULT 0, cheaper_saving INTEGER NOT NULL DEFAULT 0,
        retry_cost INTEGER NOT NULL DEFAULT 0, input_tokens INTEGER NOT NULL DEFAULT 0,
        output_tokens INTEGER NOT NULL DEFAULT 0, output_cost INTEGER NOT NULL DEFAULT 0,
        first_tries INTEGER NOT NULL DEFAULT 0, first_rejected INTEGER NOT NULL DEFAULT 0,
        jobs INTEGER NOT NULL DEFAULT 0, step_jobs INTEGER NOT NULL DEFAULT 0,
        code_jobs INTEGER NOT NULL DEFAULT 0, role_jobs INTEGER NOT NULL DEFAULT 0,
        model_jobs INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (day, site, pipeline, step, code, role, model)) WITHOUT ROWID""",
    "ALTER TABLE jobs ADD COLUMN booked TEXT",
    conversions.split_spend_by_step,
    "DROP TABLE spend",
    """CREATE TABLE review_verdicts (id INTEGER NOT NULL PRIMARY KEY, at REAL NOT NULL,
        site TEXT NOT NULL, pipeline TEXT NOT NULL, code TEXT NOT NULL, verdict TEXT NOT NULL)""",
    "CREATE INDEX review_verdicts_at ON review_verdicts (at)",
    """INSERT INTO review_verdicts (at, site, pipeline, code, verdict)
        SELECT at, jobs.site, pipeline, coalesce(code, ''), iif(kind != 'release', 'declined',
            iif(message GLOB 'Edited*', 'edited', 'approved'))
        FROM events JOIN jobs ON jobs.id = job_id WHERE by_operator
        AND kind IN ('release', 'reject', 'cancel')
        AND json_extract(data, '$.reason') = 'review'""",
    """CREATE TABLE cheaper_steps (id INTEGER NOT NULL PRIMARY KEY, site TEXT NOT NULL,
        pipeline TEXT NOT NULL, step TEXT NOT NULL, role TEXT NOT NULL, version TEXT NOT NULL,
        learned TEXT NOT NULL, updated_at REAL NOT NULL)""",
    "CREATE UNIQUE INDEX cheaper_key ON cheaper_steps (site, pipeline, step, version)",
    "DROP TRIGGER count_new_job",
    "DROP TRIGGER count_changed_job",
    """CREATE TRIGGER count_new_job AFTER INSERT ON jobs WHEN NOT new.dry_run BEGIN
        INSERT INTO job_counts VALUES (new.site, new.status, 1)
        ON CONFLICT (site, status) DO UPDATE SET jobs = jobs + 1; END""",
    """CREATE TRIGGER count_changed_job AFTER UPDATE OF status ON jobs WHEN NOT new.dry_run BEGIN
        UPDATE job_counts SET jobs = jobs - 1 WHERE site = old.site AND status = old.status;
        INSERT INTO job_counts VALUES (new.site, new.status, 1)
        ON CONFLICT (site, status) DO UPDATE SET jobs = jobs + 1; END""",
    """INSERT INTO job_counts (site, status, jobs)
        SELECT site, status, -count(*) FROM jobs WHERE dry_run GROUP BY site, status
        ON CONFLICT (site, status) DO UPDATE SET jobs = jobs + excluded.jobs""",
    "ALTER TABLE batch_requests ADD COLUMN prefixes TEXT",
    "ALTER TABLE batch_requests ADD COLUMN writes TEXT",
    conversions.take_filing_out_of_digests,
]

UPGRADES = [TO_FORMAT_2, TO_FORMAT_3]


def current_version() -> int:
    return 1 + len(UPGRADES)


def refuse_newer(version: int, database: str) -> None:
    if version > current_version():
        raise BadInput(
            f"{database} is from a newer release (format {version}; this one reads up to "
            f"{current_version()}).\nUpgrade csconsole, or restore a backup from before."
        )


def steps_from(version: int) -> Iterator[Step]:
    for upgrade in UPGRADES[version - 1 :]:
        yield from upgrade
