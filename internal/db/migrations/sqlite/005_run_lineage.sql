-- +goose Up

-- Each reopening of a run by a retry is a new run to OpenLineage.
ALTER TABLE dag_runs ADD COLUMN reopenings INTEGER NOT NULL DEFAULT 0;
-- The latest opening that has its START event, and the namespace of that event.
ALTER TABLE dag_runs ADD COLUMN lineage_opening INTEGER NOT NULL DEFAULT -1;
ALTER TABLE dag_runs ADD COLUMN lineage_namespace TEXT NOT NULL DEFAULT '';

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
