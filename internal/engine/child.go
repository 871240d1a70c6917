package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dag_engine/internal/catalog"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

// call is the step that waits for a child run.
type call struct {
	parent *store.Parent
	step   *run.Step
}

// childStarter returns what starts the children of a run, from their attempts' goroutines.
// A child is served if its parent is, and is otherwise this engine's too.
func (e *Engine) childStarter(record *store.Record) func(context.Context, run.Step, map[string]string, string) (string, error) {
	callers, owner := []string{record.DAG.Name}, e.id
	if record.Parent != nil {
		callers = append(slices.Clone(record.Parent.Callers), callers...)
	}
	if record.Served {
		owner = ""
	}
	id, file, slot := record.ID, record.File, record.ScheduledFor
	return func(ctx context.Context, step run.Step, params map[string]string, dir string) (string, error) {
		name := step.Spec.Call
		if slices.Contains(callers, name) {
			return "", fmt.Errorf("a DAG cannot call itself: %s -> %s", strings.Join(callers, " -> "), name)
		}
		request := Request{Dir: dir, Params: params, Trigger: run.Parent, ScheduledFor: slot}
		request.call = call{&store.Parent{Run: id, Step: step.Number, Attempt: step.Attempts, Callers: callers}, &step}
		var err error
		if request.DAG, request.File, err = catalog.LoadCalled(name, file, e.desk.Config.DagsDir); err != nil {
			return "", err
		}
		child, err := e.desk.startChild(ctx, request, owner)
		if err != nil {
			return "", err
		}
		if owner != "" {
			e.adopt(child)
		}
		return child.ID, nil
	}
}

// startChild continues the child of an earlier attempt, so that its finished steps are not repeated.
func (d *Desk) startChild(ctx context.Context, request Request, owner string) (*store.Record, error) {
	if earlier := request.call.step.Detail.Child; earlier != "" {
		// It may have been retried by hand since, and have succeeded.
		view, _, err := d.Store.Changes(ctx, earlier, 0)
		if err == nil {
			revision := run.Revision{Latest: request.DAG, OnlyChanged: view.Status == string(run.Success)}
			return d.reopen(ctx, earlier, reopening{Revision: revision, owner: owner, call: request.call, params: request.Params})
		} else if !errors.Is(err, store.ErrNoRun) {
			return nil, err
		}
	}
	_, child, err := d.create(ctx, request, owner)
	return child, err
}
