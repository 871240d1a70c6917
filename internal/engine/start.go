package engine

import (
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"dag_engine/internal/dag"
	"dag_engine/internal/run"
	"dag_engine/internal/store"
)

const maxKey = 512

// Request asks for a new run.
type Request struct {
	DAG *dag.DAG
	// File is the DAG's file, and Dir the directory to run in. Both are absolute.
	File, Dir string
	// Params holds the values that the caller set.
	Params map[string]string
	// Key, if set, makes the request idempotent.
	Key       string
	Trigger   run.Trigger
	Selection run.Selection
}

// Ticket is a run that has been accepted, durably.
type Ticket struct {
	ID string
	// Reused is true if the request's key gave an earlier run. Done is then nil.
	Reused bool
	// Seq is a change number: what this request set going comes after it.
	Seq int64
	// Done gives nil once the run's end is on record and its processes are
	// gone, or else why the engine had to give it up.
	Done <-chan error
}

// Start records a run and begins it.
func (e *Engine) Start(ctx context.Context, request Request) (*Ticket, error) {
	record, err := newRecord(request)
	if err != nil {
		return nil, &Refusal{"invalid_arguments", err.Error()}
	}
	record.Owner = e.id
	switch earlier, err := e.store.Create(ctx, record); {
	case err != nil:
		return nil, err
	case earlier == nil:
		return e.adopt(record, run.Load(record.DAG, record.Snapshot)), nil
	case earlier.Same:
		return &Ticket{ID: earlier.ID, Reused: true}, nil
	default:
		return nil, &Refusal{"definition_conflict", fmt.Sprintf(
			"key %q belongs to run %s, which has another definition or other params; use a new key", request.Key, earlier.ID)}
	}
}

func newRecord(request Request) (*store.Record, error) {
	if len(request.Key) > maxKey || !utf8.ValidString(request.Key) {
		return nil, fmt.Errorf("a key must be text of at most %d bytes", maxKey)
	}
	params, err := request.DAG.BindParams(request.Params)
	if err != nil {
		return nil, err
	}
	snapshot, err := run.New(request.DAG, request.Selection)
	if err != nil {
		return nil, err
	}
	return &store.Record{
		// Version 7 ids rise with time, so new rows share the last pages of each table.
		ID:  uuid.Must(uuid.NewV7()).String(),
		DAG: request.DAG, File: request.File, Dir: request.Dir, Params: params,
		Trigger: request.Trigger, Key: request.Key, CreatedAt: time.Now(), Snapshot: snapshot,
	}, nil
}
