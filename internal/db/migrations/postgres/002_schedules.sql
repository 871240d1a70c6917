-- +goose Up

CREATE TABLE dag_schedules (
    dag_name   TEXT PRIMARY KEY,
    paused     BOOLEAN NOT NULL DEFAULT false,
    folder     TEXT NOT NULL DEFAULT '',
    schedules  TEXT NOT NULL DEFAULT '[]',
    timezone   TEXT NOT NULL DEFAULT '',
    catchup_ns BIGINT NOT NULL DEFAULT 0,
    through    TIMESTAMPTZ,
    fired      TEXT NOT NULL DEFAULT '[]'
);

CREATE INDEX dag_runs_by_slot ON dag_runs (dag_name, scheduled_for) WHERE scheduled_for IS NOT NULL;

CREATE TABLE dag_notices (
    id       TEXT COLLATE "C" PRIMARY KEY,
    run_id   TEXT NOT NULL,
    body     TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    due_at   TIMESTAMPTZ NOT NULL
);
CREATE INDEX dag_notices_by_due ON dag_notices (due_at, id);
CREATE INDEX dag_notices_by_run ON dag_notices (run_id, due_at, id);

CREATE TABLE dag_invalid_files (dag_name TEXT PRIMARY KEY);

CREATE TABLE dag_expectations (
    dag_name  TEXT PRIMARY KEY,
    within_ms BIGINT NOT NULL,
    since_ms  BIGINT NOT NULL,
    reported  BOOLEAN NOT NULL DEFAULT false
);
CREATE INDEX dag_expectations_by_deadline ON dag_expectations ((since_ms + within_ms)) WHERE NOT reported;
