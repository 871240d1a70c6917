package client

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"
)

// DAGs lists the server's DAGs.
func (c *Client) DAGs(ctx context.Context) (DAGList, error) {
	return get[DAGList](ctx, c, route("dags"))
}

// Workers lists the workers of the server's cluster.
func (c *Client) Workers(ctx context.Context) (WorkerList, error) {
	return get[WorkerList](ctx, c, route("workers"))
}

// DAG returns a DAG with its definition.
func (c *Client) DAG(ctx context.Context, name string) (*DAGDetail, error) {
	return get[*DAGDetail](ctx, c, route("dags", name))
}

// Start queues a run of a DAG.
func (c *Client) Start(ctx context.Context, name string, request RunRequest) (Accepted, error) {
	return post[Accepted](ctx, c, route("dags", name, "run"), request)
}

// SetPaused pauses or resumes a DAG's schedules.
func (c *Client) SetPaused(ctx context.Context, name string, paused bool) error {
	action := "resume"
	if paused {
		action = "pause"
	}
	_, err := post[struct{}](ctx, c, route("dags", name, action), nil)
	return err
}

// Backfill queues a run for each past slot that has no success.
func (c *Client) Backfill(ctx context.Context, name string, request BackfillRequest) (Backfilled, error) {
	return post[Backfilled](ctx, c, route("dags", name, "backfill"), request)
}

// RunFilter picks a page of runs. Empty fields match all.
type RunFilter struct {
	DAG, Status string
	Function    string
	// Limit is the size of the page. Zero means the server's default.
	Limit  int
	Offset int
	// Cursor is the NextCursor of the page before.
	Cursor string
}

// Runs lists runs, newest first, without their steps.
func (c *Client) Runs(ctx context.Context, f RunFilter) (RunList, error) {
	return get[RunList](ctx, c, route("runs")+query("dag", f.DAG, "status", f.Status, "function", f.Function, "limit", f.Limit, "offset", f.Offset, "cursor", f.Cursor))
}

// Run returns a run with all its steps and the ends of their logs. Any unique part of an id will do.
func (c *Client) Run(ctx context.Context, id string) (*Run, error) {
	return get[*Run](ctx, c, route("runs", id))
}

// Wait is Run once the run has ended, or the time is up.
func (c *Client) Wait(ctx context.Context, id string, limit time.Duration) (*Run, error) {
	return get[*Run](ctx, c, route("runs", id)+query("wait", limit))
}

// Changes returns a run with the steps that changed after since, without logs,
// and the number to pass next time. The run is nil if nothing changed.
func (c *Client) Changes(ctx context.Context, id string, since int64) (*Run, int64, error) {
	changes, err := get[RunChanges](ctx, c, route("runs", id, "changes")+query("since", since))
	return changes.Run, changes.Seq, err
}

// Cancel asks for a run to be stopped.
func (c *Client) Cancel(ctx context.Context, id string, request CancelRequest) error {
	_, err := post[struct{}](ctx, c, route("runs", id, "cancel"), request)
	return err
}

// Retry queues again a run that has ended.
func (c *Client) Retry(ctx context.Context, id string, request RetryRequest) (Accepted, error) {
	return post[Accepted](ctx, c, route("runs", id, "retry"), request)
}

// Decide approves or rejects a step that waits for approval.
func (c *Client) Decide(ctx context.Context, id, step string, approve bool, request DecisionRequest) error {
	action := "reject"
	if approve {
		action = "approve"
	}
	_, err := post[struct{}](ctx, c, route("runs", id, "steps", step, action), request)
	return err
}

// Attempts lists the ended attempts of the step with this number, oldest first.
func (c *Client) Attempts(ctx context.Context, id string, step int) ([]Attempt, error) {
	list, err := get[AttemptList](ctx, c, route("runs", id, "steps", strconv.Itoa(step), "attempts")+query("by", "number"))
	return list.Attempts, err
}

// LogID names one log of one attempt.
type LogID struct {
	Run string
	// Step is the step's number.
	Step, Attempt int
	Stream        Stream
}

// OpenLog returns what a log holds now, from offset on.
func (c *Client) OpenLog(ctx context.Context, id LogID, offset int64) (io.ReadCloser, error) {
	path := route("runs", id.Run, "steps", strconv.Itoa(id.Step), "logs")
	return c.send(ctx, http.MethodGet, path+query("by", "number", "attempt", id.Attempt, "stream", id.Stream, "offset", offset), nil)
}
