-- Times are ISO 8601 in UTC. Ids sort by age. A column whose name ends in _json holds JSON.
-- request_key and request_hash are hashes of the Idempotency-Key, if any, and of the request that
-- created a row. A lease ends at expires_at, in seconds on the database's clock.
--
-- PostgreSQL runs this too, with the few words replaced that server/store/postgres_sessions.c lists.

-- All large values, in pieces, so that no write holds the database for long. A blob is written
-- first and adopted afterwards by the row that names it.
CREATE TABLE blob_chunks (
    blob_id TEXT NOT NULL,
    position INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (blob_id, position)
) STRICT;

-- The blobs that no row names: drafts that a process is still writing, and rubbish.
CREATE TABLE loose_blobs (
    id TEXT NOT NULL PRIMARY KEY,
    owner TEXT NOT NULL,
    expires_at REAL NOT NULL,
    size INTEGER -- of a draft so far; NULL for rubbish, which can never be adopted
) STRICT;

CREATE TABLE datasets (
    id TEXT NOT NULL PRIMARY KEY,
    name TEXT,
    created_at TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    source_blob TEXT NOT NULL, -- the upload, unchanged
    table_blob TEXT, -- the delimited UTF-8 text that was read from it; NULL if it is that already
    request_key TEXT UNIQUE,
    request_hash TEXT,
    profile_json TEXT NOT NULL
) STRICT;

CREATE TABLE jobs (
    sequence INTEGER PRIMARY KEY, -- the order of the queue, whatever the clock does
    id TEXT NOT NULL UNIQUE,
    name TEXT,
    dataset_id TEXT NOT NULL REFERENCES datasets (id),
    status TEXT NOT NULL
        CHECK (status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')),
    progress REAL NOT NULL DEFAULT 0,
    attempt INTEGER NOT NULL DEFAULT 0,
    claim TEXT, -- a worker may write only while this is its own
    expires_at REAL,
    memory_bytes INTEGER NOT NULL, -- an estimate of its peak
    seconds REAL NOT NULL DEFAULT 0, -- that it has run, over all attempts
    crashes INTEGER NOT NULL DEFAULT 0, -- of the process under it, since its last snapshot
    request_key TEXT UNIQUE,
    request_hash TEXT,
    comparison_id TEXT, -- shared by jobs that were queued together
    -- The job that has yet to hand it their first stage.
    waits_for TEXT REFERENCES jobs (id) ON DELETE SET NULL,
    snapshot_blob TEXT, -- where an unfinished fit goes on from
    created_at TEXT NOT NULL,
    started_at TEXT,
    finished_at TEXT,
    settings_json TEXT NOT NULL,
    warnings_json TEXT NOT NULL,
    error_json TEXT
) STRICT;
CREATE INDEX jobs_by_status ON jobs (status, sequence);
CREATE INDEX jobs_by_dataset ON jobs (dataset_id);
CREATE INDEX jobs_by_comparison ON jobs (comparison_id) WHERE comparison_id IS NOT NULL;
CREATE INDEX jobs_by_leader ON jobs (waits_for) WHERE waits_for IS NOT NULL;

CREATE TABLE job_events (
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    id INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    status TEXT NOT NULL,
    progress REAL NOT NULL,
    stage TEXT,
    step INTEGER,
    loss REAL,
    held_out_loss REAL,
    PRIMARY KEY (job_id, id)
) STRICT;

CREATE TABLE models (
    sequence INTEGER PRIMARY KEY, -- settles which model of a name is the newest
    id TEXT NOT NULL UNIQUE,
    name TEXT,
    job_id TEXT UNIQUE REFERENCES jobs (id) ON DELETE SET NULL,
    dataset_id TEXT REFERENCES datasets (id),
    created_at TEXT NOT NULL,
    checkpoint_blob TEXT NOT NULL,
    checkpoint_bytes INTEGER NOT NULL,
    -- Per-row results, as little-endian records of u32 row, and f32 y0, y1, ci_low and ci_high, in
    -- units of outcome_scale, and the first two from outcome_center. A chunk's position is its last
    -- row. NULL for a model without its training rows.
    effects_blob TEXT,
    effects_last_row INTEGER,
    outcome_center REAL NOT NULL,
    outcome_scale REAL NOT NULL,
    ids_blob TEXT, -- with an id_column: each row's id and a NUL, in chunks that match those above
    scores_blob TEXT, -- for the reports: records of struct dl_score, in core/methods/scores.h
    request_key TEXT UNIQUE,
    request_hash TEXT,
    settings_json TEXT NOT NULL,
    ate_json TEXT NOT NULL
) STRICT;
CREATE INDEX models_by_name ON models (name, sequence);
CREATE INDEX models_by_dataset ON models (dataset_id);

-- The model that a job checks.
ALTER TABLE jobs ADD COLUMN refit_of TEXT REFERENCES models (id) ON DELETE SET NULL;
CREATE INDEX jobs_by_original ON jobs (refit_of) WHERE refit_of IS NOT NULL;
