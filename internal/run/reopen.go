package run

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"dag_engine/internal/dag"
)

// Reopen queues an ended run again, ready for Resume, and returns the steps to
// store. On an error the run is as it was.
//
// The named steps and their descendants will run again or, with none named,
// the steps that did not get to finish. If the run was loaded with a newer
// definition than it ran under, previous is the old one, and changed steps and
// their descendants run again too.
func (r *Run) Reopen(names []string, previous *dag.DAG) ([]Step, error) {
	if !r.state.Status.Ended() {
		return nil, fmt.Errorf("the run is still %s; wait for it to end, or cancel it", r.state.Status)
	}
	if len(r.dag.Steps) == 0 {
		return nil, errors.New("the run has no definition, since its file was invalid; retry it with the latest")
	}
	named, err := find(r.dag, names)
	if err != nil {
		return nil, err
	}
	again, outdated := r.dag.Downstream(named...), r.dag.Downstream(r.changedSince(previous)...)
	for i := range again {
		n := &r.nodes[i]
		again[i] = again[i] || outdated[i] && n.Reason != ReasonExcluded || len(named) == 0 && r.unfinished(n)
	}
	for _, i := range named {
		if err := r.checkReachable(i, again); err != nil {
			return nil, err
		}
	}
	if r.state.Status == Success && !slices.Contains(again, true) {
		return nil, errors.New("the run succeeded, so there is nothing to retry; name a step to run it again")
	}

	for i := range r.nodes {
		n := &r.nodes[i]
		passedGate := n.Handler && n.Name == Gate && n.Status == Success
		if n.Handler && !passedGate || !n.Handler && again[i] {
			n.Result, n.Retries = Result{Outcome: Outcome{Status: Pending}}, 0
			n.StartedAt, n.FinishedAt = never, never
		} else if previous == nil {
			continue // otherwise its place in the file may have moved
		}
		if !n.Handler || n.Attempts > 0 {
			r.change(n.ID)
		}
	}
	r.state = State{Outcome: Outcome{Status: Queued}, StartedAt: r.state.StartedAt}
	return r.takeChanged(), nil
}

func (r *Run) unfinished(n *node) bool {
	if n.Status != Skipped {
		return n.Status != Success
	}
	return n.Reason == ReasonUpstream || n.Reason == ReasonPrecondition && n.StartedAt.IsZero()
}

// checkReachable refuses to rerun a step that would only be skipped again.
func (r *Run) checkReachable(step int, again []bool) error {
	for _, name := range r.dag.Steps[step].Depends {
		i, _ := r.dag.Index(name)
		if n := &r.nodes[i]; !again[i] && n.obstacleForDependents().severity != unblocked {
			return fmt.Errorf("step %q depends on %q, which ended %s; retry that step, or the whole run",
				r.nodes[step].Name, name, n.Status)
		}
	}
	return nil
}

func (r *Run) changedSince(previous *dag.DAG) (changed []int) {
	if previous == nil {
		return nil
	}
	for i, step := range r.dag.Steps {
		if old, ok := previous.Index(step.Name); !ok || !reflect.DeepEqual(work(previous.Steps[old]), work(step)) {
			changed = append(changed, i)
		}
	}
	return changed
}

// work is what a step does, less how it is described and supervised: a longer
// timeout is no reason to repeat a step that has finished.
func work(step dag.Step) dag.Step {
	step.ID, step.Description, step.Tags = "", "", nil
	step.Timeout, step.Retry, step.ContinueOn = 0, dag.RetryPolicy{}, dag.ContinueOn{}
	step.Depends = slices.Sorted(slices.Values(step.Depends))
	return step
}
