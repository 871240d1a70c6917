-- +goose Up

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
