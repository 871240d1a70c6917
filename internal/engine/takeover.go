package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dag_engine/internal/dag"
	"dag_engine/internal/executor"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

// RetryOptions say what a retry runs again.
type RetryOptions struct {
	// Steps run again with their descendants. With none, all that did not finish do.
	Steps []string
	// Latest, if set, replaces the run's definition.
	Latest *dag.DAG
}

// Retry reopens a run that has ended, and carries it on.
func (e *Engine) Retry(ctx context.Context, id string, options RetryOptions) (*Ticket, error) {
	record, err := e.store.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	var previous *dag.DAG
	if options.Latest != nil {
		if record.Params, err = options.Latest.BindParams(givenParams(record, options.Latest)); err != nil {
			return nil, &Refusal{"invalid_arguments", err.Error()}
		}
		previous, record.DAG = record.DAG, options.Latest
	}
	r := run.Load(record.DAG, record.Snapshot)
	reopened, err := r.Reopen(options.Steps, previous)
	if err != nil {
		return nil, &Refusal{"not_retryable", err.Error()}
	}
	record.Owner = e.id
	err = e.store.TakeOver(ctx, record, store.Change{State: r.State(), Warnings: record.Warnings, Steps: reopened}, previous != nil)
	if errors.Is(err, store.ErrDisowned) {
		return nil, &Refusal{"not_retryable", "another process has just retried the run"}
	} else if err != nil {
		return nil, err
	}
	return e.adopt(record, r), nil
}

// givenParams returns what the run's caller set, as far as the latest definition still declares it.
func givenParams(record *store.Record, latest *dag.DAG) map[string]string {
	given := map[string]string{}
	for _, param := range latest.Params {
		if value, ok := record.Params[param.Name]; ok {
			given[param.Name] = value
		}
	}
	for _, param := range record.DAG.Params {
		if !param.Required && given[param.Name] == param.Default {
			delete(given, param.Name)
		}
	}
	return given
}

// SettleLost closes, as failed, the runs whose owners have died.
func SettleLost(ctx context.Context, st *store.Store) error {
	if st.Dir() == "" {
		return nil // its owners are not this machine's to judge
	}
	unfinished, err := st.UnfinishedByOwner(ctx)
	for owner, ids := range unfinished {
		err = errors.Join(err, settleOwner(ctx, st, owner, ids))
	}
	return err
}

func settleOwner(ctx context.Context, st *store.Store, owner string, ids []string) error {
	if alive, err := executor.Alive(home(st, owner)); alive || err != nil {
		return err
	}
	if err := executor.Reap(home(st, owner)); err != nil {
		return fmt.Errorf("cannot end the processes of a lost run: %w", err)
	}
	for _, id := range ids {
		// Only now is the state final: the owner may have written until it died.
		record, err := st.Load(ctx, id)
		if err == nil && record.Owner == owner && !record.State.Status.Ended() {
			r := run.Load(record.DAG, record.Snapshot)
			effects := r.Apply(run.Abandon{}, time.Now())
			change := store.Change{State: r.State(), Warnings: record.Warnings, Steps: effects.Steps, Attempts: effects.Attempts}
			err = st.TakeOver(ctx, record, change, false)
		}
		if err != nil && !errors.Is(err, store.ErrDisowned) && !errors.Is(err, store.ErrNoRun) {
			return err
		}
	}
	return nil
}
