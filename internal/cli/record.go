package cli

import (
	"context"
	"fmt"

	"dag_engine/internal/auth"
	"dag_engine/internal/client"
	"dag_engine/internal/db"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

// record notes a change that this command's user has made. A server notes those made through it.
func record(ctx context.Context, st *store.Store, entry client.AuditEntry) error {
	entry.Who = userName()
	if err := auth.RecordDone(ctx, st.DB, entry); err != nil {
		return fmt.Errorf("the %s was done, but who did it could not be recorded: %w", entry.Action, err)
	}
	return nil
}

// recordOnRun is record for a change to a run.
func recordOnRun(ctx context.Context, st *store.Store, action, id, detail string) error {
	summary, err := st.Summary(context.WithoutCancel(ctx), id)
	if err != nil {
		return err
	}
	return record(ctx, st, client.AuditEntry{Action: action, DAG: summary.DAG, RunID: id, Detail: detail})
}

// recordStart shares the transaction that creates a run, and so costs no commit.
func recordStart(dagName string) store.Admit {
	who := userName()
	return func(tx *db.Tx, id string) (*run.Outcome, error) {
		return nil, auth.Record(tx, client.AuditEntry{Who: who, Action: "run", DAG: dagName, RunID: id})
	}
}
