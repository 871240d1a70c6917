-- +goose Up

-- JSON: the updates that started the run, and the DAGs that led to them.
ALTER TABLE dag_runs ADD COLUMN cause TEXT;
ALTER TABLE dag_runs ADD COLUMN no_cache INTEGER NOT NULL DEFAULT 0;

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
