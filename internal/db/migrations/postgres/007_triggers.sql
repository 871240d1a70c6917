-- +goose Up

ALTER TABLE dag_runs ADD COLUMN cause TEXT;
ALTER TABLE dag_runs ADD COLUMN no_cache BOOLEAN NOT NULL DEFAULT false;

CREATE TABLE lineage_subscriptions (
    spelling  TEXT NOT NULL,
    dag_name  TEXT NOT NULL,
    dataset   TEXT NOT NULL,
    needs_all BOOLEAN NOT NULL,
    folder    TEXT NOT NULL,
    PRIMARY KEY (spelling, dag_name, dataset)
);

CREATE TABLE lineage_updates (
    dag_name TEXT NOT NULL,
    dataset  TEXT NOT NULL,
    looped   BOOLEAN NOT NULL,
    count    BIGINT NOT NULL,
    first_at TIMESTAMPTZ NOT NULL,
    last_at  TIMESTAMPTZ NOT NULL,
    producer TEXT NOT NULL,
    PRIMARY KEY (dag_name, dataset, looped)
);

CREATE TABLE lineage_updates_heard (
    dag_name TEXT NOT NULL,
    run_id   TEXT NOT NULL,
    dataset  TEXT NOT NULL,
    PRIMARY KEY (dag_name, run_id, dataset)
);

CREATE TABLE dag_step_memos (
    dag_name TEXT NOT NULL,
    item     TEXT NOT NULL,
    step     TEXT NOT NULL,
    memo     TEXT NOT NULL,
    PRIMARY KEY (dag_name, item, step)
);
