-- +goose Up

-- Times are UTC text, which compares rightly with datetime('now', ...).
-- There are no foreign keys: people delete old runs with sqlite3.

-- One row. Each write takes the next number and stamps what it changes.
CREATE TABLE dag_change_counter (seq INTEGER NOT NULL);
INSERT INTO dag_change_counter VALUES (0);

CREATE TABLE dag_definitions (
    hash TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE dag_runs (
    number             INTEGER PRIMARY KEY,
    id                 TEXT NOT NULL UNIQUE,
    dag_name           TEXT NOT NULL,
    status             TEXT NOT NULL,
    reason             TEXT NOT NULL DEFAULT '',
    message            TEXT NOT NULL DEFAULT '',
    verdict            TEXT NOT NULL DEFAULT '',
    tolerated_failures INTEGER NOT NULL DEFAULT 0,
    trigger            TEXT NOT NULL,
    key                TEXT,
    -- Where the key of an agent graph is unique. Empty for other runs.
    project            TEXT NOT NULL DEFAULT '',
    fingerprint        TEXT NOT NULL,
    definition         TEXT NOT NULL,
    file               TEXT NOT NULL,
    dir                TEXT NOT NULL,
    params             TEXT NOT NULL,
    warnings           TEXT NOT NULL DEFAULT '[]',
    -- JSON: the step of another run that waits for this one.
    parent             TEXT,
    scheduled_for      TEXT,
    created_at         TEXT NOT NULL,
    started_at         TEXT,
    finished_at        TEXT,
    deadline           TEXT,
    -- Empty while a served run waits for a runner.
    owner              TEXT NOT NULL,
    -- A served run is any runner's to carry on; others end with their owner.
    served             INTEGER NOT NULL,
    -- How many of the run's own claims are not granted yet.
    blocked            INTEGER NOT NULL DEFAULT 0,
    -- Each reopening of a run by a retry is a new run to OpenLineage.
    reopenings         INTEGER NOT NULL DEFAULT 0,
    -- The latest opening that has its START event, and the namespace of that event.
    lineage_opening    INTEGER NOT NULL DEFAULT -1,
    lineage_namespace  TEXT NOT NULL DEFAULT '',
    -- JSON: the updates that started the run, and the DAGs that led to them.
    cause              TEXT,
    no_cache           INTEGER NOT NULL DEFAULT 0,
    epoch              INTEGER NOT NULL,
    seq                INTEGER NOT NULL
);
CREATE INDEX dag_runs_by_dag ON dag_runs (dag_name, number);
CREATE INDEX dag_runs_by_status ON dag_runs (status, number);
CREATE INDEX dag_runs_by_dag_and_status ON dag_runs (dag_name, status, number);
CREATE INDEX dag_runs_by_short_id ON dag_runs (substr(id, 29));
CREATE INDEX dag_runs_by_seq ON dag_runs (seq);
CREATE INDEX dag_runs_by_owner ON dag_runs (owner, blocked, number) WHERE status IN ('queued', 'running', 'waiting');
CREATE UNIQUE INDEX dag_runs_by_key ON dag_runs (key, project) WHERE key IS NOT NULL;

CREATE TABLE dag_step_results (
    run_id       TEXT NOT NULL,
    number       INTEGER NOT NULL,
    name         TEXT NOT NULL,
    handler      INTEGER NOT NULL,
    -- Null once a newer definition has dropped the step.
    place        INTEGER,
    step_id      TEXT NOT NULL,
    function_id  TEXT NOT NULL DEFAULT '',
    -- Set with function_id, so that one index lists a function's runs in order.
    run_number   INTEGER,
    status       TEXT NOT NULL,
    reason       TEXT NOT NULL,
    message      TEXT NOT NULL,
    exit_code    INTEGER,
    attempts     INTEGER NOT NULL,
    retries      INTEGER NOT NULL,
    cleared      INTEGER NOT NULL,
    started_at   TEXT,
    finished_at  TEXT,
    retry_at     TEXT,
    stdout_bytes INTEGER NOT NULL DEFAULT 0,
    stderr_bytes INTEGER NOT NULL DEFAULT 0,
    seq          INTEGER NOT NULL,
    depends      TEXT NOT NULL,
    -- JSON, for what only some kinds of step have.
    detail       TEXT NOT NULL,
    output       BLOB,
    PRIMARY KEY (run_id, number)
) WITHOUT ROWID;
CREATE INDEX dag_step_results_by_function ON dag_step_results (function_id, run_number) WHERE function_id <> '';

CREATE TABLE dag_attempts (
    run_id      TEXT NOT NULL,
    step        INTEGER NOT NULL,
    attempt     INTEGER NOT NULL,
    status      TEXT NOT NULL,
    reason      TEXT NOT NULL,
    message     TEXT NOT NULL,
    exit_code   INTEGER,
    started_at  TEXT NOT NULL,
    finished_at TEXT NOT NULL,
    PRIMARY KEY (run_id, step, attempt)
) WITHOUT ROWID;

CREATE TABLE dag_log_chunks (
    run_id     TEXT NOT NULL,
    step       INTEGER NOT NULL,
    attempt    INTEGER NOT NULL,
    stream     TEXT NOT NULL,
    start_byte INTEGER NOT NULL,
    data       BLOB NOT NULL,
    PRIMARY KEY (run_id, step, attempt, stream, start_byte)
);

-- What others ask of a run's owner. A row goes when it has been dealt with or,
-- if it wants a reply, when that has been read.
CREATE TABLE dag_requests (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id TEXT NOT NULL,
    body   TEXT NOT NULL,
    reply  TEXT
);

-- Places in caps that span runs, held or waited for. Step -1 is the run itself.
CREATE TABLE dag_claims (
    ticket  INTEGER PRIMARY KEY,
    run_id  TEXT NOT NULL,
    step    INTEGER NOT NULL,
    name    TEXT NOT NULL,
    size    INTEGER NOT NULL,
    granted INTEGER NOT NULL
);
CREATE INDEX dag_claims_by_run ON dag_claims (run_id, step, granted);
CREATE INDEX dag_claims_by_name ON dag_claims (name, ticket);
CREATE INDEX dag_claims_waiting ON dag_claims (name, ticket) WHERE NOT granted;

-- ======== Schedules and notices

-- What the scheduler remembers of a DAG. It outlives the DAG's runs and its file.
CREATE TABLE dag_schedules (
    dag_name   TEXT PRIMARY KEY,
    paused     INTEGER NOT NULL DEFAULT 0,
    -- The folder of the DAG's file, and what the file said when it was last valid.
    folder     TEXT NOT NULL DEFAULT '',
    schedules  TEXT NOT NULL DEFAULT '[]',
    timezone   TEXT NOT NULL DEFAULT '',
    catchup_ns INTEGER NOT NULL DEFAULT 0,
    -- No slot up to this time is owed.
    through    TEXT,
    -- A JSON list of the spans in which every slot has fired.
    fired      TEXT NOT NULL DEFAULT '[]'
) WITHOUT ROWID;

CREATE INDEX dag_runs_by_slot ON dag_runs (dag_name, scheduled_for) WHERE scheduled_for IS NOT NULL;

-- The outbox of notify. A row goes once it has been delivered.
CREATE TABLE dag_notices (
    id       TEXT PRIMARY KEY,
    run_id   TEXT NOT NULL,
    body     TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    due_at   TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX dag_notices_by_due ON dag_notices (due_at, id);
CREATE INDEX dag_notices_by_run ON dag_notices (run_id, due_at, id);

-- The DAGs whose files have been reported as invalid, until they are mended.
CREATE TABLE dag_invalid_files (dag_name TEXT PRIMARY KEY) WITHOUT ROWID;

-- The DAGs with expect_success_within. Times are numbers here, to be added in SQL.
CREATE TABLE dag_expectations (
    dag_name  TEXT PRIMARY KEY,
    within_ms INTEGER NOT NULL,
    -- The last success, or else when the wait began, in Unix milliseconds.
    since_ms  INTEGER NOT NULL,
    reported  INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX dag_expectations_by_deadline ON dag_expectations ((since_ms + within_ms)) WHERE NOT reported;

-- ======== Access

-- Of a token or a session only the SHA-256 is kept.
CREATE TABLE dag_tokens (
    name       TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    role       TEXT NOT NULL,
    -- The one DAG that a trigger token may start.
    dag_name   TEXT NOT NULL,
    created_at TEXT NOT NULL
);

CREATE TABLE dag_sessions (
    hash       TEXT PRIMARY KEY,
    token_hash TEXT NOT NULL,
    expires_at TEXT NOT NULL
);
CREATE INDEX dag_sessions_by_token ON dag_sessions (token_hash, expires_at);

-- Who changed what. It outlives the runs that it names.
CREATE TABLE dag_audit (
    number   INTEGER PRIMARY KEY,
    at       TEXT NOT NULL,
    who      TEXT NOT NULL,
    action   TEXT NOT NULL,
    dag_name TEXT NOT NULL,
    run_id   TEXT NOT NULL,
    detail   TEXT NOT NULL
);
CREATE INDEX dag_audit_by_run ON dag_audit (run_id, number);

-- When each DAG last lost a run. A trigger keeps it, so that a server also
-- learns of what people delete with sqlite3.
CREATE TABLE dag_deletions (
    dag_name TEXT PRIMARY KEY,
    seq      INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX dag_deletions_by_seq ON dag_deletions (seq);

-- +goose StatementBegin
CREATE TRIGGER dag_run_deleted AFTER DELETE ON dag_runs BEGIN
    UPDATE dag_change_counter SET seq = seq + 1;
    INSERT OR REPLACE INTO dag_deletions SELECT old.dag_name, seq FROM dag_change_counter;
END;
-- +goose StatementEnd

-- ======== Lineage

-- A "facts" column holds stamped values, of which the latest wins: see lineage/facts.go.
-- A "rank" is a time followed by a run id, and orders runs.
CREATE TABLE lineage_events (
    seq    INTEGER PRIMARY KEY,
    run    INTEGER NOT NULL,
    digest TEXT NOT NULL,
    at     TEXT NOT NULL,
    own    INTEGER NOT NULL,
    body   TEXT NOT NULL,
    UNIQUE (run, digest)
);
CREATE INDEX lineage_events_by_time ON lineage_events (at, seq);
CREATE INDEX lineage_events_own ON lineage_events (seq) WHERE own;

-- A job event or a dataset event is kept as a static run. The latter has job 0.
CREATE TABLE lineage_runs (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    job        INTEGER NOT NULL,
    static     INTEGER NOT NULL,
    state      TEXT NOT NULL,
    rank       TEXT NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    started_at TEXT,
    ended_at   TEXT,
    version    TEXT NOT NULL,
    inputs     TEXT NOT NULL,
    outputs    TEXT NOT NULL,
    facts      TEXT NOT NULL
);
CREATE INDEX lineage_runs_by_rank ON lineage_runs (job, rank);
CREATE INDEX lineage_runs_by_start ON lineage_runs (job, started_at, number) WHERE NOT static;

CREATE TABLE lineage_jobs (
    number       INTEGER PRIMARY KEY,
    namespace    TEXT NOT NULL,
    name         TEXT NOT NULL,
    hidden       INTEGER NOT NULL,
    created_at   TEXT NOT NULL,
    updated_at   TEXT NOT NULL,
    runs         INTEGER NOT NULL,
    latest_state TEXT NOT NULL DEFAULT '',
    input_floor  TEXT NOT NULL,
    output_floor TEXT NOT NULL,
    inputs       TEXT NOT NULL,
    outputs      TEXT NOT NULL,
    facts        TEXT NOT NULL,
    UNIQUE (namespace, name)
);
CREATE INDEX lineage_jobs_by_update ON lineage_jobs (updated_at, number, latest_state) WHERE NOT hidden;
CREATE INDEX lineage_jobs_by_namespace ON lineage_jobs (namespace, updated_at, number, latest_state) WHERE NOT hidden;

-- A row for each name. Names that symlinks have joined share a root.
CREATE TABLE lineage_datasets (
    number     INTEGER PRIMARY KEY,
    namespace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    root       INTEGER NOT NULL,
    hidden     INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    named_at   TEXT,
    facts      TEXT NOT NULL,
    UNIQUE (namespace, name)
);
CREATE INDEX lineage_datasets_by_root ON lineage_datasets (root);

CREATE TABLE lineage_edges (
    dataset INTEGER NOT NULL,
    side    INTEGER NOT NULL,
    job     INTEGER NOT NULL,
    PRIMARY KEY (dataset, side, job)
) WITHOUT ROWID;

CREATE TABLE lineage_versions (
    dataset INTEGER NOT NULL,
    rank    TEXT NOT NULL,
    run     INTEGER NOT NULL,
    PRIMARY KEY (dataset, rank)
) WITHOUT ROWID;

CREATE TABLE lineage_columns (
    dataset      INTEGER NOT NULL,
    field        TEXT NOT NULL,
    source       INTEGER NOT NULL,
    source_field TEXT NOT NULL,
    created_at   TEXT NOT NULL,
    updated_at   TEXT NOT NULL,
    detail       TEXT NOT NULL,
    PRIMARY KEY (dataset, field, source, source_field)
) WITHOUT ROWID;
CREATE INDEX lineage_columns_by_source ON lineage_columns (source, source_field);

-- Namespaces, sources and tags.
CREATE TABLE lineage_entries (
    kind        TEXT NOT NULL,
    name        TEXT NOT NULL,
    hidden      INTEGER NOT NULL DEFAULT FALSE,
    created_at  TEXT NOT NULL,
    updated_at  TEXT NOT NULL,
    description TEXT NOT NULL DEFAULT '',
    owner       TEXT NOT NULL DEFAULT '',
    type        TEXT NOT NULL DEFAULT '',
    url         TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (kind, name)
) WITHOUT ROWID;
INSERT INTO lineage_entries (kind, name, created_at, updated_at) VALUES
    ('namespace', 'default', CURRENT_TIMESTAMP, CURRENT_TIMESTAMP),
    ('tag', 'PII', CURRENT_TIMESTAMP, CURRENT_TIMESTAMP),
    ('tag', 'SENSITIVE', CURRENT_TIMESTAMP, CURRENT_TIMESTAMP);

-- ======== Forwarding

-- How far the engine's events have been forwarded to each backend.
CREATE TABLE dag_lineage_forwarding (
    address    TEXT PRIMARY KEY,
    -- The number of the last event dealt with, and the body of the last that the backend accepted.
    sent       INTEGER NOT NULL DEFAULT 0,
    accepted   TEXT NOT NULL DEFAULT '',
    -- The one process that may send, until its lease runs out.
    holder     TEXT NOT NULL,
    held_until TEXT NOT NULL
);

-- ======== Dataset triggers and the cache

-- The datasets of each DAG's on_update, with a row for each way to spell one.
CREATE TABLE lineage_subscriptions (
    spelling  TEXT NOT NULL,
    dag_name  TEXT NOT NULL,
    dataset   TEXT NOT NULL,
    needs_all INTEGER NOT NULL,
    folder    TEXT NOT NULL,
    PRIMARY KEY (spelling, dag_name, dataset)
) WITHOUT ROWID;

-- The updates that no run has taken yet. Those of one dataset share a row, which describes the latest.
CREATE TABLE lineage_updates (
    dag_name TEXT NOT NULL,
    dataset  TEXT NOT NULL,
    looped   INTEGER NOT NULL,
    count    INTEGER NOT NULL,
    first_at TEXT NOT NULL,
    last_at  TEXT NOT NULL,
    producer TEXT NOT NULL,
    PRIMARY KEY (dag_name, dataset, looped)
) WITHOUT ROWID;

-- The producing runs that a DAG has been told of. They outlive the events, so no repeat counts again.
CREATE TABLE lineage_updates_heard (
    dag_name TEXT NOT NULL,
    run_id   TEXT NOT NULL,
    -- Empty unless the DAG waits for all its datasets.
    dataset  TEXT NOT NULL,
    PRIMARY KEY (dag_name, run_id, dataset)
) WITHOUT ROWID;

-- What each step with cache saw at its last success.
CREATE TABLE dag_step_memos (
    dag_name TEXT NOT NULL,
    -- Empty, or the hash of a foreach item.
    item     TEXT NOT NULL,
    step     TEXT NOT NULL,
    memo     TEXT NOT NULL,
    PRIMARY KEY (dag_name, item, step)
) WITHOUT ROWID;
