package retention

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"dag_engine/internal/db"
	"dag_engine/internal/lineage"
	"dag_engine/internal/store"
)

// PruneLineage deletes old lineage runs with their events, except those still
// to be forwarded, and returns how many. The current graph stays as it is.
func PruneLineage(ctx context.Context, st *store.Store, e store.Expiry) (int, error) {
	expiry := lineage.Expiry{Before: e.Before, DAG: e.DAG, DryRun: e.DryRun}
	if err := st.Read(ctx, func(tx *db.Tx) error {
		return tx.Query("SELECT min(sent) FROM dag_lineage_forwarding").Scan(&expiry.Forwarded)
	}); err != nil {
		return 0, err
	}
	return lineage.Prune(ctx, st.DB, expiry)
}

// followRuns deletes the lineage of a DAG from before the oldest run that it still has.
func followRuns(ctx context.Context, st *store.Store, dagName string, settled time.Time) error {
	expiry := store.Expiry{DAG: dagName, Before: settled}
	err := st.Read(ctx, func(tx *db.Tx) error {
		return tx.Query("SELECT created_at FROM dag_runs WHERE dag_name = $1 ORDER BY number LIMIT 1", dagName).Scan(db.TimeInto(&expiry.Before))
	})
	if err == nil || errors.Is(err, sql.ErrNoRows) {
		_, err = PruneLineage(ctx, st, expiry)
	}
	return err
}
