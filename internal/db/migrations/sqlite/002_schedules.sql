-- +goose Up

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
