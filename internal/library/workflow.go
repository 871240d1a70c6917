package library

import (
	"cmp"
	"context"
	"errors"
	"time"

	"dag_engine/internal/catalog"
	"dag_engine/internal/client"
	"dag_engine/internal/config"
	"dag_engine/internal/engine"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

// Owner takes the runs that are started or reopened: an *engine.Desk for a runner, an *engine.Engine for itself.
type Owner interface {
	Start(ctx context.Context, request engine.Request) (*engine.Ticket, error)
	Retry(ctx context.Context, id string, options engine.RetryOptions) (*engine.Ticket, error)
}

// Host gives what an action needs, once it does: a refused request leaves no database behind.
type Host interface {
	// Desk's error is store.ErrNoDatabase if there is none, and none was to be created.
	Desk(ctx context.Context, create bool) (*engine.Desk, error)
	// Owner comes after Desk.
	Owner() (Owner, error)
}

// Served is the Host of a server, which leaves every run to its runner.
func Served(desk *engine.Desk) Host { return served{desk} }

type served struct{ desk *engine.Desk }

func (s served) Desk(context.Context, bool) (*engine.Desk, error) { return s.desk, nil }
func (s served) Owner() (Owner, error)                            { return s.desk, nil }

// Workflow carries out requests, whichever way they came.
type Workflow struct {
	Library
	Host    Host
	Config  config.Config
	Trigger run.Trigger
}

// cancelPatience is how long a cancel waits for the run's end. Steps get five seconds to obey.
const cancelPatience = 10 * time.Second

// Do carries out a request that ReadRequest has accepted. Its error may be an *engine.Refusal.
func (w Workflow) Do(ctx context.Context, request client.WorkflowRequest) (*client.WorkflowAnswer, error) {
	switch request.Action {
	case "load":
		return w.load(request)
	case "start":
		return w.start(ctx, request)
	}
	desk, id, err := w.findRun(ctx, request.RunID)
	if err != nil {
		return nil, err
	}
	switch request.Action {
	case "wait":
		if request.Blocks() {
			err = awaitEnd(ctx, desk, id)
		}
	case "cancel":
		err = cancel(ctx, desk, id, request.Reason)
	case "retry":
		err = w.revise(ctx, desk, id, request, retry, NodeNotRetryable, NodeNotRetryable)
	case "amend":
		err = w.revise(ctx, desk, id, request, w.amend, AmendRunningNode, InvalidAmendment)
	case "send":
		err = w.revise(ctx, desk, id, request, w.send, NodeNotContinuable, NodeNotContinuable)
	}
	if err != nil {
		return nil, err
	}
	return Snapshot(ctx, desk.Store, id)
}

func (w Workflow) load(request client.WorkflowRequest) (*client.WorkflowAnswer, error) {
	plan, err := w.Plan(request, time.Now())
	if err != nil {
		return nil, err
	}
	key := plan.key(1)
	return &client.WorkflowAnswer{Key: key, Definition: plan.fill(key, plan.at)}, nil
}

func (w Workflow) start(ctx context.Context, request client.WorkflowRequest) (*client.WorkflowAnswer, error) {
	plan, err := w.Plan(request, time.Now())
	if err != nil {
		return nil, err
	}
	desk, err := w.Open(ctx, plan)
	if err != nil {
		return nil, err
	}
	ticket, err := w.Start(ctx, desk.Store, plan, w.Host.Owner)
	if err != nil {
		return nil, err
	}
	return Started(ctx, desk.Store, ticket)
}

// Open returns the desk for a plan. It creates a database only for one that can start.
func (w Workflow) Open(ctx context.Context, plan Plan) (*engine.Desk, error) {
	desk, err := w.Host.Desk(ctx, false)
	if !errors.Is(err, store.ErrNoDatabase) {
		return desk, err
	}
	if err := w.check(plan); err != nil {
		return nil, err
	}
	return w.Host.Desk(ctx, true)
}

func (w Workflow) check(plan Plan) error {
	return invalid(catalog.Check(plan.graph.DAG, plan.source(), w.Config))
}

func (w Workflow) findRun(ctx context.Context, part string) (desk *engine.Desk, id string, err error) {
	if desk, err = w.Host.Desk(ctx, false); errors.Is(err, store.ErrNoDatabase) {
		return nil, "", refusef(RunNotFound, "no run %.80q: %v", part, err)
	} else if err != nil {
		return nil, "", err
	}
	if id, err = desk.Store.ResolveRun(ctx, part); errors.Is(err, store.ErrNoRun) || errors.Is(err, store.ErrAmbiguous) {
		err = refusef(RunNotFound, "%.500v", err)
	}
	return desk, id, err
}

func cancel(ctx context.Context, desk *engine.Desk, id, reason string) error {
	err := desk.Cancel(ctx, id, cmp.Or(reason, "stopped by the cancel action"), false)
	if err != nil && !errors.Is(err, store.ErrEnded) {
		return err
	}
	bounded, stop := context.WithTimeout(ctx, cancelPatience)
	defer stop()
	if err := awaitEnd(bounded, desk, id); bounded.Err() == nil {
		return err
	}
	return ctx.Err() // The request stands, and the answer shows how far it has got.
}
