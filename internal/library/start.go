package library

import (
	"context"
	"errors"
	"time"

	"dag_engine/internal/engine"
	"dag_engine/internal/store"
)

// Start gives the plan a run: a new one, or the one that already has its key.
// It asks for an owner only if there may be a new one.
func (w Workflow) Start(ctx context.Context, st *store.Store, plan Plan, owner func() (Owner, error)) (*engine.Ticket, error) {
	project := w.project()
	for n := 1; ; {
		key := plan.key(n)
		// Without its dates, so that a fixed suffix gives the same run tomorrow.
		undated, err := plan.fingerprint(key, time.Time{})
		if err != nil {
			return nil, err
		}
		earlier, err := st.FindKey(ctx, project, key, undated)
		switch {
		case err != nil:
			return nil, err
		case earlier != nil && plan.rotates():
			n++
		case earlier != nil:
			return reuse(ctx, st, plan, earlier)
		default:
			// The store lets one of several racers have the key. The others look again.
			request := engine.Request{Key: key, Project: project, Fingerprint: undated}
			if ticket, err := w.create(ctx, plan, request, owner); !lostRace(ticket, err) {
				return ticket, err
			}
		}
	}
}

func (w Workflow) create(ctx context.Context, plan Plan, request engine.Request, owner func() (Owner, error)) (_ *engine.Ticket, err error) {
	if err := w.check(plan); err != nil {
		return nil, err
	}
	if request.DAG, err = plan.build(request.Key, plan.at); err != nil {
		return nil, err
	}
	request.File, request.Dir, request.At, request.Trigger = plan.file, w.Dir, plan.at, w.Trigger
	taker, err := owner()
	if err != nil {
		return nil, err
	}
	return taker.Start(ctx, request)
}

func lostRace(ticket *engine.Ticket, err error) bool {
	if refusal, ok := errors.AsType[*engine.Refusal](err); ok {
		return refusal.Code == DefinitionConflict
	}
	return err == nil && ticket.Reused
}

// reuse accepts the run's first definition, and the one that it has now.
func reuse(ctx context.Context, st *store.Store, plan Plan, earlier *store.Earlier) (*engine.Ticket, error) {
	if !earlier.Same {
		record, err := st.Load(ctx, earlier.ID)
		if err != nil {
			return nil, err
		}
		asOfThen, err := plan.fingerprint(record.Key, record.CreatedAt)
		if err != nil {
			return nil, err
		}
		if asOfThen != fingerprint(record.DAG) {
			return nil, refusef(DefinitionConflict, "key %q belongs to run %s, which has another definition; amend that run, or use a new key",
				record.Key, record.ID)
		}
	}
	return &engine.Ticket{ID: earlier.ID, Reused: true}, nil
}
