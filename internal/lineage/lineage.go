// Package lineage keeps OpenLineage events, and the graph that they draw, in SQL.
//
// What is stored depends on the set of events alone, never on their order of
// arrival: each value is a minimum, a maximum or a union over the events, and
// a job's edges are a function of its runs. Symlinks only join names, and
// rewrite no history.
package lineage

import (
	"database/sql"
	"errors"
	"fmt"
	"time"

	"dag_engine/internal/openlineage"
)

// ID names a job or a dataset.
type ID = openlineage.ID

// State is where a run stands.
type State string

// The states of a run. The last three are endings.
const (
	New       State = "NEW"
	Running   State = "RUNNING"
	Completed State = "COMPLETED"
	Aborted   State = "ABORTED"
	Failed    State = "FAILED"
)

// side tells what a job reads from what it writes, and indexes pairs of them.
type side int

const (
	input side = iota
	output
)

func (s side) String() string { return [...]string{"inputs", "outputs"}[s] }

// Invalid is the error for an event or a request that is refused.
type Invalid struct {
	// Member is a path such as inputs[0].name. It is empty if the whole is not JSON.
	Member  string
	Problem string
}

func (e *Invalid) Error() string {
	if e.Member == "" {
		return e.Problem
	}
	return e.Member + " " + e.Problem
}

func invalid(member, format string, args ...any) error {
	return &Invalid{member, fmt.Sprintf(format, args...)}
}

// NotFound is the error for something that is not stored. Its wording is Marquez's.
type NotFound struct{ Kind, Name string }

func (e *NotFound) Error() string { return fmt.Sprintf("%s '%s' not found.", e.Kind, e.Name) }

func isNotFound(err error) bool {
	_, missing := errors.AsType[*NotFound](err)
	return missing
}

// orNotFound names what a query that found no row was looking for.
func orNotFound(err error, kind, name string) error {
	if errors.Is(err, sql.ErrNoRows) {
		return &NotFound{kind, name}
	}
	return err
}

// span is the first and the last time at which something was mentioned.
type span struct{ created, updated time.Time }

func (s *span) include(at time.Time) {
	s.created = earliest(s.created, at)
	if at.After(s.updated) {
		s.updated = at
	}
}

// earliest takes the zero time to mean never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
