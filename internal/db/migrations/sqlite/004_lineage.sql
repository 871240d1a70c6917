-- +goose Up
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
