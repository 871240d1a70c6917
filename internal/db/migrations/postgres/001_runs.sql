-- +goose Up

-- The same tables as for SQLite, whose migrations explain them.

CREATE TABLE dag_change_counter (seq BIGINT NOT NULL);
INSERT INTO dag_change_counter VALUES (0);

CREATE TABLE dag_definitions (
    hash TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE dag_runs (
    number             BIGINT PRIMARY KEY,
    id                 TEXT COLLATE "C" NOT NULL UNIQUE,
    dag_name           TEXT NOT NULL,
    status             TEXT NOT NULL,
    reason             TEXT NOT NULL DEFAULT '',
    message            TEXT NOT NULL DEFAULT '',
    verdict            TEXT NOT NULL DEFAULT '',
    tolerated_failures BIGINT NOT NULL DEFAULT 0,
    trigger            TEXT NOT NULL,
    key                TEXT,
    fingerprint        TEXT NOT NULL,
    definition         TEXT NOT NULL,
    file               TEXT NOT NULL,
    dir                TEXT NOT NULL,
    params             TEXT NOT NULL,
    warnings           TEXT NOT NULL DEFAULT '[]',
    scheduled_for      TIMESTAMPTZ,
    created_at         TIMESTAMPTZ NOT NULL,
    started_at         TIMESTAMPTZ,
    finished_at        TIMESTAMPTZ,
    deadline           TIMESTAMPTZ,
    owner              TEXT NOT NULL,
    epoch              BIGINT NOT NULL,
    seq                BIGINT NOT NULL
);
CREATE INDEX dag_runs_by_dag ON dag_runs (dag_name, number);
CREATE INDEX dag_runs_by_status ON dag_runs (status, number);
CREATE INDEX dag_runs_by_dag_and_status ON dag_runs (dag_name, status, number);
CREATE INDEX dag_runs_by_short_id ON dag_runs (substr(id, 29));
CREATE UNIQUE INDEX dag_runs_by_key ON dag_runs (key) WHERE key IS NOT NULL;

CREATE TABLE dag_step_results (
    run_id       TEXT COLLATE "C" NOT NULL,
    number       BIGINT NOT NULL,
    name         TEXT NOT NULL,
    handler      BOOLEAN NOT NULL,
    place        BIGINT,
    step_id      TEXT NOT NULL,
    function_id  TEXT NOT NULL DEFAULT '',
    status       TEXT NOT NULL,
    reason       TEXT NOT NULL,
    message      TEXT NOT NULL,
    exit_code    BIGINT,
    attempts     BIGINT NOT NULL,
    retries      BIGINT NOT NULL,
    cleared      BOOLEAN NOT NULL,
    started_at   TIMESTAMPTZ,
    finished_at  TIMESTAMPTZ,
    retry_at     TIMESTAMPTZ,
    stdout_bytes BIGINT NOT NULL DEFAULT 0,
    stderr_bytes BIGINT NOT NULL DEFAULT 0,
    seq          BIGINT NOT NULL,
    depends      TEXT NOT NULL,
    output       BYTEA,
    PRIMARY KEY (run_id, number)
);

CREATE TABLE dag_attempts (
    run_id      TEXT COLLATE "C" NOT NULL,
    step        BIGINT NOT NULL,
    attempt     BIGINT NOT NULL,
    status      TEXT NOT NULL,
    reason      TEXT NOT NULL,
    message     TEXT NOT NULL,
    exit_code   BIGINT,
    started_at  TIMESTAMPTZ NOT NULL,
    finished_at TIMESTAMPTZ NOT NULL,
    PRIMARY KEY (run_id, step, attempt)
);

CREATE TABLE dag_log_chunks (
    run_id     TEXT COLLATE "C" NOT NULL,
    step       BIGINT NOT NULL,
    attempt    BIGINT NOT NULL,
    stream     TEXT NOT NULL,
    start_byte BIGINT NOT NULL,
    data       BYTEA NOT NULL,
    PRIMARY KEY (run_id, step, attempt, stream, start_byte)
);

CREATE TABLE dag_requests (
    seq     BIGINT PRIMARY KEY,
    run_id  TEXT COLLATE "C" NOT NULL,
    action  TEXT NOT NULL,
    message TEXT NOT NULL
);
