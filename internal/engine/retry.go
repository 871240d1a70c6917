package engine

import (
	"context"
	"errors"

	"dag_engine/internal/dag"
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

// Retry queues again a run that has ended.
func (d *Desk) Retry(ctx context.Context, id string, options RetryOptions) (*Ticket, error) {
	if _, err := d.reopen(ctx, id, options, ""); err != nil {
		return nil, err
	}
	d.nudge()
	return &Ticket{ID: id}, nil
}

// Retry reopens a run that has ended, and sees it through in this process.
func (e *Engine) Retry(ctx context.Context, id string, options RetryOptions) (*Ticket, error) {
	record, err := e.desk.reopen(ctx, id, options, e.id)
	if err != nil {
		return nil, err
	}
	return &Ticket{ID: id, Done: e.adopt(record)}, nil
}

func (d *Desk) reopen(ctx context.Context, id string, options RetryOptions, owner string) (*store.Record, error) {
	record, err := d.Store.Load(ctx, id)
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
	if err := d.check(record.DAG, record.File); err != nil {
		return nil, err
	}
	r := run.Load(record.DAG, record.Snapshot)
	reopened, err := r.Reopen(options.Steps, previous)
	if err != nil {
		return nil, &Refusal{"not_retryable", err.Error()}
	}
	record.Owner, record.Served, record.Snapshot = owner, owner == "", r.Snapshot()
	err = d.Store.Save(ctx, &store.Change{
		Record: record, State: r.State(), Steps: reopened, Take: true, Redefine: previous != nil,
		Claims: []store.Claim{{Step: store.WholeRun, Caps: d.runCaps(record.DAG, false)}},
	})
	if errors.Is(err, store.ErrDisowned) {
		return nil, &Refusal{"not_retryable", "another process has just retried the run"}
	}
	return record, err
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
