package api

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	"dag_engine/internal/auth"
	"dag_engine/internal/catalog"
	"dag_engine/internal/client"
	"dag_engine/internal/dag"
	"dag_engine/internal/engine"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

const maxWait = time.Hour

func (a *API) runRoutes() []route {
	return []route{
		get("/api/runs", auth.Read, "List runs, newest first, without their steps", a.listRuns).with(map[string]string{
			"dag":      "Only runs of this DAG.",
			"status":   "Only runs with this status.",
			"function": "Only runs with a step of this function.",
			"limit":    "The size of the page: 50, or up to 1000.",
			"offset":   "How many runs to pass over.",
			"cursor":   "The next_cursor of the page before.",
		}),
		get("/api/runs/{id}", auth.Read, "Get a run, by any unique part of its id", a.getRun).with(map[string]string{
			"wait": "Hold the answer until the run ends, for at most this long, such as 30s.",
		}),
		get("/api/runs/{id}/changes", auth.Read, "Get a run with only the steps that changed, and no logs", a.runChanges).with(map[string]string{
			"since": "The seq of the answer before. Without it, all steps.",
		}),
		get("/api/runs/{id}/definition", auth.Read, "Get the steps as the run defines them", a.runDefinition),
		post("/api/runs/{id}/cancel", auth.Operate, http.StatusAccepted, "Cancel a run", a.cancelRun),
		post("/api/runs/{id}/retry", auth.Operate, http.StatusAccepted, "Continue a run that has ended", a.retryRun),
		post("/api/runs/{id}/steps/{step}/approve", auth.Operate, http.StatusAccepted, "Let a waiting step succeed", a.decider("approve", true)),
		post("/api/runs/{id}/steps/{step}/reject", auth.Operate, http.StatusAccepted, "Fail a waiting step", a.decider("reject", false)),
	}
}

func (a *API) listRuns(r *http.Request) (client.RunList, error) {
	p := parametersOf(r)
	filter := store.Filter{
		DAG: p.Get("dag"), Function: p.Get("function"), Cursor: p.Get("cursor"), Status: p.choice("status", run.StatusesOfRuns()...),
		Limit: int(p.number("limit", 0, 1, store.MaxLimit)), Offset: int(p.number("offset", 0, 0, math.MaxInt32)),
	}
	if p.number("cursor", 0, 0, math.MaxInt64); p.err != nil {
		return client.RunList{}, p.err
	}
	return a.store.Runs(r.Context(), filter)
}

func (a *API) runID(r *http.Request) (string, error) {
	return a.store.ResolveRun(r.Context(), r.PathValue("id"))
}

func (a *API) getRun(r *http.Request) (*client.Run, error) {
	p := parametersOf(r)
	wait := p.span("wait", maxWait)
	id, err := a.runID(r)
	if err = cmp.Or(p.err, err); err == nil && wait > 0 {
		err = a.awaitEnd(r.Context(), id, wait)
	}
	if err != nil {
		return nil, err
	}
	return a.store.Run(r.Context(), id)
}

func (a *API) awaitEnd(ctx context.Context, id string, limit time.Duration) error {
	changed, forget := a.feed.watch(id)
	defer forget()
	for timeout := time.After(limit); ; {
		summary, err := a.store.Summary(ctx, id)
		if err != nil || run.Status(summary.Status).Ended() {
			return err
		}
		select {
		case <-changed:
		case <-timeout:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (a *API) runChanges(r *http.Request) (changes client.RunChanges, err error) {
	p := parametersOf(r)
	since := p.number("since", 0, 0, math.MaxInt64)
	id, err := a.runID(r)
	if err = cmp.Or(p.err, err); err == nil {
		changes.Run, changes.Seq, err = a.store.Changes(r.Context(), id, since)
	}
	return changes, err
}

func (a *API) runDefinition(r *http.Request) (client.RunDefinition, error) {
	id, err := a.runID(r)
	if err != nil {
		return client.RunDefinition{}, err
	}
	d, file, err := a.store.Definition(r.Context(), id)
	if err != nil {
		return client.RunDefinition{}, err
	}
	return client.RunDefinition{File: file, Outdated: a.hasChanged(file, d), Steps: catalog.DescribeSteps(d)}, nil
}

func (a *API) hasChanged(file string, own *dag.DAG) bool {
	a.editing.Lock()
	defer a.editing.Unlock()
	return catalog.HasChanged(file, own)
}

// change makes a change to the request's run, and records who did.
func (a *API) change(r *http.Request, action, detail string, do func(ctx context.Context, id, who string) error) (client.Accepted, error) {
	ctx := r.Context()
	id, err := a.runID(r)
	if err != nil {
		return client.Accepted{}, err
	}
	summary, err := a.store.Summary(ctx, id)
	if err == nil {
		err = do(ctx, id, auth.CallerOf(ctx).Name)
	}
	if err == nil {
		err = a.audit(ctx, client.AuditEntry{Action: action, DAG: summary.DAG, RunID: id, Detail: detail})
	}
	return accepted(summary.DAG, id), err
}

func (a *API) cancelRun(r *http.Request, body client.CancelRequest) (client.Accepted, error) {
	return a.change(r, "cancel", "", func(ctx context.Context, id, who string) error {
		return a.Desk.Cancel(ctx, id, "stopped by "+who, body.Force)
	})
}

func (a *API) retryRun(r *http.Request, body client.RetryRequest) (client.Accepted, error) {
	var warning string
	answer, err := a.change(r, "retry", "", func(ctx context.Context, id, _ string) error {
		own, file, err := a.store.Definition(ctx, id)
		if err != nil {
			return err
		}
		options := engine.RetryOptions{Steps: body.Steps}
		if body.Latest {
			a.editing.Lock()
			entry := catalog.LoadFile(file, a.Desk.Config)
			a.editing.Unlock()
			if options.Latest = entry.DAG; entry.DAG == nil {
				return invalid(entry)
			}
		} else if a.hasChanged(file, own) {
			warning = fmt.Sprintf("%s has changed since this run began. The retry uses the run's own definition; ask for latest to use the file.", file)
		}
		_, err = a.Desk.Retry(ctx, id, options)
		return err
	})
	answer.Warning = warning
	return answer, err
}

func (a *API) decider(action string, approve bool) func(*http.Request, client.DecisionRequest) (client.Accepted, error) {
	return func(r *http.Request, body client.DecisionRequest) (client.Accepted, error) {
		return a.change(r, action, r.PathValue("step"), func(ctx context.Context, id, who string) error {
			return a.Desk.Decide(ctx, id, r.PathValue("step"), engine.Decision{Approve: approve, By: who, Note: body.Note})
		})
	}
}
