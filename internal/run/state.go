package run

import (
	"time"

	"dag_engine/internal/dag"
)

// Snapshot is everything about a run that has to be stored for Load to bring it back.
type Snapshot struct {
	State State
	Steps []Step
}

// State is the stored part of a run, less its steps.
type State struct {
	// Reason and Message go with the Verdict until the run ends.
	Outcome
	// Verdict is how the steps came out, or will once those in flight have
	// stopped. No step starts after it is set, and it picks the handler.
	Verdict           Status
	ToleratedFailures int
	StartedAt         time.Time
	FinishedAt        time.Time
	// Deadline is when the DAG's timeout strikes, if it has one.
	Deadline time.Time
}

// StepID is a step's place in one loaded run: first the DAG's steps in file
// order, then its handlers.
type StepID int

// Step is the stored state of a step or handler, as of its latest attempt.
type Step struct {
	// Number identifies the step in storage. It belongs to the run, not to the
	// definition, so steps can join a run that exists.
	Number  int
	Name    string
	Handler bool

	// ID and Spec place the step in the definition in use. Load fills them in.
	ID   StepID
	Spec *dag.Step

	Result
	// Attempts counts every start, so it also numbers the latest.
	Attempts int
	// Retries counts the repeats charged to the retry policy since the run was last opened.
	Retries    int
	StartedAt  time.Time
	FinishedAt time.Time
	RetryAt    time.Time
}

// Result is how an attempt ended.
type Result struct {
	Outcome
	ExitCode *int
	// Output is the value of the step's output variable, if it yielded one.
	Output *string
	// Cleared is true once the preconditions have been met. They are not asked
	// again on an automatic retry, whose first try may have changed the answer.
	Cleared bool
}

// Gate is the name under which the DAG's own preconditions are checked, as a
// handler that comes before init.
const Gate = "preconditions"

// New returns a queued run of d with the selected steps.
func New(d *dag.DAG, selection Selection) (Snapshot, error) {
	included, err := selection.Includes(d)
	if err != nil {
		return Snapshot{}, err
	}
	steps := make([]Step, len(d.Steps))
	for i := range steps {
		spec := &d.Steps[i]
		steps[i] = Step{Number: i, Name: spec.Name, ID: StepID(i), Spec: spec}
		steps[i].Status = Pending
		if !included[i] {
			steps[i].Outcome = Outcome{Skipped, ReasonExcluded, "not selected for this run"}
		}
	}
	return Snapshot{State: State{Outcome: Outcome{Status: Queued}}, Steps: steps}, nil
}
