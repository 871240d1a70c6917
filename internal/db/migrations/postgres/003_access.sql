-- +goose Up

CREATE TABLE dag_tokens (
    name       TEXT COLLATE "C" PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    role       TEXT NOT NULL,
    dag_name   TEXT NOT NULL,
    created_at TIMESTAMPTZ NOT NULL
);

CREATE TABLE dag_sessions (
    hash       TEXT PRIMARY KEY,
    token_hash TEXT NOT NULL,
    expires_at TIMESTAMPTZ NOT NULL
);
CREATE INDEX dag_sessions_by_token ON dag_sessions (token_hash, expires_at);

CREATE TABLE dag_audit (
    number   BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at       TIMESTAMPTZ NOT NULL,
    who      TEXT NOT NULL,
    action   TEXT NOT NULL,
    dag_name TEXT NOT NULL,
    run_id   TEXT NOT NULL,
    detail   TEXT NOT NULL
);
CREATE INDEX dag_audit_by_run ON dag_audit (run_id, number);

CREATE TABLE dag_deletions (
    dag_name TEXT PRIMARY KEY,
    seq      BIGINT NOT NULL
);
CREATE INDEX dag_deletions_by_seq ON dag_deletions (seq);

-- +goose StatementBegin
CREATE FUNCTION dag_runs_deleted() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE dag_change_counter SET seq = seq + 1 WHERE EXISTS (SELECT FROM deleted);
    INSERT INTO dag_deletions SELECT DISTINCT deleted.dag_name, counter.seq FROM deleted, dag_change_counter counter
        ON CONFLICT (dag_name) DO UPDATE SET seq = excluded.seq;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER dag_run_deleted AFTER DELETE ON dag_runs REFERENCING OLD TABLE AS deleted
    FOR EACH STATEMENT EXECUTE FUNCTION dag_runs_deleted();
