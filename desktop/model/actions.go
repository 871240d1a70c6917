package model

import (
	"context"
	"errors"
	"net/http"
	"time"

	"dag_engine/internal/client"
)

// actionTimeout keeps a server that hangs from locking the buttons for long.
const actionTimeout = 30 * time.Second

// Form asks for the params of a run.
type Form struct {
	DAG    string
	Params []client.Param
	// Values has one for each param. An empty one leaves the default to the server, which expands it.
	Values []string
}

// act makes a request in the background, and calls done if it succeeds.
func act[T any](m *Model, request func(context.Context) (T, error), done func(T)) {
	if m.Busy {
		return
	}
	m.Busy, m.Notice = true, ""
	m.tasks.Go(func() {
		ctx, cancel := context.WithTimeout(m.ctx, actionTimeout)
		defer cancel()
		answer, err := request(ctx)
		m.post(m.ctx, func() {
			if m.Busy = false; err != nil {
				m.Notice = explain(err)
			} else {
				done(answer)
			}
		})
	})
}

// tell is act for a request whose effect comes by the feed.
func (m *Model) tell(request func(context.Context) error) {
	act(m, func(ctx context.Context) (struct{}, error) { return struct{}{}, request(ctx) }, func(struct{}) {})
}

func explain(err error) string {
	failure, refused := errors.AsType[*client.Failure](err)
	switch {
	case refused && failure.Status == http.StatusUnauthorized:
		return failure.Detail + " (start the client with DAG_ENGINE_TOKEN or --token)"
	case refused:
		return failure.Detail
	case errors.Is(err, context.DeadlineExceeded):
		return "the server has not answered in time; the request may still take effect"
	default:
		return err.Error()
	}
}

// Start runs a DAG and opens the run. For a DAG with params it opens the Form instead.
func (m *Model) Start(name string) {
	act(m, func(ctx context.Context) (*client.DAGDetail, error) { return m.server.DAG(ctx, name) }, func(d *client.DAGDetail) {
		if len(d.Params) > 0 {
			m.Form = &Form{name, d.Params, make([]string, len(d.Params))}
		} else {
			m.start(name, nil)
		}
	})
}

// Submit runs the Form's DAG. If the server refuses, the form stays.
func (m *Model) Submit() {
	params := client.Params{}
	for i, value := range m.Form.Values {
		if value != "" {
			params[m.Form.Params[i].Name] = value
		}
	}
	m.start(m.Form.DAG, params)
}

func (m *Model) start(name string, params client.Params) {
	act(m, func(ctx context.Context) (client.Accepted, error) {
		return m.server.Start(ctx, name, client.RunRequest{Params: params})
	}, m.accepted)
}

func (m *Model) accepted(answer client.Accepted) {
	m.Form, m.Notice = nil, answer.Warning
	m.OpenRun(answer.DAG, answer.RunID)
}

// Cancel stops the run.
func (r *Run) Cancel() {
	r.model.tell(func(ctx context.Context) error { return r.model.server.Cancel(ctx, r.ID, client.CancelRequest{}) })
}

// Retry runs again these steps and their descendants or, given none, all that did not finish.
func (r *Run) Retry(steps ...string) {
	act(r.model, func(ctx context.Context) (client.Accepted, error) {
		return r.model.server.Retry(ctx, r.ID, client.RetryRequest{Steps: steps})
	}, r.model.accepted)
}

// Decide approves or rejects a step that waits.
func (r *Run) Decide(step string, approve bool) {
	r.model.tell(func(ctx context.Context) error {
		return r.model.server.Decide(ctx, r.ID, step, approve, client.DecisionRequest{})
	})
}

// OpenChild shows the run that a call step started.
func (r *Run) OpenChild(id string) {
	act(r.model, func(ctx context.Context) (*client.Run, error) { return r.model.server.Run(ctx, id) }, func(child *client.Run) {
		r.model.OpenRun(child.DAG, child.ID)
	})
}
