-- Format 3. Written by `make schema` from the models in csconsole/store.

CREATE TABLE alerts (
  id INTEGER NOT NULL PRIMARY KEY,
  incident TEXT NOT NULL,
  title TEXT NOT NULL,
  body TEXT NOT NULL,
  created_at REAL NOT NULL,
  tries INTEGER NOT NULL DEFAULT 0,
  taken_by TEXT NOT NULL,
  sent_at REAL
);
CREATE INDEX alerts_incident ON alerts (incident, created_at);
CREATE INDEX alerts_unsent ON alerts (tries) WHERE sent_at IS NULL;

CREATE TABLE attempts (
  id INTEGER NOT NULL PRIMARY KEY,
  job_id INTEGER NOT NULL,
  path TEXT NOT NULL,
  number INTEGER NOT NULL,
  outcome TEXT NOT NULL,
  role TEXT,
  model TEXT,
  started_at REAL NOT NULL,
  finished_at REAL NOT NULL,
  reasons TEXT NOT NULL,
  findings TEXT,
  feedback TEXT,
  output TEXT,
  request TEXT,
  transcript TEXT
);
CREATE INDEX attempts_job_id ON attempts (job_id);
CREATE INDEX attempts_finished_at ON attempts (finished_at);

CREATE TABLE backlogs (
  pipeline TEXT NOT NULL,
  site TEXT NOT NULL,
  version TEXT NOT NULL,
  first_jobs TEXT NOT NULL,
  cleared_to INTEGER NOT NULL,
  PRIMARY KEY (pipeline, site)
) WITHOUT ROWID;

CREATE TABLE batch_requests (
  id INTEGER NOT NULL PRIMARY KEY,
  job_id INTEGER NOT NULL,
  path TEXT,
  slot TEXT NOT NULL,
  pipeline TEXT NOT NULL,
  site TEXT NOT NULL,
  version TEXT NOT NULL,
  provider TEXT NOT NULL,
  purpose TEXT NOT NULL,
  role TEXT NOT NULL,
  model TEXT NOT NULL,
  fallback INTEGER NOT NULL DEFAULT 0,
  tokens INTEGER NOT NULL,
  cost INTEGER NOT NULL,
  price TEXT NOT NULL,
  size INTEGER NOT NULL,
  batch_id INTEGER,
  call_id INTEGER,
  answer TEXT,
  context TEXT NOT NULL,
  params BLOB,
  secrets_in TEXT,
  prefixes TEXT,
  writes TEXT
);
CREATE UNIQUE INDEX batch_requests_slot ON batch_requests (job_id, path, slot);
CREATE INDEX batch_requests_pending ON batch_requests (job_id) WHERE answer IS NULL;
CREATE INDEX batch_requests_sent ON batch_requests (batch_id) WHERE batch_id IS NOT NULL;
CREATE INDEX batch_requests_unsent ON batch_requests (pipeline, site, version, job_id) WHERE batch_id IS NULL AND answer IS NULL;

CREATE TABLE batch_totals (
  period TEXT NOT NULL,
  site TEXT NOT NULL,
  tokens INTEGER NOT NULL,
  cost INTEGER NOT NULL,
  PRIMARY KEY (period, site)
) WITHOUT ROWID;

CREATE TABLE batches (
  id INTEGER NOT NULL PRIMARY KEY,
  provider TEXT NOT NULL,
  model TEXT NOT NULL,
  token TEXT NOT NULL,
  state TEXT NOT NULL,
  remote_id TEXT,
  after_id TEXT,
  after_time REAL,
  requests INTEGER NOT NULL DEFAULT 0,
  reserved INTEGER NOT NULL DEFAULT 0,
  cancelled INTEGER NOT NULL DEFAULT 0,
  detail TEXT,
  sent_at REAL NOT NULL
);
CREATE INDEX batches_open ON batches (id) WHERE state != 'ended';

