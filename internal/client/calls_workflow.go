package client

import (
	"context"
	"time"
)

// Workflow has the server carry out an action. A wait that blocks outlasts a restart of the server.
func (c *Client) Workflow(ctx context.Context, request WorkflowRequest) (answer *WorkflowAnswer, err error) {
	const longPoll = 30 * time.Second
	send := func() (err error) {
		answer, err = post[*WorkflowAnswer](ctx, c, route("workflow"), request)
		return err
	}
	blocks := request.Blocks()
	request.Detach = nil
	if err := send(); err != nil || !blocks {
		return answer, err
	}
	for ended := false; !ended && err == nil; {
		err = Outlast(ctx, func(error) {}, func() error {
			r, err := c.Wait(ctx, request.RunID, longPoll)
			if ended = err == nil && r.FinishedAt != nil; ended {
				return send()
			}
			return err
		})
	}
	return answer, err
}

// Library lists the server's stored graphs.
func (c *Client) Library(ctx context.Context) (StoredGraphList, error) {
	return get[StoredGraphList](ctx, c, route("library"))
}

// StoredGraph returns one of them, with its source.
func (c *Client) StoredGraph(ctx context.Context, name string) (StoredGraph, error) {
	return get[StoredGraph](ctx, c, route("library", name))
}
