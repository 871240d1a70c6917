-- +goose Up

-- One row for each owner of runs and each worker.
CREATE TABLE dag_leases (
    holder     TEXT PRIMARY KEY,
    expires    TIMESTAMPTZ NOT NULL,
    started_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    -- The rest is set for workers.
    host       TEXT,
    labels     TEXT[],
    slots      INTEGER,
    draining   BOOLEAN NOT NULL DEFAULT false
);

-- An attempt on its way to a worker and back. A River job only points at it.
CREATE TABLE dag_dispatches (
    run_id  TEXT COLLATE "C" NOT NULL,
    step    BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    label   TEXT NOT NULL,
    work    BYTEA NOT NULL,
    job     BIGINT,
    -- Null until a worker claims it, which can happen only once.
    worker  TEXT,
    -- 1 to stop it, 2 to kill it.
    stop    INTEGER NOT NULL DEFAULT 0,
    -- Null until it has ended.
    result  BYTEA,
    PRIMARY KEY (run_id, step, attempt)
);
CREATE INDEX dag_dispatches_open ON dag_dispatches (worker) WHERE result IS NULL;