CREATE TABLE calls (
  id INTEGER NOT NULL PRIMARY KEY,
  job_id INTEGER,
  path TEXT,
  attempt_id INTEGER,
  purpose TEXT NOT NULL,
  site TEXT NOT NULL,
  role TEXT NOT NULL,
  model TEXT NOT NULL,
  day TEXT NOT NULL,
  owner INTEGER NOT NULL,
  state TEXT NOT NULL,
  tokens INTEGER NOT NULL,
  cost INTEGER NOT NULL,
  saving INTEGER NOT NULL DEFAULT 0,
  input_tokens INTEGER NOT NULL DEFAULT 0,
  output_tokens INTEGER NOT NULL DEFAULT 0,
  cache_read_tokens INTEGER NOT NULL DEFAULT 0,
  cache_write_tokens INTEGER NOT NULL DEFAULT 0,
  cache_write_1h_tokens INTEGER NOT NULL DEFAULT 0,
  web_searches INTEGER NOT NULL DEFAULT 0,
  stop_reason TEXT,
  error TEXT,
  price TEXT NOT NULL,
  started_at REAL NOT NULL,
  finished_at REAL,
  request_id TEXT,
  stop_details TEXT,
  fallback INTEGER NOT NULL DEFAULT 0,
  batch_saving INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX calls_started_at ON calls (started_at);
CREATE INDEX calls_step ON calls (job_id, path);
CREATE INDEX calls_reserved ON calls (owner) WHERE state = 'reserved';

CREATE TABLE cheaper_steps (
  id INTEGER NOT NULL PRIMARY KEY,
  site TEXT NOT NULL,
  pipeline TEXT NOT NULL,
  step TEXT NOT NULL,
  role TEXT NOT NULL,
  version TEXT NOT NULL,
  learned TEXT NOT NULL,
  updated_at REAL NOT NULL
);
CREATE UNIQUE INDEX cheaper_key ON cheaper_steps (site, pipeline, step, version);

CREATE TABLE claims (
  id INTEGER NOT NULL PRIMARY KEY,
  site TEXT NOT NULL,
  name TEXT NOT NULL,
  key TEXT NOT NULL,
  job_id INTEGER NOT NULL,
  path TEXT NOT NULL,
  given_back INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX claims_job_id ON claims (job_id);
CREATE UNIQUE INDEX claims_key ON claims (site, name, key) WHERE NOT given_back;

CREATE TABLE comparisons (
  id INTEGER NOT NULL PRIMARY KEY,
  role TEXT NOT NULL,
  body TEXT NOT NULL
);

CREATE TABLE conditions (
  name TEXT NOT NULL PRIMARY KEY,
  message TEXT NOT NULL,
  alarm INTEGER NOT NULL DEFAULT 0,
  since REAL NOT NULL
);

CREATE TABLE costs (
  day TEXT NOT NULL,
  site TEXT NOT NULL,
  pipeline TEXT NOT NULL,
  step TEXT NOT NULL,
  code TEXT NOT NULL,
  role TEXT NOT NULL,
  model TEXT NOT NULL,
  calls INTEGER NOT NULL DEFAULT 0,
  tokens INTEGER NOT NULL DEFAULT 0,
  cost INTEGER NOT NULL DEFAULT 0,
  cache_saving INTEGER NOT NULL DEFAULT 0,
  batch_saving INTEGER NOT NULL DEFAULT 0,
  cheaper_saving INTEGER NOT NULL DEFAULT 0,
  retry_cost INTEGER NOT NULL DEFAULT 0,
  input_tokens INTEGER NOT NULL DEFAULT 0,
  output_tokens INTEGER NOT NULL DEFAULT 0,
  output_cost INTEGER NOT NULL DEFAULT 0,
  first_tries INTEGER NOT NULL DEFAULT 0,
  first_rejected INTEGER NOT NULL DEFAULT 0,
  jobs INTEGER NOT NULL DEFAULT 0,
  step_jobs INTEGER NOT NULL DEFAULT 0,
  code_jobs INTEGER NOT NULL DEFAULT 0,
  role_jobs INTEGER NOT NULL DEFAULT 0,
  model_jobs INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (day, site, pipeline, step, code, role, model)
) WITHOUT ROWID;

CREATE TABLE earlier_steps (
  id INTEGER NOT NULL PRIMARY KEY,
  job_id INTEGER NOT NULL,
  redo INTEGER NOT NULL,
  path TEXT NOT NULL,
  kind TEXT NOT NULL,
  shown TEXT,
  result TEXT
);
CREATE INDEX earlier_steps_job_id ON earlier_steps (job_id);

CREATE TABLE events (
  id INTEGER NOT NULL PRIMARY KEY,
  at REAL NOT NULL,
  kind TEXT NOT NULL,
  job_id INTEGER,
  site TEXT,
  step TEXT,
  mark TEXT,
  by_operator INTEGER NOT NULL DEFAULT 0,
  message TEXT NOT NULL,
  data TEXT
);
CREATE INDEX events_job ON events (job_id);
CREATE UNIQUE INDEX events_job_id_mark ON events (job_id, mark) WHERE mark IS NOT NULL;
CREATE INDEX events_by_operator ON events (at) WHERE by_operator;
CREATE INDEX events_news ON events (at) WHERE job_id IS NULL AND NOT by_operator AND kind != 'tripped';
CREATE INDEX events_attended ON events (at) WHERE (kind = 'downtime' OR by_operator AND (
    kind IN ('resolve', 'new_normal')
    OR kind = 'resumed' AND json_extract(data, '$.cause') != 'operator'
    OR kind IN ('retry', 'release', 'cancel')
        AND json_extract(data, '$.status') IN ('failed', 'quarantined')
        AND json_extract(data, '$.reason') NOT IN ('review', 'operator')));
CREATE INDEX events_overrun ON events (at) WHERE kind = 'overrun';
CREATE INDEX events_optional ON events (at) WHERE kind = 'optional';

CREATE TABLE excused (
  job_id INTEGER NOT NULL PRIMARY KEY
);

CREATE TABLE file_data (
  sha256 TEXT NOT NULL PRIMARY KEY,
  data BLOB NOT NULL
);

CREATE TABLE golden_replies (
  key TEXT NOT NULL PRIMARY KEY,
  text TEXT NOT NULL,
  stop_reason TEXT NOT NULL,
  cost INTEGER NOT NULL,
  seconds REAL NOT NULL,
  bought_at REAL NOT NULL
);

CREATE TABLE job_counts (
  site TEXT NOT NULL,
  status TEXT NOT NULL,
  jobs INTEGER NOT NULL,
  PRIMARY KEY (site, status)
) WITHOUT ROWID;

CREATE TABLE job_data (
  job_id INTEGER NOT NULL PRIMARY KEY,
  traceback TEXT,
  input TEXT NOT NULL,
  result TEXT
);

CREATE TABLE job_rows (
  job_id INTEGER NOT NULL,
  number INTEGER NOT NULL,
  digest TEXT NOT NULL,
  upload_id INTEGER NOT NULL,
  PRIMARY KEY (job_id, number, digest)
) WITHOUT ROWID;
CREATE INDEX job_rows_upload_id ON job_rows (upload_id);

CREATE TABLE job_texts (
  job_id INTEGER NOT NULL,
  sha256 TEXT NOT NULL,
  PRIMARY KEY (job_id, sha256)
) WITHOUT ROWID;
CREATE INDEX job_texts_sha256 ON job_texts (sha256);

CREATE TABLE jobs (
  id INTEGER NOT NULL PRIMARY KEY,
  pipeline TEXT NOT NULL,
  site TEXT NOT NULL,
  key TEXT NOT NULL,
  priority INTEGER NOT NULL DEFAULT 0,
  status TEXT NOT NULL CHECK (status = 'queued' OR status = 'running' OR status = 'done' OR status = 'failed' OR status = 'quarantined' OR status = 'cancelled'),
  reason TEXT,
  detail TEXT,
  step TEXT,
  wake_at REAL,
  waits_for TEXT,
  owner INTEGER,
  fence INTEGER NOT NULL DEFAULT 0,
  crashes INTEGER NOT NULL DEFAULT 0,
  attempts INTEGER NOT NULL DEFAULT 0,
  tokens INTEGER NOT NULL DEFAULT 0,
  cost INTEGER NOT NULL DEFAULT 0,
  tokens_at_retry INTEGER NOT NULL DEFAULT 0,
  cost_at_retry INTEGER NOT NULL DEFAULT 0,
  schedule TEXT,
  parent_id INTEGER,
  cycle_id INTEGER,
  dry_run INTEGER NOT NULL DEFAULT 0,
  routine INTEGER NOT NULL DEFAULT 0,
  pruned INTEGER NOT NULL DEFAULT 0,
  created_at REAL NOT NULL,
  updated_at REAL NOT NULL,
  code TEXT,
  own_crashes INTEGER NOT NULL DEFAULT 0,
  label TEXT,
  batch INTEGER NOT NULL DEFAULT 0,
  retracted INTEGER NOT NULL DEFAULT 0,
  reserved_tokens INTEGER NOT NULL DEFAULT 0,
  reserved_cost INTEGER NOT NULL DEFAULT 0,
  booked TEXT
);
CREATE UNIQUE INDEX jobs_key ON jobs (pipeline, site, key);
CREATE INDEX jobs_status ON jobs (status, routine);
CREATE INDEX jobs_ready ON jobs (site, pipeline, priority DESC) WHERE status = 'queued' AND owner IS NULL AND wake_at IS NULL AND waits_for IS NULL;
CREATE INDEX jobs_wake_at ON jobs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX jobs_waits_for ON jobs (waits_for) WHERE waits_for IS NOT NULL;
CREATE INDEX jobs_owner ON jobs (owner) WHERE owner IS NOT NULL;
CREATE INDEX jobs_cycle_id ON jobs (cycle_id) WHERE cycle_id IS NOT NULL;
CREATE INDEX jobs_unpruned ON jobs (updated_at) WHERE status = 'done' AND NOT pruned;
CREATE INDEX jobs_failures ON jobs (updated_at) WHERE (status = 'failed' OR status = 'cancelled') AND NOT pruned;
CREATE INDEX jobs_pruned ON jobs (updated_at) WHERE pruned;
CREATE INDEX jobs_label ON jobs (label, status) WHERE label IS NOT NULL;
CREATE INDEX jobs_parent_id ON jobs (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX jobs_stopped ON jobs (status, reason, site) WHERE (status = 'failed' OR status = 'quarantined' OR waits_for GLOB 'cap:*') AND NOT dry_run;
CREATE INDEX jobs_in_line ON jobs (waits_for, site, priority DESC) WHERE waits_for IS NOT NULL;
CREATE TRIGGER count_new_job AFTER INSERT ON jobs WHEN NOT new.dry_run BEGIN
  INSERT INTO job_counts VALUES (new.site, new.status, 1)
    ON CONFLICT (site, status) DO UPDATE SET jobs = jobs + 1;
END;
CREATE TRIGGER count_changed_job AFTER UPDATE OF status ON jobs
  WHEN NOT new.dry_run BEGIN
  UPDATE job_counts SET jobs = jobs - 1 WHERE site = old.site AND status = old.status;
  INSERT INTO job_counts VALUES (new.site, new.status, 1)
    ON CONFLICT (site, status) DO UPDATE SET jobs = jobs + 1;
END;

CREATE TABLE limit_turns (
  id INTEGER NOT NULL PRIMARY KEY,
  name TEXT NOT NULL,
  job_id INTEGER NOT NULL,
  state TEXT NOT NULL,
  owner INTEGER,
  counted_at REAL
);
CREATE INDEX limit_turns_name ON limit_turns (name, state, counted_at);

CREATE TABLE marks (
  id INTEGER NOT NULL PRIMARY KEY,
  job_id INTEGER NOT NULL,
  attempt_id INTEGER NOT NULL,
  site TEXT NOT NULL,
  pipeline TEXT NOT NULL,
  at REAL NOT NULL,
  lot REAL,
  verdict TEXT,
  marked_at REAL
);
CREATE INDEX marks_job_id ON marks (job_id);
CREATE INDEX marks_at ON marks (at);
CREATE INDEX marks_marked_at ON marks (marked_at);
CREATE INDEX marks_waiting ON marks (lot) WHERE verdict IS NULL;

CREATE TABLE memory (
  site TEXT NOT NULL,
  key TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (site, key)
);

CREATE TABLE model_facts (
  model TEXT NOT NULL PRIMARY KEY,
  lifecycle TEXT NOT NULL,
  retires_at REAL,
  checked_at REAL NOT NULL
);

CREATE TABLE notes (
  name TEXT NOT NULL PRIMARY KEY,
  value TEXT NOT NULL
);

CREATE TABLE outputs (
  series_id INTEGER NOT NULL,
  number INTEGER NOT NULL,
  job_id INTEGER NOT NULL,
  attempt_id INTEGER NOT NULL,
  at REAL NOT NULL,
  passed INTEGER NOT NULL DEFAULT 0,
  held INTEGER NOT NULL DEFAULT 0,
  excused INTEGER NOT NULL DEFAULT 0,
  words INTEGER NOT NULL,
  headings INTEGER NOT NULL,
  sources INTEGER NOT NULL,
  repeated REAL NOT NULL,
  likeness REAL NOT NULL,
  sketch BLOB NOT NULL,
  relevance REAL,
  reworded REAL,
  input_words INTEGER,
  stems BLOB,
  PRIMARY KEY (series_id, number)
);

CREATE TABLE pauses (
  site TEXT NOT NULL PRIMARY KEY,
  cause TEXT NOT NULL,
  detail TEXT NOT NULL,
  evidence TEXT NOT NULL,
  since REAL NOT NULL
);

CREATE TABLE pieces (
  site TEXT NOT NULL,
  subject TEXT NOT NULL,
  title TEXT,
  url TEXT,
  job_id INTEGER,
  claimed_at REAL NOT NULL,
  published_at REAL,
  clicks_before REAL,
  clicks_after REAL,
  tripped INTEGER NOT NULL DEFAULT 0,
  phrases TEXT,
  image TEXT,
  due_at REAL,
  is_picked INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (site, subject)
);

CREATE TABLE processes (
  id INTEGER NOT NULL PRIMARY KEY,
  kind TEXT NOT NULL,
  pid INTEGER NOT NULL,
  state TEXT NOT NULL,
  started_at REAL NOT NULL,
  renewed_at REAL NOT NULL,
  code TEXT NOT NULL,
  heartbeats TEXT NOT NULL,
  machine TEXT,
  member TEXT
);
CREATE INDEX processes_state ON processes (state);

CREATE TABLE pruned_calls (
  day TEXT NOT NULL,
  site TEXT NOT NULL,
  cost INTEGER NOT NULL,
  estimated INTEGER NOT NULL,
  last_at REAL NOT NULL,
  PRIMARY KEY (day, site)
) WITHOUT ROWID;

CREATE TABLE refreshes (
  id INTEGER NOT NULL PRIMARY KEY,
  site TEXT NOT NULL,
  subject TEXT NOT NULL,
  action TEXT NOT NULL,
  query TEXT NOT NULL,
  job_id INTEGER NOT NULL,
  claimed_at REAL NOT NULL,
  published_at REAL,
  clicks_before REAL,
  clicks_after REAL
);
CREATE INDEX refreshes_site ON refreshes (site);

CREATE TABLE retractions (
  id INTEGER NOT NULL PRIMARY KEY,
  job_id INTEGER NOT NULL,
  path TEXT NOT NULL,
  owner INTEGER,
  tries INTEGER NOT NULL DEFAULT 0,
  wake_at REAL NOT NULL DEFAULT 0,
  why_left TEXT
);
CREATE INDEX retractions_job_id ON retractions (job_id);

CREATE TABLE review_verdicts (
  id INTEGER NOT NULL PRIMARY KEY,
  at REAL NOT NULL,
  site TEXT NOT NULL,
  pipeline TEXT NOT NULL,
  code TEXT NOT NULL,
  verdict TEXT NOT NULL
);
CREATE INDEX review_verdicts_at ON review_verdicts (at);

CREATE TABLE schedules (
  name TEXT NOT NULL PRIMARY KEY,
  cron TEXT NOT NULL,
  due_at REAL NOT NULL,
  job_id INTEGER
);

CREATE TABLE search_rows (
  snapshot_id INTEGER NOT NULL,
  query TEXT NOT NULL,
  clicks INTEGER NOT NULL,
  impressions INTEGER NOT NULL,
  position REAL NOT NULL,
  page TEXT,
  PRIMARY KEY (snapshot_id, query)
) WITHOUT ROWID;

CREATE TABLE search_snapshots (
  id INTEGER NOT NULL PRIMARY KEY,
  site TEXT NOT NULL,
  digest TEXT NOT NULL,
  last_day TEXT NOT NULL,
  days INTEGER NOT NULL,
  dated INTEGER NOT NULL DEFAULT 0,
  pruned INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX search_snapshots_site ON search_snapshots (site);

CREATE TABLE sent_events (
  id INTEGER NOT NULL PRIMARY KEY,
  site TEXT NOT NULL,
  name TEXT NOT NULL,
  key TEXT,
  sent_at REAL NOT NULL,
  last_job_id INTEGER NOT NULL,
  data TEXT NOT NULL
);
CREATE INDEX sent_events_sent_at ON sent_events (sent_at);
CREATE INDEX sent_events_name ON sent_events (site, name, last_job_id);
CREATE UNIQUE INDEX sent_events_key ON sent_events (site, name, key) WHERE key IS NOT NULL;

CREATE TABLE series (
  id INTEGER NOT NULL PRIMARY KEY,
  site TEXT NOT NULL,
  pipeline TEXT NOT NULL,
  step TEXT NOT NULL,
  outputs INTEGER NOT NULL DEFAULT 0,
  counts_after INTEGER NOT NULL DEFAULT 0,
  updated_at REAL NOT NULL,
  baseline TEXT NOT NULL
);
CREATE INDEX series_updated_at ON series (updated_at);
CREATE UNIQUE INDEX series_step ON series (site, pipeline, step);

CREATE TABLE step_files (
  id INTEGER NOT NULL PRIMARY KEY,
  job_id INTEGER NOT NULL,
  path TEXT NOT NULL,
  name TEXT NOT NULL,
  media_type TEXT NOT NULL,
  size INTEGER NOT NULL,
  sha256 TEXT NOT NULL
);
CREATE INDEX step_files_sha256 ON step_files (sha256);
CREATE UNIQUE INDEX step_files_key ON step_files (job_id, path, name, sha256);

CREATE TABLE steps (
  id INTEGER NOT NULL PRIMARY KEY,
  job_id INTEGER NOT NULL,
  path TEXT NOT NULL,
  kind TEXT NOT NULL,
  state TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  reason TEXT,
  detail TEXT,
  started_at REAL NOT NULL,
  finished_at REAL,
  shown TEXT,
  result TEXT,
  code TEXT,
  updatable INTEGER NOT NULL DEFAULT 0,
  update_due INTEGER NOT NULL DEFAULT 0,
  corrected TEXT,
  machine TEXT,
  kept INTEGER NOT NULL DEFAULT 0,
  prompts TEXT,
  preparatory INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX steps_path ON steps (job_id, path);
CREATE INDEX steps_code ON steps (code, job_id) WHERE code IS NOT NULL;
CREATE INDEX steps_published ON steps (finished_at, job_id) WHERE kind = 'once' AND state = 'done' AND NOT preparatory;
CREATE TRIGGER forget_batch_requests AFTER DELETE ON steps BEGIN
  DELETE FROM batch_requests WHERE job_id = old.job_id AND path = old.path AND batch_id IS NULL;
  UPDATE batch_requests SET path = NULL WHERE job_id = old.job_id AND path = old.path;
END;

CREATE TABLE stranded (
  job_id INTEGER NOT NULL PRIMARY KEY,
  status TEXT NOT NULL,
  at REAL NOT NULL,
  told_at REAL
);
CREATE INDEX stranded_told ON stranded (status, told_at);

CREATE TABLE swaps (
  id INTEGER NOT NULL PRIMARY KEY,
  at REAL NOT NULL,
  role TEXT NOT NULL,
  old TEXT NOT NULL,
  new TEXT NOT NULL,
  old_literal TEXT NOT NULL,
  forced INTEGER NOT NULL DEFAULT 0,
  evidence TEXT NOT NULL,
  undone_at REAL
);

CREATE TABLE tallies (
  site TEXT NOT NULL,
  pipeline TEXT NOT NULL,
  rejected TEXT NOT NULL,
  recent TEXT NOT NULL,
  usual TEXT NOT NULL,
  PRIMARY KEY (site, pipeline)
) WITHOUT ROWID;

CREATE TABLE texts (
  sha256 TEXT NOT NULL PRIMARY KEY,
  text TEXT NOT NULL
);

CREATE TABLE totals (
  period TEXT NOT NULL,
  site TEXT NOT NULL,
  cost INTEGER NOT NULL,
  reserved INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (period, site)
) WITHOUT ROWID;

CREATE TABLE turns (
  id INTEGER NOT NULL PRIMARY KEY,
  job_id INTEGER NOT NULL,
  path TEXT NOT NULL,
  slot TEXT NOT NULL,
  body TEXT NOT NULL
);
CREATE UNIQUE INDEX turns_slot ON turns (job_id, path, slot);

CREATE TABLE upload_parts (
  id INTEGER NOT NULL PRIMARY KEY,
  upload_id INTEGER NOT NULL,
  inputs TEXT NOT NULL
);
CREATE INDEX upload_parts_upload_id ON upload_parts (upload_id);

CREATE TABLE uploads (
  id INTEGER NOT NULL PRIMARY KEY,
  template TEXT NOT NULL,
  updates INTEGER NOT NULL DEFAULT 0,
  layout TEXT,
  accepted INTEGER NOT NULL DEFAULT 0,
  touched_at REAL NOT NULL
);

CREATE TABLE waits (
  id INTEGER NOT NULL PRIMARY KEY,
  job_id INTEGER NOT NULL,
  path TEXT NOT NULL,
  kind TEXT NOT NULL,
  site TEXT NOT NULL,
  name TEXT,
  other_id INTEGER,
  began_at REAL NOT NULL,
  deadline REAL,
  is_span INTEGER NOT NULL DEFAULT 0,
  fence INTEGER NOT NULL,
  has_news INTEGER NOT NULL DEFAULT 0,
  too_late_from INTEGER,
  event_id INTEGER
);
CREATE UNIQUE INDEX waits_path ON waits (job_id, path);
CREATE INDEX waits_name ON waits (site, name) WHERE name IS NOT NULL AND event_id IS NULL;
CREATE INDEX waits_other_id ON waits (other_id) WHERE other_id IS NOT NULL;
