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
