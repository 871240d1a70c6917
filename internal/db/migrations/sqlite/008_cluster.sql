-- +goose Up

-- Leases and dispatches exist only in a cluster.
SELECT 1;
