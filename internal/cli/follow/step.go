package follow

import (
	"cmp"
	"slices"

	"dag_engine/internal/client"
	"dag_engine/internal/dag"
	"dag_engine/internal/run"
)

// Step is a step or a handler.
type Step struct {
	*client.Step
	Handler bool
}

// Steps lists what the run holds: the handlers that open it, its steps in file
// order, and the handlers that close it.
func Steps(r *client.Run) []Step {
	steps := make([]Step, 0, len(r.StepResults)+len(r.HandlerResults))
	for i := range r.StepResults {
		steps = append(steps, Step{Step: &r.StepResults[i]})
	}
	for i := range r.HandlerResults {
		steps = append(steps, Step{Step: &r.HandlerResults[i], Handler: true})
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return a.Phase() - b.Phase() })
	return steps
}

// Label is the name for people, which tells a handler from a step of the same name.
func (s Step) Label() string {
	if s.Handler && s.Name != run.Gate {
		return "on_" + s.Name
	}
	return s.Name
}

// Is reports whether the step has the status.
func (s Step) Is(status run.Status) bool { return run.Status(s.Status) == status }

// Ended reports whether the step will make no more attempts.
func (s Step) Ended() bool { return run.Status(s.Status).Ended() }

// Phase orders the parts of a run: below zero before the steps, above zero after them.
func (s Step) Phase() int {
	switch {
	case !s.Handler:
		return 0
	case s.Name == run.Gate:
		return -2
	case s.Name == string(dag.OnInit):
		return -1
	case s.Name == string(dag.OnExit):
		return 2
	default:
		return 1
	}
}

// inOrder sorts steps so that none comes before one that it waited for.
func inOrder(steps []Step) []Step {
	slices.SortStableFunc(steps, func(a, b Step) int {
		switch {
		case a.Phase() != b.Phase():
			return a.Phase() - b.Phase()
		case a.FinishedAt != nil && b.FinishedAt != nil:
			return a.FinishedAt.Compare(*b.FinishedAt)
		default:
			return cmp.Compare(a.backwardness(), b.backwardness())
		}
	})
	return steps
}

// backwardness puts steps that ran first, then those that were spared, then the rest.
func (s Step) backwardness() int {
	switch {
	case s.FinishedAt != nil:
		return 0
	case s.Ended():
		return 1
	default:
		return 2
	}
}
